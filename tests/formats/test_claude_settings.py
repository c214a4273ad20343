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
        ({"allow": ["WebSearch"]}, "no tool called 'WebSearch'"),
        ({"allow": ["WebFetch(domain:localhost:3000)"]}, "never a port"),
        ({"allow": ["Write(src/**)"]}, "never consults a Write rule with a path, so importing it would allow more"),
        ({"allow": ["Write"]}, "allows only Write by it, so importing it would allow more; write Edit"),
        ({"allow": ["Read(//**/.env)"]}, "never leave the working folder"),
        ({"allow": ["mcp__*"]}, "names no MCP server"),
        ({"deny": ["Read(//srv/keys/**)"]}, "never leave the working folder"),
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
        (settings(deny="Bash"), "permissions.deny: must be a list, in [ ]"),
        (settings(ask=["Bash", 3]), "permissions.ask[1]: must be text, in double quotes"),
        (b'{"permissions": {"deny": ["Bash"], "deny": []}}', "The key 'deny' appears twice"),
    ],
)
def test_a_file_of_another_shape_is_refused(data, fault):
    with pytest.raises(InvalidArgument) as refusal:
        read_rules(data)
    assert fault in refusal.value.message


def test_a_file_with_comments_or_with_no_rules_is_read():
    assert read_rules(b'// Mine\n{"model": "opus",}') == ImportedRules()
    [misplaced] = read_rules(b'{"deny": ["Bash"]}').skipped
    assert misplaced.startswith("deny: Rules are read only from")


def test_a_restriction_on_files_anywhere_holds_at_any_depth():
    imported = read_rules(settings(allow=["Edit"], deny=["Read(//**/.env)", "Read(~/.aws/**)"]), check=parse_rule)
    assert imported == ImportedRules(["Edit"], [], ["Read(**/.env)", "Read(**/.aws/**)"], [])
    assert all(map(parse_rule(imported.deny[0]).restricts, [".env", "api/.env", "/home/dev/blog/.env"]))


@pytest.mark.parametrize(
    ("lost", "kept"),
    [
        ("Bash(curl * | sh)", ["Bash(make)", "Edit"]),
        ("Bash(run_in_background:true)", ["Edit"]),
        ("Read(//home/dev/shop/prod/**)", ["Bash(curl *)", "Bash(make)", "Bash"]),
        ("WebSearch", ["Bash(curl *)", "Bash(make)", "Bash", "Edit"]),
        ("*", []),
    ],
)
def test_an_allow_rule_does_not_come_without_the_restriction_that_narrowed_it(lost, kept):
    imported = read_rules(settings(allow=["Bash(curl *)", "Bash(make)", "Bash", "Edit"], ask=[lost]), check=parse_rule)
    assert (imported.allow, len(imported.skipped)) == (kept, 5 - len(kept))
