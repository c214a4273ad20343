"""From a finding to its evidence and its remedy, and from a search to the result that holds the match."""

from playwright.sync_api import expect

from tests.browser.checks import accessibility_faults, panels_shown, scrolls_sideways, small_targets, wait_until_live
from tests.browser.test_tabs import press
from tests.findings.conftest import bash, repository  # noqa: F401
from tests.harness.browser import PHONE
from tests.harness.scripted import say
from tests.scenarios.conftest import Remote


def test_a_finding_is_followed_and_remedied(deploy, model, repository, browser):  # noqa: F811
    commands = [*["cat .venv/installed"] * 3, *["bin/pip install -r requirements/test.txt"] * 2]
    model.respond.add("lead", *map(bash, commands), say("Installed."))
    remote = Remote(deploy(model), repository)
    remote.team("spare", permissions={"allow": ["Bash"]})
    remote.done()
    page = browser.open_page(remote.deployment, "/teams/shop/timeline")
    dialog, install = page.locator("dialog:modal"), page.locator(".finding", has_text="An install ran 2 times")

    def faults():
        wait_until_live(page)
        return [*accessibility_faults(page), *["It scrolls sideways."] * scrolls_sideways(page)]

    assert faults() == []
    install.get_by_role("link", name="Show").click()
    expect(page.locator(".steps")).to_contain_text("bin/pip install")
    page.get_by_role("link", name="Prompt and tools").click()
    expect(page.locator(".given")).to_contain_text("You are lead@shop")
    assert faults() == []

    page.goto("/teams/shop?q=NO+SUCH+file")
    expect(page.locator(".entry mark")).to_have_text(["No such file"] * 3)
    page.locator(".entry").first.click()
    expect(page.locator(".inspector mark")).to_have_text("No such file")
    assert faults() == []

    page.set_viewport_size(PHONE)
    page.goto("/teams/shop/receipt")
    assert faults() == small_targets(page, "#findings") == []
    press(install, "Make it the set-up")
    expect(dialog.get_by_role("textbox")).to_have_value(commands[-1])
    assert faults() == []
    press(dialog, "Save for the project")
    expect(page.get_by_role("button", name="Make it the set-up")).to_have_count(0)
    expect(dialog).to_have_count(0)
    assert remote.items("/projects")[0]["settings"]["setup"] == commands[-1]
    live = panels_shown(page)
    page.reload()
    wait_until_live(page)
    assert panels_shown(page) == live
