"""The states that teams, members, tasks, mail, calls and requests can be in."""

from enum import IntEnum, StrEnum


class TeamStatus(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    TERMINATED = "terminated"


class Source(StrEnum):
    """Where a team came from, if it was not made here."""

    SESSION = "claude-code"
    CLAUDE_TEAMS = "claude-code-teams"
    LEVELCODE = "levelcode"
    DSH = "dsh-swarm-panel"
    EXPORT = "swarmweb"


SOURCE_NAMES: dict[str, str] = {
    Source.SESSION: "Claude Code",
    Source.CLAUDE_TEAMS: "Claude Code",
    Source.LEVELCODE: "LevelCode",
    Source.DSH: "dsh-swarm-panel",
    Source.EXPORT: "a Swarmweb export",
}


class Topology(StrEnum):
    PARENT_CHILD = "parent-child"
    PEER = "peer"
    MIXED = "mixed"


class Driver(StrEnum):
    """What takes a member's turns. `core/drivers.py` says what each one can do."""

    MODEL = "model"
    EXTERNAL = "external"  # another process
    HOOKS = "hooks"  # a Claude Code session
    ACP = "acp"  # an agent that we start, and prompt over the Agent Client Protocol


class Protocol(StrEnum):
    """How a backend's program and Swarmweb talk."""

    REST = "rest"  # it calls the members' API
    ACP = "acp"


class MemberStatus(StrEnum):
    ACTIVE = "active"
    IDLE = "idle"
    WAITING = "waiting"
    COMPLETED = "completed"
    STOPPED = "stopped"
    ERROR = "error"


IN_TURN = (MemberStatus.ACTIVE, MemberStatus.WAITING)
LIVE = (*IN_TURN, MemberStatus.IDLE)
GONE = (MemberStatus.COMPLETED, MemberStatus.STOPPED)


class Wait(StrEnum):
    """What a waiting member waits for."""

    APPROVAL = "approval"
    ANSWER = "answer"
    TEAMMATES = "teammates"
    RATE_LIMIT = "rate-limit"
    RETRY = "retry"
    ACCOUNT = "account"  # a provider, its credentials or credit
    BUDGET = "budget"
    TOP_UP = "top-up"
    CAP = "cap"  # the server's
    LOOP_GUARD = "loop-guard"
    FOLDER = "folder"


class TaskStatus(StrEnum):
    PENDING = "pending"
    BLOCKED = "blocked"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"
    CANCELLED = "cancelled"


OPEN_TASK = (TaskStatus.PENDING, TaskStatus.BLOCKED, TaskStatus.IN_PROGRESS)


class Priority(StrEnum):
    """In order of urgency."""

    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class MessageType(StrEnum):
    MESSAGE = "message"
    BROADCAST = "broadcast"
    TASK_ASSIGNMENT = "task_assignment"
    TASK_COMPLETED = "task_completed"
    IDLE_NOTIFICATION = "idle_notification"
    SHUTDOWN_REQUEST = "shutdown_request"
    SHUTDOWN_APPROVED = "shutdown_approved"
    SHUTDOWN_REJECTED = "shutdown_rejected"
    PLAN_APPROVAL_REQUEST = "plan_approval_request"
    PLAN_APPROVAL_RESPONSE = "plan_approval_response"


class Route(StrEnum):
    PARENT_CHILD = "parent-child"
    PEER = "peer"
    GROUP = "group"
    HUMAN = "human"


class DeliveryStatus(StrEnum):
    QUEUED = "queued"
    DELIVERED = "delivered"
    UNDELIVERABLE = "undeliverable"


class Absence(StrEnum):
    """Why a member cannot be reached."""

    FAILED = "failed"
    STOPPED = "stopped"
    ENDED = "ended"


ABSENCES: dict[str, Absence] = {
    MemberStatus.ERROR: Absence.FAILED,
    MemberStatus.STOPPED: Absence.STOPPED,
    MemberStatus.COMPLETED: Absence.ENDED,
}


class CallStatus(StrEnum):
    ASKING = "asking"  # behind a permission request
    READY = "ready"
    RUNNING = "running"  # a command that may have started, and must never start again
    OPEN = "open"  # a later action writes its result
    DONE = "done"
    FAILED = "failed"
    REJECTED = "rejected"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"  # a command whose worker died


UNFINISHED_CALL = (CallStatus.ASKING, CallStatus.READY, CallStatus.RUNNING, CallStatus.OPEN)


class RequestStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    CANCELLED = "cancelled"
    EXPIRED = "expired"


class QuestionStatus(StrEnum):
    PENDING = "pending"
    ANSWERED = "answered"
    CANCELLED = "cancelled"


class QuestionKind(StrEnum):
    """`actions/cards.py` defines each one."""

    ASK = "ask"
    PLAN = "plan"
    GATE = "gate"
    TOP_UP = "top-up"
    LOOP = "loop"
    CHAT = "chat"
    SPEAKER = "speaker"
    SETUP = "setup"
    CHECK = "check"
    SESSION_ASK = "session-ask"
    SESSION_PLAN = "session-plan"
    TERMINAL = "terminal"
    CI_FAILED = "ci-failed"
    REVIEW = "review"


# The cards of a Claude Code session. No answer can reach it later, so they go when their call or its turn does.
SESSION_CARDS = (QuestionKind.SESSION_ASK, QuestionKind.SESSION_PLAN, QuestionKind.TERMINAL)


# The options of cards, which are stored as their answers.
APPROVE, REJECT, CONTINUE, STOP, STOP_SPENDING = "Approve", "Reject", "Continue", "Stop", "Pause the team"
SEND, DISMISS = "Send to the team", "Dismiss"


class Progress(StrEnum):
    """Of a join, a child's run, a playbook's run or a git job."""

    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


UNFINISHED = (Progress.QUEUED, Progress.RUNNING)


class RunEnding(StrEnum):
    """How a join, a child's run or a playbook's run ended. Its `Progress` says only whether work goes on after it."""

    DONE = "done"
    PARTLY_FAILED = "partly_failed"
    FAILED = "failed"
    REJECTED = "rejected"  # at its gate
    STOPPED = "stopped"


class CutShort(StrEnum):
    """Why a member's latest turn did not reach its end."""

    INTERRUPTED = "interrupted"
    STOPPED = "stopped"
    WITH_TEAM = "with-team"  # its whole team was stopped
    FAILED = "failed"


class FinishStatus(StrEnum):
    """What a lead says of its goal."""

    ACHIEVED = "achieved"
    PARTIAL = "partial"
    BLOCKED = "blocked"


class DetailKind(StrEnum):
    """What a member's `detail` tells of, in the cases that code acts on."""

    TERMINATED = "terminated"
    NO_KEY = "no-key"
    SILENT = "silent"
    PREPARING = "preparing"


class GitWork(StrEnum):
    COMMIT = "commit"
    MERGE_BACK = "merge-back"
    SET_ASIDE = "set-aside"
    REMOVE = "remove"
    MERGE = "merge"
    UPDATE = "update"
    INCLUDE = "include"
    TAKE_IN = "take-in"
    REVERT = "revert"


class WriteKind(StrEnum):
    """What changed a file."""

    EDIT = "edit"
    COMMAND = "command"
    DURING_COMMAND = "during-command"  # something else ran beside it, and may have made the change
    MERGE = "merge"
    UNDO = "undo"


class Right(IntEnum):
    """What a person may do in a team. Each includes those before it."""

    VIEWER = 1
    APPROVER = 2
    OWNER = 3
