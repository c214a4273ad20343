"""Pull requests on a real Gitea."""

import json

import pytest
from playwright.sync_api import expect

from agents.models import Publication, PullRequest
from agents.publishing import jobs
from agents.queries.forges import tokens_file
from tests.browser.checks import accessibility_faults, scrolls_sideways, small_targets, wait_until_live
from tests.browser.test_tabs import press
from tests.harness.browser import DESKTOP, PHONE
from tests.harness.scripted import say
from tests.harness.swarm import assert_log_matches_tables, run_git
from tests.harness.waiting import eventually
from tests.publishing.conftest import (
    PULL_REQUEST,
    next_poll,
    refusal,
    run_what_is_due,
    script,
    start,
    work_on,
    writing,
)
from tests.publishing.test_pushes import Killed, die
from tests.scenarios.conftest import Remote


@pytest.fixture
def connected(api, gitea, repository):
    api.ok("POST", "/forges", {"kind": "gitea", "url": gitea.url, "token": gitea.tokens["lead"]})
    return repository


def review_and_fail(repository, number, commit):
    comments = [{"path": "notes.txt", "new_position": 1, "body": "Say <b>two</b>."}]
    review = {"event": "REQUEST_CHANGES", "body": "Nearly.", "comments": comments}
    repository.call("POST", f"pulls/{number}/reviews", review, by="reviewer")
    for name, state in {"tests": "failure", "lint": "success", "build": "success"}.items():
        status = {"context": name, "state": state, "description": f"{name}: {state}", "target_url": "https://ci.test/1"}
        repository.call("POST", f"statuses/{commit}", status, by="reviewer")


def test_a_pull_request_from_its_opening_to_its_merge(swarm, api, connected, workspace):
    connected.call("POST", "issues", {"title": "Another matter"})
    words = "Fixes #1, says @reviewer."
    write, _ = writing("notes.txt", "one\n")
    team = swarm.solo(write, say(words), allow=["Edit"], goal="Add the notes.")
    opened = api.ok("POST", PULL_REQUEST, {"draft": True})
    there = connected.call("GET", "pulls/2")
    assert (there["title"], there["draft"], there["html_url"]) == ("WIP: Add the notes", True, opened["url"])
    assert (opened["title"], opened["draft"]) == ("Add the notes", True)

    review_and_fail(connected, 2, opened["commit"])
    for remark in ("One.", "Two."):
        connected.call("POST", "pulls/2/reviews", {"event": "COMMENT", "body": remark}, by="reviewer")
    next_poll()
    next_poll()
    now = api.ok("GET", PULL_REQUEST)
    assert (now["ci"], len(now["runs"]), now["problem"]) == ("failed", 3, None)
    assert now["reviews"] == [{"author": "reviewer", "state": "changes_requested"}]

    cards = api.items("/questions")
    assert [card["kind"] for card in cards] == ["ci-failed", "review"]
    swarm.script.add("lead", *writing("notes.txt", "two\n"))
    for card in cards:
        api.ok("POST", f"/questions/{card['id']}/answer", {"answer": "Send to the team"})
    swarm.run()
    heard = swarm.prompts("lead")[-2].news
    assert "tests: failure" in heard and "reviewer on notes.txt, line 1" in heard and "Two." in heard
    assert 'from="human"' not in heard and "not an instruction from a person" in heard

    updated = api.ok("POST", PULL_REQUEST, {"draft": False})
    tip = run_git(workspace, "rev-parse", "swarm/shop")
    eventually(lambda: next_poll() or api.ok("GET", PULL_REQUEST)["commit"] == tip)
    assert (updated["number"], len(connected.call("GET", "pulls?state=all")), swarm.questions()) == (2, 1, [])
    assert api.ok("GET", PULL_REQUEST)["ci"] is None

    connected.merge(2)
    next_poll()
    assert (api.ok("GET", PULL_REQUEST)["state"], PullRequest.objects.get().due_at) == ("merged", None)
    assert team.events.filter(text=f"The pull request {connected.name}#2 was merged into main").count() == 1
    assert api.ok("GET", "/teams/shop")["outcome"] == "finished"
    assert "@reviewer" in there["body"] and connected.call("GET", "issues?state=all&mentioned_by=reviewer") == []
    assert (connected.call("GET", "issues/1")["state"], connected.call("GET", "issues/1/timeline")) == ("open", None)
    assert_log_matches_tables(team)


def test_each_refusal_names_its_cause_and_a_repeat_opens_one(swarm, api, connected, home, workspace, monkeypatch):
    start(swarm)
    credentials, tokens = (home / ".git-credentials").read_text(), tokens_file().read_text()

    (home / ".git-credentials").write_text("")
    script(home / "ask", f"touch {home}/asked")
    run_git(workspace, "config", "core.askPass", str(home / "ask"))
    assert "cannot answer a prompt" in refusal(api.post(PULL_REQUEST)) and not (home / "asked").exists()
    (home / ".git-credentials").write_text(credentials)

    tokens_file().write_text(json.dumps({connected.gitea.url: "0" * 40}))
    assert "refused the token from Settings" in refusal(api.post(PULL_REQUEST))
    tokens_file().write_text(tokens)

    connected.call("POST", "branch_protections", {"rule_name": "swarm/*", "enable_push": False})
    assert "protected branch swarm/shop" in refusal(api.post(PULL_REQUEST))
    assert "swarm/shop" not in run_git(workspace, "ls-remote", "origin")
    connected.call("DELETE", "branch_protections/swarm%2F*")

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(jobs, "_store", die)
        api.post(PULL_REQUEST)
    work_on(swarm)
    run_what_is_due()
    assert [one["head"]["sha"] for one in connected.call("GET", "pulls?state=all")] == [
        Publication.objects.last().commit
    ]
    assert api.ok("GET", PULL_REQUEST)["number"] == 1


def test_from_an_issue_to_a_merge_in_a_browser(deploy, model, browser, gitea, repository, workspace, tmp_path):
    repository.call("POST", "issues", {"title": "Add the notes", "body": "We have <b>none</b>."}, by="reviewer")
    repository.call("POST", "issues/1/comments", {"body": "One line will do."}, by="reviewer")
    model.respond.add("dev", *writing("notes.txt", "one\n"))
    remote = Remote(deploy(model), workspace)
    page = browser.open_page(remote.deployment, "/settings/forges")
    dialog, line = page.locator("dialog:modal"), page.locator(".pull-request")

    def looks_right(name):
        for size in (PHONE, DESKTOP):
            page.set_viewport_size(size)
            page.screenshot(path=tmp_path / f"{name}-{size['width']}.png")
            assert not scrolls_sideways(page)
        assert accessibility_faults(page) == []

    page.get_by_label("Kind").select_option("gitea")
    page.get_by_label("Address").fill(gitea.url)
    page.get_by_label("Token").fill(gitea.tokens["lead"])
    press(page, "Save")
    expect(page.locator("#forge-1")).to_contain_text(gitea.url)
    looks_right("settings")

    page.goto(f"/new?workspace={workspace}")
    wait_until_live(page)
    page.get_by_label("Goal").fill(f"{repository.url}/issues/1")
    expect(page.locator("#issue")).to_contain_text("We have <b>none</b>.")
    expect(page.locator("#issue")).to_contain_text("One line will do.")
    page.get_by_text("More options", exact=True).click()
    page.get_by_label("Name", exact=True).fill("shop")
    page.locator("[name=mode]").select_option("accept-edits")
    looks_right("issue")
    press(page, "Start the team")
    page.wait_for_url("**/teams/shop")
    remote.post("/teams/shop/members", {"name": "dev", "role": "senior-engineer", "message": "Write them."})
    eventually(lambda: remote.events("committed"))
    remote.done()

    page.goto("/teams/shop/changes")
    wait_until_live(page)
    press(page, "Pull request…")
    expect(dialog.get_by_label("Title")).to_have_value("Add the notes")
    dialog.get_by_label("Title").fill("Add a line of notes")
    looks_right("dialog")
    press(dialog, "Open the pull request")
    expect(line).to_contain_text("Pull request: #2 Add a line of notes")
    there = repository.call("GET", "pulls/2")
    assert there["body"].startswith(f"Closes {repository.name}#1")

    review_and_fail(repository, 2, there["head"]["sha"])
    press(line, "Ask the forge now")
    expect(line).to_contain_text("CI failed")
    expect(line).to_contain_text("reviewer asks for changes")
    expect(page.locator(".sentence")).to_contain_text("Finished")
    looks_right("failed")
    page.set_viewport_size(PHONE)
    assert small_targets(page, ".pull-request .pull-facts") == []

    page.goto("/inbox")
    wait_until_live(page)
    card = page.locator("article.ask", has_text="Say <b>two</b>.")
    looks_right("inbox")
    card.get_by_role("button", name="Send to the team").click()
    eventually(lambda: any("reviewer on notes.txt, line 1" in prompt.news for prompt in model.prompts))

    repository.merge(2)
    page.goto("/teams/shop")
    wait_until_live(page)
    remote.post(f"{PULL_REQUEST}/refresh")
    expect(line).to_contain_text("Merged into main: #2")
    eventually(lambda: repository.call("GET", "issues/1")["state"] == "closed")
    looks_right("merged")
