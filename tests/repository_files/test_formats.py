"""Each format, as people write and save it."""

import os

import pytest

from agents.core.role_limits import EVERY_TOOL, Limits
from agents.formats.repository import instructions, source
from agents.formats.repository.found import Scope
from agents.formats.repository.settings import rules_for_workspace
from agents.models import CustomRole
from agents.queries.repository_files import files_in
from tests.repository_files.files import causes, commit, found, markdown, roomodes, settings_file, write

pytestmark = pytest.mark.usefixtures("swarm")

AGENT = ".claude/agents/scout.md"


def texts(files):
    return {one.path: one.text for one in files.instructions}


def test_a_folder_with_none_of_the_files_gives_nothing(workspace):
    assert found(workspace, {"README.md": "@docs/a.md", "src/a.py": ""}).is_empty


def test_every_instruction_file_is_read_once_with_its_imports_after_it(workspace):
    (workspace / "CLAUDE.local.md").symlink_to("AGENTS.md")
    mentions = "Ask @alice or a@b.md about @types/node. `@code.md`\n\n```\n@code.md\n```\n<!-- @code.md -->"
    files = found(
        workspace,
        {
            "AGENTS.md": f"See @docs/__style__.md, and (@docs/my\\ notes.md). {mentions}",
            "CLAUDE.md": "@AGENTS.md",
            ".claude/CLAUDE.md": "- **@../docs/last.md#top**\n- @gone.md",
            "docs/__style__.md": "Tabs. @../AGENTS.md @inner.txt",
            "docs/inner.txt": "Inner.",
            "docs/my notes.md": "Notes.",
            "docs/last.md": "Last.",
            "code.md": "Never.",
        },
    )

    assert [(one.path, one.imported_by) for one in files.instructions] == [
        ("AGENTS.md", ""),
        ("docs/__style__.md", "AGENTS.md"),
        ("docs/inner.txt", "docs/__style__.md"),
        ("docs/my notes.md", "AGENTS.md"),
        ("CLAUDE.md", ""),
        (".claude/CLAUDE.md", ""),
        ("docs/last.md", ".claude/CLAUDE.md"),
    ]
    assert list(map(str, files.left_out)) == [".claude/CLAUDE.md: @gone.md is not imported. There is no such file."]


def test_imports_go_four_hops(workspace):
    files = found(workspace, {"CLAUDE.md": "@1.md"} | {f"{hop}.md": f"@{hop + 1}.md" for hop in range(1, 7)})
    assert list(texts(files)) == ["CLAUDE.md", "1.md", "2.md", "3.md", "4.md"]
    assert causes(files) == [("4.md", "too_much")]


def test_files_that_all_import_each_other_are_each_read_once_and_the_reads_are_bounded(workspace, monkeypatch):
    names = ["CLAUDE.md", "a.md", "b.md", "c.md"]
    monkeypatch.setattr(source, "MOST_READS", len(names))
    files = found(
        workspace, dict.fromkeys(names, " ".join(f"@{name}" for name in names)) | {"CLAUDE.local.md": "Mine."}
    )
    assert (list(texts(files)), causes(files)) == (["CLAUDE.md"], [("CLAUDE.local.md", "too_much")])


@pytest.mark.parametrize(
    ("content", "text", "cause"),
    [
        ("Café\r\nTabs\r".encode("utf-8-sig"), "Café\nTabs\n", None),
        ("Café\r\n".encode("utf-16"), "Café\n", "not_utf8"),
        ("Café\n".encode("utf-16-be"), "Café\n", "not_utf8"),
        ("Café\n".encode("cp1252"), "Caf\ufffd\n", "not_utf8"),
        (b"\x89PNG\r\n\x1a\n\0\0", None, "invalid"),
        (b"x" * 1_000_001, None, "too_much"),
    ],
    ids=["bom", "utf-16", "utf-16-be", "cp1252", "binary", "huge"],
)
def test_a_file_is_read_however_it_was_saved_or_is_named(workspace, content, text, cause):
    files = found(workspace, {"AGENTS.md": content})
    assert texts(files).get("AGENTS.md") == text
    assert causes(files) == ([("AGENTS.md", cause)] if cause else [])


def test_pipes_loops_and_folders_in_place_of_files_are_named(workspace):
    os.mkfifo(workspace / "AGENTS.md")
    (workspace / "CLAUDE.md").symlink_to("CLAUDE.md")
    (workspace / "CLAUDE.local.md").mkdir()
    write(workspace, {".claude/rules/a.md": "A."})
    (workspace / ".claude/rules/again").symlink_to(".")
    files = files_in(str(workspace))
    assert texts(files) == {".claude/rules/a.md": "A."}
    assert [one.path for one in files.left_out] == ["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"]


def test_the_prompts_room_and_the_search_are_bounded(workspace, monkeypatch):
    rules = {f".claude/rules/{number}.md": str(number) * instructions.MAX_CHARACTERS for number in range(5)}
    files = found(workspace, rules | {"a/AGENTS.md": "A.", "node_modules/x/AGENTS.md": "X.", "env/pyvenv.cfg": ""})
    assert causes(files) == [(".claude/rules/4.md", "too_much")]
    assert list(texts(files))[4:] == ["a/AGENTS.md"]

    monkeypatch.setattr(source, "MOST_ENTRIES", 3)
    assert (".", "too_much") in causes(files_in(str(workspace)))


@pytest.mark.parametrize(
    "paths",
    [
        '["src/**/*.{ts,tsx}", "**/*.css"]',
        '\n  - "src/**/*.{ts,tsx}"\n  - "**/*.css"',
        "\n  - src/**/*.{ts,tsx}\n  - **/*.css",
        "./src/**/*.{ts,tsx}, **/*.css",
        "[src/**/*.{ts,tsx}, **/*.css]",
    ],
)
def test_a_rules_globs_are_read_however_they_are_written(workspace, paths):
    [rule] = found(workspace, {".claude/rules/web/style.md": markdown("Use hooks.", paths=paths)}).instructions
    assert (rule.text, rule.scope.globs) == ("Use hooks.", ("src/**/*.{ts,tsx}", "**/*.css"))


@pytest.mark.parametrize(
    ("scope", "covered", "others"),
    [
        (Scope(folder="api"), ["api", "api/a/b.py"], ["api2/a.py", "web/api/a.py", "."]),
        (Scope(globs=("src/**/*.{ts,tsx}",)), ["src/a.ts", "src/.a/b.tsx"], ["a.ts", "src/a.js"]),
        (Scope(globs=("app/[id]/*", "docs/")), ["app/[id]/page.ts", "docs/a/b.md"], ["app/id/page.ts"]),
        (Scope(folder="api", globs=("*.py",)), ["api/a.py"], ["a.py", "api/a.js"]),
        (Scope(globs=("api/*.py",), prefix="api/"), ["a.py"], ["api/a.py"]),
    ],
)
def test_what_a_scope_covers(scope, covered, others):
    assert list(filter(scope.covers, covered + others)) == covered


@pytest.mark.parametrize(
    "text",
    [
        markdown(name="scout", description="Looks: far", tools="Read, Grep, Bash(git log *), TodoWrite"),
        markdown(description='"Looks: far"', tools="[Read, Grep, 'Bash(git log *)']"),
        markdown(Name="Scout", Description=">\n  Looks:\n  far", Tools="\n\t- read\n\t- grep\n\t- Bash(git log *)"),
        "\n"
        + markdown(description="Looks: far", **{"allowed-tools": "Read Grep Bash(git log *)"}).replace("\n", "\r\n"),
    ],
    ids=["not yaml", "list", "tabs", "spaces"],
)
def test_a_subagent_becomes_a_role(workspace, text):
    files = found(workspace, {AGENT: text})
    [role] = files.roles
    assert (role.name, role.purpose, role.prompt, role.source) == ("scout", "Looks: far", "Do the work.", AGENT)
    assert (role.limits, files.left_out) == (Limits(("Read", "Grep", "Bash(git log *)")), [])


@pytest.mark.parametrize(
    ("fields", "limits"),
    [
        ({}, None),
        ({"tools": "*"}, None),
        ({"tools": "[]"}, Limits(())),
        ({"tools": "WebSearch, Read(src/**), Bash(*)"}, Limits(("Bash",))),
        ({"disallowedTools": "Write, Edit, mcp__*"}, Limits(("Read", "Glob", "Grep", "Bash", "WebFetch"))),
        ({"disallowedTools": "Bash(git push *), mcp__db"}, Limits(EVERY_TOOL, ("Bash(git push *)", "mcp__db"))),
        ({"tools": "Read, Bash", "disallowedTools": "Bash(a | b)"}, Limits(("Read",))),
    ],
)
def test_a_limit_that_cannot_be_kept_costs_the_tool(workspace, fields, limits):
    [role] = found(workspace, {".agents/scout.md": markdown(name="scout", **fields)}).roles
    assert role.limits == limits


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("---\nname: scout\ntools: Read\n\nLook.", "never ends"),
        ("# Notes\n", "no front matter"),
        (markdown(name="scout", tool="Read"), "misspelling of 'tools'"),
        (markdown(name="scout", tools="{write: false}"), "tools: must be a list"),
        (markdown(name="../x"), "cannot name a role"),
        (markdown(name="reviewer"), "cannot replace"),
        (markdown(name="Code"), "cannot replace"),
        (markdown(name="auditor"), "cannot replace"),
    ],
)
def test_a_file_that_gives_no_role_says_why(workspace, text, words):
    CustomRole.objects.create(name="auditor", purpose="Audits", prompt="Audit.")
    files = found(workspace, {AGENT: text})
    [left] = files.left_out
    assert (files.roles, left.path) == ([], AGENT) and words in left.message


def test_roo_modes_in_yaml_and_json_and_a_bad_one_costs_only_itself(workspace):
    text = """customModes:
  - slug: writer
    roleDefinition: You are writer.
    groups:
      - read
      - - edit
        - fileRegex: \\.md$
          description: Docs
"""
    [from_yaml] = found(workspace, {".roomodes": text}).roles
    files = found(
        workspace,
        roomodes(
            unclosed=[["edit", {"fileRegex": "("}]],
            misspelt=[["edit", {"fileRegexp": "a"}]],
            twice=[["edit", {"fileRegex": "a"}], "edit"],
            huge=[["edit", {"fileRegex": "(a{999}){999}"}]],
            bare=None,
            writer=["read", ["edit", {"fileRegex": r"\.md$"}]],
        ),
    )
    assert files.roles == [from_yaml]
    assert from_yaml.limits == Limits(("Read", "Glob", "Grep", "Edit", "Write"), files=r"\.md$")
    assert [one.message.split()[2] for one in files.left_out] == ["unclosed", "misspelt", "twice", "huge", "bare"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("customModes:\n  - slug: a\n bad: [", "line 3"),
        ("[" * 5_000, "nested too deeply"),
        ("modes: []", "customModes"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
            + "customModes: [*a60]",
            "slug",
        ),
    ],
    ids=["syntax", "deep", "no modes", "aliases"],
)
def test_bad_yaml_is_named(workspace, text, words):
    [left] = found(workspace, {".roomodes": text}).left_out
    assert left.path == ".roomodes" and words in left.message


def test_skills_are_listed_once_by_name_and_description(workspace):
    write(workspace, {".agents/skills/release/SKILL.md": markdown(name="release", description="Cut one: carefully")})
    (workspace / ".claude/skills").mkdir(parents=True)
    (workspace / ".claude/skills/release").symlink_to("../../.agents/skills/release")
    files = found(
        workspace,
        {
            ".claude/skills/plain/SKILL.md": "# Format the code\n\nRun it.",
            ".claude/skills/manual/SKILL.md": markdown(description="Deploy", **{"disable-model-invocation": "true"}),
            ".agents/skills/other/SKILL.md": markdown(name="plain", description="Another"),
        },
    )
    assert [(one.name, one.description, one.path) for one in files.skills] == [
        ("plain", "Format the code", ".claude/skills/plain/SKILL.md"),
        ("release", "Cut one: carefully", ".agents/skills/release/SKILL.md"),
    ]
    assert causes(files) == [
        (".agents/skills/other/SKILL.md", "name_taken"),
        (".claude/skills/manual/SKILL.md", "unused"),
    ]


def test_the_two_settings_files_add_up_and_a_lost_restriction_holds_back_what_it_narrows(workspace):
    local = ".claude/settings.local.json"
    shared = settings_file(deny=["Read(./secrets/**)"], allow=["Bash(git *)", "Bash(make)"])
    files = found(workspace, shared | {local: {"permissions": {"ask": ["Bash(rm *)"], "deny": ["Bash(git log | sh)"]}}})
    assert dict(files.rules) == {"allow": ["Bash(make)"], "ask": ["Bash(rm *)"], "deny": ["Read(./secrets/**)"]}
    assert causes(files) == [(local, "invalid"), (".claude/settings.json", "unused")]

    files = found(workspace, {local: '{"permissions": '})
    assert dict(files.rules) == {"allow": [], "ask": [], "deny": ["Read(./secrets/**)"]}
    assert "do not hold" in files.left_out[0].message and "line 1" in files.left_out[0].message


def test_a_full_path_into_the_workspace_holds_and_a_restriction_that_cannot_is_a_warning(workspace):
    deny = [f"Read(/{workspace}/keys/**)", f"Read(/{workspace}2/**)", "WebSearch", "bash(rm *)", "*"]
    files = found(workspace, settings_file(deny=deny))
    assert files.rules.deny == ["Read(/keys/**)"]
    assert [one.message.split("`")[1] for one in files.left_out if one.is_fault] == ["bash(rm *)", "*"]
    assert len(files.left_out) == 4


@pytest.mark.parametrize(
    ("rule", "restricts", "placed"),
    [
        ("Read(./apps/api/keys/**)", True, "Read(/keys/**)"),
        ("Edit(apps/*/gen/)", True, "Edit(/gen/)"),
        ("Read(*.pem)", True, "Read(*.pem)"),
        ("Read(**/*.pem)", True, "Read(**/*.pem)"),
        ("Read(secrets/**)", True, "Read(secrets/**)"),
        ("Read(**/api/keys)", True, "Read(**/keys), Read(**/api/keys)"),
        ("Edit(apps/**)", True, "Edit"),
        ("Edit(api)", True, "Edit"),
        ("Read(./apps/web/**)", True, "Read(./apps/web/**)"),
        ("Edit(./apps/web/**)", True, ""),
        ("Edit(src/**)", False, ""),
        ("Edit(apps/api/src/**)", False, "Edit(/src/**)"),
        ("Bash(rm *)", True, "Bash(rm *)"),
    ],
)
def test_a_rule_from_above_is_written_from_the_workspace(rule, restricts, placed):
    assert ", ".join(rules_for_workspace(rule, "apps/api/", restricts=restricts)) == placed


def test_a_subfolder_as_the_workspace_has_the_files_above_it(workspace):
    commit(
        workspace,
        {
            "AGENTS.md": b"\xef\xbb\xbfUse tabs. @api/style.md @web/notes.md\r\n",
            "web/notes.md": "Notes.",
            "web/AGENTS.md": "Web.",
            "api/style.md": "Style.",
            "api/CLAUDE.md": "x" * 100_000,
            ".claude/rules/python.md": markdown("Types.", paths="api/**/*.py"),
            **roomodes(writer=[["edit", {"fileRegex": "^api/docs/"}]]),
            **settings_file(deny=["Read(./api/keys/**)"]),
        },
    )
    (workspace / "CLAUDE.md").symlink_to("AGENTS.md")
    (workspace / "api/AGENTS.md").symlink_to(workspace / "web/notes.md")

    files = files_in(str(workspace / "api"))

    assert list(texts(files)) == ["../AGENTS.md", "style.md", "../.claude/rules/python.md", "CLAUDE.md"]
    assert texts(files)["../AGENTS.md"] == "Use tabs. @api/style.md @web/notes.md\n"
    assert len(texts(files)["CLAUDE.md"]) < instructions.MAX_CHARACTERS + 100
    assert causes(files) == [("../AGENTS.md", "forbidden"), ("AGENTS.md", "forbidden"), ("CLAUDE.md", "cut")]
    assert files.instructions[2].scope.covers("cart.py") and files.rules.deny == ["Read(/keys/**)"]
    assert list(filter(files.roles[0].limits.matches_files, ["docs/a.md", "api/docs/a.md"])) == ["docs/a.md"]
