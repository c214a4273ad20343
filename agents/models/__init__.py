from agents.models.chats import Chat
from agents.models.checks import CheckRun
from agents.models.conversations import Conversation, Entry, ModelCall
from agents.models.events import Event
from agents.models.inbox import Grant, PermissionRequest, Question
from agents.models.integrations import AgentSession, Backend, ImportedBranch, ImportedEntry, McpServer
from agents.models.joins import Join, PlaybookRun, Run, UploadedPlaybook
from agents.models.ledger import ToolCall
from agents.models.mail import Delivery, Message
from agents.models.members import CustomRole, Member
from agents.models.memory import ContextVariable, Memory
from agents.models.people import Access, ApiToken, SignInLink, Visit
from agents.models.pictures import Picture
from agents.models.processes import BackgroundProcess
from agents.models.projects import Project
from agents.models.pull_requests import Forge, Publication, PullRequest
from agents.models.receipts import FileWrite, FrozenReceipt
from agents.models.repository_files import RepositoryReading
from agents.models.server import (
    Backoff,
    Cursor,
    Heartbeat,
    NotificationTarget,
    Preferences,
    Redelivery,
    Server,
    preferences,
)
from agents.models.spend import CapCount, SpendLine
from agents.models.tasks import Task
from agents.models.teams import Team
from agents.models.worktrees import Checkout, GitJob, SideBranch

__all__ = [
    "Access",
    "AgentSession",
    "ApiToken",
    "Backend",
    "BackgroundProcess",
    "Backoff",
    "CapCount",
    "Chat",
    "CheckRun",
    "Checkout",
    "ContextVariable",
    "Conversation",
    "Cursor",
    "CustomRole",
    "Delivery",
    "Entry",
    "Event",
    "FileWrite",
    "Forge",
    "FrozenReceipt",
    "GitJob",
    "Grant",
    "Heartbeat",
    "ImportedBranch",
    "ImportedEntry",
    "Join",
    "McpServer",
    "Member",
    "Memory",
    "Message",
    "ModelCall",
    "NotificationTarget",
    "PermissionRequest",
    "Picture",
    "PlaybookRun",
    "Preferences",
    "Project",
    "Publication",
    "PullRequest",
    "Question",
    "Redelivery",
    "RepositoryReading",
    "Run",
    "Server",
    "SideBranch",
    "SignInLink",
    "SpendLine",
    "Task",
    "Team",
    "ToolCall",
    "UploadedPlaybook",
    "Visit",
    "preferences",
]
