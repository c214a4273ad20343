from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.core.processes import ENDINGS, ProcessEnding, ProcessStatus
from agents.models.base import Row, State, timestamp
from agents.models.fields import UntrustedText, status_field
from agents.workspace.shell.output import Printed


class BackgroundProcess(Row):
    """A command that outlives its call. It is alive for as long as it has a lease, and is never started again.

    An `ending` on one that is alive asks its keeper to end it.
    """

    team = models.ForeignKey("Team", models.CASCADE, related_name="processes")
    member = models.ForeignKey("Member", models.CASCADE, related_name="processes")
    call = models.OneToOneField("ToolCall", models.CASCADE, related_name="process", help_text="It started it.")
    number = models.PositiveIntegerField()
    command = UntrustedText()
    ending = status_field(ProcessEnding, blank=True)
    stopped_by = models.CharField(max_length=150, blank=True)
    cause = UntrustedText(blank=True, help_text="More about its ending, in a sentence.")
    exit_code = models.IntegerField(null=True, blank=True)
    pipeline_exit_code = models.IntegerField(null=True, blank=True, help_text="Of a pipeline's failed first program.")
    output = UntrustedText(blank=True, help_text="The end of it, with secrets hidden.")
    output_length = models.PositiveBigIntegerField(default=0, help_text="Of all that it has printed, in characters.")
    read_length = models.PositiveBigIntegerField(default=0, help_text="How much of that its member has been given.")
    kept_in = UntrustedText(blank=True, help_text="The file with its output, as its member names it.")
    kept_length = models.PositiveBigIntegerField(default=0)
    worker = models.CharField(max_length=32, blank=True, help_text="The worker process that keeps it.")
    leased_until = models.DateTimeField(null=True, blank=True)
    changed_at = models.DateTimeField(null=True, blank=True, help_text="When it last may have changed a file.")
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "background processes"
        constraints = [models.UniqueConstraint(fields=["team", "number"], name="process_number_is_unique")]
        indexes = [models.Index(fields=["member"], condition=Q(leased_until__isnull=False), name="live_processes")]

    def __str__(self) -> str:
        return f"Process {self.number}"

    @property
    def is_alive(self) -> bool:
        return self.leased_until is not None

    @property
    def status(self) -> ProcessStatus:
        if not self.is_alive:
            return ProcessStatus.ENDED
        return ProcessStatus.STOPPING if self.ending else ProcessStatus.RUNNING

    @property
    def printed(self) -> Printed:
        return Printed(self.output, self.output_length, self.kept_in, self.kept_length)

    @property
    def how_it_ended(self) -> str:
        """Follows "It". Only an import has one that ended with no ending."""
        if not self.ending:
            return "still ran when the team was exported."
        words = ENDINGS[ProcessEnding(self.ending)].format(exit_code=self.exit_code, by=self.stopped_by)
        return f"{words}. {self.cause}".strip()

    def logged_state(self) -> State:
        return {
            "id": self.number,
            "member": self.member.name,
            "command": self.command,
            "status": self.status.value,
            "ending": self.ending or None,
            "stopped_by": self.stopped_by or None,
            "cause": self.cause or None,
            "exit_code": self.exit_code,
            "pipeline_exit_code": self.pipeline_exit_code,
            "started_at": timestamp(self.started_at),
            "finished_at": timestamp(self.finished_at),
        }

    def state(self) -> State:
        return self.logged_state() | {"output": self.output, "output_length": self.output_length}
