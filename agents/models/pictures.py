from django.db import models
from django.utils import timezone

from agents.core.pictures import name_of, tokens_of
from agents.models.base import Row


class Picture(Row):
    """A picture's one copy in a root team. Messages, calls and conversations hold only its digest."""

    team = models.ForeignKey("Team", models.CASCADE, related_name="pictures")
    digest = models.CharField(max_length=64, help_text="The SHA-256 of its data.")
    media_type = models.CharField(max_length=16)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    size = models.PositiveIntegerField(help_text="Of its data, in bytes.")
    created_at = models.DateTimeField(default=timezone.now)
    data = models.BinaryField()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["team", "digest"], name="one_copy_of_a_picture")]

    def __str__(self) -> str:
        return name_of(self.digest)

    @property
    def tokens(self) -> int:
        return tokens_of(self.width, self.height)
