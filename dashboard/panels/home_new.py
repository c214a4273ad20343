"""The New team form. It follows `?workspace=`, which the browser sets as the folder is typed, or else `?project=`."""

import json
from collections import Counter
from itertools import cycle, islice

from agents.core.roles import COLORS, LEAD_ROLE, ONE_ENGINEER, PRESETS, ROLES
from agents.core.text import counted, storable
from agents.queries.folders import worktrees_dir
from agents.queries.playbooks import playbooks_for
from agents.queries.projects import is_vouched_for, open_projects
from dashboard.forms.new_team import NewTeamForm, usable_folder
from dashboard.forms.new_team_options import FolderOptions
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel

MOST_FACES = 8
MOST_LISTED = 6
MOST_PROJECTS = 8
MOST_SECRETS = 100

_NOTES = {
    ONE_ENGINEER: "It edits and tests by itself, and delegates only if the work is large",
    "": "A coordinator, who spawns whom it needs",
}


@panel("new-team", "home/new_form.html")
def new_team_form(page: Page) -> Context:
    projects = open_projects(page.person)
    latest = list(projects[:MOST_PROJECTS])
    asked_for = projects.filter(pk=page.number("project") or 0).first() or next(iter(latest), None)
    typed = page.query.get("workspace", asked_for.workspace if asked_for else "")
    folder = FolderOptions(page.person, usable_folder(typed))
    form = NewTeamForm(folder)
    form.initial["workspace"] = typed.strip()
    # With no folder, one that has no playbooks of its own leaves the built-in and the uploaded ones.
    found = playbooks_for(folder.workspace or str(worktrees_dir()))
    playbook = next(
        (one.playbook for one in found if one.playbook and one.playbook.slug == form.initial["playbook"]), None
    )
    form.initial["playbook"] = playbook and playbook.slug
    return {
        "form": form,
        "folder": folder,
        "projects": latest,
        "is_anothers": folder.saved and not is_vouched_for(page.person, folder.saved),
        "presets": preset_choices(),
        "playbooks": found,
        "chosen_playbook": playbook,
        "options_for": folder.workspace,
        "modes": json.dumps({isolation: folder.mode_for(isolation) for isolation in ("worktree", "none")}),
        "defaults": json.dumps(FolderOptions(page.person, "").values),
        **_contents(folder),
    }


def _contents(folder: FolderOptions) -> Context:
    """What a team in this folder will have beside its tracked files."""
    ticked = folder.inherited.secret_files
    if (inventory := folder.inventory) is None:
        return {}
    secrets = [name for name in inventory.secrets if name == storable(name)][:MOST_SECRETS]
    return {
        "installs": _listed([f"{name} ({kind})" for name, kind in inventory.installs.items()]),
        "files": _listed(inventory.files),
        "left_out": _listed(inventory.left_out),
        "include_fault": inventory.fault,
        "secrets": list(dict.fromkeys([*ticked, *secrets])),
        "ticked": ticked,
    }


def _listed(names: list[str]) -> str:
    nearest = sorted(names, key=lambda name: name.rstrip("/").count("/"))[:MOST_LISTED]
    rest = len(names) - len(nearest)
    return storable(", ".join(nearest)) + (f" and {rest:,} more" if rest else "")


def preset_choices() -> list[Context]:
    rosters = {ONE_ENGINEER: PRESETS[ONE_ENGINEER], "": {"lead": LEAD_ROLE}} | PRESETS
    return [roster_choice(name, roles) for name, roles in rosters.items()]


def roster_choice(name: str, roles: dict[str, str]) -> Context:
    counts = Counter(role.replace("-", " ") for role in roles.values())
    listed = ", ".join(counted(count, role) if count > 1 else role for role, count in counts.items())
    return {
        "name": name,
        "label": name.replace("-", " ").capitalize() or "A lead alone",
        "roles": _NOTES.get(name, listed),
        "faces": [
            {"name": member, "icon": ROLES[role].icon if role in ROLES else "code", "color": color}
            for (member, role), color in zip(islice(roles.items(), MOST_FACES), cycle(COLORS))
        ],
    }
