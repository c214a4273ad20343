"""Puts stored teams under their projects. It is apart from the tables' creation, which PostgreSQL requires."""

import re
from typing import Any

from django.db import migrations


def file_teams(apps: Any, _schema_editor: Any) -> None:
    """The first person to have started a team in a folder owns its project. A session starts nothing here."""
    projects = apps.get_model("agents", "Project").objects
    teams = apps.get_model("agents", "Team").objects
    roots = teams.filter(parent=None).exclude(workspace="").order_by("pk")
    for team in list(roots.only("workspace", "demo", "source", "created_by", "created_at")):
        if len(team.workspace.encode()) > 2_600:
            continue
        folder = re.split(r"[\\/]", team.workspace.rstrip("\\/"))[-1] or team.workspace
        project, _ = projects.get_or_create(
            workspace=team.workspace,
            defaults={"name": "Demo" if team.demo else folder[:100], "settings": {}, "created_at": team.created_at},
        )
        if team.created_by_id and team.source != "claude-code" and not project.owners.exists():
            project.owners.add(team.created_by_id)
        teams.filter(pk=team.pk).update(project=project)


class Migration(migrations.Migration):
    dependencies = [("agents", "0020_projects")]

    operations = [migrations.RunPython(file_teams, migrations.RunPython.noop)]
