"""What an administrator must see of a permission request before approving it: all that its card shows."""

from collections.abc import Iterator

from agents.admin.facts import Fact, as_code
from agents.core.text import storable
from agents.core.tools.reported import command_in
from agents.core.tools.workspace import Bash
from agents.models import PermissionRequest


def effect_of(request: PermissionRequest) -> Iterator[Fact]:
    """What would run, whole, and where."""
    call = request.call
    yield Fact("Tool", call.tool)
    if (command := command_in(call.tool, call.arguments)) is not None:
        yield Fact("Command", storable(command), is_code=True)
    if call.preview:
        yield Fact("Diff", storable(call.preview.diff), is_code=True)
    if request.member.capabilities.shares_sandbox:
        place = "Sandboxed" if request.sandboxed else "Not sandboxed"
        if command is not None:
            yield Fact("Runs", f"{place}, with the network and its agent's credentials", warns=True)
    elif not request.member.capabilities.is_confined:
        program = request.member.capabilities.runs_in
        yield Fact("Runs", f"In {program}, in {call.cwd}" if call.cwd else f"In {program}")
    elif call.tool == "bash":
        bash = Bash.parse(call.arguments)
        yield Fact("Runs", "Sandboxed" if request.sandboxed else "Not sandboxed", warns=not request.sandboxed)
        if bash.network or request.sandboxed:
            yield Fact("Network", "Wants the network" if bash.network else "No network", warns=bash.network)
        yield Fact("Time limit", "None: it stays running" if bash.run_in_background else f"{bash.timeout:g} s")


def card_of(request: PermissionRequest) -> Iterator[Fact]:
    call = request.call
    yield Fact("Member", str(request.member))
    if call.task:
        yield Fact("Task", f"#{call.task.number} {call.task.title}")
    if request.said:
        yield Fact("Agent says", request.said.strip())
    if refusal := request.refused_before:
        reason = f": {refusal.reason}" if refusal.reason else "."
        yield Fact("Rejected before", f"{refusal.decided_by} refused this to {refusal.member.name}{reason}", warns=True)
    yield from effect_of(request)
    # One of our own commands or edits has been shown in full by now.
    if not request.member.capabilities.runs_tools_here or not (call.preview or call.tool == "bash"):
        yield Fact("Arguments", as_code(call.arguments), is_code=True)
    if call.verdict:
        yield Fact("Rule", storable(call.verdict.reason))
