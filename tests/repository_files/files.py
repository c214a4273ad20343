"""Writes a repository's files for agents."""

import json

from agents.queries.repository_files import files_in
from tests.harness.swarm import make_repository


def write(folder, files):
    """A value is text, bytes, or what a JSON file holds."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content) if isinstance(content, dict) else content
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def commit(folder, files):
    return make_repository(write(folder, files))


def found(folder, files):
    return files_in(str(write(folder, files)))


def causes(files):
    return [(one.path, one.cause) for one in files.left_out]


def markdown(body="Do the work.", **fields):
    return "".join(["---\n", *(f"{key}: {value}\n" for key, value in fields.items()), f"---\n\n{body}\n"])


def settings_file(**permissions):
    return {".claude/settings.json": {"permissions": permissions}}


def roomodes(**groups):
    modes = [{"slug": slug, "roleDefinition": f"You are {slug}.", "groups": one} for slug, one in groups.items()]
    return {".roomodes": {"customModes": modes}}


DOCS_ONLY = ["read", "command", ["edit", {"fileRegex": r"\.md$"}]]
