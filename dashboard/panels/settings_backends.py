"""Settings > Backends. `?agent=NAME` chooses what the form adds: a preset, `acp` or `rest`."""

from agents.core.states import Protocol
from agents.drivers.acp.agent import is_installed
from agents.drivers.acp.presets.catalog import PRESETS
from agents.models import Backend
from agents.models.base import State
from agents.queries.external import running_on
from agents.queries.folders import sandboxed
from dashboard.forms.backends import KINDS, BackendForm
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel


@panel("backends", "settings/backend_sections.html")
def backends(page: Page) -> Context:
    kind = asked if (asked := page.query.get("agent", "")) in KINDS else next(iter(KINDS))
    return {
        "backends": [
            described(backend) | {"is_agent": backend.protocol == Protocol.ACP} for backend in Backend.objects.all()
        ],
        "kinds": [(name, title, _note_on(name)) for name, title in KINDS.items()],
        "kind": kind,
        "preset": PRESETS.get(kind),
        "is_missing": kind in PRESETS and not is_installed(PRESETS[kind].command),
        "is_agent": kind != Protocol.REST,
        "sandboxed": sandboxed(),
        "form": BackendForm(kind),
    }


def _note_on(kind: str) -> str:
    if preset := PRESETS.get(kind):
        return "Installed" if is_installed(preset.command) else "Not installed"
    return "Any command that speaks the protocol" if kind == Protocol.ACP else "It calls REST or MCP"


def described(backend: Backend) -> State:
    """All that may be shown of it: of its variables, only the names."""
    names = ("name", "protocol", "command", "model", "folders", "purpose", "created_at")
    shown = {name: getattr(backend, name) for name in names}
    return shown | {
        "preset": backend.preset or None,
        "variables": list(backend.variables),
        "members": running_on(backend),
    }
