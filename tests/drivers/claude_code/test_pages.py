"""A session's cards, transcripts and team page."""

import re

import pytest

from dashboard.live.snapshot import Address, take_snapshot
from tests.dashboard.inbox.conftest import words_of
from tests.drivers.claude_code.session import CWD, agent, bash, tool

TEAM = "/teams/shop-abc1"
MARKUP = "<img src=x onerror=alert(1)>"


def card_of(desk, held):
    return desk.cards()[f"request-{held.request.pk}"]


def controls(desk, path):
    """What the page's buttons and forms post to, under the team's address."""
    return set(re.findall(rf'hx-post="{TEAM}/([^"]+)"', desk.html(path)))


CARDS = [
    (
        bash("make && rm -rf build", description="Rebuild", run_in_background=True),
        [
            "wants to run a command",
            "Rebuild",
            "rm -rf build",
            f"Runs in Claude Code, in {CWD}",
            "run_in_backgroundtrue",
        ],
    ),
    (
        tool(
            "Edit", file_path=f"{CWD}/cart.py", old_string="keep\nfloat", new_string="keep\nDecimal", replace_all=True
        ),
        ["wants to edit a file", "cart.py +1-1", "Decimal", "not the file around it", "replace_alltrue"],
    ),
    (
        tool("MultiEdit", file_path=f"{CWD}/a.py", edits=[{"old_string": old, "new_string": "new"} for old in "xy"]),
        ["a.py +2-2"],
    ),
    (
        tool("Write", file_path="/home/dev/notes.txt", content="one\ntwo\n"),
        ["wants to write a file", "+2-?", "It replaces any file of that name", "is outside the working folder"],
    ),
    (tool("NotebookEdit", notebook_path=f"{CWD}/a.ipynb", new_source="1", cell_id="c7"), ["a notebook", "cell_idc7"]),
    (tool("mcp__github__create_issue", labels=["bug"]), ["an MCP tool", "create_issuegithub", '"bug"']),
    (tool("PowerShell", command="Remove-Item build"), ["wants to run a command", "Remove-Item build"]),
    (tool("Bash", command=["not", "text"]), ['"not"']),
]


def test_a_card_shows_all_that_the_call_says(session, desk):
    held = [session.hold(call) for call, _ in CARDS]
    cards = desk.cards()

    for one, (_, phrases) in zip(held, CARDS, strict=True):
        words = words_of(cards[f"request-{one.request.pk}"])
        assert [phrase for phrase in phrases if phrase not in words] == [], words
        assert "andboxed" not in words


def test_a_calls_text_stays_text(open_session, desk):
    session, helper = open_session(cwd=f"/{MARKUP}/shop"), agent("a1", MARKUP)
    session.tell("UserPromptSubmit", prompt=MARKUP)
    session.run(tool(MARKUP, **{MARKUP: MARKUP}), MARKUP, **helper)
    session.run(tool("SendMessage", to=MARKUP, message=MARKUP), **helper)
    held = session.hold(tool(f"mcp__{MARKUP}__{MARKUP}", **{MARKUP: "safe\u202etxt"}), **helper)
    transcript = f"{TEAM}?member={held.request.member.name}"

    for path in ("/", "/inbox", f"/inbox/requests/{held.request.pk}/edit", TEAM, f"{TEAM}/activity", transcript):
        assert "&lt;img" in (page := desk.html(path)), path
        assert "<img src=x" not in page, path
    assert "\u202e" not in card_of(desk, held)


def test_the_edit_form_keeps_each_arguments_kind(session, desk):
    held = session.hold(
        tool("mcp__db__query", sql="select 1\r\n", limit=10, dry_run=True, tags=["a"], note="as is\r\n")
    )
    address = f"/inbox/requests/{held.request.pk}/edit"
    form = {"argument-0": "select 2\r\n", "argument-1": "ten", "argument-3": '["b"]', "argument-4": "as is\n"}

    assert re.findall(r'name="(argument-\d)"', desk.html(address)) == [f"argument-{place}" for place in range(5)]
    assert "limit: this is not valid JSON" in desk.post(address, **form).text
    desk.do(address, **form | {"argument-1": "5"})

    edited = {"sql": "select 2\r\n", "limit": 5, "dry_run": False, "tags": ["b"], "note": "as is\r\n"}
    assert held.body()["hookSpecificOutput"]["updatedInput"] == edited


def test_an_edited_edit_is_what_the_changes_show(session, desk, api):
    call = tool("Edit", file_path=f"{CWD}/cart.py", old_string="float", new_string="int")
    held = session.hold(call)
    desk.do(f"/inbox/requests/{held.request.pk}/edit", **{"argument-2": "Decimal"})
    used = held.body()["hookSpecificOutput"]["updatedInput"]
    assert api.ok("GET", f"{TEAM}/changes")["files"] == []

    session.tell("PostToolUse", **call | {"tool_input": used})

    [file] = api.ok("GET", f"{TEAM}/changes")["files"]
    assert (file["path"], file["diff"].splitlines()[-2:]) == ("cart.py", ["-float", "+Decimal"])
    assert "Decimal" in desk.words(f"{TEAM}/changes")


def test_equal_commands_of_two_subagents_share_a_card(session, desk):
    held = [session.hold(bash("make"), **agent(name, "Explore")) for name in ("one", "two")]

    [card] = desk.cards().values()
    desk.press(card, "approve")

    assert [one.ruling()[0] for one in held] == ["allow", "allow"]


def test_a_transcript_has_calls_and_mail_in_order(session, desk, set_rules):
    set_rules(allow=["Bash(pytest)"], deny=["Bash(git push)"])
    session.tell("UserPromptSubmit", prompt="Fix the totals.")
    session.run(bash("pytest"), {"stdout": "3 passed", "stderr": ""})
    session.ask(bash("git push"))
    session.tell("Stop", last_assistant_message="All fixed.")

    words = words_of(desk.html(f"{TEAM}?member=lead").partition('id="doings"')[2])

    phrases = ["From a person", "Fix the totals.", "Allowed by rule", "3 passed", "Denied by rule", "All fixed."]
    assert re.search(".*".join(map(re.escape, phrases)), words), words


def test_a_long_transcript_is_paged_with_nothing_lost(session, desk, monkeypatch):
    monkeypatch.setattr("dashboard.panels.transcript.STEPS", 2)
    for number in range(3):
        session.tell("UserPromptSubmit", prompt=f"item-{2 * number}")
        session.tell("PostToolUse", **tool("Skill"), tool_response=f"item-{2 * number + 1}")

    pages = [desk.html(f"{TEAM}?member=lead&steps=lead:{last}").partition('id="doings"')[2] for last in (1, 3)]

    shown = [re.findall(r"item-(\d)", page.partition("</aside>")[0]) for page in pages]
    assert shown == [["0", "1", "2"], ["2", "3", "4", "5"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", {"pause", "stop", "archive", "title", "delete", "members/explore/interrupt", "members/explore/stop"}),
        ("observe_only=1", {"stop", "archive", "title", "delete"}),
    ],
)
def test_the_team_page_offers_only_what_works(open_session, desk, query, expected):
    session = open_session(query=query)
    session.tell("SubagentStart", **agent("a1", "Explore"))
    session.tell("TaskCreated", task_id="1", task_subject="Fix")

    paths = [f"{TEAM}?member=explore", f"{TEAM}/tasks?task=1", f"{TEAM}/changes"]
    assert set().union(*(controls(desk, path) for path in paths)) == expected
    assert not re.search(rf'href="{TEAM}/(cost|runs|memory)', desk.html(TEAM))
    assert "$" not in desk.words(TEAM) + desk.words("/")


def test_the_sentence_says_how_the_session_stands(session, desk, api):
    session.tell("Stop")
    assert "it waits for your next prompt in Claude Code" in desk.words(TEAM)

    api.ok("POST", f"{TEAM}/terminate")
    assert "its calls are denied until you reopen it" in desk.words(TEAM)
    assert "reopen" in controls(desk, TEAM)

    api.ok("POST", f"{TEAM}/reopen")
    session.tell("SessionEnd")
    assert "the session was closed" in desk.words(TEAM)
    assert not re.search('<button id="(pause|stop|reopen)"', desk.html(TEAM))


def test_someone_with_no_key_and_no_team_is_told_the_command(desk, settings):
    settings.ANTHROPIC_API_KEY = ""

    assert "swarmweb connect claude-code" in desk.words("/")


def test_the_topology_names_the_call_that_waits_and_not_an_earlier_one_that_runs(session, desk):
    session.ask(tool("Agent", subagent_type="Explore", prompt="Look."))
    session.hold(bash("make deploy"))

    assert "on you · Bash make deploy" in desk.html(TEAM)


def test_a_call_that_was_given_up_and_then_reported_is_redrawn(session, swarm):
    read, address = tool("Read", file_path=f"{CWD}/cart.py"), Address(path=TEAM)
    session.ask(read)
    session.tell("Stop")
    earlier = take_snapshot(address, swarm.person)
    session.tell("PostToolUse", **read, tool_response="total = 1")

    later = take_snapshot(address, swarm.person)
    assert ["Outcome unknown" in one.panels["tab"] for one in (earlier, later)] == [True, False]
