"""Puts each root team in a line: how it stands, why, and what a person would do next.

The overview, the inbox's failures and briefings share it. Its number of queries does not grow with the teams.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from urllib.parse import urlencode

from django.db.models import Count, Q
from django.urls import reverse

from agents.core.markdown import opening_words
from agents.core.outcomes import CauseKind, Outcome, OutcomeName
from agents.core.overview import Group
from agents.core.states import CallStatus, MemberStatus, Right, TaskStatus
from agents.core.text import counted, headline
from agents.core.tools.reported import command_in
from agents.models import Access, Member, PullRequest, Task, Team, ToolCall
from agents.queries.card_kinds import CARD_KINDS
from agents.queries.inbox import Card, cards_for
from agents.queries.standing import Standing, team_standings
from dashboard.panels.cards.views import wish_of
from dashboard.panels.page import Page
from dashboard.render.marks import state_icon

LONGEST_LINE = 240

_LOOKS = {"active": "busy", "waiting": "wait", "verified": "ok", "error": "bad", "incomplete": "bad"}
_GAVE_UP = (CauseKind.LEAD_BLOCKED, CauseKind.LEAD_PARTIAL)


@dataclass(frozen=True)
class Line:
    """`words` are followed by `code`, and then by how long that has gone on `since`. `button` leads to `address`."""

    tone: str
    label: str
    words: str
    code: str = ""
    since: datetime | None = None
    button: str = ""
    address: str = ""

    @property
    def icon(self) -> str:
        return "merge" if self.tone == "merged" else state_icon(self.tone)

    @property
    def look(self) -> str:
        return _LOOKS.get(self.tone, "plain")


@dataclass(frozen=True)
class Row:
    team: Team
    group: Group
    line: Line
    at: datetime
    pull: PullRequest | None
    failed_at: datetime | None
    right: Right

    @property
    def title(self) -> str:
        return subject_of(self.team)

    @property
    def may_approve(self) -> bool:
        return self.right >= Right.APPROVER

    @property
    def is_owner(self) -> bool:
        return self.right >= Right.OWNER


def subject_of(team: Team) -> str:
    """What a team is about, in a line. A list needs more than a name, which is often a few words of the goal."""
    return team.title or headline(team.issue_title or team.goal.strip().partition("\n")[0], 120) or team.name


def rows_of(page: Page, groups: Mapping[int, Group], *, with_cards: bool = True) -> list[Row]:
    """Gives the rows of these root teams, in their order. Without `with_cards`, a row tells of its team's failure."""
    unshown = ("permissions", "setup", "project__settings")
    teams = Team.objects.select_related("project").defer(*unshown).in_bulk(groups)
    carded = [pk for pk in teams if with_cards and pk in page.needs.cards]
    work = _Work(page, [team for team in teams.values() if not team.logged_outcome], carded)
    pulls = {one.team_id: one for one in PullRequest.objects.filter(team__in=teams).only("team", "number", "status")}
    rights = dict(Access.objects.filter(team__in=teams, user=page.person.user).values_list("team", "right"))
    rows = []
    for team in (teams[pk] for pk in groups if pk in teams):
        group, pull, failed_at = groups[team.pk], pulls.get(team.pk), page.needs.failures.get(team.pk)
        if team.pk in carded:
            line, at = work.waiting(team, page.needs.cards[team.pk])
        elif outcome := team.logged_outcome:
            line = _merged(team, outcome) if team.merged_at and not failed_at else ended(team, outcome)
            at = team.merged_at or team.ended_at or team.created_at
        else:
            line, at = work.going_on(team, has_failed=bool(failed_at))
        right = Right.OWNER if page.person.is_admin else Right(rights.get(team.pk, Right.VIEWER))
        rows.append(Row(team, group, line, at, pull, failed_at, right))
    return rows


def ended(team: Team, outcome: Outcome) -> Line:
    """The line of a team whose work has ended."""
    summary, page = opening_words(team.summary, LONGEST_LINE), reverse("team", args=[team.name])
    if outcome.is_success:
        tone, label = ("verified", "Verified") if outcome.is_verified else ("done", "Not verified")
        if team.files_changed:
            return Line(tone, label, summary or "It left no summary.", button="Review", address=_tab(team, "changes"))
        return Line(tone, outcome.title, summary or "It changed no file.", button="Open", address=page)
    cause, line = outcome.causes[0], Line("incomplete", outcome.title, headline(outcome.reason(1), LONGEST_LINE))
    if outcome.name == OutcomeName.CHECK_FAILED:
        return replace(line, button="See the output", address=_tab(team, "check"))
    if cause.kind == CauseKind.TEAM_STOPPED and team.is_stopped:
        return replace(line, tone="stopped", button="Open", address=page)
    if team.finish_status and cause.kind in _GAVE_UP and summary:
        return replace(line, words=f"{cause.text} “{summary}”", button="Reply", address=page)
    if cause.member:
        return replace(line, button="See why", address=f"{page}?{urlencode({'member': cause.member})}")
    return replace(line, button="Open", address=page)


def _merged(team: Team, outcome: Outcome) -> Line:
    how = outcome.title.lower() if outcome.name != OutcomeName.FINISHED else "not verified"
    where = f"Into {headline(team.merged_into)}" if team.merged_into else "In your checkout"
    return Line("merged", "Merged", f"{where}, {how}.", button="Receipt", address=reverse("receipt", args=[team.name]))


def _tab(team: Team, slug: str) -> str:
    return reverse("team-tab", args=[team.name, slug])


class _Work:
    """What goes on in the teams that have no outcome, and which cards wait in the `carded` ones."""

    def __init__(self, page: Page, roots: list[Team], carded: list[int]) -> None:
        ids = [root.pk for root in roots]
        far = [pk for pk in ids if pk not in page.sentences]
        self.standings: dict[int, Standing] = page.sentences | (team_standings(_families(far)) if far else {})
        self.cards: dict[int, Card] = {}
        for card in cards_for(_families(carded)) if carded else ():
            self.cards.setdefault(card.first.root_team_id, card)
        inside = Team.objects.filter(Q(pk__in=ids) | Q(ancestor__in=ids))
        members = Member.objects.filter(team__in=inside).order_by("status_at")
        self.stirred: dict[int, datetime] = {}
        self.failed: dict[int, tuple[str, str]] = {}
        active = []
        columns = ("pk", "team", "team__name", "team__ancestor", "name", "status", "status_at", "detail")
        for pk, team_id, team, root_id, name, status, at, detail in members.values_list(*columns):
            self.stirred[root_id or team_id] = at
            if status == MemberStatus.ERROR:
                self.failed[root_id or team_id] = f"{name}@{team}" if root_id else name, detail
            active += [pk] if status == MemberStatus.ACTIVE else []
        running = ToolCall.objects.filter(member__in=active, reported=False, status=CallStatus.RUNNING)
        self.calls = {call.root_team_id: call for call in running.select_related("member", "team").reverse()}
        tasks = Task.objects.filter(team__in=ids).exclude(status=TaskStatus.CANCELLED).order_by().values_list("team")
        counts = tasks.annotate(Count("id"), done=Count("id", filter=Q(status=TaskStatus.COMPLETED)))
        self.progress = {team_id: f"{done} of {counted(total, 'task')}" for team_id, total, done in counts}

    def waiting(self, team: Team, count: int) -> tuple[Line, datetime]:
        inbox = f"{reverse('inbox')}?team={team.name}"
        more = f" {count - 1} more {'waits' if count == 2 else 'wait'}." if count > 1 else ""
        if (card := self.cards.get(team.pk)) is None:
            line = Line("error", "Unknown", f"A call was cut off, and nobody has checked what it did.{more}")
            line = ended(team, team.logged_outcome) if team.logged_outcome else line
            at = self.stirred.get(team.pk) or team.ended_at or team.created_at
            return replace(line, button="Check", address=inbox), at
        held = f" It holds up {counted(len(card.held_tasks), 'task')}." if card.held_tasks else ""
        if card.question:
            deed, code = CARD_KINDS[card.question.kind].headline, ""
            words = f"{card.first.member.name} {deed}: “{headline(card.question.text, 120)}”{held}{more}"
        else:
            call = card.requests[0].call
            words, code = f"{card.first.member.name} wants to {wish_of(call)}.{held}{more}", _in_short(call)
        button = "Answer" if card.question else "Decide"
        return Line("waiting", "Waiting", words, code, button=button, address=inbox), card.created_at

    def going_on(self, team: Team, *, has_failed: bool) -> tuple[Line, datetime]:
        standing, page = self.standings[team.pk], reverse("team", args=[team.name])
        line = Line(standing.tone, standing.title, _sentence(standing.detail))
        if has_failed and standing.trouble and standing.trouble.needs_a_person:
            line = replace(line, tone="error", label="Held up", words=standing.trouble.detail)
            line = replace(line, button="See why", address=page)
        elif has_failed and team.pk in self.failed:
            name, why = self.failed[team.pk]
            line = Line("error", "Member failed", headline(f"{name} failed. {why}", LONGEST_LINE))
            line = replace(line, button="See why", address=f"{page}?{urlencode({'member': name})}")
        elif standing.tone == "active":
            line = replace(line, label=self.progress.get(team.pk, line.label))
            if call := self.calls.get(team.pk):
                line = replace(
                    line, words=f"{call.member.name} is running", code=_in_short(call), since=call.started_at
                )
        return line, self.stirred.get(team.pk, team.created_at)


def _in_short(call: ToolCall) -> str:
    return headline(command_in(call.tool, call.arguments) or str(call), 120)


def _families(root_ids: list[int]) -> list[Team]:
    return list(Team.objects.filter(Q(pk__in=root_ids) | Q(ancestor__in=root_ids)))


def _sentence(detail: str) -> str:
    return headline(detail[:1].upper() + detail[1:], LONGEST_LINE)
