import re

from playwright.sync_api import expect

from tests.browser.checks import node_count, wait_until_live

MOST_NODES = 5_000


def send(server, numbers, to="lead"):
    for number in numbers:
        assert server.api.post("/teams/shop/messages", {"to": to, "text": f"Note {number}."}).status == 201


def note(page, number):
    return page.locator("#flow-rows").get_by_text(f"Note {number}.", exact=True)


def wheel(page, pixels):
    page.locator("#flow-scroll").evaluate("(box, pixels) => box.scrollBy(0, pixels)", pixels)


def test_a_long_flow_of_a_large_team_follows_holds_still_and_stays_small(deploy, model, workspace, open_page):
    server = deploy(model)
    members = [{"name": "lead"}, *({"name": f"coder-{number}"} for number in range(49))]
    server.api.post("/teams", {"name": "shop", "workspace": str(workspace), "members": members})
    server.api.post("/teams/shop/pause")
    page = open_page(server, "/teams/shop", link=server.printed_link(), timezone_id="Asia/Kolkata")
    wait_until_live(page)
    expect(page.locator("#lane-heads .flow-time")).to_have_text("UTC+5:30")

    send(server, range(130))
    expect(note(page, 129)).to_be_in_viewport()
    page.locator("#node-lead").click()
    expect(page.locator("#transcript")).to_be_visible()
    assert node_count(page) < MOST_NODES
    page.go_back()
    wait_until_live(page)

    wheel(page, -600)
    expect(page.locator("#auto-scroll")).not_to_be_checked()
    wait_until_live(page)
    place = note(page, 115).bounding_box()
    page.get_by_label("More about the team").click()
    composer = page.locator("#composer-text")
    composer.fill("Half a thought")
    composer.evaluate("field => field.setSelectionRange(2, 6)")
    send(server, range(130, 200))
    expect(page.locator("#flow-follow")).to_have_text("70 new")
    assert note(page, 115).bounding_box() == place
    expect(composer).to_be_focused()
    assert composer.evaluate("field => [field.value, field.selectionStart, field.selectionEnd]") == [
        "Half a thought",
        2,
        6,
    ]
    expect(page.locator("#team-menu")).to_have_attribute("open", "")

    while page.locator("#flow-earlier").count():
        first = page.locator("[data-seq]").first.get_attribute("id")
        wheel(page, -100_000)
        expect(page.locator("[data-seq]").first).not_to_have_id(first)
        wait_until_live(page)
        assert node_count(page) < MOST_NODES
    expect(page.locator("[data-seq]").first).to_contain_text("Created by owner")
    page.locator("#flow-follow").click()
    expect(note(page, 199)).to_be_in_viewport()
    expect(page.locator("#auto-scroll")).to_be_checked()

    check_the_keyboard(page)
    check_search_and_replay(page)


def check_the_keyboard(page):
    page.locator("#flow-scroll").focus()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator(".inspector .well")).to_have_text("Note 198.")
    page.keyboard.press("ArrowUp")
    expect(page.locator(".inspector .well")).to_have_text("Note 197.")
    page.locator("#composer-text").press("Escape")
    page.locator("#composer-text").press("ArrowDown")
    wait_until_live(page)
    expect(page.locator(".inspector .well")).to_have_text("Note 197.")
    page.locator("#flow-scroll").press("Escape")
    expect(page.locator(".inspector")).to_have_count(0)


def check_search_and_replay(page):
    page.keyboard.press("f")
    page.keyboard.type("note 7.")
    expect(page.locator("[data-seq]")).to_have_count(1)
    expect(note(page, 7)).to_be_visible()
    page.go_back()
    expect(page.locator("#flow-search")).to_have_value("")
    expect(note(page, 197)).to_be_visible()

    page.locator("#replay-position").fill("3")
    expect(page).to_have_url(re.compile(r"\?at=3$"))
    expect(page.locator(".node")).to_have_count(2)
    page.locator("#replay-play").click()
    expect(page.locator("#node-coder-2")).to_be_visible()
    page.locator("#back-to-live").click()
    expect(note(page, 199)).to_be_in_viewport()
    wait_until_live(page)
    slider = page.locator("#replay-position")
    assert slider.input_value() == slider.get_attribute("max")
