"""Imported teams and members. Nobody is due until the team has a workspace."""

import re
from collections.abc import Iterable
from datetime import datetime
from itertools import count
from typing import Any

from django.utils import timezone

from agents.actions.mail import requeue_mail
from agents.core.errors import InvalidArgument
from agents.core.events import EventType
from agents.core.outcomes import outcome_fields, outcome_in
from agents.core.roles import COLORS, DEFAULT_ROLE, ICONS, ROLES
from agents.core.schema import RESERVED_NAMES
from agents.core.states import IN_TURN, CutShort, MemberStatus, TeamStatus
from agents.core.teams import MAX_MEMBERS, MAX_NESTING, TeamSettings
from agents.core.text import headline
from agents.models import Member, Team
from agents.outbox import publish
from agents.outbox.transactions import current_action
from agents.transfer.formats import older
from agents.transfer.formats.entries import Entry
from agents.transfer.formats.facts import CARRIED_SETTINGS, MemberFact, TeamFact
from agents.transfer.imports.register import Register

MAX_SUB_TEAMS = 1_000


def free_team_name(wanted: str) -> str:
    return _free(wanted, "team", 50, Team.objects.values_list("name", flat=True))


def _free(wanted: str, otherwise: str, limit: int, taken: Iterable[str]) -> str:
    stem = re.sub(r"[^\w-]+", "-", wanted, flags=re.ASCII).strip("-") or otherwise
    used = {name.lower() for name in taken} | RESERVED_NAMES
    names = (f"{stem[: limit - len(str(number)) - 1]}-{number}" if number > 1 else stem[:limit] for number in count(1))
    return next(name for name in names if name.lower() not in used)


def team_for(register: Register, root: Team, entry: Entry) -> Team:
    """Its log begins with `swarm/created`, even if that line was lost."""
    team = register.find(Team, entry.team) or _add_sub_team(register, root, entry)
    if not team.last_seq and entry.type != EventType.CREATED:
        publish(team, EventType.CREATED, "Created")
    return team


def _add_sub_team(register: Register, root: Team, entry: Entry) -> Team:
    fact = entry.fact if isinstance(entry.fact, TeamFact) else TeamFact()
    parent = register.find(Team, fact.parent) or root
    if _depth(parent) >= MAX_NESTING or root.descendants.count() >= MAX_SUB_TEAMS:
        raise InvalidArgument(f"a team has at most {MAX_SUB_TEAMS:,} sub-teams, nested at most {MAX_NESTING} deep")
    team = Team.objects.create(
        name=free_team_name(entry.team),
        parent=parent,
        ancestor=root,
        source=root.source,
        source_id=f"#{root.pk} {entry.team}",
        status=TeamStatus.PAUSED,
        paused_at=timezone.now(),
        created_at=fact.created_at or entry.at,
    )
    return register.link(team, entry.team)


def _depth(team: Team) -> int:
    return 1 + _depth(team.parent) if team.parent else 1


def write_team(register: Register, team: Team, entry: Entry, fact: TeamFact) -> None:
    """Only a sub-team can be anything but paused."""
    before = team.state()
    team.change(**fact.given("goal", "done", "stalled", "phase", "topology", "summary", "summary_at", "concluded_at"))
    team.change(**fact.given("issue_url", "issue_title"))
    team.change(finish_status=fact.finish_status or "")
    if has_outcome := bool(fact.given("outcome")):
        team.change(logged_outcome=outcome_in(fact.given("outcome") | {"causes": fact.causes}))
    if team.parent:
        team.change(status=fact.status if fact.status == TeamStatus.TERMINATED else TeamStatus.PAUSED)
    else:
        team.change(budget_usd=team.budget_usd if fact.budget_usd is None else fact.budget_usd)
        team.change(**fact.given("check_command", "check_tries", "tree"))
        with register.faults.at(entry.place):
            carried = {name: value for name, value in fact.settings.items() if name in CARRIED_SETTINGS}
            team.change(settings=team.settings.overlaid(TeamSettings.parse(carried)))
    if not entry.revision or team.state() != before:
        event_type = EventType.TEAM_UPDATED if entry.type == EventType.CREATED and team.last_seq else entry.type
        words = entry.text or ("Created" if event_type == EventType.CREATED else "Changed in its source")
        publish(
            team, event_type, words, **entry.remarks, **(outcome_fields(team.logged_outcome) if has_outcome else {})
        )


def write_member(register: Register, team: Team, entry: Entry, fact: MemberFact) -> None:
    known = register.find(Member, team.pk, fact.name)
    member = known or add_member(register, team, fact, entry.at)
    before, was_live = member.state(), member.live
    member.change(**_unfinished_turn(member, fact))
    member.change(**fact.given("plan_required", "detail", "prompt", "last_words"), **_standing(member, fact, entry.at))
    if fact.given("detail"):
        member.change(detail_kind=older.detail_kind(fact))
    if fact.given("model"):
        member.change(model=fact.model or "")
    if fact.role:
        member.change(**_role(fact))
    if member.live and not was_live:
        requeue_mail(member)
    if not (known and entry.revision and member.state() == before):
        event_type = EventType.MEMBER_UPDATED if known and entry.type == EventType.SPAWNED else entry.type
        ending = ": ".join(filter(None, [member.status.capitalize(), member.detail]))
        words = entry.text or (f"Spawned as {member.role}" if event_type == EventType.SPAWNED else ending)
        publish(member, event_type, words, lane=member.name, **_for_the_timeline(entry))


def _for_the_timeline(entry: Entry) -> dict[str, Any]:
    return {name: entry.remarks[name] for name in ("ends_turn", "milestone", "by_import") if name in entry.remarks}


def _unfinished_turn(member: Member, fact: MemberFact) -> dict[str, str]:
    """An older export does not say whether a turn was cut short, so the way in which the turn ended must."""
    if fact.given("cut_short"):
        return {"cut_short": fact.cut_short or "", "cut_short_detail": fact.cut_short_detail}
    if not (member.in_turn and fact.given("status")) or fact.status in IN_TURN:
        return {}
    was_interrupted = any(event.type == EventType.INTERRUPTED for event in current_action().events[-1:])
    endings: dict[str, str] = {MemberStatus.ERROR: CutShort.FAILED, MemberStatus.STOPPED: CutShort.STOPPED}
    how = CutShort.INTERRUPTED if was_interrupted else endings.get(fact.status, "")
    return {"cut_short": how, "cut_short_detail": fact.detail}


def _standing(member: Member, fact: MemberFact, at: datetime) -> dict[str, Any]:
    if not fact.given("status"):
        return {}
    status = MemberStatus.ACTIVE if fact.status == MemberStatus.WAITING and not fact.waiting_for else fact.status
    status_at = fact.status_at or (member.status_at if status == member.status else at)
    return {"status": status, "status_at": status_at, "waiting_for": fact.waiting_for or ""}


def _role(fact: MemberFact) -> dict[str, str]:
    """With none, a name that we cannot spell lives on as the role."""
    role = headline(fact.role, 50) or (DEFAULT_ROLE if fact.name.isascii() else headline(fact.name, 50))
    return {"role": role, "icon": fact.icon if fact.icon in ICONS else ROLES.get(role, ROLES[DEFAULT_ROLE]).icon}


def add_member(register: Register, team: Team, fact: MemberFact, at: datetime) -> Member:
    """Whatever drove it before, a model does here."""
    names = list(team.members.values_list("name", flat=True))
    if len(names) >= MAX_MEMBERS:
        raise InvalidArgument(f"a team has at most {MAX_MEMBERS:,} members")
    lead = team.members.filter(is_lead=True).first()
    name = _free("lead" if fact.is_lead and fact.name in RESERVED_NAMES else fact.name, "member", 64, names)
    parent = register.party(team, fact.parent or "")
    member = Member.objects.create(
        team=team,
        name=name,
        source_id=fact.name,
        **_role(fact),
        color=fact.color if fact.color in COLORS else COLORS[len(names) % len(COLORS)],
        is_lead=fact.is_lead and not lead,
        parent=parent if isinstance(parent, Member) else lead,
        created_at=min(fact.created_at or at, at),
        status_at=at,
    )
    return register.link(member, team.pk, fact.name)
