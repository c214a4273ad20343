"""The three lists of rules, and a call to try against them."""

from django import forms

from agents.core.teams import Rules
from agents.core.tools.workspace import Bash
from dashboard.forms.base import Form
from dashboard.forms.fields import CODE, Checked, RuleLines

_EXAMPLES = {"allow": "Bash(pytest *)", "ask": "Edit(migrations/**)", "deny": "Bash(git push *)"}


def _rule_lines(name: str, help_text: str) -> RuleLines:
    field = RuleLines(Rules, name, help_text=help_text)
    field.widget.attrs["placeholder"] = f"For example:\n{_EXAMPLES[name]}"
    return field


class RulesForm(Form):
    allow = _rule_lines("allow", "Runs without asking.")
    ask = _rule_lines("ask", "Always waits for a person.")
    deny = _rule_lines("deny", "Never runs.")

    def rules(self) -> Rules:
        return Rules.parse({name: self.cleaned_data[name] or [] for name in Rules.model_fields})


class CallForm(Form):
    tool = forms.ChoiceField(
        choices=[
            ("Bash", "Run a command"),
            ("Edit", "Edit a file"),
            ("Read", "Read a file"),
            ("WebFetch", "Fetch a web page"),
            ("MCP", "Call an MCP tool"),
        ]
    )
    subject = Checked(
        Bash,
        "command",
        label="Command, path, URL or tool",
        required=False,
        widget=forms.Textarea(CODE | {"rows": 1, "placeholder": "pytest -q && git push"}),
    )
