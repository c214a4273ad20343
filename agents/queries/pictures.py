"""Finds a team's stored pictures."""

import base64
import re

from agents.core.errors import NotFound
from agents.core.pictures import NAME_LENGTH, Fitted
from agents.core.text import headline
from agents.models import Picture, Team

_DIGEST_OR_ITS_START = re.compile(rf"[0-9a-f]{{{NAME_LENGTH},64}}")


def goal_pictures_of(root: Team) -> list[str]:
    """Gives them as base64, as a new team takes them."""
    stored = dict(root.pictures.filter(digest__in=root.goal_pictures or ()).values_list("digest", "data"))
    return [base64.b64encode(stored[digest]).decode() for digest in root.goal_pictures or () if digest in stored]


def find_picture(team: Team, digest: str) -> Fitted:
    """A team shares its pictures with its sub-teams. `digest` may be cut as short as in a picture's name."""
    matching = Picture.objects.filter(team=team.root_team_id, digest__startswith=digest)
    if _DIGEST_OR_ITS_START.fullmatch(digest) and (row := matching.first()):
        return Fitted(bytes(row.data), row.media_type, row.width, row.height)
    raise NotFound(f"The team has no picture {headline(digest)!r}.")
