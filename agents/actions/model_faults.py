"""Acts on a failed model call as `core/model_faults.py` says, and lets the members that it held up go on."""

import random
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Q
from django.utils import timezone

from agents.actions import lifecycle, members
from agents.actions.authority import require_not_terminated, require_right
from agents.actions.status import call_again_now, set_status, wait
from agents.core.caps import Cap
from agents.core.errors import Conflict, NotFound, Unavailable
from agents.core.model_faults import HANDLING, MODEL_WAITS, ModelFault, Remedy
from agents.core.states import DetailKind, MemberStatus, Right, TeamStatus, Wait
from agents.core.text import counted
from agents.llm.messages import Failure
from agents.models import Backoff, Member, ModelCall, Team
from agents.models.providers import NO_KEY, chosen_provider
from agents.models.step_reads import backoff_for
from agents.outbox import after_commit, locked, writing
from agents.queries.key import configured_endpoint
from agents.queries.model_trouble import needs_retry
from agents.queries.people import Person

LONGEST_BACKOFF = 120
LONGEST_RETRY_AFTER = 24 * 3600
SETTING_BACKOFF = 300
# A call that fails after the model has begun is paid for, so there are fewer such tries, spread over two hours.
PAID_TRIES, LONGEST_PAID_BACKOFF = 20, 600


def count(paid: ModelCall, fault: ModelFault) -> int:
    """Records the fault, and says how many of its kind the member has had since its last usable reply."""
    paid.change(fault=fault)
    paid.member.change(failures=paid.member.failures + 1)
    return len(_costs_of_tries(paid))


def _costs_of_tries(paid: ModelCall) -> list[Decimal]:
    failed = paid.member.model_calls.exclude(fault="").reverse()[: paid.member.failures]
    return [cost for fault, cost in failed.values_list("fault", "cost_usd") if fault == paid.fault]


def back_off(paid: ModelCall, failure: Failure) -> None:
    """The member keeps its turn and its tasks while it waits. It fails only once the fault's tries are used up."""
    member, handling, tries = paid.member, HANDLING[failure.kind], count(paid, failure.kind)
    needs_setting = handling.remedy == Remedy.SETTING
    if tries >= handling.tries or (paid.cost_usd and sum(map(bool, _costs_of_tries(paid))) >= PAID_TRIES):
        cause = f"{failure} That happened {tries} times. Retry it, on another model if this one keeps failing."
        lifecycle.fail(member, cause, DetailKind.NO_KEY if needs_setting else "")
        return
    longest = LONGEST_PAID_BACKOFF if paid.cost_usd else LONGEST_BACKOFF
    seconds = SETTING_BACKOFF if needs_setting else min(2 ** (tries - 1), longest) * random.uniform(0.75, 1)
    asked = min(failure.retry_after or 0, LONGEST_RETRY_AFTER)
    now = timezone.now()
    _wait(member, failure.kind, failure.message, now + timedelta(seconds=max(seconds, asked)), since=paid.started_at)
    if handling.wait == Wait.RATE_LIMIT:
        shared = now + timedelta(seconds=max(min(seconds, LONGEST_BACKOFF), asked))
        after_commit(lambda: share_backoff(paid.model, shared, failure.kind))


def wait_for_a_key(member: Member) -> None:
    problem = chosen_provider().problem
    fault = ModelFault.NO_KEY if problem == NO_KEY else ModelFault.SETUP
    _wait(member, fault, problem, timezone.now() + timedelta(seconds=SETTING_BACKOFF))


def wait_for_a_cap(member: Member, cap: Cap, until: datetime) -> None:
    _wait(member, ModelFault.CAP, cap.refusal, until)


def waits_with_the_others(member: Member, model: str) -> bool:
    """Makes the member wait, if a rate limit or an overload keeps everyone from calling its model."""
    backoff = backoff_for(model)
    if backoff:
        _wait(member, backoff.fault, member.detail if member.fault == backoff.fault else "", backoff.until)
    return backoff is not None


def share_backoff(model: str, until: datetime, fault: str = ModelFault.RATE_LIMIT) -> None:
    """Keeps every member from calling the model before then."""
    with writing():
        Backoff.objects.get_or_create(model=model, defaults={"until": until, "fault": fault})
        Backoff.objects.filter(model=model, until__lt=until).update(until=until, fault=fault)


def _wait(member: Member, fault: str, detail: str, until: datetime, since: datetime | None = None) -> None:
    member.change(fault=fault, fault_since=member.fault_since or since or timezone.now())
    wait(member, HANDLING[fault].wait, detail=detail, until=until)


def show_silence(member: Member, since: datetime) -> None:
    member.change(fault=ModelFault.SILENCE, fault_since=since)
    if member.status == MemberStatus.ACTIVE:
        set_status(member, MemberStatus.ACTIVE, detail="The model service sends nothing.")


def end_trouble(member: Member) -> None:
    """A member is shown as waiting through all its tries, until the model really answers."""
    member.change(fault="", fault_since=None)
    if member.waiting_for in ("", *MODEL_WAITS):
        set_status(member, MemberStatus.ACTIVE)


def resume_after_key_change() -> None:
    """Lets every member that lacked a working key go on, in every team."""
    _resume(Q(waiting_for=Wait.ACCOUNT))


def resume_after_provider_change() -> None:
    """Lets every member that waits on its model go on. Its outage, limit or price was the last provider's."""
    with writing():
        Backoff.objects.all().delete()
    _resume(Q(waiting_for__in=MODEL_WAITS))


def _resume(waiting: Q) -> None:
    gave_up = Q(status=MemberStatus.ERROR, detail_kind=DetailKind.NO_KEY)
    held = Member.objects.filter(gave_up | waiting).exclude(team__status=TeamStatus.TERMINATED)
    for member in held if configured_endpoint() else ():
        with suppress(NotFound), locked(member) as member:
            if member.status == MemberStatus.ERROR:
                lifecycle.revive(member)
            else:
                call_again_now(member)


def retry_all(person: Person, team: Team, model: str = "") -> list[Member]:
    """Retries each member of the team and its sub-teams that has failed or waits on its model, on `model` if given."""
    with locked(team) as team:
        require_right(person, team, Right.OWNER if model else Right.APPROVER)
        require_not_terminated(team)
        teams = [one for one in team.with_sub_teams() if one.status != TeamStatus.TERMINATED and one.kind.runs_here]
        chosen = [member for member in Member.objects.filter(team__in=teams) if needs_retry(member)]
        if not chosen:
            raise Conflict(f"No member of {team.name} has failed or waits on its model, so there is nothing to retry.")
        failed = sum(not member.live for member in chosen)
        if failed > max(members.room_left(team), 0):
            raise Unavailable(f"The team has no room for {counted(failed, 'more live member')}. Raise max_members.")
        for member in chosen:
            if model and member.capabilities.has_conversation:
                members.set_model(person, member, model)
            if member.live:
                call_again_now(member)
            else:
                lifecycle.revive(member)
        return chosen
