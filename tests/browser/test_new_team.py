"""New team sends what it shows, for the folder that it shows it for."""

from playwright.sync_api import expect

from agents.workspace.shell import sandbox
from tests.browser.checks import wait_until_live
from tests.browser.test_first_run import assert_fit_for_everyone, press
from tests.harness.swarm import make_repository

PASTE_AND_ENTER = """(field, folder) => {
  field.value = folder;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  field.form.requestSubmit();
}"""


def test_a_pasted_folder_never_gets_the_last_folders_options(deploy, browser, model, tmp_path):
    deployment = deploy(model)
    last, fresh = tmp_path / "last", tmp_path / "fresh"
    for folder in (last, fresh):
        folder.mkdir()
        make_repository(folder, **{".gitignore": ".env\n", "package-lock.json": "{}"})
        (folder / ".env").write_text("A=1")
    loose = {"budget_usd": 500, "preset": "small", "settings": {"mode": "accept-edits", "isolation": "none"}}
    deployment.api.post("/teams", {"name": "last", "workspace": str(last), **loose})
    page = browser.open_page(deployment)
    folder = page.get_by_label("Folder", exact=True)
    loosest = "sandboxed" if sandbox.available() else "accept-edits"

    def begin(name):
        page.goto("/new")
        wait_until_live(page)
        page.get_by_label("Goal").fill(name)

    def options_of(name):
        page.wait_for_url(f"/teams/{name}")
        stored = deployment.api.get(f"/teams/{name}/settings").body
        chosen = [stored["settings"][key] for key in ("mode", "isolation", "secret_files")]
        return [*chosen, stored["budget_usd"], stored["setup"]]

    def unfold(fold):
        page.locator(f"#{fold} > summary").click()

    begin("one")
    expect(page.get_by_label("Budget")).to_have_value("500")
    unfold("contents")
    page.get_by_label(".env").check()
    folder.evaluate(PASTE_AND_ENTER, str(fresh))
    expect(page.locator("[data-fault=workspace]")).to_contain_text("other options than were shown")
    expect(page.get_by_label("Setup command")).to_have_value("npm ci")
    page.get_by_label("Setup command").fill("")
    press(page, "Start the team")
    assert options_of("one") == [loosest, "worktree", [], 10, ""]
    assert len(deployment.api.get("/teams/one").body["members"]) == 1

    begin("two")
    press(page, "last")
    expect(page.get_by_label("Budget")).to_have_value("500")
    folder.press("x")
    folder.press("Backspace")
    expect(page.get_by_label("Budget")).to_have_value("500")
    expect(page.get_by_label("Mode", exact=True)).to_have_value("ask")
    press(page, "Start the team")
    assert options_of("two") == ["ask", "none", [], 500, ""]

    begin("three")
    unfold("limits")
    page.get_by_label("Budget").fill("3")
    folder.fill(str(fresh))
    expect(page.locator("#source")).to_contain_text("project's settings")
    unfold("contents")
    page.get_by_label(".env").check()
    press(page, "Use this command")
    expect(page.get_by_label("Setup command")).to_have_value("npm ci")
    unfold("more-options")
    for isolation, mode in [("none", "ask"), ("worktree", loosest)]:
        page.get_by_label("Isolation").select_option(isolation)
        expect(page.get_by_label("Mode", exact=True)).to_have_value(mode)
        expect(page.locator("#still-asks span:visible")).to_have_class(f"when-{mode}")
    assert_fit_for_everyone(page)
    page.get_by_label("Setup command").fill("true")
    press(page, "Start the team")
    assert options_of("three") == [loosest, "worktree", [".env"], 3, "true"]

    browser.faults[:] = [fault for fault in browser.faults if not ("422" in fault and "/new/create" in fault)]
