"""Proposes a setup command, from a project's lock files, where the checkout has no install to copy."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path

from agents.workspace.installs.inventory import Inventory
from agents.workspace.installs.kinds import PYTHONS, Kind
from agents.workspace.installs.python_needs import pip_command

_PIP = "pip"  # Its command depends on the project.

# For each language: the installs that serve it, and the command for the first of its files that a project has.
_LANGUAGES: dict[tuple[Kind, ...], dict[str, str]] = {
    (Kind.NODE, Kind.YARN): {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install --frozen-lockfile",
        "bun.lock": "bun install --frozen-lockfile",
        "bun.lockb": "bun install --frozen-lockfile",
        "package-lock.json": "npm ci",
        "package.json": "npm install --no-package-lock",
    },
    PYTHONS: {
        "uv.lock": "uv sync --frozen",
        "poetry.lock": "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
        "pdm.lock": "pdm sync",
        "Pipfile.lock": "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev",
        "pixi.lock": "pixi install --frozen",
        "environment.yml": "conda env update --prefix .venv --file environment.yml",
        **dict.fromkeys(("requirements.txt", "pyproject.toml", "setup.py"), _PIP),
    },
    (Kind.COMPOSER,): {"composer.lock": "composer install"},
    (Kind.BUNDLER,): {"Gemfile.lock": "bundle config set --local path vendor/bundle && bundle install"},
}
# Where one of these programs is missing, pip can do its work from pyproject.toml, though without the lock file.
_BEFORE_PIP = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}


def propose_setup(top: Path, folder: Path, inventory: Inventory, is_installed: Callable[[str], object] = bool) -> str:
    """Empty if copying serves. A setup command takes the place of all copied installs, so it covers every language."""
    unusable = {name for name, program in _BEFORE_PIP.items() if not is_installed(program)}
    projects = [place for place in (folder, *folder.parents) if place.is_relative_to(top)]
    steps, is_needed = [], False
    for kinds, commands in _LANGUAGES.items():
        # A workspace's lock file at the top wins over the manifest of one of its packages.
        found = [(project, name) for name in commands for project in projects if os.path.lexists(project / name)]
        if found:
            project, name = next((pair for pair in found if pair[1] not in unusable), found[0])
            command = pip_command(project) if commands[name] == _PIP else commands[name]
            up = shlex.quote(os.path.relpath(project, folder))
            steps.append(command if project == folder else f"(cd {up} && {command})")
            is_needed |= not any(kind in kinds for kind in inventory.installs.values())
    return " && ".join(steps) if is_needed else ""
