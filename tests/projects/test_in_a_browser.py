"""A first team from New team's defaults, its project, Run again and Compare: by keyboard, and on a phone."""

from playwright.sync_api import expect

from tests.browser.checks import panels_shown, small_targets, wait_until_live
from tests.browser.test_first_run import assert_fit_for_everyone
from tests.harness.browser import PHONE
from tests.harness.scripted import call, say, use
from tests.harness.swarm import make_repository
from tests.harness.waiting import eventually

LONG_NAME = f"{'a_long_name_' * 8}.py"


def tab_to(page, target):
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"The keyboard does not reach {target}.")


def open_by_keyboard(page, role, name):
    tab_to(page, page.get_by_role("main").get_by_role(role, name=name, exact=True).first)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    wait_until_live(page)


def test_a_first_team_is_verified_run_again_and_compared(deploy, browser, model, workspace):
    make_repository(workspace, Makefile="test:\n\ttest -e cart.py\n")
    deployment = deploy(model)
    api, page = deployment.api, browser.open_page(deployment, "/new")

    def will_write(*names):
        model.respond.add(
            "lead", use(*(call("write_file", path=name, content="cents = 1\n") for name in names)), say("Done.")
        )

    def is_verified(name):
        for question in api.get("/questions?status=pending").body["items"]:  # Without a sandbox, the check asks.
            api.post(f"/questions/{question['id']}/answer", {"answer": "Approve"})
        return api.get(f"/teams/{name}").body["outcome"] == "verified"

    will_write("cart.py", LONG_NAME)
    wait_until_live(page)
    page.keyboard.type("Count cents")
    tab_to(page, page.get_by_label("Folder", exact=True))
    page.keyboard.insert_text(str(workspace)[:-3])
    expect(page.locator("#known-folders option")).to_have_attribute("value", str(workspace))
    page.keyboard.insert_text(str(workspace)[-3:])
    expect(page.locator("[name=check]")).to_have_value("make test")
    expect(page.locator("#members > summary")).to_contain_text("One engineer")
    assert_fit_for_everyone(page)
    open_by_keyboard(page, "button", "Start the team")
    eventually(lambda: is_verified("count-cents"))
    assert api.get("/permissions").body["count"] == 0

    will_write("cart.py")
    open_by_keyboard(page, "link", "Run again")
    assert_fit_for_everyone(page)
    page.get_by_label("Model").select_option("claude-haiku-5-5")
    open_by_keyboard(page, "button", "Start the team")
    open_by_keyboard(page, "link", "Compare")
    eventually(lambda: is_verified("count-cents-2"))
    expect(page.locator("#compared-outcome [role=cell]")).to_have_text(["Verified", "Verified"])
    tab_to(page, page.get_by_role("link", name="cart.py"))
    page.keyboard.press("Enter")
    expect(page.locator("#diffs .diff-line.added")).to_have_count(2)
    live = panels_shown(page)
    page.reload()
    assert panels_shown(page) == live
    assert_fit_for_everyone(page)

    open_by_keyboard(page, "link", "workspace")
    assert api.post("/teams/count-cents-2/merge", {"message": "Count in cents"}).status == 204
    expect(page.locator(".trend rect")).to_have_count(3)
    tab_to(page, page.locator("#merged-table > summary"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("rowheader")).to_have_text("Count in cents")
    assert_fit_for_everyone(page)

    open_by_keyboard(page, "link", "Project settings")
    assert_fit_for_everyone(page)
    page.get_by_label("Name", exact=True).fill("Shop")
    open_by_keyboard(page, "button", "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Shop")

    page.set_viewport_size(PHONE)
    for path in ("/projects", "/projects/1", "/teams/count-cents/compare"):
        page.goto(path)
        assert small_targets(page) == []
