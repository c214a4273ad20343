"""A whole reply is decided from one form, by keyboard and on a phone."""

from playwright.sync_api import expect

from tests.browser.checks import accessibility_faults, scrolls_sideways, small_targets, wait_until_live
from tests.browser.test_inbox import Scene, bash, until_settled
from tests.harness.browser import PHONE
from tests.harness.scripted import call


def test_a_reply_is_approved_by_keyboard_and_another_is_rejected_on_a_phone(deploy, model, workspace, open_page):
    scene = Scene(deploy(model), model, workspace)
    member = scene.ask(call("write_file", path="a.txt", content="A\n"), bash("cp a.txt b.txt"))
    page = open_page(scene.deployment, "/inbox")
    wait_until_live(page)
    page.keyboard.press("j")
    page.keyboard.press("t")
    expect(page.locator(".together h4")).to_be_focused()
    expect(page.locator(".together li")).to_have_count(2)
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Approve all 2").press("Enter")
    assert [result.is_error for result in scene.told(member)] == [False, False]
    assert (workspace / "b.txt").read_text() == "A\n"
    expect(page.locator(".ask")).to_have_count(0)

    member = scene.ask(bash("rm a.txt"), bash("rm b.txt"))
    page.set_viewport_size(PHONE)
    expect(page.locator(".ask")).to_have_count(2)
    until_settled(page)
    page.get_by_role("button", name="Decide all 2 together").first.click()
    page.get_by_label("Reason, if you reject them").fill("Keep both.")
    assert not scrolls_sideways(page) and small_targets(page, ".together") == []
    page.get_by_role("button", name="Reject all 2").click()
    assert ["Keep both." in result.text for result in scene.told(member)] == [True, True]
