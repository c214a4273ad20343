"""Permission rules in Claude Code's syntax: reading one, and what it matches."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import accumulate, takewhile
from typing import Literal

from pathspec import PathSpec, Pattern

from agents.core.brackets import with_plain_brackets, with_route_folders
from agents.core.errors import InvalidArgument
from agents.core.text import fold, headline
from agents.permissions.hosts import Site, read_domain
from agents.permissions.programs import Words, program_name, variables
from agents.permissions.words import PLAIN_WORD, Word, read_word

FileTool = Literal["Read", "Edit"]

MAX_RULE_CHARS = 2_000

_FILE_TOOLS: dict[str, FileTool] = {
    "Read": "Read",
    "Glob": "Read",
    "Grep": "Read",
    "LS": "Read",
    "Edit": "Edit",
    "Write": "Edit",
    "MultiEdit": "Edit",
}
_SHAPE = re.compile(r"(?P<tool>[\w*.-]+)(?:\((?P<pattern>.*)\))?", re.DOTALL)
_PARAMETER = re.compile(r"(?:command|description|timeout|run_in_background|dangerouslyDisableSandbox) *:(?!\*$)")
# Neither can be in a rule, or in a command that a rule allows.
_BETWEEN_WORDS, _LITERAL_STAR = "\x00", "\x01"


@dataclass(frozen=True)
class Rule:
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class McpRule(Rule):
    def matches(self, name: str) -> bool:
        names_only_a_server = self.text.count("__") == 1
        return _fits(self.text, name) or (names_only_a_server and _fits(f"{self.text}__*", name))


@dataclass(frozen=True)
class WebRule(Rule):
    """`host` is `*` for the whole tool. With no `port`, it covers them all."""

    host: str
    port: int | None

    def covers(self, site: Site) -> bool:
        """A leading `*.` stands for subdomains at any depth, and any other `*` for part of one label."""
        wanted, labels = self.host.split("."), site.host.split(".")
        if wanted[0] == "*":
            labels = labels[-len(wanted) :]
        fits = len(labels) == len(wanted) and all(map(fnmatchcase, labels, wanted))
        return fits and self.port in (None, site.port)

    def names(self, site: Site) -> bool:
        return self.host == site.host and self.covers(site)


@dataclass(frozen=True)
class PathRule(Rule):
    """`pattern` is a gitignore line, or empty for the whole tool."""

    tool: FileTool
    pattern: str

    def allows(self, path: str) -> bool:
        return not self.pattern or _ignores(with_route_folders(self.pattern), path)

    def restricts(self, path: str) -> bool:
        """Also true of the folders around the path and of its other spellings, which some file systems equate."""
        pattern = fold(self._restricting_pattern(path))
        folders = accumulate(f"{name}/" for name in fold(path).lstrip("/").split("/"))
        return not pattern or (path != "." and any(_ignores(pattern, folder) for folder in folders))

    def guards(self, argument: str) -> bool:
        """Says whether, as a deny or ask rule, it covers the path that a command's argument spells out."""
        return bool(self.pattern) and _ignores(self._restricting_pattern(argument), argument)

    def _restricting_pattern(self, path: str) -> str:
        """In a deny or ask rule, `secrets/**` means a folder of that name at any depth of the working folder.

        A full path is matched as written, since the folders above the working folder may have any names.
        """
        is_one_folder = re.fullmatch(r"[^/]+/\*\*", self.pattern)
        return f"**/{self.pattern}" if is_one_folder and not path.startswith("/") else self.pattern

    def names(self, path: str) -> bool:
        """Whether it picks the file by name, as `*.pem` does and `config/**` does not."""
        name = self.pattern.rpartition("/")[2]
        return bool(name.strip("*?.")) and _ignores(f"/{name}", path.rpartition("/")[2]) and self.allows(path)


@dataclass(frozen=True)
class CommandRule(Rule):
    """`words` is empty for the whole tool."""

    words: tuple[Word, ...]

    @property
    def is_exact(self) -> bool:
        return bool(self.words) and not any("*" in word.value for word in self.words)

    def allows(self, words: Words) -> bool:
        """Word for word. Variables before the program must be ones that the rule spells out."""
        return variables(words) == variables(self.words) and _fits_words(self.words, words, _BETWEEN_WORDS)

    def restricts(self, words: Words) -> bool:
        return _fits_words(self.words, words, " ") or _fits_words(_by_name(self.words), _by_name(words), " ")

    def may_restrict(self, words: Words) -> bool:
        """Whether the words could come to match once the shell has expanded them."""
        known = list(takewhile(lambda word: word.literal, words))
        if not known or len(known) == len(words):
            return False
        start = _joined(_by_name(known), " ") + " "
        head, star, _ = _joined(_by_name(self.words), " ").partition("*")
        return f"{head} ".startswith(start) or bool(star and start.startswith(head))


@lru_cache(maxsize=4096)
def parse_rule(text: str) -> Rule:
    """Raises InvalidArgument, which quotes the rule and says how to put it right."""
    try:
        return _parse(text.strip())
    except InvalidArgument as fault:
        raise InvalidArgument(f"Cannot use the rule `{headline(text)}`: {fault}.") from None


def _parse(text: str) -> Rule:
    if len(text) > MAX_RULE_CHARS:
        raise InvalidArgument(f"it is longer than {MAX_RULE_CHARS:,} characters")
    if hidden := next((character for character in text if not character.isprintable()), ""):
        raise InvalidArgument(f"it has the invisible character U+{ord(hidden):04X}; retype it on one line")
    shape = _SHAPE.fullmatch(text)
    if not shape:
        raise InvalidArgument("write a tool's name, alone or followed by a pattern in brackets, as in Bash(git diff *)")
    tool, pattern = shape["tool"], "*" if shape["pattern"] is None else shape["pattern"].strip()
    if not pattern:
        raise InvalidArgument(f"the brackets are empty; write {tool} for the whole tool")
    if tool == "Bash":
        return CommandRule(text, _command_pattern(pattern))
    if tool == "WebFetch":
        return WebRule(text, *read_domain(pattern))
    if tool in _FILE_TOOLS:
        return PathRule(text, _FILE_TOOLS[tool], _path_pattern(pattern))
    if not re.fullmatch("mcp__.*[^_]", tool):
        raise InvalidArgument(
            f"there is no tool {tool}; use Bash, Read, Edit, WebFetch, mcp__SERVER or mcp__SERVER__TOOL"
        )
    if shape["pattern"]:
        raise InvalidArgument(f"an MCP rule takes no pattern; write {tool}")
    return McpRule(text)


def _command_pattern(pattern: str) -> tuple[Word, ...]:
    if _PARAMETER.match(pattern):
        raise InvalidArgument("rules match the command, not the tool's parameters; write it as in Bash(rm *)")
    source = re.sub(r":\*$", " *", pattern).replace("\\*", _LITERAL_STAR)
    if stray := PLAIN_WORD.sub("", source).strip():
        raise InvalidArgument(
            f"it has a stray {stray[0]}; a rule covers one program and its arguments, so close any quote, "
            "leave out redirects and substitutions, and give each part of a chain its own rule"
        )
    words = [read_word(found[0]) for found in PLAIN_WORD.finditer(source)]
    if len(words) == 1 and set(words[0].value) == {"*"}:
        return ()
    # Claude Code saves brackets with a backslash, also inside quotes.
    return tuple(replace(word, value=re.sub(r"\\([()])", r"\1", word.value)) for word in words)


def _path_pattern(pattern: str) -> str:
    if pattern.startswith(("//", "~/")) or pattern == "~" or ".." in pattern.split("/"):
        raise InvalidArgument("file tools never leave the working folder; write the path from there, as in src/**")
    if pattern.startswith("!"):
        raise InvalidArgument("a pattern cannot be negated; narrow the rule, or write \\! for a name with a !")
    if re.search(r"\\[\w.]|\\\*\*", pattern):
        raise InvalidArgument("separate folders with /, not with a backslash")
    line = re.sub(r"^#", r"\\#", re.sub(r"^\.(/|$)", "/", pattern.removesuffix(":*")))
    try:
        for spelling in (line, fold(line)):
            _spec(with_route_folders(spelling))
    except (ValueError, re.error):
        raise InvalidArgument("it is not a gitignore pattern; check its square brackets and backslashes") from None
    return "" if line in ("*", "**", "/", "/**", "**/*") else line


@lru_cache(maxsize=4096)
def _spec(pattern: str) -> PathSpec[Pattern]:
    return PathSpec.from_lines("gitignore", [pattern], backend="simple")


def _ignores(pattern: str, path: str) -> bool:
    """Brackets count both as a choice of letters and as themselves."""
    path = path.replace("\n", " ")  # pathspec's `**` stops at a line break.
    if "[" in path and _spec(with_plain_brackets(pattern)).match_file(path):
        return True
    try:
        return _spec(pattern).match_file(path)
    except (ValueError, re.error):  # A folder such as [post-id] is no choice of letters at all.
        return _spec(with_route_folders(pattern)).match_file(path)


def _by_name(words: Words) -> Words:
    if not words or words[0].assigns or words[0].value.rpartition("/")[2].startswith("*"):
        return words
    return [Word(program_name(words[0].value)), *words[1:]]


def _joined(words: Words, separator: str) -> str:
    return separator.join(word.value for word in words)


def _fits_words(pattern_words: Words, words: Words, separator: str) -> bool:
    pattern, text = _joined(pattern_words, separator), _joined(words, separator)
    without_arguments = pattern.removesuffix(f"{separator}*")
    return _fits(pattern, text) or ("*" not in without_arguments and _fits(without_arguments, text))


def _fits(pattern: str, text: str) -> bool:
    """Only `*` is special in the pattern."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", pattern).replace(_LITERAL_STAR, "[*]"))
