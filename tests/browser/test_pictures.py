"""Pictures, chosen, pasted and shown in a real browser."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.checks import accessibility_faults, scrolls_sideways, small_targets, wait_until_live
from tests.harness.browser import DESKTOP, PHONE
from tests.harness.scripted import call, say, use
from tests.harness.waiting import eventually
from tests.pictures.samples import encoded, noise, opened, plain, saved, sent


def file(name, data, kind="image/png"):
    return {"name": name, "mimeType": kind, "buffer": data}


def paste(field, data):
    field.evaluate(
        """(field, text) => {
          const clipboardData = new DataTransfer();
          const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
          clipboardData.items.add(new File([bytes], "image.png", { type: "image/png" }));
          field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
        }""",
        encoded(data),
    )


def phone_photo():
    """Larger than a request may be, and lying on its side."""
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(noise((4000, 3000)), "JPEG", quality=95, exif=exif)


@pytest.mark.parametrize("viewport, scheme", [(DESKTOP, "light"), (PHONE, "dark")])
def test_pictures_go_with_a_goal_a_rejection_and_a_message(deploy, open_page, model, workspace, viewport, scheme):
    mock_up, bug = plain("teal", (640, 400)), plain("orange", (300, 600))
    model.respond.add("lead", use(call("web_fetch", url="https://docs.invalid/cart")), say("I see."))
    deployment = deploy(model)
    page = open_page(deployment, "/new", viewport=viewport, color_scheme=scheme)

    def holds(form, count):
        expect(form.locator("[name=pictures]")).to_have_count(count)
        assert accessibility_faults(page) == [] and not scrolls_sideways(page)
        assert viewport == DESKTOP or small_targets(page, "[data-attached], .attach") == []

    def shown_to_the_model(count):
        eventually(lambda: model.prompts and len(sent(model.prompts[-1])) == count)
        return sent(model.prompts[-1])

    wait_until_live(page)
    form = page.locator("#new-team-form")
    form.locator("[name=goal]").fill("Cart")
    paste(form.locator("[name=goal]"), mock_up)
    form.locator("[name=workspace]").fill(str(workspace))
    expect(form.locator("[name=options_for]")).to_have_value(str(workspace))
    holds(form, 1)
    page.get_by_role("button", name="Start the team").click()
    assert shown_to_the_model(1) == [mock_up]

    page.goto("/inbox")
    wait_until_live(page)
    page.locator("[data-drawer=reject]").click()
    form = page.locator(".drawer-reject")
    form.get_by_label("Attach pictures").set_input_files(file("bug.png", bug))
    holds(form, 1)
    form.get_by_role("button", name="Reject").click()
    assert shown_to_the_model(2) == [mock_up, bug]

    page.goto("/teams/cart")
    wait_until_live(page)
    form = page.locator("#composer-form")
    chosen = [file("wrong.png", mock_up), file("photo.jpg", phone_photo(), "image/jpeg"), file("notes.png", b"Text")]
    form.get_by_label("Attach pictures").set_input_files(chosen)
    expect(form.get_by_role("alert")).to_contain_text("notes.png is not a PNG")
    form.locator("textarea").fill("On my phone.")
    holds(form, 2)
    form.get_by_role("button", name="Remove wrong.png").click()
    form.locator("textarea").press("Enter")
    photo = opened(shown_to_the_model(3)[-1])
    assert photo.width / photo.height == pytest.approx(3 / 4, abs=0.01)
    expect(form.locator("[data-attached] li")).to_have_count(0)

    page.goto("/teams/cart?member=lead")
    expect(images := page.locator("#side .pictures img")).to_have_count(3)
    for image in images.all():
        image.scroll_into_view_if_needed()
        image.evaluate("image => image.decode()")
    assert accessibility_faults(page) == [] and not scrolls_sideways(page)
