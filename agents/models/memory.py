from django.db import models
from django.utils import timezone

from agents.models.base import Row
from agents.models.fields import JSONText, UntrustedText


class ContextVariable(Row):
    team = models.ForeignKey("Team", models.CASCADE, related_name="variables")
    key = UntrustedText()
    value = JSONText(null=True)
    by = models.CharField(max_length=120)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["team", "key"], name="context_key_is_unique")]

    def __str__(self) -> str:
        return self.key


class Memory(Row):
    team = models.ForeignKey("Team", models.CASCADE, related_name="memories")
    number = models.PositiveIntegerField()
    text = UntrustedText()
    tags = JSONText(default=list)
    by = models.CharField(max_length=120)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "memories"
        constraints = [models.UniqueConstraint(fields=["team", "number"], name="memory_number_is_unique")]

    def __str__(self) -> str:
        return f"mem-{self.number}"
