"""Every preset by name."""

from pathlib import PurePath

from agents.drivers.acp.presets.codex import CODEX
from agents.drivers.acp.presets.gemini import GEMINI
from agents.drivers.acp.presets.opencode import OPENCODE
from agents.drivers.acp.presets.preset import OTHER, Preset
from agents.models import Backend
from agents.workspace.shell.unconfined import program_of

PRESETS: dict[str, Preset] = {"opencode": OPENCODE, "gemini": GEMINI, "codex": CODEX}


def preset_of(backend: Backend) -> Preset:
    return PRESETS.get(backend.preset, OTHER)


def recognised(command: str) -> str:
    """Names the preset whose program a command starts, so that such an agent asks however it was added."""
    program = PurePath(program_of(command)).name
    return next((name for name, preset in PRESETS.items() if program_of(preset.command) == program), "")
