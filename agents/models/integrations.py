"""The other programs that an administrator has registered, their sessions, and what has been imported."""

from django.db import models
from django.utils import timezone

from agents.core.branch_record import BranchRecord
from agents.core.states import Protocol
from agents.models.base import Row
from agents.models.fields import JSONText, SchemaText, UntrustedText, money_field, status_field


class McpServer(models.Model):
    name = models.CharField(max_length=50, unique=True)
    config = JSONText(help_text="Its entry under `mcpServers`, which may hold secrets.")
    tools = JSONText(default=list, help_text="As it last listed them.")
    listed_at = models.DateTimeField(null=True, blank=True)
    last_error = UntrustedText(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
        verbose_name = "MCP server"

    def __str__(self) -> str:
        return self.name


class Backend(models.Model):
    """A command that takes a member's turns."""

    name = models.CharField(max_length=50, unique=True)
    protocol = status_field(Protocol, default=Protocol.REST.value)
    preset = models.CharField(max_length=20, blank=True, help_text="The agent that its command starts, if we know it.")
    command = UntrustedText()
    model = UntrustedText(blank=True, default="", help_text="As its agent names it.")
    folders = JSONText(default=list, blank=True, help_text="More that the sandbox lets its agent read.")
    purpose = UntrustedText(blank=True, help_text="A few words, from which a lead chooses a backend.")
    variables = JSONText(default=dict, help_text="Environment variables for the command, which may hold secrets.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class AgentSession(Row):
    """What we keep of a member's session with its ACP agent, which keeps the conversation itself."""

    member = models.OneToOneField("Member", models.CASCADE, related_name="agent_session")
    session_id = UntrustedText(blank=True, help_text="Empty until the agent has taken a prompt.")
    roster_digest = models.CharField(max_length=64, blank=True, help_text="Of the roster that it was last told.")
    is_prompted = models.BooleanField(default=False, help_text="It has taken a prompt, and not ended it.")
    owed = JSONText(default=list, blank=True, help_text="The ids of the calls whose outcome it does not know.")
    cost_usd = money_field(help_text="What the agent last gave as the whole session's cost.")
    reports_cost = models.BooleanField(default=False, help_text="It has given a cost in dollars.")
    context_used = models.PositiveBigIntegerField(default=0)
    context_size = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Session of {self.member}"


class ImportedEntry(models.Model):
    """Something that an import has brought into a team, and that the next one passes over."""

    team = models.ForeignKey("Team", models.CASCADE, related_name="imported", db_index=False)
    key = models.CharField(max_length=64)
    revision = models.CharField(max_length=64, blank=True, help_text="For something that its source changes in place.")
    row_id = models.PositiveBigIntegerField(null=True, blank=True, help_text="The row that it became.")

    class Meta:
        verbose_name_plural = "imported entries"
        constraints = [models.UniqueConstraint(fields=["team", "key"], name="an_entry_is_imported_once")]

    def __str__(self) -> str:
        return self.key


class ImportedBranch(models.Model):
    """What an export said of its team's branch. It stands in for the repository until the team has a workspace."""

    team = models.OneToOneField("Team", models.CASCADE, related_name="+")
    record = SchemaText(BranchRecord)

    class Meta:
        verbose_name_plural = "imported branches"

    def __str__(self) -> str:
        return self.record.name
