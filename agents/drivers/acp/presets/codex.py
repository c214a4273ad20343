"""Codex, through its ACP adapter, with a home folder of ours.

It cannot be made to ask about every command. In its read-only mode it runs them in a sandbox of its own, without the
network, and asks about each patch and each command that is to run outside that sandbox.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agents.drivers.acp.agent_calls import AgentCall
from agents.drivers.acp.presets.preset import SERVER, Preset, Start
from agents.llm.messages import Json
from agents.workspace.shell.agent_process import Program

_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
_BASE_URL = "OPENAI_BASE_URL"
_TOOLS_SECONDS = 120
# These would work unasked, start turns by themselves, or store the key with a copy of the environment.
_FEATURES_OFF = ("apps", "goals", "hooks", "image_generation", "multi_agent", "plugins", "shell_snapshot")


def _program(start: Start) -> Program:
    key = next((name for name in _KEYS if start.variables.get(name)), "")
    variables = {
        "CODEX_HOME": str(start.folders.state),
        "INITIAL_AGENT_MODE": "read-only",
        "NO_BROWSER": "1",
        "DISABLE_MCP_CONFIG_FILTERING": "true",  # Or the session's entry for our server, with its token, is dropped.
        **({"DEFAULT_AUTH_REQUEST": json.dumps({"methodId": "api-key"})} if key else {}),
    }
    return Program(
        command=start.command,
        variables={**start.variables, **variables},
        state_files={"config.toml": "".join(_toml_lines(_configuration(start, key))), "rules/default.rules": ""},
        readable=[start.folders.state / "rules"],  # So that no command leaves a rule that lets later ones run unasked.
        nests_a_sandbox=True,
    )


def _configuration(start: Start, key: str) -> Json:
    team_tools = {
        "url": start.tools_url,
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred"],  # Or the model has to search for them first.
        **dict.fromkeys(["startup_timeout_sec", "tool_timeout_sec"], _TOOLS_SECONDS),
    }
    configuration: Json = {
        "cli_auth_credentials_store": "ephemeral",
        "allow_login_shell": False,
        "web_search": "disabled",
        "analytics": {"enabled": False},
        "features": dict.fromkeys(_FEATURES_OFF, False),
        "tools": {"update_plan": {"enabled": True}},
        "projects": {str(folder): {"trust_level": "untrusted"} for folder in start.project_folders},
        "mcp_servers": {SERVER: team_tools},
        "mcp_optional_startup_grace_ms": _TOOLS_SECONDS * 1000,  # Or a busy server's tools miss the first prompt.
        **({"model": start.model} if start.model else {}),
    }
    if url := start.variables.get(_BASE_URL):
        provider = {"name": _BASE_URL, "base_url": url, "wire_api": "responses", **({"env_key": key} if key else {})}
        configuration |= {"model_provider": "given", "model_providers": {"given": provider}}
    return configuration


def _toml_lines(table: Json, prefix: str = "") -> Iterator[str]:
    """With dotted keys, TOML needs no more than JSON's way of writing a key and a value."""
    for name, value in table.items():
        key = prefix + json.dumps(name, ensure_ascii=False)
        if isinstance(value, dict):
            yield from _toml_lines(value, f"{key}.")
        else:
            yield f"{key} = {json.dumps(value, ensure_ascii=False)}\n"


def _cwd(root: Path) -> str:
    """The adapter marks the folder as trusted under the very name that it is given, which would load its rules and
    MCP servers. Codex looks it up under its plain name, where our configuration says that it is not.
    """
    return f"{root}/."


def _is_team_call(call: AgentCall) -> bool:
    is_ours = call.meta.get("is_mcp_tool_call") is True and call.input.get("server") == SERVER
    return is_ours and "command" not in call.input and not call.diffs


def _translate(call: AgentCall) -> AgentCall:
    """A command that it takes for a search is told of only by a title."""
    diffs = tuple(replace(diff, new=None) if diff.meta.get("kind") == "delete" else diff for diff in call.diffs)
    arguments = {"pattern": call.title} if call.kind == "search" and not call.input else call.input
    return replace(call, diffs=diffs, input=arguments, output=call.output if call.exit_code is None else None)


CODEX = Preset(
    title="Codex",
    command="codex-acp",
    install="npm install -g @agentclientprotocol/codex-acp",
    model_example="gpt-5.5",
    key_variables="OPENAI_API_KEY",
    program=_program,
    cwd=_cwd,
    is_team_call=_is_team_call,
    translate=_translate,
    always_asks=False,
    settling_seconds=0.2,
    is_notice=lambda chunk: not chunk.get("messageId"),
)
