"""What a repository says to agents, on New team and in a team's settings."""

from collections.abc import Iterator

from django import template
from django.core.cache import cache

from agents.core.states import Right
from agents.core.text import counted, digest
from agents.formats.repository.found import RepositoryFiles
from agents.models import Team
from agents.queries.people import Person
from agents.queries.repository_files import files_in, files_of, offered_rules, present_files, version_of
from dashboard.panels.panel import Context

MOST_OFFERED = 500  # at a time, since a form has room for 1,000 fields
REUSED_SECONDS = 30

register = template.Library()


@register.inclusion_tag("repository/new_team.html")
def new_teams_files(workspace: str, is_update: bool) -> Context:
    """The caller has checked the folder, and that the person may look into it.

    Searching a large repository takes a second or more, so a live update uses a recent reading. A reload never does.
    """
    key = f"repository-files:{digest(workspace)}"
    if not (is_update and (files := cache.get(key))):
        files = files_in(workspace) if workspace else RepositoryFiles()
        cache.set(key, files, REUSED_SECONDS)
    counts = {"instruction file": len(files.instructions), "skill": len(files.skills), "role": len(files.roles)}
    counts["rule"] = len(files.rules.deny) + len(files.rules.ask)
    summary = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    return {"summary": summary, **_listing(files)}


@register.inclusion_tag("repository/team.html")
def teams_files(person: Person, team: Team) -> Context:
    """This is no panel, so that the disk is not searched at every change of the team."""
    files, is_owner = files_of(team), person.right_in(team) == Right.OWNER
    present = present_files(team) if is_owner else files
    return {
        "team": team,
        "is_owner": is_owner,
        "offered": offered_rules(team, files)[:MOST_OFFERED],
        "changes": list(_changes(files, present)),
        "version": version_of(present),
        **_listing(files),
    }


def _listing(files: RepositoryFiles) -> Context:
    return {
        "files": files,
        "restrictions": [(name, rule) for name in ("deny", "ask") for rule in getattr(files.rules, name)],
        "faults": [one for one in files.left_out if one.is_fault],
        "unused": [one for one in files.left_out if not one.is_fault],
    }


def _changes(known: RepositoryFiles, present: RepositoryFiles) -> Iterator[tuple[str, str]]:
    """What reading the files again would do, and to what. The restrictions that would end come first."""
    old, new = dict(known.rules), dict(present.rules)
    for name in ("deny", "ask"):
        yield from ((f"Drop this {name} rule", rule) for rule in old[name] if rule not in new[name])
    for name in ("deny", "ask"):
        yield from ((f"Add this {name} rule", rule) for rule in new[name] if rule not in old[name])
    yield from (("Offer this allow rule", rule) for rule in new["allow"] if rule not in old["allow"])
    yield from (("No longer offer this allow rule", rule) for rule in old["allow"] if rule not in new["allow"])
    before, after = ({role.name: role for role in files.roles} for files in (known, present))
    yield from ((f"Drop the role {name}", "") for name in before if name not in after)
    for name, role in after.items():
        if role != before.get(name):
            limits = role.limits.in_words() if role.limits else "It has all the tools of an engineer."
            yield f"{'Change' if name in before else 'Add'} the role {name}", limits
