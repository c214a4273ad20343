"""Reserves each model call's worst case against the budget, and settles it afterwards."""

from datetime import timedelta
from decimal import ROUND_UP, Decimal

from django.db.models import OuterRef, Q, Subquery
from django.utils import timezone

from agents.actions.questions import hold, raise_question
from agents.actions.status import wait
from agents.core.events import EventType
from agents.core.model_faults import MODEL_WAITS
from agents.core.prices import MIN_OUTPUT_TOKENS, RATES, Price, Reported, Usage
from agents.core.states import IN_TURN, QuestionKind, QuestionStatus, Wait
from agents.models import Member, ModelCall, Question, Team, preferences
from agents.models.base import timestamp
from agents.models.step_reads import current_task
from agents.outbox import record, writing

# The room that teammates' calls cannot take from a reply. Few replies need more, even with their thinking.
AMPLE_TOKENS = 32_000


def reserve(member: Member, model: str, price: Price, prompt_tokens: int) -> ModelCall | None:
    """Gives the reply all the room that its share of the budget pays for, so that members can work side by side.

    If ample room does not fit, the member is left waiting, for others' calls to settle or for a top-up.
    """
    root = member.team.root
    left, (reserved, callers) = root.budget_usd - root.cost_usd, _claims_on(root)
    wanted = max(root.settings.max_tokens, member.reply_room)
    ample = max(min(wanted, AMPLE_TOKENS), member.reply_room)
    least = max(price.affordable_output(prompt_tokens, ample, left), MIN_OUTPUT_TOKENS)
    # One share is spare, since the reservations that stand were made when more was left.
    share = price.affordable_output(prompt_tokens, wanted, left / (callers + 1) if callers > 1 else left)
    max_tokens = price.affordable_output(prompt_tokens, max(share, least), left - reserved)
    if max_tokens >= least:
        return ModelCall.objects.create(
            team=member.team,
            member=member,
            task=current_task(member),
            model=model,
            max_tokens=max_tokens,
            reserved_usd=_rounded(price.worst_case(prompt_tokens, max_tokens)),
        )
    if reserved:
        wait(member, Wait.BUDGET, until=timezone.now() + timedelta(seconds=0.5))
    else:
        hold(member, open_top_up(root) or _ask_for_top_up(member))
    return None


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


def settle(call: ModelCall, outcome: str, reported: Reported, *, completed: bool = False) -> None:
    _charge(call, reported, outcome=outcome, completed=completed, settled_at=timezone.now())


def settle_abandoned(member: Member, outcome: str) -> None:
    """Settles a call whose runner is dead or elsewhere, by what was last noted of its stream."""
    for call in member.model_calls.filter(settled_at=None).order_by():
        settle(call, outcome, Reported(_usage_of(call), region=call.region))


def settle_late(call: ModelCall, reported: Reported) -> None:
    """Charges what an interrupted call's runner saw, which is more than whoever interrupted it could know."""
    if call.settled_at is None:
        settle(call, "aborted", reported)
    elif reported.usage != _usage_of(call):
        _charge(call, reported)


def note_progress(reports: dict[int, Reported]) -> set[int]:
    """Stores what open calls have reported, by their ids, and says which it stored.

    Like the renewal of leases, it takes no team's lock, and leaves the rows that an action is writing for later.
    """
    with writing():
        still_open = ModelCall.objects.filter(pk__in=reports, settled_at=None)
        free = set(still_open.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
        for pk in free:
            ModelCall.objects.filter(pk=pk).update(**_columns(reports[pk]))
    return free


def _charge(call: ModelCall, reported: Reported, **ending: object) -> None:
    """Charges a call. For one that was settled before, the event holds only what is added, so the log still adds up."""
    correction = call.settled_at is not None
    server, gave_something = preferences(), reported.usage != Usage()
    cost = _rounded(server.price_of(call.model).cost(reported)) if gave_something else Decimal(0)
    cost = max(cost, call.cost_usd)  # An estimate that was too high stands, since spend never goes down.
    added, before = cost - call.cost_usd, _usage_of(call) if correction else Usage()
    call.change(
        cost_usd=cost,
        estimated=gave_something and not reported.is_final,
        price_guessed=gave_something and server.known_price(call.model) is None,
        **_columns(reported),
        **ending,
    )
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
        tokens={name: max(0, getattr(reported.usage, name) - getattr(before, name)) for name in RATES},
        estimated=call.estimated,
        price_guessed=call.price_guessed,
        correction=correction,
        started_at=timestamp(call.started_at),
        cost_usd=float(added),
        team_cost_usd=float(call.team.cost_usd),
    )


def _usage_of(call: ModelCall) -> Usage:
    return Usage(call.input_tokens, call.output_tokens, call.cache_read_tokens, call.cache_write_tokens)


def _columns(reported: Reported) -> dict[str, int | str]:
    return {"region": reported.region, **{f"{name}_tokens": count for name, count in vars(reported.usage).items()}}


def _rounded(money: Decimal) -> Decimal:
    return money.quantize(Decimal("1e-8"), ROUND_UP)
