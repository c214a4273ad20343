"""What is known about programs that run other programs."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile

from agents.permissions.words import Word

Words = Sequence[Word]

MAX_WRAPPER_WORDS = 32

# fmt: off
# Each runs the command that follows its options and this many operands.
_WRAPPERS = {
    "time": 0, "nice": 0, "nohup": 0, "stdbuf": 0, "env": 0, "command": 0, "builtin": 0, "exec": 0, "sudo": 0,
    "doas": 0, "setsid": 0, "ionice": 0, "caffeinate": 0, "busybox": 0,
    "timeout": 1, "flock": 1, "chroot": 1, "taskset": 1, "chrt": 1,
}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash", "csh", "tcsh", "fish"}
# Each takes commands as text or from its input.
_RUNNERS = {
    "eval", "xargs", "parallel", "watch", "su", "script", "source", ".", "trap", "alias", "hash", "enable", "fc",
    "compgen", "jobs",
}
# Keywords, and built-ins that set variables. The latter also run any substitution in an array subscript.
_SHELL_CONSTRUCTS = {
    "!", "{", "}", "if", "then", "elif", "else", "while", "until", "for", "select", "do", "case", "function", "coproc",
    "declare", "typeset", "local", "export", "readonly", "unset", "let", "read", "mapfile", "readarray", "getopts",
}
_HARMLESS_VARIABLES = {
    "CI", "NO_COLOR", "FORCE_COLOR", "TERM", "COLUMNS", "TZ", "LANG", "LC_ALL", "NODE_ENV", "RUST_BACKTRACE",
    "RUST_LOG", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONHASHSEED",
}
# fmt: on
_FIND_ACTIONS = ("-exec", "-ok", "-delete", "-fprint", "-fls")
_HARMLESS_WRAPPER = re.compile(r"(?:timeout \d+(?:\.\d+)?[smh]?|nice(?: -n \d+)?|time|nohup) (?!-)")


def program_name(path: str) -> str:
    """Without its folder, and in lower case, since macOS runs `RM` as `rm`."""
    return path.rpartition("/")[2].casefold()


def variables(words: Words) -> list[str]:
    return [word.assigns for word in takewhile(lambda word: word.assigns, words)]


def without_harmless_prefix(words: Words) -> Words:
    """The command that an allow rule is asked about: `pytest` in `CI=1 timeout 60 pytest`."""
    rest = list(dropwhile(lambda word: word.assigns in _HARMLESS_VARIABLES and word.literal, words))
    wrapper = _HARMLESS_WRAPPER.match(" ".join(word.value.replace(" ", "_") for word in rest[:4]))
    return rest[wrapper[0].count(" ") :] if wrapper else rest


def invocations(words: Words) -> list[Words]:
    """Each command that the words may start, outermost first.

    We do not know which options of a wrapper take a value, so the word after an option counts both ways.
    """
    words = words[len(variables(words)) :]
    found: list[Words] = []
    operands = 0
    for index, word in enumerate(words[:MAX_WRAPPER_WORDS]):
        if index and word.literal and (_is_option(word) or "=" in word.value):
            continue
        found.append(words[index:])
        if _is_wrapping(words[index:]):
            operands += _WRAPPERS[program_name(word.value)]
        elif not (index and _is_option(words[index - 1])):
            if not operands:
                return found
            operands -= 1
    return found if len(words) <= MAX_WRAPPER_WORDS else [*found, [Word("", literal=False)]]


def spellings(words: Words) -> Iterator[Words]:
    """Every way to read the words that a deny or ask rule is tried on: `git push` is in `env git -C . push`."""
    yield words
    for invocation in invocations(words):
        yield invocation
        for index in range(2, min(len(invocation), MAX_WRAPPER_WORDS)):
            if not (_is_option(invocation[index - 1]) or (index > 2 and _is_option(invocation[index - 2]))):
                break
            if not _is_option(invocation[index]):
                yield [invocation[0], *invocation[index:]]


def doubt_about(words: Words) -> str:
    """What makes the words more than a program with arguments, or "" if nothing does."""
    if len(variables(words)) == len(words):
        return "a change of variables"
    for program, *arguments in invocations(words):
        if not program.literal:
            return "a program whose name is only known when it runs"
        if program.value in _SHELL_CONSTRUCTS or _names_a_variable(program.value, arguments):
            return f"the shell's own `{program.value}`"
    return ""


def hidden_runner(words: Words) -> str:
    """The program among the words that runs commands which we cannot see, or ""."""
    for program, *arguments in invocations(words):
        name = program_name(program.value)
        if name in _RUNNERS or _takes_command_text(name, arguments) or _is_acting_find(name, arguments):
            return name
    return ""


def needs_exact_rule(words: Words) -> bool:
    """`Bash(find *)` is written to allow searches, not `find -exec` or `find -delete`."""
    return any(_is_acting_find(program_name(program.value), arguments) for program, *arguments in invocations(words))


def _is_option(word: Word) -> bool:
    return word.value.startswith("-")


def _is_wrapping(words: Words) -> bool:
    only_looks_up = [word.value for word in words[:2]] == ["command", "-v"]
    return program_name(words[0].value) in _WRAPPERS and not only_looks_up


def _names_a_variable(program: str, arguments: Words) -> bool:
    options = {"printf": arguments[:1], "test": arguments, "wait": arguments}.get(program, ())
    return any(not word.literal or re.match("-[fn]*[vp]", word.value) for word in options)


def _takes_command_text(name: str, arguments: Words) -> bool:
    if name in _SHELLS:
        return not arguments or not arguments[0].literal or arguments[0].value.startswith(("-", "+", "/dev/", "/proc/"))
    option = {"env": r"-\w*S|--s", "flock": "-c|--command", "sudo": r"-\w*[si]|--shell|--login"}.get(name)
    return bool(option and any(re.match(option, word.value) for word in arguments))


def _is_acting_find(name: str, arguments: Words) -> bool:
    return name == "find" and any(not word.literal or word.value.startswith(_FIND_ACTIONS) for word in arguments)
