import pytest
from playwright.sync_api import expect

from tests.browser.checks import accessibility_faults, panels_shown, scrolls_sideways, small_targets, wait_until_live
from tests.checks.conftest import CHECK, PROJECT
from tests.harness.browser import PHONE
from tests.harness.scripted import call, http_error, use
from tests.harness.swarm import make_repository
from tests.outcomes.conftest import finish
from tests.overview.conftest import write

TEAMS = {
    "tax-api": ("Move invoices to the new tax API", [use(call("bash", command="pip install taxjar", network=True))]),
    "upgrade": ("Upgrade to Django 5.2", [write("price", "6\n"), finish()]),
    "pin-docs": ("Pin the docs’ dependencies", [finish("blocked", "Which Python version do the docs build on?")]),
    "logging": ("Log each refund " + "verylongword" * 12, [http_error(400, message="The request was refused.")]),
    "ordering": ("Ignore empty items", [write("o", "x\n" * 19), finish(summary="They are dropped before sorting.")]),
    "cents": ("Round totals once, in cents", [write("cents", "x\n" * 26), finish()]),
    "refunds": ("Add refunds to the admin site", [use(call("bash", command="sleep 600", timeout=600))]),
}


@pytest.fixture
def morning(deploy, model, workspace):
    make_repository(workspace, **PROJECT)
    server = deploy(model)
    for name, (goal, answers) in TEAMS.items():
        model.respond.add(name, *answers)
        team = {"name": name, "goal": goal, "workspace": str(workspace), "check": CHECK}
        team |= {"members": [{"name": name, "role": "senior-engineer"}], "settings": {"check_retries": 0}}
        assert server.api.post("/teams", team | {"permissions": {"allow": ["Edit", "Bash(sleep *)"]}}).status == 201
    assert server.api.post("/teams/tax-api/away", {"rules": ["Edit"], "also": list(TEAMS)}).status == 201
    return server


def is_sound(page, picture):
    wait_until_live(page)
    page.screenshot(path=picture, caret="initial")
    return (accessibility_faults(page), scrolls_sideways(page)) == ([], False)


def test_the_morning_by_keyboard_and_on_a_phone(morning, open_page, tmp_path):
    page = open_page(morning, "/")
    expect(page.locator("#group-to-review .team-row")).to_have_count(2)
    assert morning.api.post("/teams/cents/merge", {}).status == 204
    expect(page.locator("#news")).to_contain_text(
        "4 teams need you, 1 is ready to review, 1 is at work and 1 was merged"
    )
    expect(page.locator("#group-at-work")).to_contain_text("sleep 600")
    expect(page).to_have_title("(4) Overview · Swarmweb")
    assert is_sound(page, tmp_path / "overview.png")
    live = panels_shown(page)
    page.reload()
    wait_until_live(page)
    assert panels_shown(page) == live

    page.get_by_label("Search teams").focus()
    page.keyboard.type("EMPTY items")
    expect(page.locator(".team-row")).to_have_count(1)
    page.locator(".team-row h3 a").focus()
    for key in ("Tab", "Tab", "Enter", "Tab", "Enter"):  # Review, the row's menu, and Archive in that
        page.keyboard.press(key)
    expect(page.locator("#group-archived")).to_contain_text("Ignore empty items")
    page.get_by_role("link", name="Clear the filters").press("Enter")
    expect(page.locator(".team-row")).to_have_count(6)
    expect(page.get_by_label("Search teams")).to_have_value("")
    page.get_by_role("link", name="Read the briefing").press("Enter")
    expect(page.locator(".briefing-team")).to_have_count(7)
    assert is_sound(page, tmp_path / "briefing.png")

    phone = open_page(morning, "/", viewport=PHONE, color_scheme="dark", has_touch=True)
    assert is_sound(phone, tmp_path / "overview-phone.png") and small_targets(phone) == []
    phone.get_by_role("link", name="Read the briefing").tap()
    expect(phone.locator(".briefing-team")).to_have_count(7)
    assert is_sound(phone, tmp_path / "briefing-phone.png")
    phone.locator(".bottom-bar").get_by_role("link", name="Inbox").tap()
    expect(phone.locator(".failure")).to_have_count(3)
    phone.locator(".failure").last.scroll_into_view_if_needed()
    assert is_sound(phone, tmp_path / "inbox-phone.png")
    phone.locator(".failure", has_text="Which Python").get_by_role("button", name="Dismiss").tap()
    expect(page).to_have_title("(3) Briefing for 7 teams · Swarmweb")
    phone.locator("#bottom-more summary").tap()
    assert is_sound(phone, tmp_path / "more-phone.png") and small_targets(phone, ".bottom-bar") == []
    phone.locator("#bottom-more").get_by_role("link", name="refunds").tap()
    wait_until_live(phone)
    phone.get_by_label("More about the team").tap()
    phone.get_by_role("button", name="Title…").tap()
    phone.locator("#new-title").fill("Refunds for support")
    phone.keyboard.press("Enter")
    expect(page.locator(".rail")).to_contain_text("Refunds for support")
