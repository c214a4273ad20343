"""A session's team and its members, which come into being as events name them."""

import re
from itertools import count

from django.db import IntegrityError
from django.utils.text import slugify

from agents.actions import mail
from agents.actions.projects import file_team
from agents.actions.teams import suggest_name
from agents.core.errors import Forbidden
from agents.core.events import EventType
from agents.core.roles import COLORS
from agents.core.schema import RESERVED_NAMES
from agents.core.states import CallStatus, Driver, MessageType, Right, Source
from agents.core.teams import MAX_MEMBERS, TeamSettings
from agents.core.tools.reported import LAUNCH_TOOLS
from agents.drivers.claude_code.hook_events import HookEvent, text_of
from agents.models import Member, Team, ToolCall, preferences
from agents.outbox import founding, locked, publish
from agents.permissions.reported import top_of
from agents.queries.people import Person

FOUNDING_TRIES = 20

_LEAD_NAMES = ("lead", "team-lead", "main")
_ICONS = {"explore": "search", "plan": "compass", "review": "eye", "test": "flask"}


def find_session(person: Person, session_id: str) -> Team | None:
    team = Team.objects.filter(source=Source.SESSION, source_id=session_id).first()
    if team and (team.created_by_id != person.user.pk or person.right_in(team) != Right.OWNER):
        raise Forbidden("Only the person who connected this session, while they own its team, can post its events.")
    return team


def open_session(person: Person, event: HookEvent, *, observe_only: bool) -> Team:
    """First events can come at once. Whichever loses the race for the session, or for its name, looks again."""
    tries = count(1)
    while not (team := find_session(person, event.session_id)):
        if not person.may_create_teams:
            raise Forbidden("A session becomes a team, and you may not create teams. Ask an administrator.")
        try:
            return _found(person, event, observe_only=observe_only)
        except IntegrityError:
            if next(tries) == FOUNDING_TRIES:
                raise
    return team if team.connected_to_observe == observe_only else _reconnect(person, team, observe_only=observe_only)


def _reconnect(person: Person, team: Team, *, observe_only: bool) -> Team:
    """The later choice holds: the team's own setting until the hooks' option changes, and then that option."""
    with locked(team) as team:
        was_observed = team.settings.observe_only
        team.change(
            connected_to_observe=observe_only, settings=team.settings.overlaid(TeamSettings(observe_only=observe_only))
        )
        if was_observed != observe_only:
            words = f"Connected again by {person.name}, {'only to observe' if observe_only else 'to decide its calls'}"
            publish(team, EventType.TEAM_UPDATED, words, by=person.name)
        return team


def _found(person: Person, event: HookEvent, *, observe_only: bool) -> Team:
    folder = slugify(re.split(r"[\\/]", event.cwd.rstrip("\\/"))[-1]).split("-")[:3]
    new = Team(
        name=suggest_name(f"{'-'.join(folder)[:30] or 'session'} {slugify(event.session_id)[:4]}"),
        workspace=top_of(event.cwd),
        connected_to_observe=observe_only,
        source=Source.SESSION,
        source_id=event.session_id,
        settings=TeamSettings(
            isolation="none",
            max_members=MAX_MEMBERS,
            request_expiry=preferences().team_defaults.request_expiry,
            observe_only=observe_only,
        ),
        created_by=person.user,
    )
    with founding(new) as team:
        team.accesses.create(user=person.user, right=Right.OWNER)
        file_team(person, team)
        publish(team, EventType.CREATED, f"Connected by {person.name}", by=person.name)
        _add(team, "lead", "claude-code", parent=None)
        return team


def known_member(team: Team, name_or_id: str) -> Member | None:
    name = _slug(name_or_id.partition("@")[0])
    if name in _LEAD_NAMES:
        return team.lead
    by_id = team.members.exclude(source_id="").filter(source_id=name_or_id)
    return by_id.first() or team.members.filter(name=name).first()


def speaker_of(team: Team, event: HookEvent) -> Member:
    """A teammate's events may carry its id, its name or both."""
    if event.agent_id:
        known = team.members.filter(source_id=event.agent_id).first()
        return known or admit(team, event.agent_id, event.agent_type, _launch_of(team, event), event.teammate_name)
    return teammate(team, event.teammate_name) if event.teammate_name else team.lead


def teammate(team: Team, name: str) -> Member:
    return known_member(team, name) or _add(team, name, "teammate", parent=team.lead)


def admit(team: Team, agent_id: str, agent_type: str, launch: ToolCall | None, name: str = "") -> Member:
    """`launch` is the call that started it, which names its parent and holds its first message."""
    given = launch.arguments if launch else {}
    name, prompt = name or text_of(given.get("name")), text_of(given.get("prompt"))
    member = team.members.filter(name=_slug(name), source_id="", is_lead=False).first()
    parent = launch.member if launch else team.lead
    member = member or _add(team, name or agent_type, agent_type or "subagent", parent=parent)
    if not member.is_lead:
        member.change(source_id=agent_id)
        brief(member, parent, prompt)
    return member


def brief(member: Member, by: Member, prompt: str) -> None:
    if prompt != member.prompt:
        member.change(prompt=prompt)
        show_message(member.team, by, member, prompt)


def show_message(team: Team, sender: mail.Party, to: mail.Party, text: str, by: str = "") -> None:
    """Claude Code has delivered it already."""
    if text.strip():
        kind = MessageType.BROADCAST if to == mail.EVERYONE else MessageType.MESSAGE
        message = mail.post(team, sender, to, text, kind, wakes=False, by=by)
        for delivery in message.deliveries.select_related("member"):
            mail.requeue_mail(delivery.member)
            mail.take_mail(delivery.member)


def _launch_of(team: Team, event: HookEvent) -> ToolCall | None:
    """No field ties a subagent to its call, so it is the oldest open one of its kind that has started nobody yet."""
    open_calls = team.calls.filter(tool__in=LAUNCH_TOOLS, status=CallStatus.READY, reported=False)
    calls = [call for call in open_calls if event.agent_type in _kinds_launched_by(call)]
    unused = (call for call in calls if not _has_started_someone(call))
    return next(unused, calls[-1] if calls else None)


def _kinds_launched_by(call: ToolCall) -> list[object]:
    return [call.input.get("subagent_type") or "general-purpose", call.input.get("name")]


def _has_started_someone(call: ToolCall) -> bool:
    prompt = text_of(call.input.get("prompt"))
    return call.member.children.filter(prompt=prompt, created_at__gte=call.created_at).exists()


def _add(team: Team, name: str, role: str, parent: Member | None) -> Member:
    """Past the limit on members, the lead stands for the newcomer."""
    names = set(team.members.values_list("name", flat=True))
    if len(names) >= MAX_MEMBERS:
        return team.lead
    stem, taken = _slug(name) or "agent", names | RESERVED_NAMES | set(_LEAD_NAMES if parent else ())
    member = team.members.create(
        name=next(one for number in count(1) if (one := f"{stem}-{number}" if number > 1 else stem) not in taken),
        role=role[:50],
        icon=next((icon for word, icon in _ICONS.items() if word in role.lower()), "code") if parent else "flag",
        color=COLORS[len(names) % len(COLORS)],
        is_lead=parent is None,
        parent=parent,
        driver=Driver.HOOKS,
    )
    publish(member, EventType.SPAWNED, f"Spawned as {member.role}", lane=member.name)
    return member


def _slug(name: str) -> str:
    """A plugin's agents are called `plugin:name`."""
    return slugify(name.rpartition(":")[2])[:56]
