import json

import pytest

from agents.core.errors import InvalidArgument
from agents.formats.claude_settings import ImportedRules, read_rules
from agents.permissions.rules import parse_rule


def settings(**permissions):
    return json.dumps({"model": "opus", "permissions": permissions}).encode()


def test_the_three_lists_are_imported_without_repeats():
    data = settings(allow=["Bash(make:*)", " Bash(make:*) ", "mcp__git__*"], ask=["Write"], deny=["mcp__*"])
    assert read_rules(data) == ImportedRules(["Bash(make:*)", "mcp__git__*"], ["Write"], ["mcp__*"], [])


@pytest.mark.parametrize(
    ("permissions", "cause"),
    [
        ({"allow": ["WebFetch(domain:example.com)"]}, "no tool called 'WebFetch'"),
        ({"allow": ["mcp__*"]}, "names no MCP server"),
        ({"deny": ["Read(~/.aws/**)"]}, "never leave the working folder"),
        ({"deny": ["Bash(curl * | sh)"]}, "deny: Cannot use the rule `Bash(curl * | sh)`: it has a stray |"),
        ({"deny": ["Bash(git\u00a0push)"]}, "invisible character U+00A0"),
        ({"defaultMode": "bypassPermissions"}, "defaultMode: Only the allow, ask and deny lists"),
    ],
)
def test_what_is_left_out_is_listed_with_its_reason(permissions, cause):
    imported = read_rules(settings(**permissions), check=parse_rule)
    assert imported.allow == imported.deny == []
    [skipped] = imported.skipped
    assert cause in skipped


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (b'{"allow": ["Bash"]}', "permissions: this key is required"),
        (settings(deny="Bash"), "permissions.deny: must be a list, in [ ]"),
        (settings(ask=["Bash", 3]), "permissions.ask[1]: must be text, in double quotes"),
        (b'{"permissions": {"deny": ["Bash"], "deny": []}}', "The key 'deny' appears twice"),
    ],
)
def test_a_file_of_another_shape_is_refused(data, fault):
    with pytest.raises(InvalidArgument) as refusal:
        read_rules(data)
    assert fault in refusal.value.message
