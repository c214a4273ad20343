"""Gemini CLI's and Codex's presets, with a puppet that speaks as each was seen to."""

import json
import shlex
import tomllib
from pathlib import Path

import pytest

from agents.actions import requests
from agents.drivers.acp.presets.catalog import PRESETS, recognised
from agents.drivers.acp.presets.preset import Start
from agents.workspace.shell.agent_process import AgentFolders
from tests.drivers.acp.puppet import command
from tests.harness.swarm import events


def program(preset, root, **variables):
    given = {"command": PRESETS[preset].command, "model": "m-1", "variables": variables, "tools_url": "http://us/mcp"}
    return PRESETS[preset].program(Start(root=root, folders=AgentFolders(Path("/agent")), **given))


def begin(play, preset, **spec):
    play.register(preset=preset)
    return play.begin(**spec)


def texts(text):
    return [{"type": "content", "content": {"type": "text", "text": text}}]


def gemini_call(tool, title, kind, text=""):
    return {"toolCallId": f"{tool}__1", "title": title, "kind": kind, "content": texts(text) if text else []}


def gemini_asks(agent, title, place):
    agent.update("tool_call", **(call := gemini_call("run_shell_command", title, "execute", place)), status="pending")
    return call, agent.ask(call)


def test_each_is_recognised_by_its_program():
    assert [recognised(line) for line in ("/opt/bin/gemini --acp", "codex-acp", "codex")] == ["gemini", "codex", ""]


def test_gemini_gets_our_policy_and_home_and_not_the_repositorys_settings(tmp_path):
    (tmp_path / ".git").mkdir()
    made = program("gemini", tmp_path / "web", GEMINI_API_KEY="key", GEMINI_CLI_HOME="/theirs")

    words = shlex.split(made.command)
    policy = Path(words[words.index("--admin-policy") + 1]).relative_to("/agent/given")
    first, *rules = sorted(tomllib.loads(made.given_files[str(policy)])["rule"], key=lambda rule: -rule["priority"])
    decisions = {tool: rule["decision"] for rule in rules for tool in rule["toolName"]}
    assert (first["toolName"], first["decision"], "argsPattern" in first) == ("run_shell_command", "ask_user", True)
    assert [decisions[tool] for tool in ("replace", "write_file", "invoke_agent")] == ["ask_user", "ask_user", "deny"]
    assert [made.variables[f"GEMINI_{name}"] for name in ("API_KEY", "CLI_HOME", "MODEL")] == [
        "key",
        "/agent/state",
        "m-1",
    ]
    assert json.loads(made.state_files[".gemini/settings.json"])["advanced"]["ignoreLocalEnv"]
    masked = {str(path.relative_to(tmp_path)) for path in made.masks}
    assert masked == {"web/.gemini/settings.json", "web/.gemini/.env", ".gemini/.env"}


@pytest.mark.parametrize(
    ("place", "judged"),
    [("[current working directory /shop] (Run [all])", "make"), ("[in web] (Build it)", "cd web && make")],
)
def test_a_gemini_command_is_judged_in_its_folder(play, place, judged):
    agent = begin(play, "gemini", permissions={"allow": ["Bash"]})
    call, asked = gemini_asks(agent, "make", place)

    assert agent.answer_to(asked) == "allow_once"
    agent.update("tool_call_update", toolCallId=call["toolCallId"], status="completed", content=[])
    agent.end("Built.")
    made = play.done().calls.get()
    assert (made.input["command"], made.status) == (judged, "done") and place not in made.result


@pytest.mark.parametrize("place", ["[in /etc]", "[in web] (x)/../..] (Build it)", "[in web] [background]", ""])
def test_a_gemini_command_whose_folder_is_outside_or_unclear_asks_despite_a_rule(swarm, play, place):
    agent = begin(play, "gemini", permissions={"allow": ["Bash"]})
    _, asked = gemini_asks(agent, "make", place)

    requests.reject(swarm.person, play.cards()[0], "No.")
    assert agent.answer_to(asked) == "reject_once"


def test_what_gemini_does_unasked_is_marked_and_its_team_calls_are_known_by_their_id(play):
    agent = begin(play, "gemini")
    for call in (
        gemini_call("mcp_swarmweb_task_list", "ls", "other"),
        gemini_call("grep_search", "'a in b' in *.py within web", "search"),
        gemini_call("list_directory", "web", "search"),
        gemini_call("activate_skill", "mcp_swarmweb_task_list", "other"),
        gemini_call("run_shell_command", "ls", "execute", "[in web]"),
    ):
        agent.update("tool_call", **call, status="in_progress")
        agent.finish(call, "[in elsewhere]")
    agent.end("Seen.")

    assert [(call.tool, call.input) for call in play.done().calls.filter(unasked=True).order_by("pk")] == [
        ("Grep", {"pattern": "a in b", "path": "web", "glob": "*.py"}),
        ("Glob", {"pattern": "*", "path": "web"}),
        ("Use", {"title": "mcp_swarmweb_task_list"}),
        ("Bash", {"command": "cd web && ls"}),
    ]


def test_codex_distrusts_the_folder_under_another_name_than_its_session_is_given(tmp_path):
    made = program("codex", root := tmp_path / 'a "shop".é🛒', INITIAL_AGENT_MODE="agent-full-access")

    configuration, cwd = tomllib.loads(made.state_files["config.toml"]), PRESETS["codex"].cwd(root)
    assert configuration["projects"][str(root)] == {"trust_level": "untrusted"}
    assert cwd not in configuration["projects"] and Path(cwd) == root
    assert (configuration["model"], configuration["mcp_servers"]["swarmweb"]["url"]) == ("m-1", "http://us/mcp")
    assert made.variables["INITIAL_AGENT_MODE"] == "read-only"
    assert "DEFAULT_AUTH_REQUEST" not in made.variables and "model_provider" not in configuration


@pytest.mark.parametrize("key", [None, "OPENAI_API_KEY", "CODEX_API_KEY"])
def test_codex_takes_a_base_url_with_or_without_a_key_which_it_does_not_store(tmp_path, key):
    made = program("codex", tmp_path, OPENAI_BASE_URL="http://local/v1", **({key: "sk-secret"} if key else {}))

    configuration = tomllib.loads(text := made.state_files["config.toml"])
    provider = configuration["model_providers"][configuration["model_provider"]]
    assert (provider["base_url"], provider.get("env_key")) == ("http://local/v1", key)
    assert "sk-secret" not in text and ("DEFAULT_AUTH_REQUEST" in made.variables) == bool(key)


def test_a_codex_patch_is_judged_by_each_file_that_it_deletes_or_moves(swarm, play):
    old, source, target = (swarm.workspace / name for name in ("old.txt", "source.txt", "target.txt"))
    old.write_text("a\n")
    source.write_text("b\n")
    agent = begin(play, "codex")
    diffs = [
        {"type": "diff", "path": str(old), "oldText": "a\n", "newText": "", "_meta": {"kind": "delete"}},
        {"type": "diff", "path": str(target), "oldText": "b\n", "newText": "c\n", "_meta": {"kind": "update"}},
    ]
    agent.update("tool_call", toolCallId="p", title="Editing files", kind="edit", status="in_progress", content=diffs)
    agent.ask({"toolCallId": "p", "kind": "edit", "locations": [{"path": str(old)}, {"path": str(source)}]})

    play.cards(3)
    assert {name for name, _ in play.ledger()} == {"Delete old.txt", "Edit target.txt", "Edit source.txt"}


def test_only_the_adapters_own_mark_makes_a_codex_call_a_team_call(swarm, play):
    agent = begin(play, "codex")
    ours = {"toolCallId": "m", "title": "swarmweb: task_list", "kind": "execute", "rawInput": {"server": "swarmweb"}}
    agent.update("tool_call", **ours, status="in_progress", _meta={"is_mcp_tool_call": True})
    assert agent.answer_to(agent.ask({"toolCallId": "m", "kind": "execute"})) == "allow_once"

    agent.ask(command("swarmweb: task_list", server="swarmweb") | {"title": ours["title"]})
    play.cards()
    assert play.ledger() == [("Bash swarmweb: task_list", "asking")]


def test_a_warning_from_codex_is_shown_and_is_not_the_members_report(play):
    agent = begin(play, "codex")
    agent.update("tool_call", toolCallId="s", title="Search for 'total'", kind="search", status="in_progress")
    agent.update("tool_call_update", toolCallId="s", status="completed", rawOutput={"exit_code": 0})
    agent.update("agent_message_chunk", messageId="m1", content={"type": "text", "text": "It is right."})
    agent.end("Warning: the connection is slow.")

    team = play.done()
    assert team.summary == "It is right."
    assert [event["message"] for event in events(team, "role-thought")] == ["Warning: the connection is slow."]
    assert [(call.tool, call.unasked) for call in team.calls.all()] == [("Grep", True)]
