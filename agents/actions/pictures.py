"""Stores pictures."""

from collections.abc import Sequence

from agents.core.pictures import Fitted
from agents.models import Team


def keep(team: Team, pictures: Sequence[Fitted]) -> list[str] | None:
    """Stores those that the team lacks, under the caller's lock. Gives their digests, as a column holds them."""
    for one in pictures:
        if not team.root.pictures.filter(digest=one.digest).exists():
            facts = {"media_type": one.media_type, "width": one.width, "height": one.height, "size": len(one.data)}
            team.root.pictures.create(digest=one.digest, data=one.data, **facts)
    return list(dict.fromkeys(one.digest for one in pictures)) or None
