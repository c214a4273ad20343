from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone
from pydantic import TypeAdapter

from agents.core.drivers import DRIVERS, Capabilities
from agents.core.model_faults import ModelFault
from agents.core.roles import DEFAULT_MODELS, DEFAULT_ROLE, ICONS, ROLES, Role
from agents.core.states import IN_TURN, LIVE, CutShort, DetailKind, Driver, MemberStatus, Wait
from agents.models.base import Row, State, timestamp
from agents.models.fields import JSONText, UntrustedText, money_field, status_field

_STORED_ROLE = TypeAdapter(Role)


class CustomRole(models.Model):
    name = models.SlugField(unique=True)
    purpose = models.CharField(max_length=200, help_text="A few words, from which a lead chooses a role.")
    prompt = UntrustedText()
    level = models.PositiveSmallIntegerField(default=2, help_text="It can manage roles of a lower level.")
    seniority = models.PositiveSmallIntegerField(default=4, help_text="Senior tasks need 6, and mid ones 4.")
    tier = models.CharField(max_length=1, choices=[(tier, tier) for tier in DEFAULT_MODELS], default="M")
    edits = models.BooleanField(default=False, help_text="It can change files and run commands.")
    icon = models.CharField(max_length=20, choices=[(icon, icon) for icon in ICONS], default="code")
    may_spawn = models.CharField(max_length=1000, blank=True, help_text="Role names, with commas between them.")

    def __str__(self) -> str:
        return self.name

    def as_role(self) -> Role:
        may_spawn = tuple(self.may_spawn.replace(",", " ").split())
        tier = next(tier for tier in DEFAULT_MODELS if tier == self.tier)
        return Role(
            self.name, self.level, self.seniority, tier, self.edits, self.icon, self.purpose, may_spawn, self.prompt
        )


class Member(Row):
    team = models.ForeignKey("Team", models.CASCADE, related_name="members")
    name = models.CharField(max_length=64)
    role = models.CharField(max_length=50)
    icon = models.CharField(max_length=20)
    color = models.CharField(max_length=10)
    is_lead = models.BooleanField(default=False)
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")
    prompt = UntrustedText(blank=True)
    model = models.CharField(max_length=200, blank=True, help_text="Empty means the model of its role's tier.")
    plan_required = models.BooleanField(default=False, help_text="Until its plan is approved.")
    cost_usd = money_field()
    created_at = models.DateTimeField(default=timezone.now)

    driver = status_field(Driver, default=Driver.MODEL.value)
    source_id = UntrustedText(blank=True, help_text="What its team's source calls it.")
    own_role = JSONText(null=True, blank=True, help_text="Its role, if that came from a repository or an import.")
    backend = models.ForeignKey("Backend", models.SET_NULL, null=True, blank=True, related_name="members")
    token_digest = models.CharField(max_length=64, null=True, blank=True, unique=True)
    displayed = UntrustedText(blank=True, default="", help_text="What its own program has shown of its latest message.")
    seen_at = models.DateTimeField(null=True, blank=True, help_text="When its own process last reported.")

    status = status_field(MemberStatus, default=MemberStatus.IDLE.value)
    status_at = models.DateTimeField(default=timezone.now)
    waiting_for = status_field(Wait, blank=True)
    detail = UntrustedText(blank=True, help_text="Why it failed, stopped or is backing off.")
    detail_kind = status_field(DetailKind, blank=True)
    blocked_by = models.ForeignKey(
        "Question",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="blocked_members",
        help_text="It takes no step until then.",
    )

    last_words = UntrustedText(blank=True, help_text="The final text of its latest turn.")
    interrupted = models.BooleanField(default=False, help_text="In its latest turn.")
    cut_short = status_field(CutShort, blank=True, help_text="Until it has taken a turn to its end.")
    cut_short_detail = UntrustedText(blank=True)
    was_asked_to_go_on = models.BooleanField(default=False, help_text="In this turn, after an empty reply.")
    messaged_parent = models.BooleanField(default=False, help_text="In its latest turn.")
    failures = models.PositiveIntegerField(default=0, help_text="Model calls in a row that failed.")
    fault = status_field(ModelFault, blank=True, help_text="What keeps it from its model, in its latest turn.")
    fault_since = models.DateTimeField(null=True, blank=True)
    reply_room = models.PositiveIntegerField(default=0, help_text="The max_tokens that it needs, after a cut reply.")
    last_call = models.CharField(max_length=64, blank=True, help_text="A digest of its latest call and result.")
    repeats = models.PositiveIntegerField(default=0, help_text="Calls in a row with that digest.")

    due_at = models.DateTimeField(null=True, blank=True, help_text="When a runner should look at it.")
    lease_token = models.PositiveIntegerField(default=0)
    leased_until = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint("team", Lower("name"), name="member_name_is_unique"),
            models.UniqueConstraint(fields=["team"], condition=Q(is_lead=True), name="team_has_one_lead"),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="members_that_are_due"),
            models.Index(fields=["leased_until"], condition=Q(leased_until__isnull=False), name="leased_members"),
        ]

    def __str__(self) -> str:
        return f"{self.name}@{self.team.name}"

    @property
    def live(self) -> bool:
        return self.status in LIVE

    @property
    def in_turn(self) -> bool:
        return self.status in IN_TURN

    @property
    def capabilities(self) -> Capabilities:
        return DRIVERS[self.driver]

    @property
    def is_due(self) -> bool:
        return self.due_at is not None and self.due_at <= timezone.now()

    @property
    def brings_its_process(self) -> bool:
        """Whether a person, and not a backend, starts its process and so needs its token."""
        return self.capabilities.has_token and not self.backend_id

    @property
    def definition(self) -> Role:
        """A member from another program may have any text for a role. One with `own_role` keeps that for life."""
        if built_in := ROLES.get(self.role):
            return built_in
        if self.own_role:
            return _STORED_ROLE.validate_python(self.own_role | {"name": self.role})
        custom = CustomRole.objects.filter(name=self.role).first()
        return custom.as_role() if custom else ROLES[DEFAULT_ROLE]

    def name_in(self, team_id: int) -> str:
        """What the members of that team call it."""
        return self.name if self.team_id == team_id else str(self)

    @property
    def subject(self) -> str:
        return f"member:{self.name}"

    def state(self) -> State:
        return {
            "id": str(self),
            "name": self.name,
            "role": self.role,
            "icon": self.icon,
            "color": self.color,
            "is_lead": self.is_lead,
            "parent": self.parent and self.parent.name_in(self.team_id),
            "model": self.model or None,
            "driver": self.driver,
            "plan_required": self.plan_required,
            "status": self.status,
            "status_at": timestamp(self.status_at),
            "waiting_for": self.waiting_for or None,
            "detail": self.detail,
        }
