"""A person sees what a repository says on New team, and then accepts some of its rules."""

from playwright.sync_api import expect

from tests.browser.checks import accessibility_faults, scrolls_sideways, wait_until_live
from tests.harness.browser import PHONE
from tests.repository_files.files import DOCS_ONLY, commit, roomodes, settings_file, write


def test_the_list_follows_the_folder_and_only_ticked_rules_are_accepted(deploy, browser, model, workspace):
    rules = settings_file(allow=["Bash(make test)", "Bash(curl *)"], deny=["Bash(rm *)"])
    commit(workspace, {"AGENTS.md": "Cents.".encode("utf-16"), **roomodes(writer=DOCS_ONLY), **rules})
    deployment = deploy(model)
    page = browser.open_page(deployment, "/new", viewport=PHONE)
    wait_until_live(page)

    page.get_by_label("Folder", exact=True).fill(str(workspace))
    page.locator("#repository-files > summary", has_text="1 warning, 1 instruction file, 1 role, 1 rule").click()
    expect(page.locator("#found-faults")).to_contain_text("read as UTF-16")
    assert accessibility_faults(page) == [] and not scrolls_sideways(page)

    deployment.api.post("/teams", {"name": "shop", "workspace": str(workspace)})
    page.goto("/teams/shop/settings/rules")
    wait_until_live(page)
    write(workspace, settings_file(allow=["Bash"]))
    page.get_by_label("Bash(curl *)").uncheck()
    page.get_by_role("button", name="Accept the ticked rules").click()
    expect(page.locator("#rules-form [name=allow]")).to_have_value("Bash(make test)")
    expect(page.locator("#read-again")).to_contain_text("Drop this deny rule")
    assert accessibility_faults(page) == [] and not scrolls_sideways(page)

    page.get_by_role("button", name="Read the files again").click()
    expect(page.get_by_label("Bash", exact=True)).to_be_checked()
    assert deployment.api.get("/teams/shop/settings").body["permissions"]["allow"] == ["Bash(make test)"]
