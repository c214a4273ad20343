import re
import threading

from playwright.sync_api import expect

from tests.browser.checks import accessibility_faults, panels_shown, scrolls_sideways, small_targets, wait_until_live
from tests.harness.browser import PHONE
from tests.harness.scripted import call, say, use


def test_the_timeline_follows_a_team_and_works_with_keys_a_mouse_and_a_finger(deploy, model, workspace, open_page):
    server, thinking = deploy(model), threading.Event()
    model.respond.add("lead", use(call("send_message", to="coder", text="Count.")), say(""), say("Counted."))
    model.respond.add("coder", use(call("bash", command="sleep 1; touch counted"), hold=thinking), say("Counted."))
    members = [{"name": "lead"}, {"name": "coder", "role": "senior-engineer"}]
    server.api.post("/teams", {"name": "shop", "goal": "Count.", "workspace": str(workspace), "members": members})
    page = open_page(server, "/teams/shop")
    page.locator(".tabs").get_by_role("link", name="Timeline").click()
    wait_until_live(page)

    expect(page.locator("#doing-coder")).to_contain_text(re.compile(r"Step 1\d+s"))
    thinking.set()
    expect(page.locator("#doing-coder")).to_contain_text("You")
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.locator("#critical-path")).to_contain_text("Why it took")
    expect(page.locator("#path-sentence")).to_contain_text("commands")
    expect(page.locator("#summary-title")).to_be_visible()
    live = panels_shown(page)
    page.reload()
    wait_until_live(page)
    assert panels_shown(page) == live

    command = page.locator(".span[title*='sleep 1'].span-tool")
    page.locator("#chart").focus()
    for key in ("ArrowRight", "ArrowDown", "Home"):
        page.keyboard.press(key)
    for _ in range(page.locator("#lane-coder .span").count()):
        if not command.evaluate("bar => bar === document.activeElement"):
            page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator(".inspector")).to_contain_text("touch counted")
    expect(command).to_have_attribute("aria-current", "true")
    assert accessibility_faults(page) == []
    page.keyboard.press("+")
    expect(page).to_have_url(re.compile(r"[?&](from|to)="))
    expect(page.locator("#zoom-fit[href]")).to_be_visible()
    page.keyboard.press("0")
    expect(page.locator("#zoom-fit")).to_have_attribute("aria-disabled", "true")
    page.keyboard.press("Escape")
    expect(page.locator("#selected-span")).to_have_count(0)

    box = command.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 3 / 4, box["y"] + 5, steps=3)
    page.mouse.up()
    expect(page.locator("#lane-coder .span")).to_have_count(1)
    assert "span=" not in page.url

    phone = open_page(server, "/teams/shop/timeline", viewport=PHONE, color_scheme="dark", has_touch=True)
    wait_until_live(phone)
    assert (accessibility_faults(phone), small_targets(phone, "#tab"), scrolls_sideways(phone)) == ([], [], False)
    bar = phone.locator(".span[title*='sleep 1'].span-tool")
    bar.scroll_into_view_if_needed()
    box = bar.bounding_box()
    phone.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(phone.locator(".inspector")).to_contain_text("touch counted")
