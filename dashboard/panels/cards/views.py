"""What the templates need to know about one card."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agents.core.states import RequestStatus
from agents.core.text import counted
from agents.core.tools.registry import MCP_PREFIX
from agents.core.tools.reported import SEARCH_TOOLS, command_in, path_key
from agents.core.tools.workspace import DEFAULT_TIMEOUT, Bash
from agents.formats.reported_edits import diff_of
from agents.models import Member, PermissionRequest, Question, Team, ToolCall
from agents.queries.card_kinds import CARD_KINDS, CardKind
from agents.queries.fates import Fate, fate_of
from agents.queries.inbox import Card
from dashboard.panels.cards.command import Row, rows_of

# A longer diff scrolls inside its card, which says so.
LINES_IN_VIEW = 24
MOST_REASONS = 3

# For other programs' tools. Ours say it in their definitions.
_WANTS = {
    **dict.fromkeys(["Bash", "Monitor", "PowerShell"], "run a command"),
    **dict.fromkeys(["Edit", "MultiEdit"], "edit a file"),
    "Write": "write a file",
    "Delete": "delete a file",
    "Move": "move a file",
    "WebFetch": "fetch a page",
    "Read": "read a file",
    **dict.fromkeys(SEARCH_TOOLS, "search files"),
    "NotebookEdit": "edit a notebook",
}


@dataclass
class CardView:
    """`linked` says that the address names this card. `in_reply` counts the waiting requests of its reply."""

    card: Card
    may_decide: bool
    linked: bool = False
    is_owner: bool = False
    in_reply: int = 0

    @property
    def team(self) -> Team:
        return self.card.first.team

    @property
    def pending(self) -> bool:
        return self.card.first.decided_at is None


class RequestCardView(CardView):
    template = "cards/request.html"

    @property
    def request(self) -> PermissionRequest:
        return self.card.requests[0]

    @property
    def call(self) -> ToolCall:
        return self.request.call

    @property
    def fate(self) -> Fate | None:
        """A rejection already says that the call did not run."""
        return None if self.request.status == RequestStatus.REJECTED else fate_of(self.call)

    @property
    def ids(self) -> str:
        return ",".join(str(request.pk) for request in self.card.requests)

    @property
    def is_group(self) -> bool:
        return len(self.card.requests) > 1

    @cached_property
    def reasons(self) -> list[PermissionRequest]:
        """Of a group's requests, the first few that differ in their task or in what was said."""
        differing = {(one.call.task_id, one.said): one for one in self.card.requests if one.call.task_id or one.said}
        return list(differing.values())[:MOST_REASONS]

    @cached_property
    def members(self) -> list[Member]:
        return list(dict.fromkeys(request.member for request in self.card.requests))

    @property
    def headline(self) -> str:
        """It follows the member's name, unless there are several."""
        deed = wish_of(self.call)
        if len(self.members) > 1:
            return f"{counted(len(self.members), 'agent')} want to {deed}"
        times = f", {len(self.card.requests)} times" if self.is_group else ""
        return f"{'wants' if self.pending else 'asked'} to {deed}{times}"

    @property
    def is_command(self) -> bool:
        return command_in(self.call.tool, self.call.arguments) is not None

    @cached_property
    def command(self) -> Bash | None:
        """One that runs here."""
        is_ours = self.call.tool == "bash" and self.request.member.capabilities.runs_tools_here
        return Bash.parse(self.call.arguments) if is_ours else None

    @property
    def names_its_tool(self) -> bool:
        return self.call.is_mcp or not self.request.member.capabilities.runs_tools_here

    @property
    def server_and_tool(self) -> tuple[str, str]:
        server, _, tool = self.call.tool.removeprefix(MCP_PREFIX).partition("__")
        return (server, tool) if self.call.is_mcp and tool else ("", self.call.tool)

    @cached_property
    def other_arguments(self) -> dict[str, Any]:
        """What another program's command or edit says beyond its rows or its diff."""
        call = self.call
        if self.request.member.capabilities.runs_tools_here:
            return {}
        if call.preview and (found := diff_of(call.preview.path, call.arguments)):
            shown = {path_key(call.arguments), *found[1]}
        elif self.is_command:
            shown = {"command", "description" if call.arguments.get("description") == self.request.said else None}
        else:
            return {}
        return {name: value for name, value in call.arguments.items() if name not in shown and value is not False}

    @property
    def rows(self) -> list[Row]:
        assert self.call.verdict
        return rows_of(self.call.verdict.parts)

    @property
    def why(self) -> list[str]:
        """The gate's reason, in pieces of which every second is code."""
        assert self.call.verdict
        return self.call.verdict.reason.split("`")

    @property
    def time_limit(self) -> float | None:
        """Only an unusual one is worth a reader's attention."""
        return self.command.timeout if self.command and self.command.timeout != DEFAULT_TIMEOUT else None

    @cached_property
    def lines(self) -> dict[str, int | bool]:
        assert self.call.preview
        hunks = self.call.preview.diff.partition("\n@@")[2]
        count = hunks.removesuffix("\n").count("\n")
        return {"all": count, "scroll": count > LINES_IN_VIEW}

    @property
    def grantable(self) -> bool:
        return bool(self.call.verdict and self.call.verdict.needs and not self.request.refused_before_id)


class QuestionCardView(CardView):
    template = "cards/question.html"

    @property
    def question(self) -> Question:
        assert self.card.question
        return self.card.question

    @property
    def kind(self) -> CardKind:
        return CARD_KINDS[self.question.kind]

    @property
    def headline(self) -> str:
        return self.kind.headline if self.pending else "had news from outside" if self.kind.is_news else "asked"

    @property
    def prompt(self) -> str:
        return self.kind.prompt if self.question.options else "Write your answer"

    @property
    def options(self) -> list[tuple[str, str]]:
        """Pairs each option with its key, which is empty once the keys run out."""
        return [(option, self.kind.keys[place : place + 1]) for place, option in enumerate(self.question.options)]

    @property
    def barred_options(self) -> list[str]:
        """Lists the options that this person may not choose."""
        limit = self.kind.owner_only
        return [option for option in self.question.options if limit and not self.is_owner and option not in limit.but]

    @property
    def markdown_may_hide(self) -> bool:
        """A link's title, a reference's definition and a table's surplus cells are not rendered."""
        return any(syntax in self.question.text for syntax in ("](", "]:", "|"))

    @property
    def is_yes_or_no(self) -> bool:
        return self.kind.keys.isalpha()


def view_of_card(
    card: Card, *, may_decide: bool = False, linked: bool = False, is_owner: bool = False, in_reply: int = 0
) -> CardView:
    return (QuestionCardView if card.question else RequestCardView)(card, may_decide, linked, is_owner, in_reply)


def wish_of(call: ToolCall) -> str:
    """Completes "wants to ..."."""
    return facts.wants_to if (facts := call.facts) else _WANTS.get(call.tool, "use a tool")
