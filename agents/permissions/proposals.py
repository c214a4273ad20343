"""The rules that "Always allow" offers."""

import re
import shlex
from collections.abc import Sequence

from agents.core.errors import InvalidArgument
from agents.permissions.gate import Command, Editing, Fetching, McpCall, Operation, OtherTool, Reading, Verdict
from agents.permissions.programs import program_name
from agents.permissions.rules import parse_rule
from agents.permissions.verdicts import Need

# A wildcard is offered only after these. Any other command, known or not, is proposed word for word. That takes in
# make, tox, Maven and Gradle, where one more word can name a target that deploys.
_OPEN_ENDED = re.compile(
    r"""(?:
      ls | cat | head | tail | wc | grep | diff | echo | pwd | which | stat | du | cut | tr | jq | mkdir | sleep
    | git \s (?:status|diff|log|show|blame|add|commit|ls-files|rev-parse)
    | (?:(?:uv|poetry|pdm) \s run \s)? (?:python[\d.]* \s -m \s)?
      (?:pytest|unittest|mypy|pyright|flake8|pylint|black|isort|ruff \s (?:check|format))
    | (?:(?:uv|poetry|pdm) \s run \s)? (?:python[\d.]* \s (?:\./)? (?:[\w-]+/)*)?
      (?:manage\.py \s test|run_?tests\.py)
    | (?:(?:npx|bunx|yarn|pnpm(?: \s exec)?) \s)? (?:tsc|eslint|prettier|jest|vitest|mocha|playwright \s test)
    | (?:npm|pnpm|yarn|bun) \s (?:test|run \s \w[\w:-]*)
    | (?:bundle \s exec \s)? (?:rspec|rubocop|rails \s test)
    | (?:deno|dotnet|mix|swift|dart|flutter) \s test | node \s --test | phpunit
    | cargo \s (?:build|check|test|clippy|fmt|nextest \s run)
    | go \s (?:build|test|vet|fmt)
    )(?=\s|$)""",
    re.VERBOSE,
)


def propose(operation: Operation, verdict: Verdict) -> list[str]:
    """Allow rules that together let the operation through, or none if it does not ask or no rule would help."""
    if not verdict.needs:
        return []
    match operation:
        case Reading(path) | Editing(path):
            rules = [_path_rule(verdict.needs[0].tool, path)]
        case McpCall(name):
            rules = [name] if "*" not in name and name.count("__") > 1 else [""]
        case Fetching(site):
            rules = [f"WebFetch(domain:{site})"]
        case Command():
            rules = list(dict.fromkeys(map(_rule_for_part, verdict.needs)))
        case OtherTool():
            rules = []
    return rules if all(map(_is_valid, rules)) else []


def _rule_for_part(need: Need) -> str:
    return _command_rule(need.subject) if need.tool == "Bash" else _path_rule(need.tool, need.subject[0])


def _path_rule(tool: str, path: str) -> str:
    if path.startswith(("/", "~/")):
        return ""
    escaped = re.sub(r"[\\*?\[\]]", r"\\\g<0>", path)
    return f"{tool}(./{escaped})" if path == path.strip() != "." else ""


def _command_rule(words: Sequence[str]) -> str:
    if any("\\(" in word or "\\)" in word for word in words):  # A rule reads these as bare brackets.
        return ""
    spelled = [_spelled(word) for word in words]
    program = next((index for index, word in enumerate(words) if not re.match(r"\w+=", word)), 0)
    known = _OPEN_ENDED.match(" ".join([program_name(spelled[program]), *spelled[program + 1 :]]))
    if known and " " not in spelled[program]:
        spelled[program + known[0].count(" ") + 1 :] = ["*"]
    return f"Bash({' '.join(spelled)})"


def _spelled(word: str) -> str:
    """The word as a rule writes it, with no wildcard in it."""
    name, value = re.split(r"(?<==)", word, maxsplit=1) if re.match(r"\w+=", word) else ("", word)
    return name + shlex.quote(value).replace("*", "\\*")


def _is_valid(rule: str) -> bool:
    try:
        parse_rule(rule)
    except InvalidArgument:
        return False
    return True
