from django.db import models
from django.utils import timezone

from agents.formats.repository.found import RepositoryFiles
from agents.models.base import Row
from agents.models.fields import SchemaText


class RepositoryReading(Row):
    """What a root team has read in its workspace's files for agents. A team that found none has no row."""

    team = models.OneToOneField("Team", models.CASCADE, related_name="+")
    files = SchemaText(RepositoryFiles)
    read_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"The repository's files, as {self.team} read them"
