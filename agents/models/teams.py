from typing import TYPE_CHECKING, Any

from django.conf import settings as django_settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone

from agents.core.drivers import TeamKind, team_kind
from agents.core.outcomes import Outcome, OutcomeName
from agents.core.phases import Phase
from agents.core.states import SOURCE_NAMES, FinishStatus, Source, TeamStatus, Topology
from agents.core.teams import Rules, TeamSettings
from agents.models.base import Row, State, timestamp
from agents.models.fields import JSONText, SchemaText, UntrustedText, money_field, status_field

if TYPE_CHECKING:
    from agents.models.members import Member


class Team(Row):
    """A sub-team uses its root's workspace, worktree, budget, rules, settings and people."""

    name = models.CharField(max_length=50)
    title = UntrustedText(blank=True, default="", help_text="What people call it. Its name stays in addresses.")
    goal = UntrustedText(blank=True)
    goal_pictures = JSONText(null=True, blank=True, help_text="The digests of those that came with its goal.")
    issue_url = UntrustedText(blank=True, help_text="The issue that its goal named.")
    issue_title = UntrustedText(blank=True)
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="sub_teams")
    ancestor = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="descendants", help_text="A sub-team's root."
    )
    workspace = UntrustedText()
    project = models.ForeignKey(
        "Project", models.SET_NULL, null=True, blank=True, related_name="teams", help_text="A root team's workspace."
    )
    rerun_of = models.PositiveBigIntegerField(
        null=True, blank=True, db_index=True, help_text="The id of the first team with its goal, even if that is gone."
    )
    setup = UntrustedText(blank=True)
    check_command = UntrustedText(blank=True)
    check_tries = models.PositiveIntegerField(default=0, help_text="How often the lead has been sent its failure.")
    check_ended_at = models.DateTimeField(
        null=True, blank=True, help_text="When the team last rested with its check's result. New work has new tries."
    )
    tree = models.CharField(max_length=64, blank=True, help_text="Of its files. Only kept while it has a check.")
    tree_at = models.DateTimeField(null=True, blank=True, help_text="When that was read.")
    looked_at = models.DateTimeField(
        null=True, blank=True, help_text="When its check last took all its files. Empty if it has to do so again."
    )
    branch = UntrustedText(blank=True)
    status = status_field(TeamStatus, default=TeamStatus.RUNNING.value)
    done = models.BooleanField(default=False)
    stalled = models.BooleanField(default=False)
    summary = UntrustedText(blank=True, help_text="The lead's latest report, or a playbook's results.")
    summary_at = models.DateTimeField(null=True, blank=True)
    finish_status = status_field(FinishStatus, blank=True, help_text="What the lead gave `swarm_finish`.")
    concluded_at = models.DateTimeField(
        null=True, blank=True, help_text="The lead's latest report takes account of what happened before this."
    )
    logged_outcome: "SchemaText[Outcome | None]" = SchemaText(Outcome, null=True, blank=True)
    stopped_by = models.CharField(
        max_length=150, blank=True, help_text="Who stopped it while it had work, unless that was its own lead."
    )
    stopped_with_parent = models.BooleanField(default=False, help_text="So it is reopened with its parent.")
    reopened_at = models.DateTimeField(null=True, blank=True, help_text="Set until someone gives it work again.")
    phase = status_field(Phase, default=Phase.ALPHA.value)
    topology = status_field(Topology, default=Topology.MIXED.value)
    budget_usd = money_field()
    cost_usd = money_field(help_text="With its sub-teams.")
    permissions = SchemaText(Rules, default=Rules)
    repository_rules: "SchemaText[Rules | None]" = SchemaText(  # null until it has read its repository's files
        Rules, null=True, blank=True
    )
    settings = SchemaText(TeamSettings, default=TeamSettings)
    inherited_variables = JSONText(
        default=list, help_text="The names of the variables that came from the server's defaults."
    )
    demo = models.BooleanField(default=False, help_text="The model's replies are scripted.")
    source = status_field(Source, blank=True)
    source_id = UntrustedText(blank=True, help_text="What its source calls it.")
    connected_to_observe = models.BooleanField(default=False, help_text="What a session's hooks last asked for.")
    last_seq = models.PositiveIntegerField(default=0)
    last_write = models.PositiveBigIntegerField(default=0, help_text="The id of its family's latest file write.")
    tallies = JSONText(default=dict, help_text="How many events there are of each kind and of each type.")
    progress_seq = models.PositiveIntegerField(default=0, help_text="The loop guard counts messages after this.")
    created_by = models.ForeignKey(django_settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    paused_at = models.DateTimeField(null=True, blank=True)
    archived_at = models.DateTimeField(null=True, blank=True)
    deleted_at = models.DateTimeField(null=True, blank=True, help_text="Its records are being erased.")

    # What the overview shows of a root team, so that it needs neither git nor the team's history.
    outcome_name = status_field(OutcomeName, blank=True, default="", help_text="Copied from the logged outcome.")
    ended_at = models.DateTimeField(null=True, blank=True, help_text="When its members last came to rest.")
    failed_at = models.DateTimeField(null=True, blank=True, help_text="Since when its outcome has needed a person.")
    dismissed_at = models.DateTimeField(null=True, blank=True, help_text="Failures up to then have been dealt with.")
    files_changed = models.PositiveIntegerField(default=0)
    lines_added = models.PositiveBigIntegerField(default=0)
    lines_removed = models.PositiveBigIntegerField(default=0)
    merged_at = models.DateTimeField(null=True, blank=True, help_text="Set while all of its present work is merged.")
    merged_into = UntrustedText(blank=True, default="")
    refresh_due_at = models.DateTimeField(
        null=True, blank=True, default=timezone.now, help_text="Since when its size and merge may be out of date."
    )

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(Lower("name"), name="team_name_is_unique"),
            models.UniqueConstraint(
                fields=["source", "source_id"], condition=~Q(source=""), name="one_team_per_source"
            ),
        ]
        indexes = [
            models.Index(fields=["refresh_due_at"], condition=Q(refresh_due_at__isnull=False), name="teams_to_refresh")
        ]

    def __str__(self) -> str:
        return self.name

    def change(self, **values: Any) -> None:
        if "logged_outcome" in values:
            values["outcome_name"] = outcome.name if (outcome := values["logged_outcome"]) else ""
        super().change(**values)

    @property
    def heading(self) -> str:
        return self.title or self.name

    @property
    def root(self) -> "Team":
        return self.ancestor or self

    @property
    def root_team_id(self) -> int:
        return self.ancestor_id or self.pk

    @property
    def is_stopped(self) -> bool:
        return self.status == TeamStatus.TERMINATED

    @property
    def kind(self) -> TeamKind:
        return team_kind(self.source, has_workspace=bool(self.workspace), demo=self.demo)

    @property
    def is_only_observed(self) -> bool:
        """Whether it is a session whose calls are only shown here, and decided in its own program."""
        return not self.kind.runs_here and self.settings.observe_only

    @property
    def origin(self) -> str:
        """The program that it came from, in words."""
        return SOURCE_NAMES.get(self.source, "")

    @property
    def lead(self) -> "Member":
        return self.members.get(is_lead=True)

    def family(self) -> "models.QuerySet[Team]":
        """The root and every team under it."""
        return Team.objects.filter(Q(pk=self.root_team_id) | Q(ancestor=self.root_team_id))

    def with_sub_teams(self) -> list["Team"]:
        return [self, *(team for sub_team in self.sub_teams.all() for team in sub_team.with_sub_teams())]

    @property
    def subject(self) -> str:
        return "team"

    def state(self) -> State:
        """Cost is left out, since it changes at every step: usage events carry it."""
        return {
            "name": self.name,
            "goal": self.goal,
            "parent": self.parent and self.parent.name,
            "workspace": self.workspace,
            "branch": self.branch,
            "status": self.status,
            "done": self.done,
            "stalled": self.stalled,
            "phase": self.phase,
            "topology": self.topology,
            "budget_usd": None if self.ancestor_id else float(self.budget_usd),
            "demo": self.demo,
            "source": self.source or None,
            "created_at": timestamp(self.created_at),
        }
