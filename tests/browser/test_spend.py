import csv

from playwright.sync_api import expect

from agents.core.prices import Usage
from tests.browser.checks import accessibility_faults, panels_shown, scrolls_sideways, small_targets, wait_until_live
from tests.harness.browser import PHONE
from tests.harness.scripted import say


def press_tab_until(page, selector):
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.locator(selector).evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"The keyboard does not reach {selector}.")


def test_spend_is_read_in_ones_own_zone_by_keyboard_and_a_cap_is_raised_from_a_phone(
    deploy, model, open_page, workspace
):
    model.respond = lambda prompt: say("All done.", usage=Usage(output=50_000))
    deployment = deploy(model)
    page = open_page(deployment, "/spend", timezone_id="Australia/Eucla")
    expect(page.locator("#spend-head")).to_contain_text("Days are in Australia/Eucla")
    expect(page.locator("#no-spend")).to_be_visible()

    for name, lead in {"shop": "claude-opus-5-6", "books": "claude-sonnet-5-6"}.items():
        members = [{"name": "lead", "model": lead}]
        deployment.api.post("/teams", {"name": name, "workspace": str(workspace), "goal": "Go.", "members": members})
    expect(page.locator("#spend-figures")).to_contain_text("$1.50")
    assert accessibility_faults(page) == []

    press_tab_until(page, "#period-7d")
    page.keyboard.press("Enter")
    expect(page.locator("#period-7d")).to_have_attribute("aria-current", "true")
    press_tab_until(page, "#by-model-2")
    page.keyboard.press("Enter")
    expect(page.locator("#spend-figures")).to_contain_text("$0.50")
    with page.expect_download() as download:
        page.locator("#spend-csv").press("Enter")
    [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["team"], row["time_zone"]) == ("books", "Australia/Eucla")
    assert row["day"] in map(str, model.bill.by_day("Australia/Eucla"))

    page.get_by_label("From").fill("2020-01-01")
    page.get_by_label("to", exact=True).fill("2020-01-31")
    page.keyboard.press("Enter")
    expect(page.locator("#spend-head")).to_contain_text("1 Jan to 31 Jan 2020")
    page.locator("#period-30d").press("Enter")
    expect(page.locator("#period-30d")).to_have_attribute("aria-current", "true")
    expect(page.get_by_label("From")).not_to_have_value("2020-01-01")
    wait_until_live(page)
    live = panels_shown(page)
    page.reload()
    wait_until_live(page)
    assert panels_shown(page) == live

    deployment.api.patch("/server/preferences", {"monthly_budget_usd": 0})
    deployment.api.post("/teams/shop/messages", {"to": "lead", "text": "Once more."})
    phone = open_page(deployment, "/spend", viewport=PHONE, color_scheme="dark")
    expect(phone.locator("#spend-caps")).to_contain_text("Waiting for room under a cap: shop.")
    assert not scrolls_sideways(phone) and accessibility_faults(phone) == [] and small_targets(phone) == []
    phone.locator("#spend-caps").get_by_role("link", name="shop").click()
    phone.get_by_role("link", name="Raise the cap").click()
    phone.get_by_label("A month, in dollars").fill("40")
    phone.get_by_role("button", name="Save caps").click()
    expect(phone.locator("#toasts")).to_contain_text("Caps saved.")
    assert not scrolls_sideways(phone) and accessibility_faults(phone) == []
    phone.goto("/teams/shop/cost")
    expect(phone.locator("#cost-report")).to_contain_text("$2.00")
    assert not scrolls_sideways(phone) and accessibility_faults(phone) == []
