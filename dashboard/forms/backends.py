from typing import Any

from django import forms

from agents.core.external import BackendSpec
from agents.core.states import Protocol
from agents.drivers.acp.presets.catalog import PRESETS
from agents.models import Backend
from dashboard.forms.base import Form
from dashboard.forms.fields import CODE, Checked, PathLines, VariableLines

KINDS: dict[str, str] = {
    **{name: preset.title for name, preset in PRESETS.items()},
    Protocol.ACP.value: "Another ACP agent",
    Protocol.REST.value: "A program of yours",
}


class BackendForm(Form):
    """Its fields follow the `kind`, which is one of KINDS."""

    name = Checked(BackendSpec, "name", shape="Use letters, digits, - and _.", widget=forms.TextInput(CODE))
    purpose = Checked(BackendSpec, "purpose", required=False, help_text="A lead chooses by these few words.")
    model = Checked(BackendSpec, "model", required=False, widget=forms.TextInput(CODE))
    command = Checked(
        BackendSpec,
        "command",
        help_text="Give full paths: it starts in the member's folder, where agents write.",
        widget=forms.Textarea(CODE | {"rows": 2, "placeholder": "python3 /srv/swarmweb/examples/worker.py"}),
    )
    variables = VariableLines(BackendSpec, "variables", required=False, help_text="Their values are never shown again.")
    folders = PathLines(
        BackendSpec,
        "folders",
        label="Files that it may read",
        required=False,
        help_text="One full path on each line, such as its configuration. The sandbox hides your home folder.",
    )

    def __init__(self, kind: str, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.auto_id = f"{kind}_%s"  # So that what was typed for one kind is not kept for another.
        self.kind, command = kind, self.fields["command"]
        if preset := PRESETS.get(kind):
            self.initial = {"name": kind, "command": preset.command}
            self.fields["model"].widget.attrs["placeholder"] = preset.model_example
            self.fields["model"].help_text = f"As {preset.title} names it."
            self.fields["variables"].help_text = f"Give it {preset.key_variables}. Values are never shown again."
            command.help_text, command.widget.attrs["rows"] = "Give a full path if it is not on the server's PATH.", 1
        else:
            del self.fields["model"]
        if kind == Protocol.ACP:
            command.widget.attrs["placeholder"] = "qwen --acp --approval-mode default"
        elif kind == Protocol.REST:
            del self.fields["folders"]

    def spec(self) -> BackendSpec:
        kind = {"protocol": Protocol.ACP, "preset": self.kind} if self.kind in PRESETS else {"protocol": self.kind}
        return BackendSpec.parse({name: value for name, value in self.cleaned_data.items() if value} | kind)


def backend_fields(chosen: str = "") -> dict[str, forms.Field]:
    """The field for a team's `backend`, if there is any to choose, or a removed one to give up."""
    choices = [(name, name) for name in Backend.objects.values_list("name", flat=True)]
    field = forms.ChoiceField(
        label="Members run on",
        required=False,
        choices=[("", "Swarmweb's own agent"), *choices],
        help_text="A backend brings its own model and key. A member may still name another.",
    )
    return {"backend": field} if choices or chosen else {}
