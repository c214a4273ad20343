"""What an administrator fills in. The actions' own schemas check the values."""

import json
from typing import Any

from django import forms
from django.db.models import Q
from django.utils.html import escape

from agents.admin.operations import ConfirmedForm, Form, Prose
from agents.core.errors import InvalidArgument
from agents.core.json_values import read_json
from agents.core.phases import Phase
from agents.core.roles import DEFAULT_ROLE, PRESETS
from agents.core.states import LIVE, Priority, TaskStatus, TeamStatus, Topology
from agents.core.task_numbers import read_task_numbers
from agents.models import Member, PermissionRequest, Question, RepositoryReading, Task, Team
from agents.models.fields import choices
from agents.queries.card_kinds import CARD_KINDS
from agents.queries.members import all_roles

_LIVING_TEAMS = Team.objects.exclude(status=TeamStatus.TERMINATED)


class _Indented(json.JSONEncoder):
    """ASCII, so that no invisible character hides in what a person approves."""

    def __init__(self, **_: Any) -> None:
        super().__init__(indent=2, ensure_ascii=True)


class _Checked(json.JSONDecoder):
    def decode(self, s: str, *_: Any) -> Any:
        try:
            return read_json(s)
        except ValueError as fault:
            raise json.JSONDecodeError(str(fault), s, 0) from None


class JsonObject(forms.JSONField):
    def __init__(self, **options: Any) -> None:
        widget = forms.Textarea(attrs={"rows": 10, "class": "code"})
        super().__init__(encoder=_Indented, decoder=_Checked, widget=widget, **options)

    def clean(self, value: Any) -> dict[str, Any]:
        parsed = super().clean(value)
        if not isinstance(parsed, dict | None):
            raise forms.ValidationError("Enter a JSON object, in { }.")
        return parsed or {}


class TaskNumbers(forms.CharField):
    def clean(self, value: Any) -> list[int]:
        try:
            return read_task_numbers(super().clean(value))
        except InvalidArgument as fault:
            raise forms.ValidationError(fault.message) from None


class NewTeam(ConfirmedForm):
    name = forms.CharField()
    workspace = forms.CharField(help_text="The folder's full path on the server.")
    goal = Prose(required=False, help_text="The lead's first message.")
    preset = forms.ChoiceField(choices=[("", "Only a lead"), *((name, name) for name in PRESETS)], required=False)
    phase = forms.ChoiceField(choices=choices(Phase), initial=Phase.ALPHA.value)
    topology = forms.ChoiceField(choices=choices(Topology), initial=Topology.MIXED.value)
    budget_usd = forms.DecimalField(label="Budget in dollars", initial=10)
    check = forms.CharField(required=False, help_text="A command, such as make test, that verifies the work.")


class Budget(Form):
    budget_usd = forms.DecimalField(label="Budget in dollars")

    def fit(self, row: Team) -> None:
        self.initial["budget_usd"] = f"{row.root.budget_usd:.2f}"


class Check(Form):
    check = Prose(required=False, help_text="A command, such as make test. Empty means none.")
    check_retries = forms.IntegerField(help_text="How often a failure is sent back to the lead.")
    check_timeout = forms.IntegerField(help_text="In seconds.")
    member_worktrees = forms.BooleanField(required=False, help_text="Each new member that edits gets its own.")

    def fit(self, row: Team) -> None:
        self.initial.update(row.root.settings.model_dump(include=set(self.fields)), check=row.root.check_command)

    def arguments(self) -> dict[str, Any]:
        settings = dict(self.cleaned_data)
        return {"check": settings.pop("check"), "settings": settings}


class TopologyChoice(Form):
    mode = forms.ChoiceField(label="Topology", choices=choices(Topology))

    def fit(self, row: Team) -> None:
        self.initial["mode"] = row.topology


class Reversion(ConfirmedForm):
    path = forms.CharField(required=False, strip=False, help_text="One changed file, from the repository's top.")
    to = forms.CharField(required=False, help_text="Or the commit that all files go back to.")


class Deletion(Form):
    confirmation = forms.CharField(
        label="The team's name", help_text="Its log, messages and conversations go for good. Its branches stay."
    )


class Note(Form):
    text = Prose()


class AddressedNote(Form):
    to = forms.CharField(initial="orchestrator", help_text="A member's name, orchestrator for the lead, or * for all.")
    text = Prose()


class Reason(Form):
    reason = Prose(required=False, help_text="The agent reads it.")


class Rejection(Reason):
    stop = forms.BooleanField(required=False, label="Also cancel the member's other open calls")


class EditedInput(Form):
    edited = JsonObject(
        label="Arguments", help_text="Exactly these are used, once the deny rules have been checked again."
    )

    def fit(self, row: PermissionRequest) -> None:
        self.initial["edited"] = row.call.input

    def arguments(self) -> dict[str, Any]:
        """An argument that was deleted from the text must not come back."""
        return self.cleaned_data | {"whole": True}


class Answer(Form):
    text = Prose(label="Answer")

    def fit(self, row: Question) -> None:
        if CARD_KINDS[row.kind].prompt:
            options = f" Its options are: {', '.join(row.options)}." if row.options else ""
            self.fields["text"].help_text = escape(row.text + options)
        else:
            options_to_pick = [(option, option) for option in row.options]
            self.fields["text"] = forms.ChoiceField(label=row.text, choices=options_to_pick, widget=forms.RadioSelect)


class ModelChoice(Form):
    model = forms.CharField(required=False, help_text="Empty means the model of its role's tier.")

    def fit(self, row: Member) -> None:
        self.initial["model"] = row.model


class RetryModel(Form):
    model = forms.CharField(required=False, help_text="The model that they use from now on. Empty keeps their own.")


def _roles_to_spawn() -> list[tuple[str, Any]]:
    """The team is chosen on the same form, so every living team's roles are listed. Spawning refuses another's."""
    servers = all_roles()
    readings = RepositoryReading.objects.filter(team__in=_LIVING_TEAMS)
    own = sorted({role.name for reading in readings.iterator() for role in reading.files.roles} - servers.keys())
    group = [("Of a team's repository", [(name, name) for name in own])] if own else []
    return [*((name, name) for name in servers), *group]


class NewMember(ModelChoice):
    team = forms.ModelChoiceField(_LIVING_TEAMS)
    name = forms.CharField()
    role = forms.ChoiceField(choices=_roles_to_spawn, initial=DEFAULT_ROLE)
    prompt = Prose(required=False, help_text="Added to its system prompt.")
    message = Prose(required=False, help_text="Its first mail.")
    worktree = forms.CharField(required=False, help_text="auto or a branch name, for a git worktree of its own.")
    backend = forms.CharField(required=False, help_text="The name of a backend that takes its turns.")
    plan_required = forms.BooleanField(required=False, label="It cannot edit until its plan is approved")

    field_order = ["team", "name", "role"]


class _TaskText(Form):
    subject = forms.CharField()
    description = Prose(required=False)
    priority = forms.ChoiceField(choices=choices(Priority), initial=Priority.MEDIUM.value)


class NewTask(_TaskText):
    team = forms.ModelChoiceField(_LIVING_TEAMS)
    blocked_by = TaskNumbers(required=False, help_text="The numbers of the tasks that must be completed first.")

    field_order = ["team"]


class TaskEdit(_TaskText):
    """Only what was changed on the page is sent, so what agents did meanwhile stands."""

    status = forms.ChoiceField(choices=choices(TaskStatus))
    owner = forms.ChoiceField(required=False)
    add_blocked_by = TaskNumbers(required=False, label="Add blockers")
    remove_blocked_by = TaskNumbers(required=False, label="Remove blockers")
    result = Prose(required=False)

    def fit(self, row: Task) -> None:
        self.initial = row.state()
        names = row.team.members.filter(Q(status__in=LIVE) | Q(pk=row.owner_id)).values_list("name", "name")
        self.fields["owner"] = forms.ChoiceField(required=False, choices=[("", "Nobody"), *names])
        for field in self.fields.values():
            field.show_hidden_initial = True

    def arguments(self) -> dict[str, Any]:
        changes = {name: self.cleaned_data[name] for name in self.changed_data}
        is_handed_on = changes.get("owner") and self.data.get("initial-owner")
        return {"status": TaskStatus.PENDING} | changes if is_handed_on else changes
