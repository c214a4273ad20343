"""Reserves each model call's worst case against the budget and the server's caps, and settles it afterwards."""

from datetime import timedelta
from decimal import ROUND_UP, Decimal
from typing import Any

from django.db.models import OuterRef, Q, Subquery
from django.utils import timezone

from agents.actions import caps, model_faults, spend_lines
from agents.actions.questions import hold, raise_question
from agents.actions.status import wait
from agents.core.events import EventType
from agents.core.model_faults import MODEL_WAITS
from agents.core.prices import MIN_OUTPUT_TOKENS, RATES, SMALLEST_USD, Price, Reported, Usage
from agents.core.purposes import Makeup
from agents.core.states import IN_TURN, QuestionKind, QuestionStatus, Wait
from agents.models import Conversation, Member, ModelCall, Question, Team, preferences
from agents.models.base import timestamp
from agents.models.providers import chosen_provider
from agents.models.step_reads import current_task
from agents.outbox import record, writing
from agents.queries.caps import present_use

# The room that teammates' calls cannot take from a reply. Few replies need more, even with their thinking.
AMPLE_TOKENS = 32_000


def reserve(member: Member, model: str, price: Price, prompt_tokens: int) -> ModelCall | None:
    """Gives the reply all the room that its share of the budget and the caps pays for, so members work side by side.

    If ample room does not fit, the member is left waiting: for others' calls to settle, for a top-up, or for a cap.
    """
    root, billed, now = member.team.root, not member.team.kind.is_scripted, timezone.now()
    left, (reserved, callers) = root.budget_usd - root.cost_usd, _claims_on(root)
    if (uses := caps.lock_and_read(now) if billed else []) is None:
        _wait_a_moment(member)
        return None
    # One share is spare, since the reservations that stand were made when more was left. Any number of other teams
    # may be about to call, so a call leaves them half of what is free under a cap.
    shares = [left / (callers + 1) if callers > 1 else left, *((use.left - use.reserved) / 2 for use in uses)]
    unspent = min([left, *(use.left for use in uses)])
    free = min([left - reserved, *(use.left - use.reserved for use in uses)])
    wanted = max(root.settings.max_tokens, member.reply_room)
    ample = max(min(wanted, AMPLE_TOKENS), member.reply_room)
    least = max(price.affordable_output(prompt_tokens, ample, unspent), MIN_OUTPUT_TOKENS)
    share = price.affordable_output(prompt_tokens, wanted, min(shares))
    max_tokens = price.affordable_output(prompt_tokens, max(share, least), free)
    if max_tokens >= least:
        return ModelCall.objects.create(
            team=member.team,
            member=member,
            task=current_task(member),
            provider=chosen_provider().provider,
            model=model,
            max_tokens=max_tokens,
            reserved_usd=_rounded(price.worst_case(prompt_tokens, max_tokens)),
            billed=billed,
            started_at=now,
        )
    smallest = price.worst_case(prompt_tokens, MIN_OUTPUT_TOKENS)
    if smallest > left and not reserved:
        hold(member, open_top_up(root) or _ask_for_top_up(member))
    elif full := [use.cap for use in uses if smallest > use.left]:
        model_faults.wait_for_a_cap(member, full[-1], min(full[-1].end, now + caps.LOOK_AGAIN))
    else:
        _wait_a_moment(member)
    return None


def _wait_a_moment(member: Member) -> None:
    wait(member, Wait.BUDGET, until=timezone.now() + timedelta(seconds=0.5))


def _claims_on(root: Team) -> tuple[Decimal, int]:
    """Gives the money that is reserved, and how many members call the model or soon will."""
    unsettled = ModelCall.objects.filter(member=OuterRef("pk"), settled_at=None).order_by().values("reserved_usd")
    in_turn = Member.objects.filter(Q(team=root) | Q(team__ancestor=root), status__in=IN_TURN).order_by()
    claims = list(in_turn.values_list("waiting_for", Subquery(unsettled)))
    callers = sum(waits_for in ("", Wait.BUDGET, *MODEL_WAITS) for waits_for, _ in claims)
    return sum((money for _, money in claims if money), Decimal(0)), callers


def open_top_up(team: Team) -> Question | None:
    top_ups = Question.objects.filter(kind=QuestionKind.TOP_UP, status=QuestionStatus.PENDING)
    return top_ups.filter(team__in=team.family()).first()


def _ask_for_top_up(member: Member) -> Question:
    root = member.team.root
    text = (
        f"{root.name} has spent ${root.cost_usd:.2f} of its ${root.budget_usd:.2f} budget, and {member.name}'s next "
        "step could pass it. How much may it spend on top?"
    )
    return raise_question(member, QuestionKind.TOP_UP, text, header="Budget")


def settle(
    call: ModelCall, outcome: str, reported: Reported, *, completed: bool = False, of: Conversation | None = None
) -> None:
    """Charges a call that has ended. A caller that has the call's conversation saves a query by giving it."""
    _charge(call, reported, of, outcome=outcome, completed=completed, settled_at=timezone.now())


def settle_abandoned(member: Member, outcome: str) -> None:
    """Settles a call whose runner is dead or elsewhere, by what was last noted of its stream."""
    for call in member.model_calls.filter(settled_at=None).order_by():
        settle(call, outcome, Reported(_usage_of(call), region=call.region))


def settle_late(call: ModelCall, reported: Reported) -> None:
    """Charges what an interrupted call's runner saw, which is more than whoever interrupted it could know."""
    if call.settled_at is None:
        settle(call, "aborted", reported)
    elif reported.usage != _usage_of(call):
        _charge(call, reported, None)


def settle_after_deletion(call: ModelCall, reported: Reported) -> None:
    """Bills the rest of a call whose team was deleted under it. Stopping the team charged it what had been noted.

    `call` is the runner's own copy, since the row is gone.
    """
    vars(call).update(_priced(call, Reported(_usage_of(call), region=call.region), Makeup()), settled_at=timezone.now())
    before = spend_lines.figures_of(call)
    vars(call).update(_priced(call, reported, Makeup()))
    if call.billed and call.cost_usd > before["cost_usd"]:
        with writing():
            spend_lines.enter_for_deleted_team(call, before)
            caps.note_charge(call.started_at, call.cost_usd - before["cost_usd"])


def note_progress(reports: dict[ModelCall, Reported]) -> set[int]:
    """Stores what open calls have reported, and gives the ids of those that it stored.

    Like the renewal of leases, it takes no team's lock, and leaves the rows that an action is writing for later.
    """
    with writing():
        still_open = ModelCall.objects.filter(pk__in=[call.pk for call in reports], settled_at=None)
        free = set(still_open.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
        for call, reported in reports.items():
            if call.pk in free:
                call.change(**_columns(reported))
    return free


def _charge(call: ModelCall, reported: Reported, conversation: Conversation | None, **ending: object) -> None:
    """Charges a call. For one that was settled before, the event holds only what is added, so the log still adds up."""
    correction = call.settled_at is not None
    conversation = conversation or call.member.conversations.only("parts").last()
    priced = _priced(call, reported, conversation.makeup if conversation else Makeup())
    added, before = priced["cost_usd"] - call.cost_usd, _usage_of(call) if correction else Usage()
    on_its_line = spend_lines.figures_of(call)
    call.change(**priced, **ending)
    spend_lines.enter(call, on_its_line)
    tokens = {name: max(0, getattr(reported.usage, name) - getattr(before, name)) for name in RATES}
    _book(call, added, tokens, correction=correction)


def charge_reported(member: Member, model: str, usd: Decimal) -> None:
    """Charges what an agent says that it has spent. Nothing was reserved for that, so it can pass the budget."""
    call = ModelCall.objects.create(
        team=member.team,
        member=member,
        task=current_task(member),
        model=model,
        max_tokens=0,
        billed=True,
        outcome="end_turn",
        completed=True,
    )
    nothing = spend_lines.figures_of(call)
    call.change(cost_usd=usd, settled_at=call.started_at)
    spend_lines.enter(call, nothing)
    _book(call, usd, dict.fromkeys(RATES, 0), correction=False)


def is_spent(root: Team) -> bool:
    """Whether nothing is left of the team's budget, or of a cap."""
    return root.cost_usd >= root.budget_usd or any(not use.left for use in present_use())


def hold_while_spent(member: Member) -> None:
    """Leaves a member that cannot reserve its cost waiting for a top-up, or for a cap."""
    root = member.team.root
    if root.cost_usd >= root.budget_usd:
        hold(member, open_top_up(root) or _ask_for_top_up(member))
    elif full := [use.cap for use in present_use() if not use.left]:
        model_faults.wait_for_a_cap(member, full[-1], min(full[-1].end, timezone.now() + caps.LOOK_AGAIN))


def _book(call: ModelCall, added: Decimal, tokens: dict[str, int], *, correction: bool) -> None:
    """Adds a charge to the caps, the member, its teams and the log."""
    if call.billed:
        caps.note_charge(call.started_at, added)
    call.member.change(cost_usd=call.member.cost_usd + added)
    team: Team | None = call.team
    while team:
        team.change(cost_usd=team.cost_usd + added)
        team = team.parent
    record(
        call.team,
        EventType.USAGE,
        f"{call.model}: ${added:.4f}",
        lane=call.member.name,
        model=call.model,
        tokens=tokens,
        estimated=call.estimated,
        price_guessed=call.price_guessed,
        correction=correction,
        started_at=timestamp(call.started_at),
        cost_usd=float(added),
        team_cost_usd=float(call.team.cost_usd),
    )


def _priced(call: ModelCall, reported: Reported, makeup: Makeup) -> dict[str, Any]:
    """Gives the call's columns for what it used, what that costs, and what the money went on."""
    if reported.usage == Usage():
        return {"cost_usd": call.cost_usd, **_columns(reported)}
    catalog = preferences().catalog_of(call.provider)
    price = catalog.price_of(call.model)
    # An estimate that was too high stands, since spend never goes down.
    cost = max(_rounded(price.cost(reported)), call.cost_usd)
    return {
        "cost_usd": cost,
        "estimated": not reported.is_final,
        "price_guessed": catalog.known_price(call.model) is None,
        **{f"{purpose}_usd": usd for purpose, usd in makeup.split(cost, price, reported.usage).items()},
        **_columns(reported),
    }


def _usage_of(call: ModelCall) -> Usage:
    return Usage(**{name: getattr(call, f"{name}_tokens") for name in vars(Usage())})


def _columns(reported: Reported) -> dict[str, int | str]:
    return {"region": reported.region, **{f"{name}_tokens": count for name, count in vars(reported.usage).items()}}


def _rounded(money: Decimal) -> Decimal:
    return money.quantize(SMALLEST_USD, ROUND_UP)
