"""Sums of what model calls cost, so that neither a page nor a step has to read the calls."""

from django.db import models

from agents.core.caps import Period
from agents.models.fields import UntrustedText, money_field, status_field


class SpendLine(models.Model):
    """The calls that one member began in a quarter of an hour, on one model and for one task.

    It is written under its team's lock. It outlives its team, as the provider's bill does, and so it keeps the names.
    """

    quarter = models.DateTimeField(help_text="When the quarter of an hour began.")
    billed = models.BooleanField(help_text="This server's key paid. A demo's or an imported call was not billed.")
    team = models.ForeignKey("Team", models.SET_NULL, null=True, blank=True, related_name="+", help_text="The root.")
    member = models.ForeignKey("Member", models.SET_NULL, null=True, blank=True, related_name="+", db_index=False)
    task = models.ForeignKey("Task", models.SET_NULL, null=True, blank=True, related_name="+")
    project = models.ForeignKey("Project", models.SET_NULL, null=True, blank=True, related_name="+")
    model = models.CharField(max_length=200)
    team_name = models.CharField(max_length=50)
    project_name = UntrustedText(blank=True)
    person = models.CharField(max_length=150, blank=True, help_text="Who started the team.")

    calls = models.BigIntegerField(default=0)
    cost_usd = money_field()
    estimated_usd = money_field(help_text="Of the calls that were cut off.")
    guessed_usd = money_field(help_text="Of the calls whose model had no price.")
    prompts_usd = money_field()
    results_usd = money_field()
    mail_usd = money_field()
    output_usd = money_field()
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cache_read_tokens = models.BigIntegerField(default=0)
    cache_write_tokens = models.BigIntegerField(default=0)
    cache_write_1h_tokens = models.BigIntegerField(default=0)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["quarter"], name="spend_by_quarter"),
            models.Index(fields=["member", "quarter"], name="spend_by_member"),
        ]

    def __str__(self) -> str:
        return f"{self.team_name} on {self.model}, from {self.quarter:%Y-%m-%d %H:%M}"


class CapCount(models.Model):
    """What the older spend lines of a cap's day or month add up to. There are rows only while there is a cap.

    Their lock is taken after a team's, and lets one member at a time reserve against the caps.
    """

    period = status_field(Period, unique=True)
    start = models.DateTimeField(help_text="Of the day or month.")
    counted_until = models.DateTimeField(help_text="The lines from this quarter on are not in the sum.")
    spent_usd = money_field()

    class Meta:
        ordering = ["period"]

    def __str__(self) -> str:
        return f"The {self.period} from {self.start:%Y-%m-%d %H:%M}"
