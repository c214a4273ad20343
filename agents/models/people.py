from django.conf import settings
from django.db import models
from django.utils import timezone

from agents.core.states import Right
from agents.models.base import Row
from agents.models.fields import UntrustedText, choices


class Access(Row):
    """A person's right in a root team. Administrators own every team, and need no row."""

    team = models.ForeignKey("Team", models.CASCADE, related_name="accesses")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="accesses")
    right = models.PositiveSmallIntegerField(choices=choices(Right))

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "accesses"
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_right_per_person")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"


class ApiToken(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = UntrustedText()
    digest = models.CharField(max_length=64, unique=True)
    right = models.PositiveSmallIntegerField(
        choices=choices(Right), default=Right.OWNER.value, help_text="The most that it may do."
    )
    team = models.ForeignKey(
        "Team", models.CASCADE, null=True, blank=True, related_name="+", help_text="The only team that it sees."
    )
    hooks_only = models.BooleanField(default=False, help_text="It can only post Claude Code's hook events.")
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class SignInLink(models.Model):
    """Works once. An invitation is one that lasts longer."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="sign_in_links")
    digest = models.CharField(max_length=64, unique=True)
    invitation = models.BooleanField(default=False)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Link for {self.user}"


class Visit(models.Model):
    """When a person last looked at the overview."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="visit")
    seen_at = models.DateTimeField()
    since = models.DateTimeField(null=True, blank=True, help_text="When the visit before this one ended.")

    def __str__(self) -> str:
        return f"Visit of {self.user}"
