"""What the repository says, on New team, in a team's settings and over REST."""

import pytest
from django.test import Client
from django.urls import reverse

from agents.core.teams import Rules
from dashboard.live.snapshot import Address, take_snapshot
from tests.api.conftest import api, api_for  # noqa: F401
from tests.dashboard.tabs.conftest import HOSTILE, Shown
from tests.harness.swarm import user_in
from tests.repository_files.files import DOCS_ONLY, markdown, roomodes, settings_file, write

SECTION = "/teams/shop/settings/repository"


@pytest.fixture
def shop(workspace):
    files = {
        "CLAUDE.md": "@.env",
        ".env": "A=1",
        "api/AGENTS.md": "Cents.",
        ".claude/skills/go/SKILL.md": markdown(description=HOSTILE),
        **roomodes(writer=DOCS_ONLY),
        **settings_file(allow=["Bash(ls)", f"Bash(echo '{HOSTILE}')"], deny=["Bash(rm *)"], defaultMode="plan"),
    }
    return write(workspace, files)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def section_for(user):
    return Shown(signed_in(user).get("/teams/shop/settings/rules").text)["repository-files"]


def test_rest_lists_accepts_and_reads_again(swarm, api, api_for, shop):  # noqa: F811
    listed = api.ok("GET", f"/repository-files?workspace={shop}")
    assert listed["instructions"][1] == {
        "path": "api/AGENTS.md",
        "characters": 6,
        "covers": "api/",
        "imported_by": None,
    }
    assert (listed["skills"][0]["name"], listed["roles"][0]["limits"]["files"]) == ("go", r"\.md$")
    assert [one["cause"] for one in listed["left_out"]] == ["forbidden", "unused"]
    assert api_for("outsider").call("GET", f"/repository-files?workspace={shop}")[0] == 403

    swarm.team()
    assert api.ok("GET", "/teams/shop/repository-files") == listed | {"offered": listed["rules"]["allow"]}
    accepted = api.ok("POST", "/teams/shop/repository-files/accept", {"allow": ["Bash(ls)"]})
    assert accepted["offered"] == listed["rules"]["allow"][1:]
    assert api.ok("POST", "/rules/try", {"subject": "rm a", "team": "shop"})["outcome"] == "deny"

    write(shop, settings_file())
    assert api.call("POST", "/teams/shop/repository-files/read", {"version": listed["version"]})[0] == 409
    assert api.ok("POST", "/teams/shop/repository-files/read")["rules"] == dict(Rules())


def test_the_pages_list_the_files_as_text_and_only_an_owner_is_offered_anything(swarm, shop, tmp_path):
    owner = signed_in(swarm.person.user)
    new = Shown(owner.get("/new", {"workspace": str(shop)}).text)["repository-files"]
    assert "Added when a member first touches api/" in new and ".env may hold secrets" in new["found-faults"]
    assert "defaultMode" in new["found-unused"] and HOSTILE in new and HOSTILE not in new.html
    assert "repository-files" not in owner.get("/new", {"workspace": str(tmp_path / "gone")}).text

    team = swarm.team()
    write(shop, settings_file(allow=["Bash"]))
    section = section_for(swarm.person.user)
    assert section.actions == {"accept", "read"} and HOSTILE not in section.html
    assert "Drop this deny rule Bash(rm *)" in section["read-again"]
    assert section_for(user_in(team, "approver")).actions == set()

    tried = owner.post("/teams/shop/settings/rules/try", {"tool": "Bash", "subject": "rm a"})
    assert "Bash(rm *) The repository's" in Shown(tried.text)
    assert owner.post(f"{SECTION}/read", {"version": "old"}).status_code == 409
    after = Shown(owner.post(f"{SECTION}/accept", {"allow": [f"Bash(echo '{HOSTILE}')"]}).text)
    team.refresh_from_db()
    assert team.permissions.allow == [f"Bash(echo '{HOSTILE}')"] and "1 allow rule" in after["offered-rules"]


def test_new_team_searches_the_folder_at_a_reload_and_not_at_each_live_update(swarm, shop, monkeypatch):
    monkeypatch.setattr("dashboard.templatetags.repository_files.REUSED_SECONDS", None)  # It never runs out.
    address = Address(path=reverse("new-team"), query=f"workspace={shop}")

    def updated():
        return take_snapshot(address, swarm.person).panels["new-team"]

    assert "api/AGENTS.md" in updated()
    write(shop, {"web/AGENTS.md": "Pixels."})
    assert "web/AGENTS.md" not in updated()
    assert "web/AGENTS.md" in signed_in(swarm.person.user).get(f"{address.path}?{address.query}").text
    assert "web/AGENTS.md" in updated()
