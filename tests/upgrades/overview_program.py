"""Ends teams with the released code, or else prints the overview that the present code makes of them."""

import json
import sys
from pathlib import Path

from django.core.management import call_command

from swarmweb import startup


def end_teams():
    from agents.actions.merges import merge
    from agents.llm.scripted import ScriptedServer, call, http_error, say, use
    from django.conf import settings

    from agents.actions import controls
    from tests.harness.swarm import Script, Swarm, make_repository

    workspace = Path("workspace").resolve()
    workspace.mkdir()
    make_repository(workspace)
    with ScriptedServer(Script()) as model:
        settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_BASE_URL = model.api_key, model.url
        swarm = Swarm(model, workspace)
        for name in ("unmerged", "merged"):
            writes = use(call("write_file", path=name, content="a\nb\n"))
            team = swarm.solo(writes, say("Built."), name=name, allow=["Edit"])
        merge(swarm.person, team)
        swarm.solo(http_error(400), name="died")
        controls.terminate(swarm.person, swarm.solo(use(call("bash", command="make")), name="stopped"))
        swarm.solo(use(call("bash", command="make")), name="asking")


def read_overview():
    from django.contrib.auth.models import User
    from django.utils import timezone

    from agents.models import Event, Team
    from agents.queries.people import Person
    from dashboard.panels.page import Page
    from dashboard.panels.rows import rows_of
    from tests.overview.conftest import refresh

    began, events = timezone.now(), Event.objects.count()
    refresh()
    page = Page(Person(User.objects.get(username="owner")), "/")
    rows = rows_of(page, {pk: group for group, ids in page.groups.items() for pk in ids})
    return {
        "rows": {row.team.name: [row.group, row.line.label, row.team.lines_added] for row in rows},
        "dated by their work": all(row.at < began for row in rows),
        "new events": Event.objects.count() - events,
        "still due": Team.objects.exclude(refresh_due_at=None).count(),
    }


if __name__ == "__main__":
    startup.load_django()
    call_command("migrate", verbosity=0)
    print(json.dumps(end_teams() if sys.argv[1] == "released" else read_overview()))
