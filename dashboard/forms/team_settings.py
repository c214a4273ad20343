"""TeamSettings as a form, for one team and for the server's defaults. Types, limits and help come from the schema."""

from collections.abc import Iterable
from typing import Any, get_args

from django import forms

from agents.core.roles import Tier
from agents.core.secrets import HIDDEN
from agents.core.teams import TeamSettings, TeamSpec
from agents.models import Team, preferences
from agents.queries.folders import sandboxed
from agents.queries.people import Person
from agents.queries.secrets import settings_shown_to
from dashboard.forms.backends import backend_fields
from dashboard.forms.base import Form
from dashboard.forms.fields import CODE, Amount, Checked, Count, PathLines, VariableLines, model_choices
from dashboard.forms.mcp_servers import server_fields

TIERS: dict[Tier, str] = {"L": "Large model", "M": "Medium model", "S": "Small model"}

_GROUPS = {
    "Approvals": ("observe_only", "mode", "request_expiry", "allow_network"),
    "Commands": ("isolation", "setup", "variables", "secret_files"),
    "The check": ("check", "check_retries", "check_timeout", "member_worktrees"),
    "Tools": ("mcp_servers",),
    "Sandbox": ("readable_folders",),
    "Members": ("backend", "auto_assign", "max_members", "max_tokens", "context_limit", "silence_limit"),
    "Loop guard": ("ring_messages", "repeated_calls"),
    "Group chat": ("speaker_selection", "human_input_mode", "max_turns", "max_rounds", "transcript_window"),
    "Memory": ("memory_max_entries", "memory_query_limit", "checkpoint_frequency"),
}
_NOT_EVERYWHERE = ("observe_only", "mcp_servers", "backend", "setup", "check", "secret_files")
# Nothing of a Claude Code session runs here, so only what the gate reads has an effect on it.
_OF_A_SESSION = ("observe_only", "mode", "request_expiry")
_LABELS = {
    "max_members": "Member limit",
    "auto_assign": "Assign tasks automatically",
    "human_input_mode": "Ask a person",
    "allow_network": "Allow the network",
    "max_tokens": "Reply token limit",
    "ring_messages": "Messages without progress",
    "memory_max_entries": "Recent memories to search",
    "memory_query_limit": "Results of a memory search",
    "check_retries": "Tries after a failure",
    "check_timeout": "Time limit",
    "member_worktrees": "A worktree for each member",
    "max_turns": "Turn limit",
    "max_rounds": "Round limit",
}
_CHOICE_LABELS = {
    "ask": "Ask before edits and commands",
    "accept-edits": "Accept edits, ask before commands",
    "sandboxed": "Accept edits and sandboxed commands",
    "worktree": "A git worktree of its own",
    "none": "None: work in the folder itself",
    "ALWAYS": "After each round",
    "TERMINATE": "Before it stops",
}
# Where the schema's description speaks of values that the form shows in other words.
_HELP = {
    "observe_only": "Show the session's calls, and leave every decision to Claude Code.",
    "isolation": "A worktree leaves your checkout untouched until you merge.",
    "readable_folders": "One full path on each line. Sandboxed commands can read all that is in them.",
    "human_input_mode": "When a chat asks. Under Never, agents cannot ask questions at all.",
}


def setting_field(name: str) -> forms.Field:
    declared = TeamSettings.model_fields[name]
    options: dict[str, Any] = {
        "label": _LABELS.get(name) or _in_words(name),
        "help_text": _HELP.get(name, declared.description),
    }
    if name == "variables":
        return VariableLines(TeamSettings, name, required=False, **options)
    if name == "readable_folders":
        return PathLines(TeamSettings, name, required=False, **options)
    if isinstance(declared.default, bool):
        return forms.BooleanField(required=False, **options)
    if isinstance(declared.default, str):
        return forms.ChoiceField(choices=choices_in_words(get_args(declared.annotation)), **options)
    field = Count(TeamSettings, name, required=declared.default is not None, **options)
    if not field.required:
        field.widget.attrs["placeholder"] = "No limit"
    return field


def mode_field(current: str) -> forms.Field:
    """The sandboxed mode is offered only where it works, or is already in force."""
    return setting_field("mode") if current == "sandboxed" or sandboxed() else _unsandboxed_mode_field()


def optional_mode_field(current: str | None) -> forms.Field:
    """For the server's defaults and for a project, which may leave the choice open."""
    field = mode_field(current or "")
    assert isinstance(field, forms.ChoiceField)
    field.required, field.choices = False, [("", "Not chosen"), *field.widget.choices]
    field.help_text = "If neither the server nor the project chooses one, New team preselects what suits the folder."
    return field


def _unsandboxed_mode_field() -> forms.Field:
    field = setting_field("mode")
    assert isinstance(field, forms.ChoiceField)
    field.choices = choices_in_words(["ask", "accept-edits"])
    return field


def budget_field() -> forms.Field:
    return Amount(TeamSpec, "budget_usd", label="Budget", help_text="US dollars. Only a backend's agent can pass it.")


def setup_field() -> forms.Field:
    return Checked(
        TeamSpec,
        "setup",
        label="Setup command",
        required=False,
        help_text="Runs in each worktree, with the network. Without one, your installed packages are copied.",
        widget=forms.Textarea(CODE | {"rows": 1, "placeholder": "npm ci"}),
    )


def check_field() -> forms.Field:
    return Checked(
        TeamSpec,
        "check",
        label="Check",
        required=False,
        help_text="Swarmweb runs this command on a clean copy of the work. Without one, nothing is verified.",
        widget=forms.Textarea(CODE | {"rows": 1, "placeholder": "make test"}),
    )


def tier_fields(defaults: dict[Tier, str], chosen: dict[Tier, str]) -> dict[str, forms.Field]:
    catalog = preferences().catalog
    offered = [*catalog.price_table, *catalog.tier_models.values()]
    return {
        tier: forms.ChoiceField(
            label=label,
            required=False,
            initial=chosen.get(tier),
            choices=model_choices([*offered, chosen.get(tier)], defaults[tier]),
        )
        for tier, label in TIERS.items()
    }


def chosen_tiers(data: dict[str, Any]) -> dict[Tier, str]:
    return {tier: data[tier] for tier in TIERS if data[tier]}


def choices_in_words(values: Iterable[str]) -> list[tuple[str, str]]:
    return [(value, _CHOICE_LABELS.get(value) or _in_words(value)) for value in values]


def _in_words(name: str) -> str:
    return name.replace("_", " ").capitalize()


class SettingsForm(Form):
    def __init__(self, current: TeamSettings, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.initial = current.model_dump()
        self.fields |= self.offered(current)

    def offered(self, current: TeamSettings) -> dict[str, forms.Field]:
        names = [name for names in _GROUPS.values() for name in names if name not in _NOT_EVERYWHERE]
        fields = {name: setting_field(name) for name in names} | {"mode": mode_field(current.mode)}
        return fields | server_fields() | backend_fields(current.backend)

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        groups = [(title, [self[name] for name in names if name in self.fields]) for title, names in _GROUPS.items()]
        return [(title, fields) for title, fields in groups if fields]

    def clean_variables(self) -> dict[str, str]:
        return self.cleaned_data["variables"] or {}

    def changes(self) -> dict[str, Any]:
        """The settings that differ from the current ones."""
        typed = self.cleaned_data.items()
        return {
            name: value for name, value in typed if name in TeamSettings.model_fields and value != self.initial[name]
        }


class DefaultsForm(SettingsForm):
    """The server's defaults. Choosing `ask` differs from choosing no mode, which New team may then preselect."""

    def __init__(self, current: TeamSettings, *arguments: Any) -> None:
        super().__init__(current, *arguments)
        self.chosen = current.model_dump(exclude_unset=True)
        self.initial["mode"] = self.chosen.get("mode", "")
        self.fields["mode"] = optional_mode_field(current.mode)

    def defaults(self) -> dict[str, Any]:
        """All that an administrator has chosen, now or before."""
        return {name: value for name, value in (self.chosen | self.changes()).items() if name != "mode" or value}


class RunningTeamForm(SettingsForm):
    def __init__(self, person: Person, root: Team, *arguments: Any) -> None:
        self.root = root
        super().__init__(settings_shown_to(person, root), *arguments)
        self.initial["budget_usd"] = root.budget_usd
        self.initial["setup"] = root.setup
        self.initial["check"] = root.check_command

    def clean_check(self) -> str | None:
        """A form that was drawn without the field leaves the check alone."""
        return (self.cleaned_data["check"] or "") if "check" in self.data else None

    def clean_setup(self) -> str:
        return self.cleaned_data["setup"] or ""

    def offered(self, current: TeamSettings) -> dict[str, forms.Field]:
        if not self.root.kind.runs_here:
            return {name: setting_field(name) for name in _OF_A_SESSION} | {"mode": _unsandboxed_mode_field()}
        fields = super().offered(current) | {"budget_usd": budget_field(), "check": check_field()}
        if HIDDEN in current.variables.values():
            fields["variables"].help_text = f"For commands. Leave {HIDDEN} as it is to keep a server's default."
        del fields["isolation"]  # The worktree has been made, or not, for good.
        fields["secret_files"] = PathLines(
            TeamSettings,
            "secret_files",
            label="Secret files",
            required=False,
            help_text="Untracked files that commands may read. One on each line, from the top of the checkout.",
        )
        return fields | ({"setup": setup_field()} if self.root.branch else {})
