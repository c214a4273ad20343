"""All that waits for a person, grouped, and ranked by what it holds up."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce

from agents.core.model_faults import HANDLING, Remedy
from agents.core.states import (
    IN_TURN,
    OPEN_TASK,
    MemberStatus,
    QuestionStatus,
    RequestStatus,
    TaskStatus,
    TeamStatus,
    Wait,
)
from agents.core.text import digest
from agents.models import Member, Message, PermissionRequest, Question, Task, Team, ToolCall
from agents.queries.card_kinds import CARD_KINDS

Teams = Sequence[Team] | QuerySet[Team]

_ROOT = Coalesce("team__ancestor", "team")


@dataclass
class Card:
    """Equal requests that one decision serves, or else one question."""

    requests: list[PermissionRequest] = field(default_factory=list)
    question: Question | None = None
    held_members: list[Member] = field(default_factory=list)
    held_tasks: list[Task] = field(default_factory=list)

    @property
    def first(self) -> PermissionRequest | Question:
        return self.question or self.requests[0]

    @property
    def key(self) -> str:
        return f"question-{self.question.pk}" if self.question else f"request-{self.requests[0].pk}"

    @property
    def created_at(self) -> datetime:
        return self.first.created_at


@dataclass(frozen=True)
class Needs:
    """By root team: how many requests, questions and unknown outcomes wait, and when its latest failure came."""

    cards: Counter[int]
    failures: dict[int, datetime]

    @property
    def teams(self) -> list[int]:
        return list(self.cards.keys() | self.failures.keys())

    @property
    def count(self) -> int:
        """A team's failures count as one, since they are dealt with together."""
        return self.cards.total() + len(self.failures)

    def count_in(self, root_id: int) -> int:
        return self.cards[root_id] + (root_id in self.failures)


def needs_in(teams: QuerySet[Team]) -> Needs:
    """Counts all that needs a person in these teams. It loads no team, so it is cheap enough for every page."""
    cards: Counter[int] = Counter()
    waiting = (
        PermissionRequest.objects.filter(status=RequestStatus.PENDING),
        Question.objects.filter(status=QuestionStatus.PENDING),
        Message.objects.filter(is_open=True, unknown_call__isnull=False),
    )
    for rows in waiting:
        for root_id, count in rows.filter(team__in=teams).order_by().values_list(_ROOT).annotate(Count("id")):
            cards[root_id] += count
    return Needs(cards, _failures_in(teams))


def _failures_in(teams: QuerySet[Team]) -> dict[int, datetime]:
    """A failure is an outcome that needs a person, a failed member, or one that only a person can get going again."""
    shown = teams.filter(parent=None, archived_at=None).exclude(workspace="").order_by()
    ended = shown.filter(Q(dismissed_at=None) | Q(dismissed_at__lt=F("failed_at")), failed_at__isnull=False)
    failures = {pk: at for pk, at in ended.values_list("pk", "failed_at") if at}
    held = Q(status__in=IN_TURN, fault__in=[fault for fault, how in HANDLING.items() if how.remedy == Remedy.SETTING])
    members = Member.objects.filter(Q(status=MemberStatus.ERROR) | held, team__in=teams)
    members = members.exclude(team__status=TeamStatus.TERMINATED).exclude(team__workspace="")
    members = members.filter(team__archived_at=None, team__ancestor__archived_at=None).order_by()
    dismissed = Coalesce("team__ancestor__dismissed_at", "team__dismissed_at")
    for root_id, status, status_at, held_at, dismissed_at in members.values_list(
        _ROOT, "status", "status_at", "fault_since", dismissed
    ):
        at = status_at if status == MemberStatus.ERROR else held_at or status_at
        if not dismissed_at or dismissed_at < at:
            failures[root_id] = max(at, failures.get(root_id, at))
    return failures


def cards_for(teams: Teams, *, apart: PermissionRequest | None = None) -> list[Card]:
    """The biggest hold-up first, then the oldest. Requests equal to `apart` get a card each.

    The number of queries is fixed.
    """
    groups: dict[str, list[PermissionRequest]] = defaultdict(list)
    singles = []
    requests = PermissionRequest.objects.filter(team__in=teams, status=RequestStatus.PENDING)
    for request in requests.select_related("team", "member", "call__member", "call__task", "refused_before__member"):
        # The fingerprint is of what was asked for, so it stays the same when `apart` is edited.
        if apart and (request.team_id, request.fingerprint) == (apart.team_id, apart.fingerprint):
            singles.append(request)
        else:
            groups[likeness(request)].append(request)
    cards = [*map(Card, groups.values()), *(Card([request]) for request in singles)]
    questions = Question.objects.filter(team__in=teams, status=QuestionStatus.PENDING).select_related("team", "member")
    cards += [Card(question=question) for question in questions]
    if cards:
        chains = _Chains({card.first.team_id for card in cards})
        for card in cards:
            if not (card.question and CARD_KINDS[card.question.kind].is_news):
                chains.trace(card)
    return sorted(cards, key=lambda card: (-len(card.held_members) - len(card.held_tasks), card.created_at))


def likeness(request: PermissionRequest) -> str:
    """The same for requests that one card can stand for."""
    call = request.call
    effect = [call.tool, call.arguments, call.cwd, call.preview and call.preview.diff]
    return digest([request.team_id, *effect, request.sandboxed])


def unknown_outcomes(teams: Teams) -> list[ToolCall]:
    """Commands that a crash cut short, and that no person has marked as checked."""
    notices = Message.objects.filter(team__in=teams, is_open=True)
    return list(ToolCall.objects.filter(pk__in=notices.values("unknown_call")).select_related("team", "member"))


class _Chains:
    """Who and what waits for whom: a member's tasks, the tasks that those block, and parents in a join."""

    def __init__(self, team_ids: Iterable[int]) -> None:
        self.members = Member.objects.filter(team__in=team_ids).defer("prompt").in_bulk()
        open_tasks = Task.objects.filter(team__in=team_ids, status__in=OPEN_TASK)
        self.tasks = open_tasks.select_related("team").defer("description").in_bulk()
        self.blocks: dict[int, list[int]] = defaultdict(list)
        blocked = Task.objects.filter(team__in=team_ids, status=TaskStatus.BLOCKED)
        for task_id, blocker_id in blocked.values_list("id", "blocked_by"):
            self.blocks[blocker_id].append(task_id)

    def trace(self, card: Card) -> None:
        askers = [request.member_id for request in card.requests] or [card.first.member_id]
        if card.question:
            askers += [member.pk for member in self.members.values() if member.blocked_by_id == card.question.pk]
        members = dict.fromkeys(held for asker in askers for held in self._with_joined_parents(asker))
        queue = [
            pk for pk, task in self.tasks.items() if task.owner_id in members and task.status != TaskStatus.BLOCKED
        ]
        tasks: set[int] = set()
        while queue:
            if (pk := queue.pop()) not in tasks and pk in self.tasks:
                tasks.add(pk)
                queue += self.blocks[pk]
        card.held_members = [self.members[pk] for pk in members]
        card.held_tasks = sorted((self.tasks[pk] for pk in tasks), key=lambda task: task.number)

    def _with_joined_parents(self, member_id: int) -> list[int]:
        parent = self.members.get(self.members[member_id].parent_id)
        joined = parent is not None and parent.waiting_for == Wait.TEAMMATES
        return [member_id, *(self._with_joined_parents(parent.pk) if parent and joined else [])]
