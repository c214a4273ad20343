"""A team's log and its sub-teams' as JSON Lines, with what an import needs from the tables."""

import heapq
import json
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

from agents.core.checks import CheckStatus
from agents.core.events import EventType
from agents.models import Delivery, Event, Message, Team, ToolCall
from agents.models.base import State, timestamp
from agents.queries.checks import present_check
from agents.transfer.appendix import appendix
from agents.transfer.formats.event_log import VERSION
from agents.transfer.formats.facts import CARRIED_SETTINGS

BATCH = 500


def event_lines(team: Team) -> Iterator[str]:
    """In the order of their happening, up to each team's `last_seq` at the start."""
    teams = sorted(Team.objects.filter(pk__in=[one.pk for one in team.with_sub_teams()]), key=lambda one: one.pk)
    lines = (line for _, line in heapq.merge(*map(_lines, teams), key=lambda pair: pair[0]))
    for line, following in pairwise(chain(lines, [None])):
        assert line
        if following is None:
            line["more"] = line.get("more", {}) | {"appendix": appendix(teams[0], teams)}
        yield json.dumps(line) + "\n"


def _lines(team: Team) -> Iterator[tuple[int, State]]:
    """Read in batches, so that no cursor stays open."""
    tables = _Tables(team)
    for start in range(0, team.last_seq, BATCH):
        events = list(team.events.filter(seq__gt=start, seq__lte=min(start + BATCH, team.last_seq)))
        tables.load_for(events)
        for event in events:
            extras = {"lane": event.lane, "text": "" if event.type == EventType.MESSAGE else event.text}
            more = tables.more(event) | tables.unfinished(event)
            given = {name: value for name, value in (extras | {"more": more}).items() if value}
            yield event.pk, event.public() | {"team": team.name, **given, "version": VERSION}


class _Tables:
    def __init__(self, team: Team) -> None:
        self.team = team
        self.members = {member.name: member for member in team.members.all()}
        self.dropped = {task.subject: timestamp(task.dropped_at) for task in team.tasks.exclude(dropped_at=None)}
        self.chats = {chat.started_seq + 1: chat for chat in team.chats.all()}
        self.kept_free = set(team.tasks.filter(auto_assign=False).values_list("number", flat=True))
        # A member's model calls end one at a time, each with a usage event.
        self.paid_tasks: dict[str, deque[State]] = defaultdict(deque)
        for pk, name, number, end in team.model_calls.values_list("pk", "member__name", "task__number", "settled_at"):
            self.paid_tasks[name].append({"model_call": pk, "task": number, "settled_at": timestamp(end)})

    def load_for(self, events: list[Event]) -> None:
        calls = [event.data["call"] for event in events if "call" in event.data]
        self.calls = ToolCall.objects.select_related("task").in_bulk(calls)
        messages = [event.data["id"] for event in events if event.type == EventType.MESSAGE]
        self.copies: dict[int, list[Delivery]] = defaultdict(list)
        for copy in Delivery.objects.filter(message__in=messages).select_related("member__team"):
            self.copies[copy.message_id].append(copy)
        about_tasks = Message.objects.filter(pk__in=messages, team=self.team).exclude(about_task=None)
        self.about = {pk: {"task": number} for pk, number in about_tasks.values_list("pk", "about_task__number")}
        comments = Message.objects.filter(pk__in=messages).exclude(comment_line=None)
        self.comments = {
            one.pk: {"path": one.comment_path, "line": one.comment_line, "text": one.comment_text} for one in comments
        }

    def unfinished(self, event: Event) -> dict[str, Any]:
        """What a team's outcome needs to know of the member or the task that the event is about."""
        if event.subject.startswith("member:"):
            member = self.members[event.data["member"]["name"]]
            return {"cut_short": member.cut_short or None, "cut_short_detail": member.cut_short_detail}
        return {"dropped_at": self.dropped[event.subject]} if event.subject in self.dropped else {}

    def more(self, event: Event) -> dict[str, Any]:
        if event.subject == "team":
            settings = self.team.root.settings.model_dump(include=set(CARRIED_SETTINGS), exclude_unset=True)
            issue = {name: value for name in ("issue_url", "issue_title") if (value := getattr(self.team, name))}
            ending = {"summary": self.team.summary, **_conclusion(self.team), **_check(self.team)}
            return {"settings": settings, **issue, **ending}
        match event.type:
            case EventType.CHECK_ENDED:  # Its row may have gained a commit or a reason since.
                return self.team.check_runs.get(pk=event.data["check"]["id"]).state()
            case EventType.SPAWNED:
                member = self.members[event.lane]
                born = timestamp(member.created_at)
                return {"prompt": member.prompt, "last_words": member.last_words, "created_at": born}
            case EventType.MESSAGE:
                copies = self.copies[event.data["id"]]
                recipients = [copy.member.name_in(self.team.pk) for copy in copies]
                comment = {"comment": self.comments.get(event.data["id"])} if event.lane == "human" else {}
                about = self.about.get(event.data["id"], {})
                return {"recipients": recipients, **about, "wakes": all(copy.wakes for copy in copies), **comment}
            case EventType.EXITED | EventType.MEMBER_UPDATED if event.data["member"]["detail"]:
                member = self.members[event.data["member"]["name"]]
                if member.detail == event.data["member"]["detail"]:  # Only its present detail has a stored kind.
                    return {"detail_kind": member.detail_kind or None}
            case EventType.TASK_UPDATED if event.data["task"]["id"] in self.kept_free:
                return {"auto_assign": False}
            case EventType.TOOL_CALLED:
                return _beginning(self.calls[event.data["call"]])
            case EventType.TOOL_FINISHED:
                call = self.calls[event.data["call"]]
                ending = {"result": call.result, "exit_code": call.exit_code, "printed": call.printed}
                times = {"started_at": timestamp(call.started_at), "finished_at": timestamp(call.finished_at)}
                return ending | times | {"refusal": call.refusal}
            case EventType.USAGE if self.paid_tasks[event.lane] and not event.data.get("correction"):
                return self.paid_tasks[event.lane].popleft()
            case EventType.CHAT_STARTED if chat := self.chats.get(event.seq):
                return {name: getattr(chat, name) for name in ("max_turns", "max_rounds", "termination_message")}
        return {}


def _check(team: Team) -> State:
    if not team.check_command:
        return {}
    check = present_check(team)
    tree = "" if check and check.status == CheckStatus.STALE else team.tree
    return {"check_command": team.check_command, "check_tries": team.check_tries, "tree": tree}


def _conclusion(team: Team) -> State:
    times = {"summary_at": timestamp(team.summary_at), "concluded_at": timestamp(team.concluded_at)}
    return {"finish_status": team.finish_status or None, **times}


def _beginning(call: ToolCall) -> State:
    return {
        "input": call.input,
        "task": call.task and call.task.number,
        "verdict": call.verdict and call.verdict.model_dump(exclude={"needs"}),
        "preview": call.preview and call.preview.model_dump(),
    }
