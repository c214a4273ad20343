"""The cards in a real browser, against the real server."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.checks import accessibility_faults, scrolls_sideways, wait_until_live
from tests.harness.browser import PHONE
from tests.harness.scripted import call, say, use
from tests.harness.waiting import eventually

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"


def bash(command):
    return call("bash", command=command)


class Scene:
    """A team of idle members, each of whom asks for something when the test says so."""

    def __init__(self, deployment, model, workspace):
        self.deployment, self.api, self.model = deployment, deployment.api, model
        members = [{"name": f"m{n}", "role": "senior-engineer"} for n in range(9)]
        spec = {"name": "shop", "workspace": str(workspace), "members": [{"name": "lead"}, *members]}
        assert self.api.post("/teams", spec).status == 201
        self._idle = [member["name"] for member in members]

    def ask(self, *calls):
        """Gives the member's name, once all its calls wait."""
        member, before = self._idle.pop(0), self._asked()
        self.model.respond.add(member, use(*calls), say(""))
        self.api.post("/teams/shop/messages", {"to": member, "text": "Go."})
        eventually(lambda: self._asked() == before + len(calls))
        return member

    def told(self, member):
        """The results of its calls, as the model got them."""
        prompts = self.model.prompts
        return eventually(lambda: next((one.results for one in prompts if one.member == member and one.results), None))

    def pending(self):
        return {item["member"]: item["id"] for item in self.api.get("/permissions?status=pending").body["items"]}

    def _asked(self):
        return self.api.get("/permissions").body["count"] + self.api.get("/questions").body["count"]


@pytest.fixture
def scene(deploy, model, workspace):
    return Scene(deploy(model), model, workspace)


def card_with(page, text):
    return page.locator(".ask", has_text=text)


def until_settled(page):
    expect(page.locator("[data-ui-settling]")).to_have_count(0)


def card_at(page, point):
    return page.evaluate("([x, y]) => document.elementFromPoint(x, y).closest('.ask')?.id", point)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_deciding_by_mouse_and_by_keyboard_takes_effect_and_clears_the_card_in_another_tab(scene, open_page, workspace):
    page = open_page(scene.deployment, "/teams/shop")
    other = page.context.new_page()
    other.goto("/inbox")
    page.bring_to_front()
    scene.ask(bash("touch clicked"))
    scene.ask(call("write_file", path="edited.txt", content="\none\r\ntwo\r\n"))
    refused = scene.ask(bash("touch refused"))
    asker = scene.ask(call("swarm_ask_user", question="Which unit?", options=["Cents", "Dollars"]))
    expect(other).to_have_title(re.compile(r"^\(4\) Inbox"))

    card_with(page, "touch clicked").get_by_role("button", name="Approve").click()
    eventually((workspace / "clicked").exists)
    expect(card_with(other, "touch clicked")).to_have_count(0)

    card_with(page, "edited.txt").get_by_role("button", name="Edit").click()
    expect(page.get_by_label("Content")).to_be_focused()
    page.keyboard.type("three\n")
    expect(page.get_by_role("group", name="The diff of your edit")).to_contain_text("three")
    page.get_by_role("button", name="Approve as edited").click()
    eventually((workspace / "edited.txt").exists)
    assert (workspace / "edited.txt").read_bytes() == b"\none\r\ntwo\r\nthree\r\n"

    card_with(page, "touch refused").get_by_role("button", name="Reject").click()
    page.keyboard.type("Not that file.")
    card_with(page, "touch refused").get_by_role("button", name="Reject").click()
    assert "Not that file." in scene.told(refused)[0].text

    page.get_by_role("button", name="Dollars").click()
    assert scene.told(asker)[0].json["answer"] == "Dollars"
    expect(other.get_by_text("Nothing needs you")).to_be_visible()
    expect(other).to_have_title(re.compile(r"^Inbox"))

    page.close()
    scene.ask(bash("touch pressed"))
    scene.ask(bash("touch typed"))
    refused = scene.ask(bash("touch refused-too"))
    asker = scene.ask(call("swarm_ask_user", question="Which tax?", options=["VAT"]))
    expect(other.locator(".ask")).to_have_count(4)

    def press(key, on):
        expect(card_with(other, on)).to_be_focused()
        until_settled(other)
        other.keyboard.press(key)

    other.keyboard.press("j")
    press("j", on="touch pressed")
    press("k", on="touch typed")
    press("a", on="touch pressed")
    press("e", on="touch typed")
    expect(other.get_by_role("textbox", name="Command")).to_be_focused()
    other.keyboard.type("-again")
    other.keyboard.press("Control+Enter")
    press("r", on="touch refused-too")
    other.keyboard.type("a jerk reaction\n")
    press("e", on="Which tax?")
    other.keyboard.type("None at all\n")

    assert "a jerk reaction" in scene.told(refused)[0].text
    assert scene.told(asker)[0].json["answer"] == "None at all"
    made = {"clicked", "edited.txt", "pressed", "typed-again"}
    eventually(lambda: {path.name for path in workspace.iterdir()} == made)


def test_no_other_request_takes_the_place_of_the_one_being_approved(scene, open_page):
    first = scene.ask(bash("echo first"))
    aimed = scene.ask(bash("echo aimed"))
    page = open_page(scene.deployment, "/inbox")
    wait_until_live(page)
    button = card_with(page, "echo aimed").get_by_role("button", name="Approve")
    button.hover()
    point = middle(button)

    # A card that outranks it arrives, and the one above it is decided elsewhere.
    urgent = [scene.ask(bash("echo urgent")), scene.ask(bash("echo urgent"))]
    scene.api.post(f"/permissions/{scene.pending()[first]}/reject", {"reason": "No."})
    expect(card_with(page, "echo first")).to_contain_text("Rejected by owner")
    expect(page.locator(".ask").last).to_contain_text("2 agents want to run")
    assert middle(button) == point

    # Now it is decided elsewhere itself, and the click that was on its way meets nothing.
    aimed_id = scene.pending()[aimed]
    scene.api.post(f"/permissions/{aimed_id}/approve")
    expect(card_with(page, "echo aimed")).to_contain_text("Approved by owner")
    page.mouse.click(*point)
    assert card_at(page, point) == f"request-{aimed_id}"

    page.mouse.move(0, 0)
    expect(page.locator(".ask")).to_have_count(1)
    assert list(scene.pending()) == urgent
    page.get_by_role("button", name="Approve all 2").click()
    expect(page.locator(".ask")).to_have_count(0)

    # A click at the very moment that a card arrives was meant for something else.
    page.evaluate(
        """const seen = new Set();
        document.addEventListener("panel:updated", () => {
          for (const card of document.querySelectorAll(".ask")) {
            if (!seen.has(card.id)) card.querySelector("[data-decides]").click();
            seen.add(card.id);
          }
        });"""
    )
    members = [scene.ask(bash(f"echo {name}")) for name in ("one", "two", "three", "four")]
    expect(page.locator(".ask")).to_have_count(4)

    # The second half of a double click lands on the next card's button, however late it is.
    button = card_with(page, "echo one").get_by_role("button", name="Approve")
    point = middle(button)
    button.click()
    expect(card_with(page, "echo one")).to_have_count(0)
    until_settled(page)
    assert card_at(page, point) == f"request-{scene.pending()[members[1]]}"
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.mouse.move(0, 0)

    # A held key repeats onto the next card, which gets the focus.
    page.keyboard.press("j")
    expect(card_with(page, "echo three")).to_be_focused()
    page.keyboard.down("a")
    expect(card_with(page, "echo four")).to_be_focused()
    until_settled(page)
    page.keyboard.down("a")
    page.keyboard.up("a")

    # The focus stays on a card that is decided elsewhere, where A does nothing.
    assert scene.api.post(f"/permissions/{scene.pending()[members[3]]}/reject").status == 200
    expect(card_with(page, "echo four")).to_contain_text("Rejected by owner")
    page.keyboard.press("a")
    expect(card_with(page, "echo four")).to_be_focused()
    page.reload()
    assert list(scene.pending()) == [members[1]]


def test_a_half_typed_rejection_survives_a_burst_of_events_that_notifies_once(scene, open_page):
    member = scene.ask(bash("make"))
    page = open_page(scene.deployment, "/inbox", permissions=["notifications"])
    # A headless browser has no desktop to show them on, and always has the focus.
    page.add_init_script(
        """document.hasFocus = () => false;
        window.notified = [];
        window.Notification = class {
          static permission = "granted";
          static requestPermission = async () => "granted";
          constructor(title, { body }) { notified.push({ title, body, notification: this }); }
          close() {}
        };"""
    )
    page.reload()
    page.get_by_label("More").click()
    page.get_by_role("button", name="Notify me in this browser").click()
    expect(page.get_by_text("You will be notified")).to_be_visible()
    page.get_by_role("button", name="Reject").click()
    page.get_by_label("Stop: cancel").check()
    page.get_by_label("Reason").press_sequentially("Use the  script")
    for _ in " script":
        page.keyboard.press("ArrowLeft")
    page.mouse.move(0, 0)

    scene.ask(*(bash(f"echo {n}") for n in range(8)))
    for n in range(15):
        scene.api.post("/teams/shop/tasks", {"subject": f"Task {n}", "blocked_by": [n] if n else []})
    expect(page.locator(".ask")).to_have_count(9)
    page.keyboard.type("build")

    expect(card_with(page, "make").get_by_label("Stop: cancel")).to_be_checked()
    page.keyboard.press("Enter")
    assert scene.told(member)[0].json["message"].endswith("Use the build script")
    [notice] = eventually(lambda: page.evaluate("notified.map(({ title, body }) => ({ title, body }))"))
    assert notice["title"] == "8 cards need you" and notice["body"].startswith("m1@shop: Bash echo 0\n")
    with page.context.expect_page() as opened:
        page.evaluate("notified[0].notification.onclick()")
    expect(card_with(opened.value, "echo 0")).to_be_focused()
    assert scene.api.get("/permissions?status=pending").body["count"] == 8


def test_what_is_typed_the_moment_a_form_appears_is_previewed(scene, open_page):
    scene.ask(bash("echo hello"))
    page = open_page(scene.deployment, "/inbox")
    command = card_with(page, "run a command")
    command.evaluate("""card => new MutationObserver((_, observer) => {
        const field = card.querySelector("[name=rules]");
        if (!field) return;
        observer.disconnect();
        field.value = "Bash(ls *)";
        field.dispatchEvent(new Event("input", { bubbles: true }));
    }).observe(card, { childList: true, subtree: true })""")

    command.get_by_role("button", name="Always allow").click()

    expect(command).to_contain_text("This request would still ask")


def test_on_a_phone_markup_stays_text_and_grants_are_made_from_a_preview(scene, open_page, workspace):
    scene.ask(bash(f"echo '{MARKUP}' " + "long" * 60))
    scene.ask(call("write_file", path="<img src=x onerror=alert(1)>.html", content=f"{MARKUP}\n" * 30))
    scene.ask(call("swarm_ask_user", question=f"{MARKUP} ![x](/x.png)", header=MARKUP, options=[MARKUP, "No"]))
    page = open_page(scene.deployment, "/inbox", viewport=PHONE, has_touch=True, is_mobile=True)

    def check():
        assert page.locator("main :is(img, script)").count() == 0
        assert not scrolls_sideways(page)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert accessibility_faults(page) == []

    expect(card_with(page, MARKUP)).to_have_count(3)
    buttons = page.locator("main .button:visible").all()
    assert min(min(box["width"], box["height"]) for box in (button.bounding_box() for button in buttons)) >= 44

    command = card_with(page, "run a command")
    command.get_by_role("button", name="Always allow").tap()
    expect(command.get_by_label("one rule a line")).to_have_value("Bash(echo *)")
    command.get_by_label("one rule a line").fill("Bash(ls *)")
    expect(command).to_contain_text("This request would still ask")
    check()
    command.get_by_label("one rule a line").fill("Bash(echo *)")
    command.get_by_role("button", name="Allow and approve 1").tap()
    expect(command).to_have_count(0)

    page.get_by_label("More").tap()
    page.get_by_role("button", name="Away mode").tap()
    expect(page.get_by_role("dialog")).to_contain_text("Approves 1 waiting request now")
    check()
    page.get_by_role("button", name="Go away").tap()
    eventually(lambda: list(workspace.glob("*.html")))
    page.get_by_role("button", name=re.compile("back$")).tap()
    expect(page.get_by_role("heading", name="While you were away")).to_be_visible()
    check()

    page.goto("/inbox/history")
    page.locator(".decision summary", has_text="Bash echo").tap()
    check()
