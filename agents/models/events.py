from django.db import models
from django.utils import timezone

from agents.core.events import Kind
from agents.models.base import State, timestamp
from agents.models.fields import JSONText, UntrustedText, status_field


class Event(models.Model):
    """Never changed. Beside `seq`, `type`, `at` and `data`, the columns only serve look-ups."""

    team = models.ForeignKey("Team", models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    type = models.CharField(max_length=40)
    at = models.DateTimeField(default=timezone.now)
    data = JSONText()
    subject = models.CharField(max_length=80, blank=True, help_text="The object whose new state it carries.")
    kind = status_field(Kind)
    lane = models.CharField(max_length=120, blank=True, help_text="A member or `human`; empty for the whole team.")
    recipient = models.CharField(max_length=120, blank=True)
    variant = UntrustedText(blank=True, help_text="A merge event's `work`, or `granted` or `ended` for a grant's.")
    by = UntrustedText(blank=True, help_text="Who changed the grant.")
    call = models.PositiveBigIntegerField(null=True, blank=True, help_text="The tool call that it makes or asks about.")
    text = UntrustedText(blank=True, help_text="The event in words, for the flow and for search.")

    class Meta:
        ordering = ["team_id", "seq"]
        constraints = [models.UniqueConstraint(fields=["team", "seq"], name="seq_is_unique")]
        indexes = [
            *(
                models.Index(fields=["team", column, "seq"], name=f"events_by_{column}")
                for column in ("subject", "kind", "lane", "recipient")
            ),
            models.Index(fields=["team", "kind", "lane", "recipient", "seq"], name="events_by_route"),
        ]

    def __str__(self) -> str:
        return f"{self.seq} {self.type}"

    def public(self) -> State:
        return {"seq": self.seq, "type": self.type, "at": timestamp(self.at), "data": self.data}
