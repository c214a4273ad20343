import pytest

from agents.permissions.gate import Editing, McpCall, Reading


@pytest.mark.parametrize(
    ("operation", "outcomes"),
    [
        (Reading("a.py"), ["allow", "allow", "allow"]),
        (Editing("a.py"), ["ask", "allow", "allow"]),
        ("make", ["ask", "ask", "allow"]),
        (McpCall("mcp__git__log"), ["ask", "ask", "ask"]),
        (Reading(".env"), ["ask", "ask", "ask"]),
        (Editing(".env"), ["ask", "ask", "ask"]),
        (Editing("vendor/.GIT/config"), ["deny", "deny", "deny"]),
    ],
)
def test_without_rules_the_mode_decides(judge, operation, outcomes):
    verdicts = [judge(operation, mode=mode, sandboxed=True) for mode in ("ask", "accept-edits", "sandboxed")]
    assert [(verdict.outcome, verdict.rule) for verdict in verdicts] == [(outcome, "") for outcome in outcomes]


@pytest.mark.parametrize(
    ("operation", "narrow", "broad"),
    [
        (Reading("a.py"), "Read(a.py)", "Read"),
        (Editing("a.py"), "Edit(a.py)", "Edit"),
        ("make all", "Bash(make all)", "Bash"),
        (McpCall("mcp__git__log"), "mcp__git__log", "mcp__git"),
    ],
)
def test_deny_beats_ask_beats_allow_however_narrow(judge, operation, narrow, broad):
    asked = judge(operation, allow=[narrow], ask=[broad])
    denied = judge(operation, allow=[narrow], ask=[narrow], deny=[broad])
    assert (asked.outcome, asked.rule, denied.outcome, denied.rule) == ("ask", broad, "deny", broad)


@pytest.mark.parametrize("path", [".env", "api/.env.local", ".ENV", "prod.env", "keys/id_ed25519", "tls/server.key"])
def test_secrets_ask_in_spite_of_broad_allow_rules(judge, path):
    assert judge(Reading(path), allow=["Read", "Read(**)", "Read(api/**)", "Read(keys)", "Read(.*)"]).outcome == "ask"


@pytest.mark.parametrize("rule", ["Read(.env.local)", "Read(**/.env*)", "Read(./api/*.local)"])
def test_a_rule_that_names_a_secret_allows_it(judge, rule):
    assert judge(Reading("api/.env.local"), allow=[rule]).outcome == "allow"


@pytest.mark.parametrize("path", [".env.example", "keys/id_rsa.pub", "environment.py", ".env/lib/site.py"])
def test_lookalikes_of_secrets_are_read_freely(judge, path):
    assert judge(Reading(path)).outcome == "allow"
