"""The permission rules in `.claude/settings.json` and `settings.local.json`. Nothing else in them is used."""

import re
from fnmatch import fnmatchcase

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
            loaded.append((home, path, read_document(source.content(source.target(path)), Settings)))
    lost = [rule for *_, settings in loaded for rule in rules_in(settings, source.place.check_rule).lost]
    lists: dict[str, list[str]] = {"allow": [], "ask": [], "deny": []}
    for home, path, settings in loaded:
        imported = rules_in(settings, source.place.check_rule, lost)
        for sentence in imported.skipped:
            source.leave_out(path, Cause.INVALID if sentence in imported.weakening else Cause.UNUSED, sentence)
        if unused := [headline(key, 40) for key in unknown_keys(settings.model_extra or {}, ())]:
            source.leave_out(path, Cause.UNUSED, f"Not used: {in_a_list(unused, 12)}. Settings grant and run nothing.")
        for name, rules in lists.items():
            rules += filter(None, (_placed(source, home, path, name, rule) for rule in getattr(imported, name)))
    lists = {name: list(dict.fromkeys(rules)) for name, rules in lists.items()}
    if too_long := [name for name, rules in lists.items() if len(rules) > MOST_RULES]:
        source.leave_out(files[0][1], Cause.TOO_MUCH, f"Only the first {MOST_RULES:,} {too_long[0]} rules are read.")
    if too_long or len(loaded) < len(files):
        lists["allow"] = []
    return Rules(**{name: rules[:MOST_RULES] for name, rules in lists.items()})


def _placed(source: Source, home: Home, path: str, name: str, rule: str) -> str:
    if name == "allow" and source.place.hide_secrets(rule) != rule:
        source.leave_out(path, Cause.UNUSED, f"allow: `{rule}` is not offered, since it holds a secret.")
        return ""
    if not (placed := from_workspace(rule, home.prefix, restricts=name != "allow")):
        source.leave_out(path, Cause.UNUSED, f"{name}: `{headline(rule)}` is about files outside the workspace.")
    return placed


def from_workspace(rule: str, prefix: str, *, restricts: bool) -> str:
    """Rewrites a rule from a folder above the workspace, whose path from there is `prefix`.

    With the prefix `api/`, `Read(./api/keys/**)` becomes `Read(/keys/**)`. One about other folders becomes nothing.
    """
    found = _PATH_RULE.fullmatch(rule)
    if not (prefix and found):
        return rule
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
    return rule if rest.removeprefix("**/") == pattern else f"{tool}({'' if rest.startswith('**/') else '/'}{rest})"


def _left_after(parts: list[str], folders: list[str]) -> list[list[str]]:
    """What can be left of a pattern once it has matched these folders. Longest first, and empty if it names one."""
    places = {0}
    for folder in folders:
        places |= {at + 1 for at in places if parts[at : at + 1] == ["**"]}
        staying = {at for at in places if parts[at : at + 1] in ([], ["**"])}
        places = staying | {at + 1 for at in places - staying if fnmatchcase(folder, parts[at])}
    return [parts[at:] for at in sorted(places)]
