"""The types of event in a team's log, and how the flow files each."""

from enum import StrEnum


class EventType(StrEnum):
    CREATED = "swarm/created"
    DESTROYED = "swarm/destroyed"
    TEAM_STATUS = "swarm/status-changed"
    TEAM_DONE = "swarm/done"
    TEAM_UPDATED = "swarm/updated"
    STALLED = "swarm/stalled"
    PHASE_TRANSITION = "swarm/phase-transition"
    TOPOLOGY_CHANGED = "swarm/topology-changed"
    CHECKPOINT = "swarm/checkpoint"
    RESUMED = "swarm/resumed"
    WARNING = "swarm/warning"
    IMPORTED = "swarm/imported"

    SPAWNED = "swarm/role-spawned"
    RESPAWNED = "swarm/role-respawned"
    MEMBER_UPDATED = "swarm/role-updated"
    IDLE = "swarm/teammate-idle"
    INTERRUPTED = "swarm/role-interrupted"
    EXITED = "swarm/role-exited"
    CONVERSATION_STARTED = "swarm/conversation-started"
    USAGE = "swarm/usage"
    SAID = "swarm/role-said"
    THOUGHT = "swarm/role-thought"
    PLANNED = "swarm/role-planned"

    MESSAGE = "swarm/role-message"
    MAIL_DELIVERED = "swarm/mail-delivered"
    MAIL_UNDELIVERABLE = "swarm/mail-undeliverable"

    TASK_CREATED = "swarm/task-created"
    TASK_UPDATED = "swarm/task-updated"
    TASK_COMPLETED = "swarm/task-completed"

    TOOL_CALLED = "swarm/tool-called"
    TOOL_STARTED = "swarm/tool-started"
    TOOL_FINISHED = "swarm/tool-finished"
    TOOL_CHECKED = "swarm/tool-checked"
    PROCESS_STARTED = "swarm/process-started"
    PROCESS_ENDED = "swarm/process-ended"

    PERMISSION_REQUESTED = "swarm/permission-requested"
    PERMISSION_UPDATED = "swarm/permission-updated"
    PERMISSION_RESOLVED = "swarm/permission-resolved"
    QUESTION_ASKED = "swarm/hitl-requested"
    QUESTION_RESOLVED = "swarm/hitl-resolved"
    GRANT_CHANGED = "swarm/grant-changed"
    ACCESS_CHANGED = "swarm/access-changed"

    CHAT_STARTED = "swarm/chat-started"
    CHAT_ENDED = "swarm/chat-ended"
    CONTEXT_UPDATED = "swarm/context-updated"
    MEMORY_WRITTEN = "swarm/memory-written"
    CONTEXT_DELETED = "swarm/context-deleted"
    MEMORY_DELETED = "swarm/memory-deleted"
    STAGE_STARTED = "swarm/stage-started"
    STAGE_ENDED = "swarm/stage-ended"

    COMMITTED = "swarm/committed"
    MERGED = "swarm/merged"
    PUSHED = "swarm/pushed"
    PULL_REQUEST = "swarm/pull-request"

    CHECK_STARTED = "swarm/check-started"
    CHECK_ENDED = "swarm/check-ended"
    CHECK_OVERRIDDEN = "swarm/check-overridden"


class Kind(StrEnum):
    """A message's kind is its route. Bookkeeping is in the log but not in the flow."""

    PARENT_CHILD = "parent-child"
    PEER = "peer"
    GROUP = "group"
    HUMAN = "human"
    TOOL = "tool"
    REQUEST = "request"
    CHECKPOINT = "checkpoint"
    MARKER = "marker"
    BOOKKEEPING = "bookkeeping"


# Written at every step, and changing nothing that the rail, the inbox or the board shows.
ROUTINE = frozenset(
    {
        *(EventType.USAGE, EventType.SAID, EventType.THOUGHT, EventType.MAIL_DELIVERED),
        *(EventType.TOOL_CALLED, EventType.TOOL_STARTED, EventType.TOOL_FINISHED),
    }
)
# What the agent of a member with no conversation here has told of its own work.
NARRATION = (EventType.SAID, EventType.THOUGHT, EventType.PLANNED)

_KINDS = {
    **dict.fromkeys(ROUTINE, Kind.BOOKKEEPING),
    EventType.TOOL_CALLED: Kind.TOOL,
    EventType.PERMISSION_REQUESTED: Kind.REQUEST,
    EventType.QUESTION_ASKED: Kind.REQUEST,
    EventType.CHECKPOINT: Kind.CHECKPOINT,
    EventType.MEMBER_UPDATED: Kind.BOOKKEEPING,
    EventType.TEAM_UPDATED: Kind.BOOKKEEPING,
    EventType.PERMISSION_UPDATED: Kind.BOOKKEEPING,
    EventType.MAIL_UNDELIVERABLE: Kind.BOOKKEEPING,
    EventType.ACCESS_CHANGED: Kind.BOOKKEEPING,
    EventType.CHECK_STARTED: Kind.BOOKKEEPING,
    EventType.PROCESS_STARTED: Kind.BOOKKEEPING,
}


def kind_of(event_type: EventType, route: str | None = None) -> Kind:
    return Kind(route) if route else _KINDS.get(event_type, Kind.MARKER)


# The names under which events reach signal receivers and webhooks.
HOOKS: dict[str, str] = {
    EventType.IDLE: "teammate_idle",
    EventType.TASK_COMPLETED: "task_completed",
    EventType.PHASE_TRANSITION: "phase_transition",
    EventType.PERMISSION_REQUESTED: "permission_requested",
}
