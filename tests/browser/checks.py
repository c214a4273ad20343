"""What any page must pass, and waits for the live connection."""

from pathlib import Path

from playwright.sync_api import expect

AXE = Path(__file__).parents[1] / "vendor" / "axe-core-4.14.1" / "axe.min.js"


def wait_until_live(page):
    """The socket has rendered the address that the page now has."""
    expect(page.locator("html")).to_have_attribute("data-connection", "live")


def accessibility_faults(page):
    """What axe-core rates serious or critical, as lines to read."""
    page.evaluate(AXE.read_text())
    violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [
        f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def scrolls_sideways(page):
    return page.evaluate(
        "[document.documentElement, document.querySelector('main')].some(box => box.scrollWidth > box.clientWidth)"
    )
