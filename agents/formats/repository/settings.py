"""The permission rules in `.claude/settings.json` and `settings.local.json`. Nothing else in them is used."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from agents.core.role_limits import READING, tool_of
from agents.core.teams import Rules
from agents.core.text import headline, in_a_list
from agents.formats.claude_settings import Settings, rules_in
from agents.formats.documents import read_document, unknown_keys
from agents.formats.repository.found import Cause
from agents.formats.repository.source import Home, Source

FILES = (".claude/settings.json", ".claude/settings.local.json")
MOST_RULES = 2_000

_PATH_RULE = re.compile(r"(Read|Glob|Grep|LS|Edit|Write|MultiEdit)\(\s*(.*?)\s*\)")


def read_settings(source: Source, homes: list[Home]) -> Rules:
    """The files' rules add up, so a restriction that is lost from one holds back the allow rules of all."""
    files = [(home, home.path + name) for home in homes for name in FILES if source.exists(home.path + name)]
    loaded: list[tuple[Home, str, Settings]] = []
    for home, path in files:
        with source.reading(path, "Its deny and ask rules do not hold, and no allow rule is offered. "):
            settings = read_document(source.content(source.target(path)), Settings)
            loaded.append(
                (home, path, _without_full_paths(settings, os.path.normpath(source.place.workspace / home.path)))
            )
    lost = [rule for *_, settings in loaded for rule in rules_in(settings, source.place.check_rule).lost]
    lists: dict[str, list[str]] = {"allow": [], "ask": [], "deny": []}
    for home, path, settings in loaded:
        imported = rules_in(settings, source.place.check_rule, lost)
        for sentence in imported.skipped:
            source.leave_out(path, Cause.INVALID if sentence in imported.weakening else Cause.UNUSED, sentence)
        if unused := [headline(key, 40) for key in unknown_keys(settings.model_extra or {}, ())]:
            source.leave_out(path, Cause.UNUSED, f"Not used: {in_a_list(unused, 12)}. Settings grant and run nothing.")
        for name, rules in lists.items():
            rules += (one for rule in getattr(imported, name) for one in _placed(source, home, path, name, rule))
    lists = {name: list(dict.fromkeys(rules)) for name, rules in lists.items()}
    if too_long := [name for name, rules in lists.items() if len(rules) > MOST_RULES]:
        source.leave_out(files[0][1], Cause.TOO_MUCH, f"Only the first {MOST_RULES:,} {too_long[0]} rules are read.")
    if too_long or len(loaded) < len(files):
        lists["allow"] = []
    return Rules(**{name: rules[:MOST_RULES] for name, rules in lists.items()})


def _without_full_paths(settings: Settings, folder: str) -> Settings:
    """`Read(//srv/shop/keys/**)` in /srv/shop means `Read(/keys/**)`, which holds in a worktree too."""

    def shortened(rule: str) -> str:
        found = _PATH_RULE.fullmatch(rule.strip())
        if not (found and found[2].startswith(("//", "~/"))):
            return rule
        full = found[2][1:] if found[2].startswith("//") else f"{Path.home()}{found[2][1:]}"
        return f"{found[1]}({full.removeprefix(folder) or '/'})" if f"{full}/".startswith(f"{folder}/") else rule

    lists = {name: list(map(shortened, getattr(settings.permissions, name))) for name in Rules.model_fields}
    return settings.model_copy(update={"permissions": settings.permissions.model_copy(update=lists)})


def _placed(source: Source, home: Home, path: str, name: str, rule: str) -> list[str]:
    if name == "allow" and source.place.hide_secrets(rule) != rule:
        source.leave_out(path, Cause.UNUSED, f"allow: `{rule}` is not offered, since it holds a secret.")
        return []
    if not (placed := rules_for_workspace(rule, home.prefix, restricts=name != "allow")):
        source.leave_out(path, Cause.UNUSED, f"{name}: `{headline(rule)}` is about files outside the workspace.")
    return placed


def rules_for_workspace(rule: str, prefix: str, *, restricts: bool) -> list[str]:
    """What a rule from a folder above the workspace becomes. `prefix` is the workspace's path from that folder.

    Members can read the rest of the repository, where rules name files from its top. So a restriction on reading is
    also kept as it was written.
    """
    found = _PATH_RULE.fullmatch(rule)
    if not (prefix and found):
        return [rule]
    reaches_beside = restricts and tool_of(rule) in READING and not re.sub(r"^\.?/", "", found[2]).startswith(prefix)
    rules = [_from_workspace(found, prefix, restricts=restricts), rule if reaches_beside else ""]
    return list(dict.fromkeys(filter(None, rules)))


def _from_workspace(found: re.Match[str], prefix: str, *, restricts: bool) -> str:
    """With the prefix `api/`, `Read(./api/keys/**)` becomes `Read(/keys/**)`. One about other folders is dropped."""
    tool, pattern, folders = found[1], found[2], prefix.split("/")[:-1]
    parts = re.sub(r"^\.?/", "", pattern).rstrip("/").split("/")
    # As in gitignore, a lone name is found at any depth. So is `name/**` in a restriction.
    if not pattern.startswith(("/", "./")) and (len(parts) == 1 or (restricts and parts[1:] == ["**"])):
        parts = ["**", *parts]
    rests = _left_after(parts, folders)
    if any(rest in ([], ["**"]) for rest in rests):
        return tool
    if not rests:
        return ""
    if len(rests) > 1 and restricts:  # `**/api/keys` names `keys` here and `api/keys` below, and one rule must do.
        return f"{tool}(**/{'/'.join(rests[-1]).removeprefix('**/')})"
    rest = "/".join(rests[0]) + "/" * pattern.endswith("/")
    return found[0] if rest.removeprefix("**/") == pattern else f"{tool}({'' if rest.startswith('**/') else '/'}{rest})"


def _left_after(parts: list[str], folders: list[str]) -> list[list[str]]:
    """What can be left of a pattern once it has matched these folders. Longest first, and empty if it names one."""
    places = {0}
    for folder in folders:
        places |= {at + 1 for at in places if parts[at : at + 1] == ["**"]}
        staying = {at for at in places if parts[at : at + 1] in ([], ["**"])}
        places = staying | {at + 1 for at in places - staying if fnmatchcase(folder, parts[at])}
    return [parts[at:] for at in sorted(places)]
