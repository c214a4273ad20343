"""From the printed link to a second person on a phone."""

import json

from playwright.sync_api import expect

from tests.browser.checks import accessibility_faults, scrolls_sideways, wait_until_live
from tests.harness.browser import DESKTOP, PHONE

PASSWORD = "plum-tree-gate"
PLAYBOOK = {
    "slug": "tidy",
    "name": "Tidy up",
    "phases": [{"name": "a", "agents": [{"mode": "ask", "instruction": "b"}]}],
}

SMALL_TARGETS = """() => [...document.querySelectorAll(
  'main :is(button, select, textarea, summary, .button, .tabs a, .choice, .check, [type=text], [type=password])'
)].filter(one => one.checkVisibility() && one.getBoundingClientRect().height < 44).map(one => one.outerHTML)"""


def assert_fit_for_everyone(page):
    """Light on a desk, and dark on a phone."""
    assert accessibility_faults(page) == []
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    assert (accessibility_faults(page), scrolls_sideways(page), page.evaluate(SMALL_TARGETS)) == ([], False, [])
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(DESKTOP)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()
    wait_until_live(page)


def upload(page, label, content):
    file = {"name": "file.json", "mimeType": "application/json", "buffer": json.dumps(content).encode()}
    page.get_by_label(label).set_input_files(file)


def test_a_first_run(deploy, browser, model, workspace):
    deployment = deploy(env={"ANTHROPIC_BASE_URL": model.url})
    page = browser.open_page(deployment, link=deployment.printed_link())
    expect(page.get_by_text("There is no API key yet.")).to_be_visible()
    expect(page.get_by_role("button", name="Try the demo")).to_be_visible()

    enter_a_key(page, model)
    start_a_team(page, workspace)
    team = deployment.api.get("/teams/fix-the-totals").body
    assert [member["name"] for member in team["members"]] == ["lead", "coder-1", "coder-2", "reviewer"]

    change_the_budget(page, deployment)
    import_and_try_rules(page)
    assert deployment.api.get("/server/preferences").body["permissions"]["deny"] == ["Bash(git push *)"]

    guest = browser.open_page(deployment, link=invite(page), viewport=PHONE)
    guest.get_by_label("New password", exact=True).fill(PASSWORD)
    guest.get_by_label("New password again").fill(PASSWORD)
    press(guest, "Save and sign in")
    expect(guest.get_by_text("No teams yet")).to_be_visible()
    wait_until_live(guest)

    page.goto("/teams/fix-the-totals/settings/people")
    wait_until_live(page)
    page.get_by_label("Right").select_option("Approver")
    press(page, "Add")
    expect(guest.get_by_role("heading", name="Fix the totals")).to_be_visible()
    sign_out_and_in(guest)

    # The one refused form.
    browser.faults[:] = [fault for fault in browser.faults if not ("422" in fault and "/new/create" in fault)]


def enter_a_key(page, model):
    follow(page, "Enter a key")
    page.get_by_label("API key", exact=True).fill(model.api_key)
    press(page, "Test and save")
    expect(page.get_by_text("A key is saved")).to_be_visible()
    expect(page.get_by_label("API key", exact=True)).to_be_empty()
    assert_fit_for_everyone(page)


def start_a_team(page, workspace):
    (workspace / ".roo" / "teams").mkdir(parents=True)
    (workspace / ".roo" / "teams" / "bad.json").write_text("{,}")
    follow(page, "New team")
    page.get_by_label("Goal").fill("Fix the totals")
    page.get_by_label("Folder").fill(f"{workspace}-typo")
    for fold in ("members", "playbooks", "limits"):
        page.locator(f"#{fold} > summary").click()
    upload(page, "Upload a playbook", PLAYBOOK)
    expect(page.get_by_role("radio", name="Tidy up")).to_be_checked()
    page.get_by_role("radio", name="No playbook").check()
    page.get_by_role("radio", name="Small").check()
    page.get_by_label("Budget").fill("4")
    press(page, "Start the team")
    expect(page.locator("[data-fault=workspace]")).to_contain_text("There is no folder at")
    expect(page.get_by_label("Folder")).to_be_focused()
    assert_fit_for_everyone(page)

    page.get_by_label("Folder").fill(str(workspace))
    expect(page.get_by_text("Cannot be used: line 1, column 2")).to_be_visible()
    expect(page.get_by_text("There is no folder at")).to_have_count(0)
    press(page, "Start the team")
    page.wait_for_url("/teams/fix-the-totals")


def change_the_budget(page, deployment):
    """A field that was saved follows later changes, and one that is being edited does not."""
    page.goto("/teams/fix-the-totals/settings")
    wait_until_live(page)
    expect(page.get_by_label("Budget")).to_have_value("4")
    page.get_by_label("Budget").fill("6")
    press(page, "Save")
    expect(page.get_by_text("Settings saved.")).to_be_visible()
    wait_until_live(page)
    page.get_by_label("Turn limit").fill("7")
    deployment.api.patch("/teams/fix-the-totals/settings", {"budget_usd": 8})
    expect(page.get_by_label("Budget")).to_have_value("8")
    expect(page.get_by_label("Turn limit")).to_have_value("7")


def import_and_try_rules(page):
    follow(page, "Rules")
    page.get_by_label("Allow", exact=True).fill("Bash(pytest *)")
    page.get_by_label("Command, path, URL or tool").fill("pytest -q && git push")
    expect(page.locator("#verdict h3")).to_have_text("Asks a person")
    upload(page, "Import settings.json", {"permissions": {"deny": ["Bash(git push *)", "WebSearch"]}})
    expect(page.locator("#imported")).to_contain_text("no tool called 'WebSearch'")
    expect(page.locator("#verdict h3")).to_have_text("Denied")
    expect(page.locator("#verdict mark")).to_have_text("git push")
    assert_fit_for_everyone(page)
    press(page, "Save rules")
    expect(page.get_by_text("Rules saved.")).to_be_visible()


def invite(page):
    page.goto("/settings/people")
    wait_until_live(page)
    page.get_by_label("Name").fill("approver")
    press(page, "Invite")
    page.get_by_label("Manage approver").click()
    press(page, "Let them create teams")
    expect(page.locator("#people")).to_contain_text("May create teams")
    return page.locator("#invitation .row code").inner_text()


def sign_out_and_in(page):
    assert_fit_for_everyone(page)
    follow(page, "Settings")
    press(page, "Sign out")
    page.wait_for_url("/sign-in")
    page.goto("/rules")
    page.get_by_label("Name").fill("approver")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url("/rules")
    expect(page.get_by_label("Deny", exact=True)).not_to_be_editable()
