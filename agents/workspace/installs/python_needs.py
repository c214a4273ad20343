"""Works out what pip must install for a Python project's tests to run."""

import re
import shlex
import tomllib
from pathlib import Path
from typing import Any

from agents.core.errors import Refusal
from agents.workspace.checks.commands import propose_check
from agents.workspace.files import read_bytes

# What projects call the packages that their tests need, best first.
_NAMES = ("test", "tests", "testing", "dev")
_FILES = ("requirements/{}.txt", "requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt")
# A name with its extras and versions. Anything else, such as an option or an address, is not passed on.
_PLAIN_REQUIREMENT = re.compile(r"[A-Za-z0-9][\w.\-\[\],<>=!~* ]{0,80}", re.ASCII)
_MOST_REQUIREMENTS = 20
# What each build backend needs for an editable install, beyond what a project lists.
_BACKENDS = {"setuptools": ["setuptools>=70.1"], "hatchling": ["editables"], "flit_core": [], "poetry": [], "pdm": []}


def pip_command(project: Path) -> str:
    """Gives a command that can be repeated without the network, as a check does on the files that agents changed.

    pip would fetch the build's own tools anew each time, so they are installed beforehand where they are known.
    """
    settings = _pyproject(project)
    wanted = _project_and_test_requirements(project, settings)
    tools = _build_tools(settings) if "-e" in wanted else []
    installs = [tools, ["--no-build-isolation", *wanted]] if tools else [wanted]
    return " && ".join(["python3 -m venv .venv", *(f".venv/bin/pip install {shlex.join(one)}" for one in installs)])


def _build_tools(settings: dict[str, Any]) -> list[str]:
    system = _table(settings, "build-system")
    backend, required = str(system.get("build-backend", "setuptools")).partition(".")[0], system.get("requires", [])
    listed = _plain_requirements(required)
    return [*listed, *_BACKENDS[backend]] if backend in _BACKENDS and listed == required else []


def _project_and_test_requirements(project: Path, settings: dict[str, Any]) -> list[str]:
    """Takes the first list of test requirements that the project has: a file, an extra or a group."""
    is_listed = (project / "requirements.txt").exists()
    itself = ["-r", "requirements.txt"] if is_listed else ["-e", "."]
    for name in _NAMES:
        if file := next((one.format(name) for one in _FILES if (project / one.format(name)).exists()), None):
            return [*itself, "-r", file]
        if name in _table(_table(settings, "project"), "optional-dependencies"):
            return [*(itself if is_listed else []), "-e", f".[{name}]"]
        if group := _plain_requirements(_table(settings, "dependency-groups").get(name)):
            return [*itself, *group]  # Only a recent pip has `--group`.
    return [*itself, "pytest"] if "pytest" in propose_check(project) else itself


def _pyproject(project: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_bytes(project, "pyproject.toml").decode("utf-8-sig"))
    except (Refusal, ValueError, RecursionError):
        return {}


def _table(settings: dict[str, Any], name: str) -> dict[str, Any]:
    return table if isinstance(table := settings.get(name), dict) else {}


def _plain_requirements(group: object) -> list[str]:
    listed = group[:_MOST_REQUIREMENTS] if isinstance(group, list) else []
    return [one for one in listed if isinstance(one, str) and _PLAIN_REQUIREMENT.fullmatch(one)]
