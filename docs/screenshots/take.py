"""Takes the README's pictures from a real run of the demo: `make screenshots`. It needs Chromium on the PATH."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.server import running

HERE = Path(__file__).parent
PATIENCE_MS = 120_000


def save(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    expect(page.locator("[data-ui-settling]")).to_have_count(0)
    page.screenshot(path=HERE / f"{name}.png", animations="disabled")


def finish(page: Page, address: str) -> None:
    """Approves each card until the team's work is verified."""
    page.goto(address)
    approve, verified = page.get_by_role("button", name="Approve", exact=True), page.get_by_text("Verified", exact=True)
    while True:
        expect(approve.or_(verified).first).to_be_visible()
        if verified.count():
            return
        with page.expect_response("**/approve"):
            approve.first.click()
        page.reload()


def take(link: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        desk = browser.new_page(viewport={"width": 1440, "height": 900})
        desk.goto(link)
        expect(desk.locator("article.ask")).to_have_count(3)
        desk.get_by_role("button", name="Fix refunds too").click()
        desk.locator("article.ask", has_text="test_prices.py").get_by_role("button", name="Approve").click()
        expect(desk.locator("article.ask", has_text="wants to run a command")).to_be_visible()
        expect(desk.get_by_text("The rest is on the board.").first).to_be_attached()
        desk.reload()
        save(desk, "team")

        signed_in = desk.context.storage_state()
        phone = browser.new_page(viewport={"width": 390, "height": 844}, storage_state=signed_in, has_touch=True)
        phone.goto(urljoin(link, "/inbox"))
        save(phone, "inbox")

        desk.emulate_media(color_scheme="dark")
        desk.goto(urljoin(link, "/teams/demo/tasks?member=tester"))
        save(desk, "tasks")

        finish(desk, urljoin(link, "/teams/demo"))
        phone.goto(urljoin(link, "/teams/demo/receipt"))
        save(phone, "receipt")

        desk.emulate_media(color_scheme="light")
        desk.goto(urljoin(link, "/teams/demo/timeline"))
        desk.locator("#topology-fold > summary").click()
        save(desk, "timeline")


if __name__ == "__main__":
    expect.set_options(timeout=PATIENCE_MS)
    with TemporaryDirectory() as data, running(Path(data), "demo") as sign_in_link:
        take(sign_in_link)
