"""What the two formats of roles share: one role for each name, and none wider than a built-in engineer."""

import re
from collections.abc import Iterable

from agents.core.errors import InvalidArgument
from agents.core.role_limits import EDITING, Limits
from agents.core.roles import DEFAULT_ROLE, ROLES, Role, Tier
from agents.core.text import clip, headline
from agents.formats.repository.found import Cause
from agents.formats.repository.source import Source

MOST_ROLES = 100
MAX_PROMPT = 30_000
MAX_PURPOSE = 200

# Descriptions often go on with whole example conversations, which every lead's prompt would pay for.
_EXAMPLES = re.compile(r"Examples?:|<example>|\\n")


def make_role(
    source: Source, path: str, name: str, purpose: str, prompt: str, limits: Limits, tier: Tier = "M"
) -> Role:
    """It has the default role's authority, and spawns nobody unless it is a lead."""
    slug = "-".join(name.lower().split())
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", slug):
        raise InvalidArgument(f"{headline(name)!r} cannot name a role. Use up to 50 letters, digits and hyphens.")
    if not (prompt := prompt.strip() or purpose):
        raise InvalidArgument(f"The role {slug} has neither a prompt nor a description.")
    if len(prompt) > MAX_PROMPT:
        message = f"The prompt of {slug} has {len(prompt):,} characters, so its middle is cut to leave {MAX_PROMPT:,}."
        source.leave_out(path, Cause.CUT, message)
    default = ROLES[DEFAULT_ROLE]
    return Role(
        name=slug,
        level=default.level,
        seniority=default.seniority,
        tier=tier,
        edits=any(limits.may_use(tool) for tool in (*EDITING, "Bash")),
        icon="code" if limits.may_edit else "eye",
        purpose=headline(_EXAMPLES.split(purpose)[0] or prompt, MAX_PURPOSE),
        prompt=clip(prompt, MAX_PROMPT),
        limits=None if limits == Limits() else limits,
        source=path,
    )


def with_free_names(source: Source, roles: Iterable[Role]) -> list[Role]:
    """The first of each name is kept, unless the server has a role or a mode of that name."""
    kept: dict[str, Role] = {}
    for role in roles:
        if role.name in source.place.taken_roles:
            message = (
                f"Swarmweb has its own role called {role.name}, which a repository cannot replace. Rename this one."
            )
            source.leave_out(role.source, Cause.NAME_TAKEN, message)
        elif first := kept.get(role.name):
            if (first.prompt, first.limits) != (role.prompt, role.limits):
                source.leave_out(role.source, Cause.NAME_TAKEN, f"{first.source} also has a role called {role.name}.")
        elif len(kept) >= MOST_ROLES:
            source.leave_out(role.source, Cause.TOO_MUCH, f"No more than {MOST_ROLES} roles are read.")
            break
        else:
            kept[role.name] = role
    return list(kept.values())
