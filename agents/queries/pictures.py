"""Finds a team's stored pictures."""

import re

from agents.core.errors import NotFound
from agents.core.pictures import NAME_LENGTH, Fitted
from agents.core.text import headline
from agents.models import Picture, Team

_DIGEST_OR_ITS_START = re.compile(rf"[0-9a-f]{{{NAME_LENGTH},64}}")


def find_picture(team: Team, digest: str) -> Fitted:
    """A team shares its pictures with its sub-teams. `digest` may be cut as short as in a picture's name."""
    matching = Picture.objects.filter(team=team.root_team_id, digest__startswith=digest)
    if _DIGEST_OR_ITS_START.fullmatch(digest) and (row := matching.first()):
        return Fitted(bytes(row.data), row.media_type, row.width, row.height)
    raise NotFound(f"The team has no picture {headline(digest)!r}.")
