"""What an entry says, in the shape of our own events' data. Unknown keys are passed over, and all else is bounded."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from agents.core.branch_record import BranchRecord
from agents.core.checks import CheckReason, CheckTrouble, RunStatus
from agents.core.grants import Ending
from agents.core.outcomes import Cause, OutcomeName
from agents.core.phases import Phase
from agents.core.pictures import Digest, Digests, Fitted
from agents.core.pull_requests import Feedback, Link, PullState
from agents.core.states import (
    CallStatus,
    CutShort,
    DetailKind,
    FinishStatus,
    MemberStatus,
    MessageType,
    Priority,
    QuestionKind,
    QuestionStatus,
    RequestStatus,
    Route,
    TaskStatus,
    TeamStatus,
    Topology,
    Wait,
)
from agents.core.teams import Budget
from agents.core.text import storable
from agents.permissions.verdicts import Ruling

# The settings that travel. None of them lets a call through, and none holds a secret.
CARRIED_SETTINGS = frozenset(
    {
        *("max_members", "auto_assign", "human_input_mode", "max_tokens", "context_limit", "checkpoint_frequency"),
        *("memory_max_entries", "memory_query_limit", "transcript_window", "speaker_selection"),
        *("max_turns", "max_rounds", "models", "check_retries", "check_timeout", "member_worktrees"),
    }
)


def _as_text(value: Any) -> Any:
    """One program writes an id as a number, and another as text."""
    return storable(str(value)) if type(value) in (str, int) else value


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9000:
        raise ValueError("must be between the years 1970 and 9000")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _as_timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


Text = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[str, Field(min_length=1, max_length=120), BeforeValidator(_as_text)]
Label = Annotated[str, Field(max_length=200), BeforeValidator(_as_text)]
ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]*$", max_length=64)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Moment = Annotated[datetime, AfterValidator(_in_utc)]  # RFC 3339, or milliseconds since 1970


class Fact(BaseModel):
    """Members, teams, tasks and calls are named as their source names them."""

    model_config = ConfigDict(frozen=True, populate_by_name=True, allow_inf_nan=False)

    def given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if name in self.model_fields_set}


class TeamFact(Fact):
    """Only what is given changes."""

    goal: Text = ""
    issue_url: Link = ""
    issue_title: Text = ""
    parent: Name | None = None
    workspace: Text = ""
    branch: Annotated[Text, Field(max_length=500)] = ""
    status: TeamStatus = TeamStatus.PAUSED
    done: bool = False
    stalled: bool = False
    phase: Phase = Phase.ALPHA
    topology: Topology = Topology.MIXED
    budget_usd: Budget | None = None
    created_at: Moment | None = None
    summary: Text = ""
    summary_at: Moment | None = None
    concluded_at: Moment | None = None
    finish_status: FinishStatus | None = None
    outcome: OutcomeName | None = None
    causes: tuple[Cause, ...] = ()
    settings: dict[str, Any] = {}
    check_command: Annotated[str, Field(max_length=4_000), BeforeValidator(_as_text)] = ""
    check_tries: Count = 0
    tree: ObjectId = ""


class MemberFact(Fact):
    """Only what is given changes."""

    name: Name
    role: Text = ""
    icon: Text = ""
    color: Text = ""
    is_lead: bool = False
    parent: Name | None = None
    model: Label | None = None
    plan_required: bool = False
    status: MemberStatus = MemberStatus.IDLE
    status_at: Moment | None = None
    created_at: Moment | None = None
    waiting_for: Wait | None = None
    detail: Text = ""
    detail_kind: DetailKind | None = None
    prompt: Text = ""
    last_words: Text = ""
    cut_short: CutShort | None = None
    cut_short_detail: Text = ""


class TaskFact(Fact):
    id: Name
    subject: Text
    description: Text = ""
    priority: Priority = Priority.MEDIUM
    status: TaskStatus = TaskStatus.PENDING
    owner: Name | None = None
    blocked_by: list[Name] = []
    metadata: dict[str, Any] = {}
    result: Text = ""
    auto_assign: bool = True
    created_at: Moment | None = None
    completed_at: Moment | None = None
    dropped_at: Moment | None = None


class Decided(Fact):
    id: Name
    member: Name
    decided_by: Annotated[Text, Field(max_length=150)] | None = None
    created_at: Moment | None = None
    decided_at: Moment | None = None


class RequestFact(Decided):
    call: Name
    status: RequestStatus
    edited_input: dict[str, Any] | None = None
    said: Text = ""
    sandboxed: bool = False
    refused_before: Name | None = None
    reason: Text = ""
    rule: Text | None = None


class QuestionFact(Decided):
    question: Text
    kind: QuestionKind = QuestionKind.ASK
    header: Text = ""
    options: list[Text] = []
    status: QuestionStatus = QuestionStatus.PENDING
    answer: Text | None = None


class Comment(Fact):
    path: Text
    line: Count
    text: Text


class MessageFact(Fact):
    """With no `recipients` it went to `to`, or for `*` to everyone who was there."""

    id: Name
    sender: Name = Field(alias="from")
    to: Name
    route: Route
    text: Text = ""
    type: MessageType = MessageType.MESSAGE
    author: Label = ""
    request_id: Label | None = None
    approve: bool | None = None
    recipients: list[Name] | None = None
    wakes: bool = True
    task: Name | None = None
    comment: Comment | None = None
    pictures: Digests | None = None


class MailFact(Fact):
    messages: list[Name]


class Part(Fact):
    text: Text
    outcome: Ruling
    rule: Text = ""


class Gate(Fact):
    outcome: Ruling
    rule: Text = ""
    reason: Text = ""
    parts: list[Part] = []


class Preview(Fact):
    path: Text
    before: Text | None = None
    after: Text = ""
    diff: Text
    ends_before: Literal["LF", "CRLF", "CR", "mixed", ""] = ""
    ends_after: Literal["LF", "CRLF", "CR", "mixed", ""] = ""


class CallFact(Fact):
    call: Name
    tool: Text
    input: Any = {}
    gate: Gate | None = None
    verdict: Gate | None = None
    preview: Preview | None = None
    task: Name | None = None


class CallNews(Fact):
    """It has started, ended or been checked. Until it has ended, nobody can say whether it ran."""

    call: Name
    status: CallStatus = CallStatus.UNKNOWN
    result: Text = ""
    exit_code: Annotated[int, Field(gt=-(2**31), lt=2**31)] | None = None
    refusal: Text = ""
    printed: Text = ""
    started_at: Moment | None = None
    finished_at: Moment | None = None


class Tokens(Fact):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0


class UsageFact(Fact):
    model: Label
    tokens: Tokens
    estimated: bool = False
    price_guessed: bool = False
    correction: bool = False
    started_at: Moment | None = None
    settled_at: Moment | None = None
    cost_usd: Annotated[Decimal, Field(ge=0, le=1_000)]
    model_call: Name | None = None
    task: Name | None = None


class ChatStart(Fact):
    topic: Text
    speaker_selection: Literal["round_robin", "random", "auto", "manual"] = "round_robin"
    max_turns: Count | None = None
    max_rounds: Count | None = None
    termination_message: Text = ""


class ChatEnd(Fact):
    reason: Name
    turns: Count | None = None


class VariableFact(Fact):
    key: Annotated[str, Field(min_length=1, max_length=500), BeforeValidator(_as_text)]
    value: Any = None
    by: Name


class MemoryFact(Fact):
    id: Label = ""
    text: Text
    tags: list[Text] = []
    by: Name


class VariableDeletion(Fact):
    key: Text
    by: Label


class MemoryDeletion(Fact):
    id: Name
    by: Label


class CheckpointFact(Fact):
    reason: Label = "auto"


class GrantFact(Fact):
    """For the audit only."""

    id: Count
    rules: list[Text]
    scope: Label
    away: bool
    ended: bool
    by: Text
    ending: Ending | None = None
    ended_at: Annotated[Moment, PlainSerializer(_as_timestamp)] | None = None


class CheckFact(Fact):
    command: Text
    tree: ObjectId | None = None
    commit: ObjectId | None = None
    reason: CheckReason
    by: Annotated[str, Field(max_length=150), BeforeValidator(_as_text)] | None = None
    status: RunStatus
    exit_code: Annotated[int, Field(gt=-(2**31), lt=2**31)] | None = None
    output: Text = ""
    trouble: CheckTrouble | None = None
    cause: Text | None = None
    of_team: bool = False
    created_at: Moment | None = None
    started_at: Moment | None = None
    finished_at: Moment | None = None


class PushFact(Fact):
    remote: Label
    branch: Label
    commit: Label
    link: Link
    secrets_passed: list[Text]


class PullRequestState(Feedback, frozen=True):
    forge: Link
    repository: Annotated[str, Field(pattern=r"^[\w.-]*\w[\w.-]*/[\w.-]*\w[\w.-]*$", max_length=200)]
    number: Count
    url: Link
    title: Text
    branch: Text
    base: Text
    commit: Annotated[str, Field(pattern="^[0-9a-f]{0,64}$")]
    draft: bool
    state: PullState
    problem: Text | None = None


class PullRequestFact(Fact):
    change: Label
    pull_request: PullRequestState


class Remark(Fact):
    """An event that changes no row."""


class RowFact(Fact):
    """`transfer/tables.py` checks its columns."""

    table: Name
    name: Annotated[list[Name], Field(max_length=2)]
    columns: dict[str, Any]


class BranchFact(Fact):
    record: BranchRecord


class PictureFact(Fact):
    """`picture` is None if its data is damaged."""

    picture: Fitted | None


class Appendix(Fact):
    pictures: dict[Digest, str] = {}
    rows: list[RowFact] = []
    branch: BranchRecord | None = None
    left_behind: Annotated[list[Label], Field(max_length=50)] = []
