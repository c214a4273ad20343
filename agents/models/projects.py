from django.conf import settings as django_settings
from django.db import models
from django.utils import timezone

from agents.core.projects import ProjectSettings
from agents.models.fields import SchemaText, UntrustedText


class Project(models.Model):
    """A workspace, and what it remembers for the teams that start in it."""

    name = UntrustedText()
    workspace = UntrustedText(unique=True)
    owners = models.ManyToManyField(
        django_settings.AUTH_USER_MODEL, blank=True, related_name="+", help_text="Administrators own every project."
    )
    settings = SchemaText(ProjectSettings, default=ProjectSettings)
    revision = models.PositiveIntegerField(default=0, help_text="How often its settings have been saved.")
    changed_by = models.ForeignKey(
        django_settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    changed_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name
