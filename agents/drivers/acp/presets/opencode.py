"""opencode, which is configured through one variable."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agents.core.errors import InvalidArgument, NotFound, Refusal
from agents.drivers.acp.agent_calls import AgentCall, value_at
from agents.drivers.acp.presets.preset import SERVER, Preset, Start
from agents.llm.messages import Json
from agents.workspace.files import read_bytes
from agents.workspace.shell.agent_process import Program

_CONFIGURATION = "OPENCODE_CONFIG_CONTENT"
_USERS_FILES = (
    *(".config/opencode/opencode.json", ".config/opencode/opencode.jsonc", ".config/opencode/config.json"),
    ".local/share/opencode/auth.json",
)
_DISABLED = ("PROJECT_CONFIG", "AUTOUPDATE", "LSP_DOWNLOAD", "CLAUDE_CODE")
# A later entry wins. A subagent's requests never reach us. The last two would only ask a second time about one call.
_PERMISSIONS = {
    "*": "ask",
    **dict.fromkeys(["task", "question"], "deny"),
    **dict.fromkeys(["todowrite", f"{SERVER}_*", "external_directory", "doom_loop"], "allow"),
}
# opencode's own service, to which it sends the work, without a key, if no model is chosen.
_HOSTED = "opencode"


def _program(start: Start) -> Program:
    theirs = _configuration_in(start.variables.get(_CONFIGURATION, "{}"))
    model = start.model or str(theirs.get("model", ""))
    # An agent of our own has the last word on permissions. Formatters and language servers run the project's code.
    ours: Json = {
        "default_agent": SERVER,
        "agent": {SERVER: {"mode": "primary", "permission": _PERMISSIONS}},
        "disabled_providers": [] if model.startswith(f"{_HOSTED}/") else [_HOSTED],
        "experimental": {"mcp_timeout": 120_000},
        "share": "disabled",
        **dict.fromkeys(["formatter", "lsp", "snapshot"], False),
        **({"model": model} if model else {}),
    }
    variables = {f"OPENCODE_DISABLE_{name}": "1" for name in _DISABLED} | {_CONFIGURATION: json.dumps(theirs | ours)}
    readable = [Path.home().resolve() / name for name in _USERS_FILES]
    masks = dict.fromkeys((path for folder in start.project_folders for path in _plugins_in(folder)), "{}")
    return Program(command=start.command, variables={**start.variables, **variables}, readable=readable, masks=masks)


def _plugins_in(folder: Path) -> Iterator[Path]:
    """opencode loads a project's plugins even when its project configuration is switched off."""
    own = folder / ".opencode"
    yield from (own / "plugin", own / "plugins")
    settings = [place / name for place in (folder, own) for name in ("opencode.json", "opencode.jsonc")]
    yield from filter(_may_name_plugins, [*settings, own / "config.json"])


def _may_name_plugins(path: Path) -> bool:
    """An escape in a key could spell the word too."""
    try:
        return bool(re.search(rb"plugin|\\u00", read_bytes(path.parent, path.name)))
    except NotFound:
        return False
    except Refusal:
        return True


def _configuration_in(text: str) -> Json:
    try:
        found = json.loads(text)
    except ValueError as error:
        raise InvalidArgument(f"{_CONFIGURATION} is not JSON: {error}.", field="variables") from None
    if not isinstance(found, dict):
        raise InvalidArgument(f"{_CONFIGURATION} must be an object, in {{ }}.", field="variables")
    return found


def _translate(call: AgentCall) -> AgentCall:
    details = value_at(call.output, "metadata")
    code = value_at(details, "exit")
    listed = call.input.get("files") if call.diffs else None
    files = [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
    deleted = [one.get("filePath") for one in files if one.get("type") == "delete"]
    diffs = tuple(replace(diff, new=None) if diff.path in deleted else diff for diff in call.diffs)
    todos = details.get("todos", []) if call.name == "todowrite" and isinstance(details, dict) else []
    return replace(call, exit_code=code if type(code) is int else None, diffs=diffs, plan=tuple(todos))


OPENCODE = Preset(
    title="opencode",
    command="opencode acp",
    install="npm install -g opencode-ai",
    model_example="openai/gpt-5.5",
    key_variables="its provider's key, such as OPENAI_API_KEY",
    program=_program,
    cwd=str,
    is_team_call=lambda call: call.kind == "other" and call.name.startswith(f"{SERVER}_"),
    translate=_translate,
    always_asks=True,
    settling_seconds=5,
)
