"""A tool call in a few words, for the flow, the topology and notifications."""

from typing import Any

from agents.core.text import headline
from agents.core.tools.registry import MCP_PREFIX, facts_of

# For other programs' tools, whose names are verbs already.
_TARGETS = {
    **dict.fromkeys(["Bash", "PowerShell", "Monitor"], "command"),
    **dict.fromkeys(["Read", "Write", "Edit", "MultiEdit", "Delete", "Move"], "file_path"),
    **dict.fromkeys(["Glob", "Grep"], "pattern"),
    **dict.fromkeys(["Agent", "Task"], "description"),
    "NotebookEdit": "notebook_path",
    "WebFetch": "url",
    "WebSearch": "query",
    "Use": "title",
    "Skill": "skill",
    "SendMessage": "to",
    "TaskCreate": "subject",
}


def label(tool: str, arguments: Any) -> str:
    """Names a call by a verb and its main argument. `arguments` come from a model, and may be any JSON."""
    given = arguments if isinstance(arguments, dict) else {}
    if tool.startswith(MCP_PREFIX):  # `mcp__github__create_issue` is `github:create_issue`, followed by its first text
        verb = tool.removeprefix(MCP_PREFIX).replace("__", ":", 1)
        key = next((name for name, value in given.items() if isinstance(value, str)), "")
    else:
        verb, key = facts.label if (facts := facts_of(tool)) else (tool, _TARGETS.get(tool, ""))
    target = given.get(key, "") if key else ""
    return headline(f"{verb} {target}", 120)
