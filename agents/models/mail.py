from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.core.states import Absence, DeliveryStatus, MessageType, Route
from agents.models.base import Row
from agents.models.fields import JSONText, UntrustedText, status_field


class Message(Row):
    team = models.ForeignKey("Team", models.CASCADE, related_name="messages")
    seq = models.PositiveIntegerField(help_text="Of its event.")
    type = status_field(MessageType)
    route = status_field(Route)
    sender = models.CharField(max_length=120, help_text="Whom it appears to come from: a member, `human` or `system`.")
    author = models.ForeignKey(
        "Member", models.CASCADE, null=True, blank=True, related_name="written", help_text="The member that wrote it."
    )
    to = models.CharField(max_length=120, help_text="A member, `human`, `group` or `*`.")
    text = UntrustedText(blank=True)
    pictures = JSONText(null=True, blank=True, help_text="The digests of those that a person attached.")
    request_id = models.CharField(max_length=40, blank=True)
    is_open = models.BooleanField(default=False, help_text="A request that still awaits its response.")
    approve = models.BooleanField(null=True, blank=True)
    unknown_call = models.ForeignKey(
        "ToolCall",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The call to be checked.",
    )
    about_task = models.ForeignKey(
        "Task", models.SET_NULL, null=True, blank=True, related_name="+", help_text="The task that it brings news of."
    )
    comment_path = UntrustedText(blank=True, help_text="The file, if it is a comment on a line of the team's changes.")
    comment_line = models.PositiveIntegerField(null=True, blank=True)
    comment_text = UntrustedText(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["team", "seq"], name="message_has_one_event")]
        indexes = [models.Index(fields=["request_id"], condition=Q(is_open=True), name="open_requests")]

    def __str__(self) -> str:
        return f"{self.sender} to {self.to}"


class Delivery(Row):
    """One recipient's copy of a message. One that is undeliverable has a `reason`."""

    message = models.ForeignKey(Message, models.CASCADE, related_name="deliveries")
    member = models.ForeignKey("Member", models.CASCADE, related_name="mail")
    status = status_field(DeliveryStatus, default=DeliveryStatus.QUEUED.value)
    reason = status_field(Absence, blank=True)
    wakes = models.BooleanField(default=True, help_text="If not, it waits until something else starts a turn.")
    delivered_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "deliveries"
        constraints = [models.UniqueConstraint(fields=["message", "member"], name="one_copy_per_recipient")]
        indexes = [models.Index(fields=["member", "status"], name="mail_by_status")]

    def __str__(self) -> str:
        return f"{self.message} ({self.status})"
