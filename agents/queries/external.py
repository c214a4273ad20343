"""How external members, their mail and their calls stand, and which backends there are."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.core.errors import InvalidArgument, NotFound
from agents.core.states import IN_TURN, LIVE, UNFINISHED, CallStatus, DeliveryStatus, Protocol, TeamStatus
from agents.core.text import digest, headline
from agents.models import Backend, Checkout, Delivery, GitJob, Member, Team, ToolCall, preferences
from agents.queries.sessions import answerable


def holder_of(token: str) -> Member | None:
    return Member.objects.filter(token_digest=digest(token)).first()


def known_call(member: Member, call_id: str | None) -> ToolCall | None:
    return member.team.calls.filter(reply=None, tool_use_id=call_id, member=member).first() if call_id else None


def find_call(member: Member, call_id: str) -> ToolCall:
    if call := known_call(member, call_id):
        return call
    raise NotFound(f"You have made no call with the id {headline(call_id)!r}.")


def mail_on_offer() -> QuerySet[Delivery]:
    """Like one of our own, a member reads none while it is idle or held, or while its folder is being changed."""
    if not preferences().swarms_enabled:
        return Delivery.objects.none()
    merging = GitJob.objects.filter(member=OuterRef("member"), status__in=UNFINISHED)
    free = Delivery.objects.filter(status=DeliveryStatus.QUEUED, member__status__in=IN_TURN, member__blocked_by=None)
    preparing = _being_prepared("member__")
    return free.exclude(member__team__status=TeamStatus.PAUSED).exclude(Exists(merging)).exclude(Exists(preparing))


def with_folders(member_ids: Collection[int]) -> set[int]:
    """Those whose folder nobody is preparing any more."""
    waiting = Member.objects.filter(Exists(_being_prepared("")), pk__in=member_ids, status__in=LIVE)
    return set(member_ids) - set(waiting.values_list("pk", flat=True))


def _being_prepared(member: str) -> QuerySet[Checkout]:
    """The worktrees of the outer query's member, which is reached by the prefix `member`."""
    of_root = Q(team=OuterRef(f"{member}team")) | Q(team=OuterRef(f"{member}team__ancestor"))
    used = Q(member=OuterRef(f"{member}pk")) | (of_root & Q(member=None))
    return Checkout.objects.filter(used, preparer__status__in=LIVE)


def with_news(member_ids: Collection[int]) -> set[int]:
    """Those that have mail, or have ended or been deleted."""
    has_mail = Exists(mail_on_offer().filter(member=OuterRef("pk")))
    quiet = Member.objects.filter(Q(pk__in=member_ids, status__in=LIVE), ~has_mail)
    return set(member_ids) - set(quiet.values_list("pk", flat=True))


def with_outcomes(call_ids: Collection[int]) -> set[int]:
    still_open = ToolCall.objects.filter(pk__in=call_ids, status=CallStatus.OPEN)
    return answerable(call_ids) - set(still_open.values_list("pk", flat=True))


def chosen_backend(name: str, field: str = "backend") -> Backend:
    if backend := Backend.objects.filter(name__iexact=name.strip()).first():
        return backend
    names = ", ".join(Backend.objects.values_list("name", flat=True))
    known = f"The backends are: {names}." if names else "An administrator adds them in Settings."
    raise InvalidArgument(f"there is none named {headline(name)!r}. {known}", field=field)


def running_on(backend: Backend) -> list[str]:
    return [str(member) for member in backend.members.filter(status__in=LIVE).select_related("team")]


def agent_backends() -> QuerySet[Backend]:
    """Those that bring a model of their own."""
    return Backend.objects.filter(protocol=Protocol.ACP)


def prompted_members(team: Team) -> list[Member]:
    """Those of the team and its sub-teams whose agents have been prompted, and so may have spent money."""
    return list(
        Member.objects.filter(team__in=team.with_sub_teams(), agent_session__session_id__gt="").select_related(
            "agent_session"
        )
    )
