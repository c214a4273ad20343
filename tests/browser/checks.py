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


def node_count(page):
    """Text and comments count too."""
    return page.evaluate(
        """() => {
          const walker = document.createTreeWalker(document);
          let count = 0;
          while (walker.nextNode()) count += 1;
          return count;
        }"""
    )


def small_targets(page, within="main"):
    """The controls that a finger would find less than 44 px high or wide. A field's label counts as part of it."""
    return (
        page.locator(within)
        .locator("a, button, summary, select, input, textarea")
        .evaluate_all(
            """controls => controls.filter(control => {
          const { width, height } = (control.closest("label") ?? control).getBoundingClientRect();
          const style = getComputedStyle(control);
          const isTarget = control.checkVisibility() && style.pointerEvents !== "none" && style.display !== "inline";
          return isTarget && Math.min(width, height) < 43.5;
        }).map(control => control.outerHTML.slice(0, 120))"""
        )
    )


def panels_shown(page):
    """Every panel's elements, attributes and text, as lines. Ages and closed dialogs' forms are left out."""
    return page.evaluate(
        """() => {
          const lines = node => {
            if (node.nodeType === Node.TEXT_NODE) return node.data.trim() || [];
            const attributes = [...node.attributes].map(({ name, value }) => `${name}=${value}`).sort();
            const isLeftOut = node.matches("time[data-as$=age], dialog:not([open]) [data-keep]");
            const children = isLeftOut ? [] : [...node.childNodes];
            return [`<${node.localName} ${attributes.join(" ")}>`, ...children.flatMap(lines)];
          };
          return [...document.querySelectorAll(".panel:not(.panel .panel)")].flatMap(lines);
        }"""
    )
