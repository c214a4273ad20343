"""Keeps a folder in which agents write from deciding what a program outside the sandbox loads."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from itertools import dropwhile
from pathlib import Path

from agents.core.errors import Forbidden
from agents.workspace.folder import Folder
from agents.workspace.shell.environment import environment

_SEARCH_PATH = re.compile(
    r"(|CD|PYTHON|NODE_|CLASS|GEM_|GO|(DY)?LD_LIBRARY_|LIBRARY_)PATH|RUBYLIB|PERL5?LIB"
    r"|PYTHON(HOME|USERBASE|PYCACHEPREFIX)|(|JAVA_|GEM_|CARGO_|XDG_(CONFIG|DATA|CACHE)_)HOME|VIRTUAL_ENV"
)
# A team sets these for its project's commands, so they name the project's code.
_LOADS_CODE = re.compile(
    r"(BASH_)?ENV|LD_(PRELOAD|AUDIT)|DYLD_INSERT_LIBRARIES|NODE_OPTIONS|RUBYOPT|PERL5OPT|PYTHON(STARTUP|SAFEPATH)"
    r"|(JAVA_TOOL|JDK_JAVA|_JAVA)_OPTIONS|BUNDLE_GEMFILE"
)
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|node|ruby|perl|php|(ba|da|z)?sh|source|\.")
_BEFORE_A_PROGRAM = re.compile(r"\w+=.*|exec|env|nohup|nice|command|time|if|then|else|while|do|[{!]", re.DOTALL)
_INLINE = ("-c", "-m", "-e", "-p", "--eval")
_GIT_SETTINGS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false"}


def variables_for(folder: Folder, teams: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """The environment of a program that starts in `folder`. `own` are the variables that its administrator gave it."""
    passed_on = {name: value for name, value in teams.items() if not _LOADS_CODE.fullmatch(name)}
    guards = {"PYTHONSAFEPATH": "1", "GIT_CONFIG_COUNT": str(len(_GIT_SETTINGS))}
    for number, (key, value) in enumerate(_GIT_SETTINGS.items()):
        guards |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    variables = environment(Folder(folder.root, folder.data_dir), {**passed_on, **guards, **own})
    for name in list(filter(_SEARCH_PATH.fullmatch, variables)):
        if kept := [entry for entry in variables.pop(name).split(os.pathsep) if is_out_of_reach(entry, folder)]:
            variables[name] = os.pathsep.join(kept)
    variables.setdefault("PATH", os.defpath)  # Without one, bash looks in the current folder too.
    return variables


def with_script_folders(variables: dict[str, str], command: str) -> dict[str, str]:
    """PYTHONSAFEPATH also keeps a script from importing the modules beside it, so their folder is named."""
    scripts = (os.path.expanduser(word) for word in _loaded_by(command) if word.endswith(".py"))
    folders = [os.path.dirname(os.path.realpath(script)) for script in scripts if os.path.isabs(script)]
    path = os.pathsep.join(filter(None, [*folders, variables.get("PYTHONPATH")]))
    return variables | ({"PYTHONPATH": path} if path else {})


def is_out_of_reach(path: str, folder: Folder) -> bool:
    """Whether the path is a full one, with no step in the working folder or among other teams' worktrees."""
    written = (folder.top, folder.data_dir.resolve())
    steps = (Path(os.path.realpath(step)) for step in (Path(path), *Path(path).parents))
    return os.path.isabs(path) and not any(step.is_relative_to(place) for step in steps for place in written)


def require_own_code(command: str, folder: Folder) -> None:
    """Refuse a command that plainly runs a file in the working folder."""
    for word in _loaded_by(command):
        is_variable = word.startswith("$") and not re.match(r"\$\{?PWD\b", word)
        if not is_variable and not is_out_of_reach(os.path.expanduser(word), folder):
            raise Forbidden(
                f"It would run {word} from the working folder, where agents write, outside the sandbox. "
                "Keep that file elsewhere, and give its full path."
            )


def files_named_by(command: str, variables: Mapping[str, str]) -> Iterator[Path]:
    """The programs and other files that a command names, and the folders in which its variables have it search."""
    words = [os.path.expanduser(word) for simple in _simple_commands(command) for word in simple]
    programs = [shutil.which(word, path=variables.get("PATH")) or "" for word in words if "/" not in word]
    searched = [value for name, value in variables.items() if name.endswith("PATH")]
    named = [*words, *programs, *(entry for value in searched for entry in value.split(os.pathsep))]
    return (Path(name) for name in named if os.path.isabs(name) and os.path.exists(name))


def program_of(command: str) -> str:
    """The last program that a command line starts."""
    simple = (list(dropwhile(_BEFORE_A_PROGRAM.fullmatch, words)) for words in _simple_commands(command))
    return next((words[0] for words in reversed(list(simple)) if words), "")


def _loaded_by(command: str) -> Iterator[str]:
    """The programs and scripts that a command names by their paths."""
    place = ""
    for words in _simple_commands(command):
        while words and _BEFORE_A_PROGRAM.fullmatch(words[0]):
            del words[0]
        program, *arguments = words or [""]
        named = [program] if "/" in program else []
        if program == "cd" and arguments:
            place = arguments[0] if arguments[0][:1] in ("/", "~", "$") else os.path.join(place, arguments[0])
        elif _INTERPRETER.fullmatch(os.path.basename(program)):
            first = next((word for word in arguments if word in _INLINE or not word.startswith("-")), "")
            named += [first] if first not in _INLINE and (re.search(r"[./]", first) or arguments[:1] == [first]) else []
        yield from (word if word[:1] in ("~", "$") else os.path.join(place, word) for word in named)


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(command.replace("\\\n", ""), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for word in lexer:
            if re.fullmatch(r"[<>&|]*[<>][<>&|]*", word):
                lexer.get_token()
                if word == "<<":  # What follows is a document, and not commands.
                    break
            elif re.fullmatch(r"[();|&\n]+", word):
                yield words
                words = []
            else:
                words.append(word)
    except ValueError:  # A quote is left open, and bash will say so.
        pass
    yield words
