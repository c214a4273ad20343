"""The system's Chromium, driven by Playwright."""

import asyncio
from urllib.parse import urlsplit

import pytest

from tests.harness.skips import program
from tests.harness.waiting import PATIENCE

DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 390, "height": 844}

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


class Browser:
    """`faults` fail the test. One that provokes a console error on purpose removes it from the list."""

    def __init__(self, chromium):
        self.faults = []
        self._chromium = chromium
        self._contexts = []

    def open_page(self, deployment, path=None, *, viewport=DESKTOP, color_scheme="light", link=None, **options):
        """A page in a profile of its own, signed in as the owner, or by `link`. `link=""` stays signed out."""
        context = self._chromium.new_context(
            base_url=deployment.url, viewport=viewport, color_scheme=color_scheme, reduced_motion="reduce", **options
        )
        self._contexts.append(context)
        context.set_default_timeout(PATIENCE * 1000)
        self._watch(context, urlsplit(deployment.url).netloc)
        page = context.new_page()
        for address in filter(None, [deployment.unused_link() if link is None else link, path]):
            page.goto(address)
        return page

    def _watch(self, context, host):
        def check_address(target):
            parts = urlsplit(target.url)
            if parts.scheme not in ("data", "blob") and parts.netloc != host:
                self.faults.append(f"Request to another host: {target.url}")

        def check_message(message):
            if message.type == "error":
                self.faults.append(f"Console error: {message.text} ({message.location['url']})")

        context.on("request", check_address)
        context.on("page", lambda page: page.on("websocket", check_address))
        context.on("console", check_message)
        context.on("weberror", lambda thrown: self.faults.append(f"Uncaught: {thrown.error}"))

    def close(self):
        for context in self._contexts:
            context.close()


@pytest.fixture(scope="session")
def _chromium():
    """Playwright marks its event loop as running in this thread, where Django would then refuse to work.

    So the mark is set only while a test holds the `browser` fixture.
    """
    from playwright.sync_api import expect, sync_playwright

    executable = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=_OFFLINE)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield chromium, loop
        asyncio._set_running_loop(loop)
        chromium.close()
    asyncio._set_running_loop(None)


@pytest.fixture
def browser(_chromium, deploy):
    """It asks for `deploy` so that its pages close before their server does."""
    chromium, loop = _chromium
    asyncio._set_running_loop(loop)
    browser = Browser(chromium)
    yield browser
    browser.close()
    asyncio._set_running_loop(None)
    assert browser.faults == []


@pytest.fixture
def open_page(browser):
    return browser.open_page
