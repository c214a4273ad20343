"""A team with all that is under it."""

from agents.models import Team


def subtree_ids(team: Team) -> list[int]:
    """In one query. A sub-team is always younger than its parent, so one pass finds them all."""
    found = [team.pk]
    for team_id, parent_id in team.family().order_by("pk").values_list("pk", "parent"):
        if parent_id in found:
            found.append(team_id)
    return found


def name_from(team: Team, name: str, home: str) -> str:
    """What `team` calls the member or task `name` of the team named `home`."""
    return name if home == team.name else f"{name}@{home}"
