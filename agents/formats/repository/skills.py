"""Skills: folders with a SKILL.md, of which a prompt has only the name and the description."""

import posixpath
import re

from agents.core.errors import InvalidArgument
from agents.core.text import headline
from agents.formats.repository.found import Cause, Skill
from agents.formats.repository.front_matter import Fields, split_front_matter
from agents.formats.repository.source import Home, Source, TooMuch

FOLDERS = (".claude/skills", ".agents/skills")
MOST_SKILLS = 100
MAX_NAME = 64
MAX_DESCRIPTION = 1_024

_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`|^```!", re.MULTILINE)
_WOULD_GRANT = ("allowed-tools", "hooks", "model", "agent")


def read_skills(source: Source, homes: list[Home]) -> list[Skill]:
    """Of two with one name, that nearer the workspace is used."""
    skills: dict[str, Skill] = {}
    for home in reversed(homes):
        for folder in FOLDERS:
            for path in source.files_in(home.path + folder, lambda name: name.lower() == "skill.md", depth=2):
                with source.reading(path):
                    if not any(one.source == source.real_path(path) for one in skills.values()):
                        _add(source, path, skills)
    return list(skills.values())


def _add(source: Source, path: str, skills: dict[str, Skill]) -> None:
    if len(skills) >= MOST_SKILLS:
        raise TooMuch(f"No more than {MOST_SKILLS} skills are listed.")
    fields, body = split_front_matter(source.text(path))
    fields = fields or Fields({})
    if fields.text("disable-model-invocation").lower() in ("true", "yes"):
        source.leave_out(path, Cause.UNUSED, "It is not listed, because disable-model-invocation keeps it for people.")
        return
    name = headline(fields.text("name") or posixpath.basename(posixpath.dirname(path)), MAX_NAME)
    description = fields.text("description") or body.strip().partition("\n\n")[0].lstrip("# ")
    if not description:
        raise InvalidArgument("It has no description, from which a member could tell when to read it.")
    real = source.real_path(path)
    skill = Skill(
        name=name,
        description=headline(f"{description} {fields.text('when-to-use')}", MAX_DESCRIPTION),
        path=re.sub(r"^(\.\./)+", "", path) if real.startswith("../") else real,
        source=real,
    )
    if (first := skills.setdefault(name, skill)) is not skill:
        if first.description != skill.description:  # Repositories often keep a copy for each agent.
            source.leave_out(path, Cause.NAME_TAKEN, f"{first.source} is also called {name}. Rename one.")
        return
    if unused := [key for key in _WOULD_GRANT if fields[key]]:
        source.leave_out(path, Cause.UNUSED, f"Not used: {', '.join(unused)}. A skill grants and runs nothing.")
    if _INLINE_COMMAND.search(body):
        source.leave_out(path, Cause.UNUSED, "Its inline commands are not run. A member reads them as text.")
