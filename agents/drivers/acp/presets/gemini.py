"""Gemini CLI, which gets a home folder and a policy of ours.

It connects to no MCP server in a folder that it does not trust, and obeys the settings of one that it does. So the
folder is trusted, and those settings are masked.
"""

import json
import re
import shlex
from dataclasses import replace

from agents.drivers.acp.agent_calls import AgentCall
from agents.drivers.acp.presets.preset import SERVER, Preset, Start
from agents.workspace.shell.agent_process import Program

_POLICY = "policy.toml"
# A subagent's calls are not reported, and leaving plan mode may switch asking off.
_DECISIONS = {
    "ask_user": ["run_shell_command", "replace", "write_file", "web_fetch", "google_web_search"],
    "deny": ["invoke_agent", "enter_plan_mode", "exit_plan_mode"],
    "allow": ["list_background_processes", "read_background_output"],
}
# Unless a rule looks at a command's arguments, it runs those that it thinks safe, such as `cat`, without asking.
_EVERY_COMMAND = '[[rule]]\ntoolName = "run_shell_command"\nargsPattern = "."\ndecision = "ask_user"\npriority = 901\n'
# It tells a client only how long its list of things to do is, so it keeps none.
_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "advanced": {"ignoreLocalEnv": True},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "topicUpdateNarration": False},
    "useWriteTodos": False,
    "tools": {"shell": {"enableInteractiveShell": False}},  # A terminal wraps lines, even within a secret.
}
_AT_THE_TOP = "[current working directory "
# The model writes both the folder and the description after it, so a second bracket could end either.
_ELSEWHERE = re.compile(r"\[in ([^\]]+)\]( \([^\]]*\))?")
_SEARCH = re.compile(r"'(?P<pattern>.*)'( in (?P<glob>.+?))?( within (?P<path>.+))?", re.DOTALL)


def _program(start: Start) -> Program:
    flags = ["--approval-mode", "default", "--admin-policy", str(start.folders.given / _POLICY)]
    flags += ["--allowed-mcp-server-names", SERVER, "--extensions", "none"]
    variables = {
        "GEMINI_CLI_HOME": str(start.folders.state),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
        **({"GEMINI_MODEL": start.model} if start.model else {}),
    }
    rules = (
        f'[[rule]]\ntoolName = {json.dumps(tools)}\ndecision = "{decision}"\npriority = 900\n'
        for decision, tools in _DECISIONS.items()
    )
    masks = {folder / ".gemini/.env": "" for folder in start.project_folders}
    return Program(
        command=f"{start.command} {shlex.join(flags)}",
        variables={**start.variables, **variables},
        given_files={_POLICY: "\n".join([*rules, _EVERY_COMMAND])},
        state_files={".gemini/settings.json": json.dumps(_SETTINGS), ".gemini/.env": ""},
        masks=masks | {start.root / ".gemini/settings.json": "{}"},
    )


def _translate(call: AgentCall) -> AgentCall:
    """It sends no arguments, so they are read from the title. A call's id starts with its tool's name."""
    tool = call.id.partition("__")[0]
    if call.kind == "execute":
        return _command(call)
    if tool in ("glob", "grep_search") and (search := _SEARCH.fullmatch(call.title)):
        return replace(call, name=tool, input=search.groupdict(""))
    if tool == "list_directory":
        return replace(call, name="glob", input={"pattern": "*", "path": call.title})
    return call


def _command(call: AgentCall) -> AgentCall:
    """The first text names the folder. It still stands at the end if the command printed nothing."""
    call = replace(call, input={"command": call.title}, text="" if call.text == call.first_text else call.text)
    if call.first_text.startswith(_AT_THE_TOP):
        return call
    if place := _ELSEWHERE.fullmatch(call.first_text):
        return replace(call, input=call.input | {"cwd": place[1]})
    return replace(call, doubt=f"The agent does not say plainly in which folder it starts: {call.first_text}")


GEMINI = Preset(
    title="Gemini CLI",
    command="gemini --acp",
    install="npm install -g @google/gemini-cli",
    model_example="gemini-2.5-pro",
    key_variables="GEMINI_API_KEY",
    program=_program,
    cwd=str,
    is_team_call=lambda call: call.kind == "other" and call.id.startswith(f"mcp_{SERVER}_"),
    translate=_translate,
    always_asks=False,
    settling_seconds=0,
)
