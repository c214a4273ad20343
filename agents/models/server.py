import secrets
from datetime import datetime

from django.conf import settings
from django.db import models
from django.utils import timezone

from agents.core.caps import Cap, Period
from agents.core.days import ZoneName
from agents.core.model_catalog import ModelCatalog, ModelChoices
from agents.core.model_faults import ModelFault
from agents.core.prices import Price
from agents.core.providers import Effort, Provider
from agents.core.roles import Tier
from agents.core.schema import Schema
from agents.core.teams import Budget, ModelId, Rules, TeamSettings
from agents.models.base import once_per_action, rows_where
from agents.models.fields import JSONText, SchemaText, UntrustedText, status_field
from agents.models.providers import ChosenProvider, chosen_provider, saved_providers, variables

_NO_CHOICES = ModelChoices()


class Preferences(Schema):
    """`models` and `prices` are Anthropic's, and each other provider has its own. Ask `catalog` for those in use."""

    enabled: bool = True
    models: dict[Tier, ModelId] = {}
    prices: dict[ModelId, Price] = {}
    providers: dict[Provider, ModelChoices] = {}
    efforts: dict[Tier, Effort] = {}
    permissions: Rules = Rules()
    team_defaults: TeamSettings = TeamSettings()
    daily_budget_usd: Budget | None = None
    monthly_budget_usd: Budget | None = None
    budget_time_zone: ZoneName = "UTC"

    @property
    def swarms_enabled(self) -> bool:
        """The master switch."""
        override: bool | None = settings.ENABLE_SWARMS
        return self.enabled if override is None else override

    @property
    def catalog(self) -> ModelCatalog:
        return self.catalog_for(chosen_provider())

    def catalog_for(self, chosen: ChosenProvider) -> ModelCatalog:
        others = (self.choices_for(other).names for other in Provider if other != chosen.provider)
        return ModelCatalog(
            chosen.provider,
            self.choices_for(chosen.provider),
            chosen.tier_models,
            routing=chosen.settings.chosen_routing if chosen.settings else "global",
            is_free=bool(chosen.settings and chosen.settings.free),
            others_names=set().union(*others),
        )

    def catalog_of(self, provider: str) -> ModelCatalog:
        """Gives the catalog by which to price a call, whose provider may no longer be the chosen one."""
        if (chosen := chosen_provider()).provider != provider:
            chosen = ChosenProvider(Provider(provider), settings=saved_providers().settings.get(Provider(provider)))
        return self.catalog_for(chosen)

    def choices_for(self, provider: Provider) -> ModelChoices:
        if provider == Provider.ANTHROPIC:
            return ModelChoices.model_construct(models=self.models, prices=self.prices)
        return self.providers.get(provider, _NO_CHOICES)

    def with_choices(self, provider: Provider, **changes: object) -> "Preferences":
        """Gives a copy with this provider's `models`, its `prices` or both replaced."""
        if provider == Provider.ANTHROPIC:
            return self.model_copy(update=changes)
        choices = self.choices_for(provider).model_copy(update=changes)
        return self.model_copy(update={"providers": self.providers | {provider: choices}})

    def effort_of(self, tier: Tier) -> str:
        """Blank leaves it to the model."""
        return self.efforts.get(tier) or variables().effort

    @property
    def tier_models(self) -> dict[Tier, str]:
        return self.catalog.tier_models

    @property
    def price_table(self) -> dict[str, Price]:
        """The models that pages offer."""
        return self.catalog.price_table

    def caps_at(self, now: datetime) -> list[Cap]:
        amounts = {Period.DAY: self.daily_budget_usd, Period.MONTH: self.monthly_budget_usd}
        return [Cap.at(now, period, usd, self.budget_time_zone) for period, usd in amounts.items() if usd is not None]

    def known_price(self, model: str) -> Price | None:
        return self.catalog.known_price(model)

    def price_of(self, model: str) -> Price:
        return self.catalog.price_of(model)


class Server(models.Model):
    """At most one row."""

    preferences = SchemaText(Preferences, default=Preferences)
    disabled_at = models.DateTimeField(null=True, blank=True)
    restored_at = models.DateTimeField(null=True, blank=True, help_text="Until an administrator dismisses the notice.")
    restore_report = UntrustedText(blank=True, help_text="What that restore did, a sentence a line.")
    defaults_changed_at = JSONText(default=dict, blank=True, help_text="When each team default last changed.")

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(pk=1), name="there_is_one_server")]

    def __str__(self) -> str:
        return "Server settings"


_UNTOUCHED = Preferences()


@once_per_action
def preferences() -> Preferences:
    return next((server.preferences for server in rows_where(Server, "id = 1")), _UNTOUCHED)


class Backoff(models.Model):
    """After a rate limit or an overload, no member calls this model until the given time."""

    model = models.CharField(max_length=200, unique=True)
    until = models.DateTimeField()
    fault = status_field(ModelFault, default=ModelFault.RATE_LIMIT.value)

    def __str__(self) -> str:
        return self.model


class NotificationTarget(models.Model):
    """Somewhere to send news of every team: a signed webhook, or an Apprise URL."""

    class Kind(models.TextChoices):
        WEBHOOK = "webhook"
        APPRISE = "apprise"

    kind = models.CharField(max_length=10, choices=Kind)
    url = models.CharField(max_length=2000)
    secret = models.CharField(max_length=200, default=secrets.token_hex, help_text="Signs a webhook's requests.")
    created_at = models.DateTimeField(default=timezone.now, help_text="Earlier events are not sent.")
    due_at = models.DateTimeField(default=timezone.now, help_text="Nothing is sent before this.")
    failures = models.PositiveIntegerField(default=0)
    last_error = UntrustedText(blank=True)
    failing_since = models.DateTimeField(null=True, blank=True, help_text="When the present run of failures began.")
    disabled = models.BooleanField(default=False, help_text="Nothing is sent until a test is delivered.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"


class Cursor(models.Model):
    """How far into a team's log a target has been served."""

    target = models.ForeignKey(NotificationTarget, models.CASCADE, related_name="cursors")
    team = models.ForeignKey("Team", models.CASCADE, related_name="cursors")
    seq = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["target", "team"], name="one_cursor_per_target_and_team")]

    def __str__(self) -> str:
        return f"{self.target} at {self.seq} in {self.team}"


class Redelivery(models.Model):
    """An event that a webhook refused. It is tried again by itself, so that later events need not wait."""

    target = models.ForeignKey(NotificationTarget, models.CASCADE, related_name="redeliveries")
    event = models.ForeignKey("Event", models.CASCADE, related_name="+")
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, blank=True, help_text="Empty once it has been given up.")
    last_error = UntrustedText(blank=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "redeliveries"
        constraints = [models.UniqueConstraint(fields=["target", "event"], name="one_redelivery_per_target_and_event")]

    def __str__(self) -> str:
        return f"Event {self.event_id} for {self.target}"


class Heartbeat(models.Model):
    """When a service of a scaled-out installation was last known to be there. All workers share one row.

    `work` is kept in either shape, by `worker/uptime.py`.
    """

    class Service(models.TextChoices):
        WORKER = "worker"
        REDIS = "redis"
        WORK = "work"

    service = models.CharField(max_length=10, choices=Service, unique=True)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.service
