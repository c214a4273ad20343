from typing import Any

from django.db import models
from django.db.models import Q
from django.db.models.functions import Length
from django.utils import timezone

from agents.core.reach import Reach
from agents.core.states import UNFINISHED_CALL, CallStatus
from agents.core.tools.labels import label
from agents.core.tools.registry import MCP_PREFIX, ToolFacts, facts_of
from agents.models.base import Row
from agents.models.fields import JSONText, SchemaText, UntrustedText, status_field
from agents.permissions.gate import Verdict
from agents.workspace.edits import Change
from agents.workspace.excerpts import Excerpt

# Another program gives no exit code, but only says that a call failed.
HAS_FAILED = Q(exit_code__gt=0) | Q(pipeline_exit_code__gt=0) | Q(status=CallStatus.FAILED.value)


class ToolCall(Row):
    """A row of the ledger, written with the reply that asked for it."""

    team = models.ForeignKey("Team", models.CASCADE, related_name="calls")
    member = models.ForeignKey("Member", models.CASCADE, related_name="calls")
    reply = models.ForeignKey("Entry", models.SET_NULL, null=True, blank=True, related_name="calls")
    task = models.ForeignKey("Task", models.SET_NULL, null=True, blank=True, related_name="calls")
    tool_use_id = UntrustedText()
    tool = UntrustedText()
    input = JSONText()
    cwd = UntrustedText(blank=True, help_text="The folder of a reported call. It is never opened.")
    safeguard = UntrustedText(
        blank=True, default="", help_text="Why the program that reported it wants a person's word."
    )
    edited_input = JSONText(null=True, blank=True, help_text="What a person approved in place of the input.")
    # A reported call is stored with its secrets hidden. These are only ever given back to its own member.
    secret_input = JSONText(null=True, blank=True, help_text="The input as it came, if that holds a secret.")
    secret_edited_input = JSONText(null=True, blank=True, help_text="The edited input, with its secrets put back.")
    verdict: "SchemaText[Verdict | None]" = SchemaText(Verdict, null=True, blank=True)
    gate_outcome = models.CharField(max_length=5, blank=True, help_text="Copied from the verdict, for the audit.")
    gate_rule = UntrustedText(blank=True, help_text="Copied from the verdict, for the audit.")
    preview: "SchemaText[Change | None]" = SchemaText(Change, null=True, blank=True)
    path = UntrustedText(blank=True, default="", help_text="The file that it read or edited here, once it has.")
    excerpt: "SchemaText[Excerpt | None]" = SchemaText(Excerpt, null=True, blank=True)
    status = status_field(CallStatus)
    result = UntrustedText(blank=True)
    pictures = JSONText(null=True, blank=True, help_text="The digests of those in its result, or in its rejection.")
    refusal_code = models.CharField(max_length=32, blank=True)
    refusal = UntrustedText(blank=True, help_text="The message in its result, if that is a refusal.")
    printed = UntrustedText(blank=True, default="", help_text="What a command had printed when it was cut short.")
    changed_paths = JSONText(null=True, blank=True, help_text="The files that a command changed.")
    reach = status_field(Reach, blank=True, default="", help_text="How it leaves the sandbox, if it does.")
    abandoned = models.BooleanField(default=False, help_text="Its member stopped waiting, and may ask again.")
    unasked = models.BooleanField(default=False, db_default=False, help_text="Its agent made it without asking.")
    exit_code = models.IntegerField(null=True, blank=True)
    pipeline_exit_code = models.IntegerField(null=True, blank=True, help_text="Of a pipeline's failed first program.")
    in_background = models.BooleanField(default=False, db_default=False, help_text="It started a background process.")
    reported = models.BooleanField(default=False, help_text="Its result is in the conversation.")
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["member", "reply", "tool_use_id"], name="one_ledger_row_per_call")
        ]
        indexes = [
            models.Index(fields=["member"], condition=Q(reported=False), name="unreported_calls"),
            models.Index(fields=["team", "tool_use_id"], condition=Q(reply=None), name="reported_calls"),
            models.Index(fields=["member", "path"], name="calls_by_path"),
            models.Index(fields=["team", "tool", "finished_at"], name="calls_by_tool"),
            models.Index(fields=["team", "reach", "id", "started_at"], name="calls_by_reach"),
            models.Index(fields=["team"], condition=Q(status=CallStatus.UNKNOWN.value), name="unknown_calls"),
            models.Index(fields=["team"], condition=Q(gate_outcome="deny"), name="denied_calls"),
            models.Index(fields=["team", "id"], condition=HAS_FAILED, name="failed_calls"),
            models.Index("team", Length("result"), name="calls_by_result_size"),
        ]

    def __str__(self) -> str:
        return label(self.tool, self.arguments)

    def save(self, *args: Any, **options: Any) -> None:
        vars(self).update(_gate_columns(self.verdict))
        super().save(*args, **options)

    def change(self, **values: Any) -> None:
        super().change(**values, **(_gate_columns(values["verdict"]) if "verdict" in values else {}))

    @property
    def arguments(self) -> Any:
        """What runs."""
        return self.input if self.edited_input is None else self.edited_input

    @property
    def unmasked_input(self) -> Any:
        return self.input if self.secret_input is None else self.secret_input

    @property
    def unmasked_edited_input(self) -> Any:
        return self.edited_input if self.secret_edited_input is None else self.secret_edited_input

    @property
    def facts(self) -> ToolFacts | None:
        return facts_of(self.tool)

    @property
    def is_mcp(self) -> bool:
        return self.tool.startswith(MCP_PREFIX)

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED_CALL


def _gate_columns(verdict: Verdict | None) -> dict[str, str]:
    return {"gate_outcome": verdict.outcome if verdict else "", "gate_rule": verdict.rule if verdict else ""}
