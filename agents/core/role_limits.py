"""The limits that a repository's role has on its tools and files. They only ever take something away."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

import regex

from agents.core.tools.registry import MCP_PREFIX, facts_of

READING = ("Read", "Glob", "Grep")
EDITING = ("Edit", "Write")
ANY_MCP = f"{MCP_PREFIX}*"
EVERY_TOOL = (*READING, *EDITING, "Bash", "WebFetch", ANY_MCP)

MATCH_SECONDS = 0.05

# Role files use Claude Code's names. These are ours, and its other names for the same tools.
_NAMES = {
    **dict.fromkeys(("read_file", "git_diff", "git_log", "NotebookRead"), "Read"),
    **dict.fromkeys(("glob", "LS"), "Glob"),
    **dict.fromkeys(("edit_file", "MultiEdit"), "Edit"),
    **dict.fromkeys(("bash", "process_output", "process_stop", "Monitor"), "Bash"),
    "grep": "Grep",
    "write_file": "Write",
    "web_fetch": "WebFetch",
}


def tool_of(entry: str) -> str:
    """The name that limits use for a tool, or for the tool of a rule such as `Bash(git diff *)`."""
    name = entry.partition("(")[0].strip()
    return _NAMES.get(name, name)


def _covers(entry: str, tool: str) -> bool:
    return fnmatchcase(tool, entry) or (entry.startswith(MCP_PREFIX) and tool.startswith(f"{entry}__"))


@dataclass(frozen=True)
class Limits:
    """`tools` has names, and rules such as `Bash(git diff *)` for a tool that it may use only in that way.

    `denied` are deny rules for this role alone. `files` is a regular expression that a path must match to be edited.
    It is tried with `prefix` in front, which is the workspace's path from the folder that holds the role's file.
    """

    tools: tuple[str, ...] = EVERY_TOOL
    denied: tuple[str, ...] = ()
    files: str = ""
    prefix: str = ""

    def may_use(self, name: str) -> bool:
        """Team tools are never withheld, since a member could not report without them."""
        tool, facts = tool_of(name), facts_of(name)
        if facts and facts.access == "team" and tool == name:
            return True
        is_listed = any(_covers(tool_of(entry), tool) for entry in self.tools)
        return is_listed and not any(_covers(rule, tool) for rule in self.denied)

    def rules_for(self, *tools: str) -> list[str]:
        """The rules that confine these tools. There are none if one of them is listed whole."""
        entries = [entry for entry in self.tools if tool_of(entry) in tools]
        return [] if any(entry in tools for entry in entries) else entries

    def matches_files(self, path: str) -> bool:
        try:
            return bool(regex.search(self.files, self.prefix + path, timeout=MATCH_SECONDS))
        except (TimeoutError, regex.error):
            return False

    @property
    def may_edit(self) -> bool:
        return any(tool_of(entry) in EDITING for entry in self.tools)

    @property
    def guards_files(self) -> bool:
        """Whether there is a file that it may not edit or read. A command could reach that file."""
        denies_paths = any(tool_of(rule) in (*READING, *EDITING) for rule in self.denied)
        return bool(
            self.files or self.rules_for(*EDITING) or denies_paths or not (self.may_edit and self.may_use("Read"))
        )

    def contain(self, other: "Limits") -> bool:
        """Whether a role with the other limits can do nothing that a role with these cannot."""
        has_tools = all(
            entry in self.tools or any(_covers(own, tool_of(entry)) for own in self.tools) for entry in other.tools
        )
        has_files = not (self.files and other.may_edit) or (self.files, self.prefix) == (other.files, other.prefix)
        return has_tools and has_files and set(self.denied) <= set(other.denied)

    def in_words(self) -> str:
        tools = ", ".join("MCP tools" if entry == ANY_MCP else entry for entry in self.tools) or "none"
        parts = [
            f"Tools: {tools}.",
            f"Never: {', '.join(self.denied)}." if self.denied else "",
            f"Edits only paths that match {self.files}." if self.files else "",
            "Its commands wait for a person." if self.guards_files and self.may_use("Bash") else "",
        ]
        return " ".join(filter(None, parts))
