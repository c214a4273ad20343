"""A session's `WebFetch` follows the same rules as `web_fetch`. Nothing is fetched here."""

from tests.drivers.claude_code.session import tool


def fetch(url):
    return tool("WebFetch", url=url, prompt="Sum it up")


def test_a_rule_for_the_site_decides_and_any_other_site_is_left_to_claude_code(session, set_rules):
    set_rules(
        allow=["WebFetch(domain:*.example.com)"],
        ask=["WebFetch(domain:wiki.example.com)"],
        deny=["WebFetch(domain:bad.example.com)"],
    )

    def ruling(url):
        return session.post("PreToolUse", **fetch(url)).body().get("hookSpecificOutput", {})

    urls = ["https://docs.example.com/a", "https://BAD.example.com./", "https://example.org", "http://localhost:3000"]
    assert [ruling(url).get("permissionDecision") for url in urls] == ["allow", "deny", None, None]
    for url in ("https://wiki.example.com", "https://name@bad.example.com"):
        assert session.hold(fetch(url)).request.status == "pending"
