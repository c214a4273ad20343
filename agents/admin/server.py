from django.contrib import admin
from django.urls import reverse

from agents.actions import playbooks
from agents.admin.operations import Operation
from agents.admin.site import site
from agents.admin.table import Table, brief, dollars
from agents.models import (
    Backoff,
    CapCount,
    Cursor,
    Heartbeat,
    NotificationTarget,
    Redelivery,
    Server,
    SpendLine,
    UploadedPlaybook,
)
from agents.notifications import targets


@admin.register(Server, site=site)
class Servers(Table):
    section = "Server"
    list_display = ["__str__", "disabled_at"]
    list_filter = [("disabled_at", admin.EmptyFieldListFilter)]
    search_fields = ["id"]

    def dashboard_address(self, row: Server) -> str:
        return reverse("settings")


@admin.register(UploadedPlaybook, site=site)
class UploadedPlaybooks(Table):
    section = "Server"
    list_display = ["slug", brief("playbook.name", "name"), "created_at"]
    list_filter = ["created_at"]
    search_fields = ["slug", "playbook"]
    operations = (Operation("Remove", lambda person, row: playbooks.remove_playbook(person, row.slug)),)


@admin.register(NotificationTarget, site=site)
class NotificationTargets(Table):
    section = "Server"
    secret = ("url", "secret")
    list_display = ["id", "kind", "disabled", "failures", brief("last_error"), "due_at"]
    list_filter = ["kind"]
    search_fields = ["kind", "last_error"]
    operations = (
        Operation("Send a test", lambda person, target: targets.try_target(person, target.pk)),
        Operation("Remove", lambda person, target: targets.remove_target(person, target.pk)),
    )


@admin.register(Cursor, site=site)
class Cursors(Table):
    section = "Server"
    list_display = ["id", "target", "team", "seq"]
    list_select_related = ["target", "team"]
    list_filter = ["target", "team"]
    search_fields = ["team__name"]


@admin.register(Redelivery, site=site)
class Redeliveries(Table):
    section = "Server"
    list_display = ["id", "target", "event", "attempts", "due_at", brief("last_error")]
    list_select_related = ["target", "event"]
    list_filter = ["target"]
    search_fields = ["last_error"]


@admin.register(Backoff, site=site)
class Backoffs(Table):
    section = "Server"
    list_display = ["model", "until"]
    list_filter = ["until"]
    search_fields = ["model"]


@admin.register(SpendLine, site=site)
class SpendLines(Table):
    section = "Server"
    list_display = ["quarter", "team_name", "model", "person", "calls", dollars("cost_usd"), "billed"]
    list_filter = ["billed", "model", "quarter"]
    search_fields = ["team_name", "project_name", "person", "model"]


@admin.register(CapCount, site=site)
class CapCounts(Table):
    section = "Server"
    list_display = ["period", "start", "counted_until", dollars("spent_usd")]
    list_filter = ["period"]
    search_fields = ["period"]


@admin.register(Heartbeat, site=site)
class Heartbeats(Table):
    section = "Server"
    list_display = ["service", "at"]
    list_filter = ["service"]
    search_fields = ["service"]
