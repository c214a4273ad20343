"""Takes a reply's tool calls through the gate and into the ledger."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from agents.actions import ledger, task_news
from agents.actions.requests import raise_request
from agents.core.errors import Refusal
from agents.core.states import CallStatus
from agents.llm.messages import Json
from agents.models import Entry, Member
from agents.models.step_reads import current_task
from agents.permissions.gate import Verdict
from agents.queries import gate
from agents.queries.attempts import Attempt
from agents.queries.folders import folder_of
from agents.queries.seen import seen_by
from agents.repository.readying import checked_out_folder
from agents.tools import catalog
from agents.tools.run_calls import Plan, plan_in
from agents.tools.tool import GatedTool
from agents.workspace.edits import Change


@dataclass
class Screened:
    """A `tool_use` block, and what the gate made of it. With a `plan`, it can start as soon as the reply is stored."""

    block: Json
    attempt: Attempt | None = None
    verdict: Verdict | None = None
    preview: Change | None = None
    refusal: Refusal | None = None
    plan: Plan | None = None

    @property
    def asks(self) -> bool:
        return self.refusal is None and self.verdict is not None and self.verdict.outcome == "ask"


def screen(member: Member, blocks: list[Json]) -> list[Screened]:
    """Judges each call of a reply. It reads files, so it runs before the transaction that stores the reply."""
    screened, earlier = [Screened(block) for block in blocks], list[Any]()
    for item in screened:
        try:
            tool = catalog.find(member, item.block["name"])
            item.block = item.block | {
                "input": tool.as_meant(item.block["input"])
            }  # The reply itself stays as it came.
            if isinstance(tool, GatedTool):  # Any other is checked when its turn comes.
                _judge(member, tool, item, earlier, is_first=item is screened[0])
                earlier.append(tool.parse(item.block["input"]))
        except Refusal as refusal:
            item.refusal = refusal
    return screened


def _judge(member: Member, tool: GatedTool[Any], item: Screened, earlier: list[Any], *, is_first: bool) -> None:
    name, arguments, seen_of = item.block["name"], item.block["input"], partial(seen_by, member)
    gate.require_tool(member, name)
    tool.require_usable(member, name)
    tool.parse(arguments)  # Bad arguments are refused before any worktree is checked out.
    folder, is_ready = checked_out_folder(member) if tool.uses_folder else (folder_of(member), True)
    item.attempt = tool.attempt(folder, name, arguments)
    item.verdict = gate.judge(member, item.attempt)
    if item.verdict.outcome == "deny":
        raise gate.denial(item.verdict)
    if item.asks:
        item.preview = tool.preview_of(folder, arguments, earlier, seen_of)
    elif is_first and is_ready:  # A later call is planned when its turn comes, after any command before it.
        with suppress(Exception):  # It is then planned again, and the fault becomes its result.
            item.plan = plan_in(folder, tool, name, arguments, partial(tool.preview_of, folder, arguments, (), seen_of))


def enter(member: Member, reply: Entry, screened: list[Screened], said: str) -> None:
    """Writes the ledger's rows, and raises all the reply's permission requests at once. The caller holds the lock."""
    task = current_task(member)
    is_outdated = task_news.is_outdated(reply, task)
    calls = [
        ledger.enter(
            member,
            reply=reply,
            task=task,
            tool_use_id=item.block["id"],
            tool=item.block["name"],
            input=item.block["input"],
            verdict=item.verdict,
            preview=item.preview,
            status=CallStatus.ASKING if item.asks and not is_outdated else CallStatus.READY,
        )
        for item in screened
    ]
    if is_outdated:
        for call in calls:
            task_news.withdraw(call)
        return
    for call, item in zip(calls, screened, strict=True):
        if item.asks and item.attempt:
            raise_request(call, item.attempt, said)
    for call, item in zip(calls, screened, strict=True):
        if item.refusal:
            ledger.refuse(call, item.refusal)
    if any(call.status == CallStatus.ASKING for call in calls):
        ledger.proceed(member)
