"""The permission rules in a Claude Code settings.json. What is imported never allows more than the file did."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from pydantic import BaseModel

from agents.core.errors import InvalidArgument
from agents.core.text import headline
from agents.formats.documents import read_document

_OUR_TOOLS = re.compile(r"Bash|Read|Glob|Grep|LS|Edit|Write|MultiEdit|WebFetch|mcp__.+")
# Here each of these is another name for Read or Edit. Claude Code tries paths only on rules with those two names.
_ALIASES = {"Glob": "Read", "Grep": "Read", "LS": "Read", "Write": "Edit", "MultiEdit": "Edit"}
_OUTSIDE_PATH = re.compile(r"(?!Bash)\w+\(\s*(?://|~/|\.\./)")
# `//**/.env` and `~/.ssh/**` name files by something that can be looked for at any depth of a working folder.
_FOUND_ANYWHERE = re.compile(r"(?!Bash)(\w+)\(\s*(?:(?://|~/)\*\*/|~/(?=\.[^./]))(.+)\)")
_ANY_MCP_SERVER = re.compile(r"mcp__(?:(?!__).)*\*")
_PROGRAM = re.compile(r"Bash\(\s*([\w./-]+)(?:\s|:\*|\))")
_MEANT_FOR_PERMISSIONS = re.compile(r"(?i)allow|ask|deny|(dis)?allowedTools|ignorePatterns|permiss?ions?")


class _Permissions(BaseModel, extra="allow"):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []


class Settings(BaseModel, extra="allow"):
    permissions: _Permissions = _Permissions()


@dataclass(frozen=True)
class ImportedRules:
    """`skipped` has a sentence for each rule or permission setting that was left out.

    `lost` has the deny and ask rules among those, and `weakening` the sentences about any that would matter here.
    """

    allow: list[str] = field(default_factory=list)
    ask: list[str] = field(default_factory=list)
    deny: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list, compare=False)
    weakening: list[str] = field(default_factory=list, compare=False)


def read_rules(data: bytes, check: Callable[[str], object] = str) -> ImportedRules:
    """Pass `parse_rule` as `check`, and the rules that it refuses are skipped too, with its reason."""
    return rules_in(read_document(data, Settings), check)


def rules_in(settings: Settings, check: Callable[[str], object], lost_elsewhere: Sequence[str] = ()) -> ImportedRules:
    """`lost_elsewhere` are the restrictions that could not be imported from the files that apply with this one."""
    imported = ImportedRules()
    for name, kept in {"deny": imported.deny, "ask": imported.ask, "allow": imported.allow}.items():
        for written in dict.fromkeys(text.strip() for text in getattr(settings.permissions, name)):
            rule = written if name == "allow" else _at_any_depth(written)
            try:
                _refuse(written, _why_unusable(rule))
                _refuse(written, _why_wider(rule, [*imported.lost, *lost_elsewhere]) if name == "allow" else "")
                check(rule)
            except InvalidArgument as refusal:
                imported.skipped.append(f"{name}: {refusal.message}")
                if name != "allow":
                    imported.lost.append(written)
                    imported.weakening.extend(imported.skipped[-1:] if _would_matter(rule) else [])
            else:
                kept += [] if rule in kept else [rule]
    for key in settings.permissions.model_extra or {}:
        imported.skipped.append(f"{headline(key)}: Only the allow, ask and deny lists are imported.")
    for key in filter(_MEANT_FOR_PERMISSIONS.fullmatch, settings.model_extra or {}):
        imported.skipped.append(f'{key}: Rules are read only from the allow, ask and deny lists under "permissions".')
        imported.weakening.append(imported.skipped[-1])
    return imported


def _at_any_depth(rule: str) -> str:
    found = _FOUND_ANYWHERE.fullmatch(rule)
    return f"{found[1]}(**/{found[2]})" if found else rule


def _refuse(rule: str, cause: str) -> None:
    if cause:
        raise InvalidArgument(f"Cannot use the rule `{headline(rule)}`: {cause}.")


def _tool_of(rule: str) -> str:
    return rule.partition("(")[0]


def _why_unusable(rule: str) -> str:
    if not _OUR_TOOLS.fullmatch(_tool_of(rule)):
        return f"Swarmweb has no tool called {headline(_tool_of(rule))!r}"
    if _OUTSIDE_PATH.match(rule):
        return "file tools never leave the working folder; write the path from there, as in src/**"
    return ""


def _would_matter(restriction: str) -> bool:
    """Whether it is about something that members can do, as `*` and `bash(rm *)` are, and `WebSearch` is not."""
    meant = _tool_of(restriction).strip().lower()
    is_ours = any(fnmatchcase(tool, meant) for tool in ("bash", "read", "edit", "write", "webfetch"))
    return not _why_unusable(restriction) or (is_ours and not _OUTSIDE_PATH.match(restriction))


def _why_wider(allow: str, lost: list[str]) -> str:
    """Says why an allow rule would let more through here than in Claude Code, given the restrictions that are lost."""
    tool = _tool_of(allow)
    if _ANY_MCP_SERVER.match(allow):
        return "Claude Code ignores an allow rule that names no MCP server, so importing it would allow more"
    if tool == "WebFetch" and re.search(r":\d+\s*\)$", allow):
        return "Claude Code matches only a host, and never a port, so importing it would allow more"
    if ours := _ALIASES.get(tool):
        there = f"allows only {tool} by it" if allow == tool else f"never consults a {tool} rule with a path"
        return f"Claude Code {there}, so importing it would allow more; write {headline(allow.replace(tool, ours, 1))}"
    if limit := next((rule for rule in lost if _may_narrow(rule, allow)), None):
        return f"`{headline(limit)}` may narrow it, and could not be imported, so alone it would allow more"
    return ""


def _may_narrow(restriction: str, allow: str) -> bool:
    restricted, allowed = _tool_of(restriction), _tool_of(allow)
    if restricted == allowed == "Bash":
        one, other = _PROGRAM.match(restriction), _PROGRAM.match(allow)
        return not (one and other) or one[1] == other[1]
    return fnmatchcase(allowed, restricted) or (restricted, allowed) == ("Read", "Edit")  # a Read rule denies edits too
