from django.contrib import admin
from django.urls import reverse

from agents.admin.site import site
from agents.admin.table import Table, brief
from agents.models import Project


@admin.register(Project, site=site)
class Projects(Table):
    section = "Teams"
    list_display = [brief("name"), brief("workspace"), "changed_by", "changed_at", "created_at"]
    list_select_related = ["changed_by"]
    list_filter = ["owners", "created_at"]
    search_fields = ["name", "workspace"]

    def dashboard_address(self, row: Project) -> str:
        return reverse("project", args=[row.pk])
