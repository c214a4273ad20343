"""The tools named in reported calls: Claude Code's, and ours when an external member carries them out."""

from typing import Any

COMMAND_TOOLS = ("Bash", "bash", "Monitor")
EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "Delete", "Move", "write_file", "edit_file")
READING_TOOLS = ("Read", "NotebookRead", "read_file")
SEARCH_TOOLS = ("Grep", "Glob", "LS", "grep", "glob")
LAUNCH_TOOLS = ("Agent", "Task")
FETCHING_TOOLS = ("WebFetch", "web_fetch")

_PATH_KEYS = ("file_path", "notebook_path", "path")


def command_in(tool: str, arguments: Any) -> str | None:
    command = arguments.get("command") if tool in COMMAND_TOOLS and isinstance(arguments, dict) else None
    return command if isinstance(command, str) else None


def path_key(arguments: dict[str, Any]) -> str | None:
    """The name of the argument that holds the file's path."""
    return next((key for key in _PATH_KEYS if isinstance(arguments.get(key), str)), None)
