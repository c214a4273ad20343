"""Choosing a gateway and then a cloud, in a browser."""

from playwright.sync_api import expect

from tests.browser.checks import wait_until_live
from tests.browser.test_first_run import assert_fit_for_everyone, press
from tests.harness.scripted import say
from tests.providers.services import ACCESS_KEY_ID, SECRET_ACCESS_KEY, Bedrock, Gateway


def form_of(page, provider):
    wait_until_live(page)
    page.locator(f"#provider-{provider} > summary").click()
    return page.locator(f"#{provider}-form")


def test_a_provider_is_chosen_changed_and_removed(deploy, browser, model):
    deployment = deploy(env={"ANTHROPIC_BASE_URL": model.url})
    page = browser.open_page(deployment, "/settings")
    with Gateway(lambda _: say("Hi")) as gateway, Bedrock(lambda _: say("Hi")) as bedrock:
        form = form_of(page, "gateway")
        form.get_by_label("Address").fill(f"{gateway.url}/v1")
        form.get_by_label("Key or token").fill("wrong")
        form.get_by_label("Large model").fill("qwen3-coder")
        form.get_by_text("Extra headers").click()
        form.get_by_label("Headers").fill("X-Auth: a-header-secret")
        press(page, "Test and use")
        expect(form.locator("[data-fault=key]")).to_contain_text("refused the credentials")
        expect(form.get_by_label("Key or token")).to_be_focused()
        assert_fit_for_everyone(page)

        form.get_by_label("Key or token").fill(gateway.api_key)
        press(page, "Test and use")
        expect(page.locator("#provider-gateway > summary")).to_contain_text("In use")
        expect(form.get_by_label("Headers")).to_have_value("X-Auth: [hidden]")
        expect(form.get_by_label("Key or token")).to_be_empty()
        expect(page.locator("#provider-unpriced")).to_contain_text("qwen3-coder")

        form = form_of(page, "bedrock")
        expect(form.get_by_label("Secret access key")).to_be_hidden()
        form.get_by_label("Sign in with").select_option("An access key")
        expect(form.get_by_label("Key or token")).to_be_hidden()
        form.get_by_text("Address and headers").click()
        typed = {"Address": bedrock.url, "Region": "us-east-1", "Access key id": ACCESS_KEY_ID}
        for label, value in (typed | {"Secret access key": SECRET_ACCESS_KEY}).items():
            form.get_by_label(label, exact=True).fill(value)
        assert_fit_for_everyone(page)
        press(page, "Test and use")
        expect(page.locator("#provider-bedrock > summary")).to_contain_text("In use")
        expect(page.locator("#provider-gateway > summary")).to_contain_text("Saved")

    wait_until_live(page)
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Remove")
    expect(page.locator("#provider-state")).to_contain_text("were removed")
    browser.faults[:] = [fault for fault in browser.faults if not ("422" in fault and "/provider/save" in fault)]
