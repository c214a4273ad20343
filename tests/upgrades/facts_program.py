"""A program for test_facts.py, which prints what the code on its path reads from the database.

Run with the released code, it first makes a history. Run with this code, it first migrates, and imports the export.
"""

import json
import sqlite3
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection

from swarmweb import startup

FOLDER = Path.cwd()
EXPORT = FOLDER / "export.jsonl"
IS_RELEASED = sys.argv[1] == "released"


def load_the_fixture():
    from django.contrib.auth.models import User

    from tests.upgrades import dumps

    with closing(sqlite3.connect(":memory:")) as old:
        old.executescript((dumps.DUMPS / "0.1.0.sql").read_text(encoding="utf-8").replace(dumps.FOLDER, str(FOLDER)))
        connection.ensure_connection()
        old.backup(connection.connection)
    User.objects.filter(username="owner").update(username="earlier")


def make_history(swarm):
    from agents.llm.scripted import call, use
    from agents.runtime.calls import give_up_on

    from agents.actions import controls, foreign_calls, grants, members, merges, requests, unknowns
    from agents.core.grants import GrantSpec
    from agents.core.teams import MemberSpec
    from agents.outbox import locked
    from tests.harness.swarm import run_git

    person = swarm.person
    reads = [call("read_file", path=path) for path in ("README", "by-rule")]
    steps = [*reads, call("write_file", path="a.py", content="a\n"), call("bash", command="sudo make")]
    rules = {"allow": ["Edit", "Read(by-rule)"], "deny": ["Bash(sudo *)"]}
    team = swarm.solo(use(*steps), name="mine", permissions=rules)
    grants.revoke(person, grants.grant(person, team, GrantSpec(rules=["Bash(make *)"])))

    merges.comment(person, team, merges.LineComment(path="a.py", line=1, text="Before the merge."))
    merges.merge(person, team)
    merges.comment(person, team, merges.LineComment(path="a, b.py", line=7, text="Why?\nAbout c, line 2: this."))
    swarm.tell(team, "lead", "About time.")
    run_git(swarm.workspace, "commit", "--allow-empty", "-qm", "Mine")
    merges.update_branch(person, team)

    members.spawn(person, team, [MemberSpec(name="outside", external=True)])
    outside = team.members.get(name="outside")
    asked = [foreign_calls.ask(outside, key, "Bash", {"command": f"rm {key}"}, cwd="/") for key in "abc"]
    for one in asked[:2]:
        requests.approve(person, team.requests.get(call=one))
        with locked(one) as one:
            give_up_on(one)
    unknowns.mark_checked(person, asked[0])
    foreign_calls.withdraw(asked[2])
    controls.terminate(person, team)
    EXPORT.write_text("".join(import_module("agents.queries.event_log").event_lines(team)))


def as_released(entry):
    """An entry of the audit, without the fields that the release did not have."""
    return {name: value for name, value in vars(entry).items() if not name.startswith("fate")}


def read(team):
    audit = import_module("agents.queries.audit" if IS_RELEASED else "agents.reports.audit")
    merged = import_module("agents.queries.changes" if IS_RELEASED else "agents.repository.changes").latest_merge(team)
    comments = import_module("dashboard.panels.tabs.changes")._comments
    filters = [{}, {"by": "OWNER"}, *({"outcome": one} for one in ("allowed", "denied", "granted", "ended"))]
    shown = [import_module("dashboard.panels.tabs.calls").ShownCall(call, "") for call in team.calls.all()]
    return {
        "audit": [list(map(as_released, audit.Audit([team], audit.AuditFilter(**wanted)))) for wanted in filters],
        "merge": merged and [merged.seq, merged.text],
        "comments": [
            [[path, int(one["line"]), one["text"]] for path, found in comments(team, since).items() for one in found]
            for since in (None, merged)
        ],
        "unchecked": [call.tool_use_id for call in import_module("agents.queries.inbox").unknown_outcomes([team])],
        "refusals": [one.footnote if hasattr(one, "footnote") else one.refusal for one in shown],
        "events": [event.public() for event in team.events.all()],
    }


def main():
    startup.load_django()
    from django.contrib.auth.models import User

    from agents.models import Team
    from agents.queries.people import Person
    from tests.harness.swarm import Script, Swarm, make_repository

    if IS_RELEASED and connection.vendor == "sqlite":
        load_the_fixture()
    call_command("migrate", verbosity=0)
    if IS_RELEASED:
        from agents.llm.scripted import ScriptedServer

        (FOLDER / "mine").mkdir()
        with ScriptedServer(Script()) as model:
            settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_BASE_URL = model.api_key, model.url
            make_history(Swarm(model, make_repository(FOLDER / "mine")))
    found = {"teams": {team.name: read(team) for team in Team.objects.all()}}
    if not IS_RELEASED:
        from agents.actions import unknowns
        from tests.transfer.checks import bring_one, exported

        person, team = Person(User.objects.get(username="owner")), Team.objects.get(name="mine")
        copies = [bring_one(person, EXPORT.read_bytes())]
        copies.append(bring_one(person, exported(copies[0])))
        found["copies"] = [read(copy) for copy in copies]
        found["kinds"] = [list(one.members.values_list("detail_kind", flat=True)) for one in (team, *copies)]
        found["abandoned"] = list(team.calls.filter(abandoned=True).values_list("tool_use_id", flat=True))
        unknowns.mark_checked(person, team.calls.get(tool_use_id="b"))
        found["left unchecked"] = read(team)["unchecked"]
    print(json.dumps(found, default=str))


if __name__ == "__main__":
    main()
