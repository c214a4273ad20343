"""What Swarmweb writes as teams work. Nobody edits it."""

from django.contrib import admin
from django.urls import reverse

from agents import models
from agents.actions import joins, memory
from agents.admin.operations import Form, Operation
from agents.admin.site import site
from agents.admin.table import Table, brief, dollars
from agents.models import ImportedEntry
from agents.queries.fates import fate_of


@admin.register(models.Event, site=site)
class Events(Table):
    list_display = ["seq", "team", "type", "lane", brief("text"), "at"]
    list_select_related = ["team"]
    list_filter = ["kind", "type", "team", "at"]
    search_fields = ["text", "type", "lane", "team__name"]


@admin.display(description="fate")
def _fate(call: models.ToolCall) -> str:
    return fate_of(call).label


@admin.register(models.ToolCall, site=site)
class Ledger(Table):
    secret = ("secret_input", "secret_edited_input")
    list_display = ["id", "__str__", "member", "status", _fate, "exit_code", brief("result"), "created_at"]
    list_select_related = ["member__team"]
    list_filter = ["status", "team", "created_at"]
    search_fields = ["tool", "input", "result", "member__name", "team__name"]


@admin.register(models.ModelCall, site=site)
class ModelCalls(Table):
    list_display = ["id", "member", "model", "input_tokens", "output_tokens", dollars("cost_usd"), brief("outcome")]
    list_select_related = ["member__team"]
    list_filter = ["estimated", "price_guessed", "fault", "model", "team", "started_at"]
    search_fields = ["model", "outcome", "member__name", "team__name"]


@admin.register(models.Conversation, site=site)
class Conversations(Table):
    secret = ("tools_digest", "roster_digest")
    list_display = ["id", "member", "counted_tokens", "closed", "created_at"]
    list_select_related = ["member__team"]
    list_filter = ["closed", "created_at"]
    search_fields = ["member__name", "member__team__name", "notes"]


@admin.register(models.Entry, site=site)
class Entries(Table):
    list_display = ["id", "conversation", "role", brief("content"), "created_at"]
    list_select_related = ["conversation__member__team"]
    list_filter = ["role", "created_at"]
    search_fields = ["content", "conversation__member__name"]


@admin.register(models.Picture, site=site)
class Pictures(Table):
    secret = ("data",)
    list_display = ["__str__", "team", "media_type", "width", "height", "size", "created_at"]
    list_select_related = ["team"]
    list_filter = ["media_type", "team"]
    search_fields = ["digest", "team__name"]


@admin.register(models.Checkout, site=site)
class Checkouts(Table):
    list_display = ["__str__", "team", "member", "ready"]
    list_select_related = ["team", "member__team"]
    list_filter = ["ready", "team"]
    search_fields = ["wanted_branch", "team__name", "member__name"]


@admin.register(models.SideBranch, site=site)
class SideBranches(Table):
    list_display = ["name", "checkout", brief("cause")]
    list_select_related = ["checkout"]
    list_filter = ["checkout__team"]
    search_fields = ["name", "checkout__team__name"]


@admin.register(models.ImportedBranch, site=site)
class ImportedBranches(Table):
    list_display = ["__str__", "team"]
    list_select_related = ["team"]
    list_filter = ["team"]
    search_fields = ["team__name"]


@admin.register(models.RepositoryReading, site=site)
class RepositoryReadings(Table):
    list_display = ["team", "read_at"]
    list_select_related = ["team"]
    list_filter = ["team"]
    search_fields = ["team__name"]


@admin.register(models.GitJob, site=site)
class GitJobs(Table):
    list_display = ["id", "work", "checkout", "status", brief("message"), brief("result"), "created_at"]
    list_select_related = ["checkout"]
    list_filter = ["status", "work", "team"]
    search_fields = ["message", "result", "team__name"]


@admin.register(models.FileWrite, site=site)
class FileWrites(Table):
    list_display = ["id", brief("path"), "kind", "member", "by", "added", "removed", "at"]
    list_select_related = ["member__team"]
    list_filter = ["kind", "team", "at"]
    search_fields = ["path", "member__name", "team__name"]


@admin.register(models.FrozenReceipt, site=site)
class FrozenReceipts(Table):
    list_display = ["__str__", "team", "number", "by", "merged_at"]
    list_select_related = ["team"]
    list_filter = ["team", "merged_at"]
    search_fields = ["commit", "target", "team__name"]

    def dashboard_address(self, row: models.FrozenReceipt) -> str:
        return f"{reverse('receipt', args=[row.team.name])}?merge={row.number}" if row.number else ""


@admin.register(models.CheckRun, site=site)
class CheckRuns(Table):
    list_display = ["id", "team", brief("command"), "reason", "commit", "status", "exit_code", "created_at"]
    list_select_related = ["team"]
    list_filter = ["status", "reason", "trouble", "team"]
    search_fields = ["command", "commit", "team__name"]


@admin.register(models.BackgroundProcess, site=site)
class BackgroundProcesses(Table):
    list_display = ["id", "member", "number", brief("command"), "ending", "exit_code", "started_at", "finished_at"]
    list_select_related = ["member__team"]
    list_filter = ["ending", "team"]
    search_fields = ["command", "member__name", "team__name"]


@admin.register(models.Chat, site=site)
class Chats(Table):
    section = "Orchestration"
    list_display = ["id", brief("topic"), "team", "speaker_selection", "turns", "end_reason", "created_at"]
    list_select_related = ["team"]
    list_filter = ["speaker_selection", "end_reason", "team"]
    search_fields = ["topic", "team__name"]


@admin.register(models.ContextVariable, site=site)
class ContextVariables(Table):
    section = "Orchestration"
    list_display = ["key", brief("value"), "team", "by", "updated_at"]
    list_select_related = ["team"]
    list_filter = ["team"]
    search_fields = ["key", "value", "by", "team__name"]
    operations = (Operation("Delete", memory.delete_variable, Form),)


@admin.register(models.Memory, site=site)
class Memories(Table):
    section = "Orchestration"
    list_display = ["__str__", brief("text"), "team", "by", "created_at"]
    list_select_related = ["team"]
    list_filter = ["team"]
    search_fields = ["text", "tags", "by", "team__name"]
    operations = (Operation("Delete", memory.delete_memory, Form),)


@admin.register(models.PlaybookRun, site=site)
class PlaybookRuns(Table):
    section = "Orchestration"
    list_display = ["__str__", brief("task"), "status"]
    list_select_related = ["team"]
    list_filter = ["status", "team"]
    search_fields = ["task", "team__name"]


@admin.register(models.Join, site=site)
class Joins(Table):
    section = "Orchestration"
    list_display = ["id", "parent", "playbook", "stage", "status", "ending", "by_person", "created_at"]
    list_select_related = ["parent__team"]
    list_filter = ["status", "by_person", "team"]
    search_fields = ["playbook", "stage", "team__name"]
    operations = (Operation("Stop", joins.stop_run, applies=lambda join: not join.finished),)


@admin.register(models.Run, site=site)
class Runs(Table):
    section = "Orchestration"
    list_display = ["__str__", "join", "status", brief("summary"), brief("error")]
    list_select_related = ["member", "join__parent__team"]
    list_filter = ["status", "lasting"]
    search_fields = ["summary", "error", "member__name", "join__team__name"]


@admin.register(ImportedEntry, site=site)
class ImportedEntries(Table):
    list_display = ["id", "team", "key", "row_id"]
    list_select_related = ["team"]
    list_filter = ["team"]
    search_fields = ["key", "team__name"]
