import re
from dataclasses import MISSING, fields, replace
from pathlib import Path

import pytest

from agents.actions import lifecycle, requests
from agents.core.drivers import DRIVERS, Capabilities, TeamKind, team_kind
from agents.core.errors import InvalidArgument, Unavailable
from agents.core.states import Driver, Source
from agents.queries.card_kinds import CardKind
from tests.dashboard.inbox.conftest import Desk
from tests.harness.scripted import call, use

ROOT = Path(__file__).parents[2]
NAMES_ONE = re.compile(
    r"""\bDriver(\.[A-Z]|\(|\[)|\bSource\.SESSION|driver(["']\])? (==|!=|in) [("'\[]|driver(__in)?=[("'\[]"""
    r"|\.(elsewhere|is_session|needs_workspace)\b"  # A template would take these for false, and say nothing.
)
# Lines that name one without comparing with it.
DECLARATIONS = {
    "driver = status_field(Driver, default=Driver.MODEL.value)",
    'Source.SESSION: "Claude Code",',
    "class Driver(StrEnum):",
}


def test_only_the_drivers_and_their_definition_name_a_particular_one():
    tops = ("agents", "dashboard", "swarmweb", "templates")
    files = [
        path.relative_to(ROOT) for top in tops for path in (ROOT / top).rglob("*") if path.suffix in (".py", ".html")
    ]
    exempt = ("agents/drivers/", "agents/core/drivers.py", "agents/migrations/")
    found = [
        f"{path}: {line.strip()}"
        for path in files
        if not str(path).startswith(exempt)
        for line in (ROOT / path).read_text().splitlines()
        if NAMES_ONE.search(line) and line.strip() not in DECLARATIONS
    ]
    assert found == []


def test_templates_ask_only_what_is_defined():
    text = "".join(path.read_text() for path in (ROOT / "templates").rglob("*.html"))
    for holder, definition in [
        ("capabilities", Capabilities),
        (r"(?:team|root)\.kind", TeamKind),
        (r"view\.kind", CardKind),
    ]:
        asked = set(re.findall(rf"\b{holder}\.(\w+)", text))
        assert asked and asked <= {*(field.name for field in fields(definition)), *vars(definition)}


@pytest.mark.parametrize("definition", [Capabilities, TeamKind, CardKind])
def test_every_field_is_required(definition):
    assert all(field.default is field.default_factory is MISSING for field in fields(definition))


def test_every_driver_is_defined():
    assert set(DRIVERS) == set(Driver)


def test_an_import_has_a_folder_once_it_is_given_one_and_a_session_never_does():
    def kind(source, has_workspace):
        found = team_kind(source, has_workspace=has_workspace, demo=False)
        return found.tag, found.has_folder, found.awaits_folder

    assert kind(Source.EXPORT, False) == ("Imported", False, True)
    assert kind(Source.EXPORT, True) == ("Imported", True, False)
    assert kind(Source.SESSION, True) == kind(Source.SESSION, False) == ("Claude Code", False, False)


def test_what_a_driver_cannot_do_is_neither_offered_nor_done(swarm, monkeypatch):
    team = swarm.solo(use(call("bash", command="make")))
    desk, request = Desk(swarm.person.user), team.requests.get()
    controls = ['id="interrupt-member"', f"/requests/{request.pk}/edit"]
    assert all(control in desk.html("/teams/shop", member="lead") + desk.html() for control in controls)

    limited = replace(DRIVERS[Driver.MODEL], can_be_interrupted=False, takes_edited_calls=False)
    monkeypatch.setitem(DRIVERS, Driver.MODEL, limited)

    assert not any(control in desk.html("/teams/shop", member="lead") + desk.html() for control in controls)
    with pytest.raises(Unavailable, match="cannot be interrupted"):
        lifecycle.interrupt(swarm.person, team.lead)
    assert lifecycle.interrupt_all(swarm.person, team) == []
    with pytest.raises(InvalidArgument, match="cannot take an edited call"):
        requests.approve(swarm.person, request, edited={"command": "make test"})
    assert team.requests.get().status == "pending"
