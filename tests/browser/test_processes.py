"""A background process from a phone: its card, its output as it comes, and Stop."""

from playwright.sync_api import expect

from tests.browser.checks import accessibility_faults, panels_shown, scrolls_sideways, small_targets, wait_until_live
from tests.harness.browser import PHONE
from tests.harness.processes import is_running
from tests.harness.scripted import call, say, use
from tests.scenarios.conftest import Remote


def test_a_person_approves_watches_and_stops_a_process(deploy, model, workspace, browser):
    watcher = f"echo '<b>ready</b>'; until test -e {workspace}/go; do sleep 0.1; done; echo rebuilt; sleep 600"
    failing = call("bash", command="ls missing | tail")
    model.respond.add("lead", use(failing, call("bash", command=watcher, run_in_background=True)), say("It runs."))
    remote = Remote(deploy(model), workspace)
    remote.team(permissions={"allow": ["Bash(ls *)", "Bash(tail)"]})
    page = browser.open_page(remote.deployment, "/inbox", viewport=PHONE)
    expect(page.locator(".card.ask")).to_contain_text("Stays running in the background")
    remote.post(f"/permissions/{remote.pending(1)[0]['id']}/approve")

    page.goto("/teams/shop?member=lead")
    wait_until_live(page)
    expect(page.locator(".steps .call-outcome")).to_have_text(["Pipeline failed", "Running"])
    page.locator(".processes summary").click()
    (workspace / "go").touch()
    expect(page.get_by_label("Output of process 1")).to_have_text("<b>ready</b> rebuilt")
    assert (accessibility_faults(page), scrolls_sideways(page), small_targets(page, ".processes")) == ([], False, [])

    assert is_running(watcher)
    page.get_by_label("Stop process 1").click()
    expect(page.locator(".steps .call-foot")).to_have_text("Process 1 was stopped by owner.")
    expect(page.locator(".processes")).to_have_count(0)
    assert not is_running(watcher)
    remote.done()
    live = panels_shown(page)
    page.reload()
    wait_until_live(page)
    assert panels_shown(page) == live
