"""The pictures that an export carries, each once."""

import base64
from itertools import chain

from agents.models import Message, Picture, Team, ToolCall


def pictures_of(teams: list[Team]) -> dict[str, str]:
    """Gives each as base64, by its digest. A sub-team's export leaves out those that only its parent has used."""
    holders = [model.objects.filter(team__in=teams).exclude(pictures=None) for model in (Message, ToolCall)]
    lists = chain([teams[0].goal_pictures or []], *(rows.values_list("pictures", flat=True) for rows in holders))
    used = set(chain.from_iterable(lists))
    stored = Picture.objects.filter(team=teams[0].root_team_id).iterator(chunk_size=20)
    return {one.digest: base64.b64encode(one.data).decode() for one in stored if one.digest in used}
