from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.core.model_faults import ModelFault
from agents.core.providers import Provider
from agents.core.purposes import Makeup
from agents.models.base import Row
from agents.models.fields import JSONText, UntrustedText, money_field, status_field


class Conversation(Row):
    """Append-only. A thinking block's signature binds the system prompt, the tools and all earlier entries."""

    member = models.ForeignKey("Member", models.CASCADE, related_name="conversations")
    system = UntrustedText()
    tools = models.TextField(help_text="As JSON, which is left unparsed because each step loads this row.")
    tools_digest = models.CharField(max_length=64, help_text="Tells when an upgrade has changed the tools.")
    roster_digest = models.CharField(max_length=64, blank=True, help_text="Of the roster that it was last told.")
    counted_tokens = models.PositiveIntegerField(default=0, help_text="Its size at the latest reply, from the API.")
    uncounted_bytes = models.PositiveIntegerField(default=0, help_text="What has been added since.")
    pictures = models.PositiveIntegerField(default=0, help_text="How many each of its requests holds.")
    picture_bytes = models.PositiveIntegerField(default=0, help_text="Their size together.")
    parts = JSONText(default=list, blank=True, help_text="How much of it is prompts, tool results, mail and output.")
    replied_at = models.DateTimeField(null=True, blank=True)
    long_wait = models.DurationField(null=True, blank=True, help_text="The latest that was long, after a reply.")
    last_write = models.PositiveBigIntegerField(default=0, help_text="It has heard of the file writes up to this id.")
    waiting_scopes = JSONText(default=list, help_text="The paths whose instructions it has not been given yet.")
    served_by = models.CharField(max_length=100, default=Provider.ANTHROPIC.value, help_text="Who got its last call.")
    moved_after = models.PositiveBigIntegerField(default=0, help_text="Entries up to this id had another provider.")
    closing = models.BooleanField(default=False, help_text="The member has been asked for its hand-over notes.")
    notes = UntrustedText(blank=True, help_text="Those notes.")
    closed = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["member"], condition=Q(closed=False), name="one_open_conversation")
        ]

    def __str__(self) -> str:
        return f"{self.member}, from {self.created_at:%Y-%m-%d %H:%M}"

    @property
    def makeup(self) -> Makeup:
        return Makeup(*self.parts)

    @property
    def most_tokens(self) -> int:
        """An upper bound, since a token is at least a byte."""
        return self.counted_tokens + self.uncounted_bytes

    @property
    def likely_tokens(self) -> int:
        return self.counted_tokens + self.uncounted_bytes // 3


class Entry(Row):
    """One message of a conversation, exactly as it is sent, but for a reference in the place of each picture."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="entries")
    role = models.CharField(max_length=10)
    content = JSONText()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "entries"

    def __str__(self) -> str:
        return f"{self.role} entry {self.pk}"


class ModelCall(Row):
    """Holds a reservation against the budget until it is settled."""

    team = models.ForeignKey("Team", models.CASCADE, related_name="model_calls")
    member = models.ForeignKey("Member", models.CASCADE, related_name="model_calls")
    task = models.ForeignKey("Task", models.SET_NULL, null=True, blank=True, related_name="model_calls")
    reply = models.OneToOneField(Entry, models.SET_NULL, null=True, blank=True, related_name="model_call")
    provider = status_field(Provider, default=Provider.ANTHROPIC.value)
    model = models.CharField(max_length=200)
    max_tokens = models.PositiveIntegerField()
    reserved_usd = money_field()
    billed = models.BooleanField(default=False, help_text="This server's key pays, unlike in a demo or an import.")
    cost_usd = money_field()
    prompts_usd = money_field(help_text="The part of the cost that went on prompts and tool definitions.")
    results_usd = money_field(help_text="On tool results.")
    mail_usd = money_field(help_text="On mail.")
    output_usd = money_field(help_text="On its reply, and on reading earlier ones.")
    estimated = models.BooleanField(default=False, help_text="It was cut off, so its output tokens are an estimate.")
    price_guessed = models.BooleanField(default=False, help_text="Its model had no price, so it got the highest rates.")
    region = models.CharField(max_length=32, blank=True, help_text="Where it ran, if the service said.")
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cache_read_tokens = models.PositiveIntegerField(default=0)
    cache_write_tokens = models.PositiveIntegerField(default=0)
    cache_write_1h_tokens = models.PositiveIntegerField(default=0, help_text="Those of them that last an hour.")
    outcome = UntrustedText(blank=True, help_text="The stop reason, or what went wrong.")
    fault = status_field(ModelFault, blank=True)
    completed = models.BooleanField(default=False, help_text="Its outcome is a stop reason.")
    started_at = models.DateTimeField(default=timezone.now)
    settled_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["member"], condition=Q(settled_at=None), name="one_model_call_at_a_time")
        ]
        indexes = [models.Index(fields=["team", "cache_write_tokens"], name="model_calls_by_cache_write")]

    def __str__(self) -> str:
        return f"{self.model} for {self.member}"
