"""Who spawned whom, who has talked to whom, and what each is doing."""

from collections import Counter
from dataclasses import dataclass

from agents.core.states import GONE, MemberStatus, TeamStatus, Wait
from agents.core.text import headline
from agents.models.base import State
from agents.queries.flow import current_calls, peer_pairs
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel
from dashboard.panels.team.entries import brief
from dashboard.panels.team.tree import Node, Tree

MOST_CARDS = 64
MOST_PEER_EDGES = 100

_ON_A_PERSON = (Wait.APPROVAL, Wait.ANSWER, Wait.TOP_UP, Wait.LOOP_GUARD)
_WAITS: dict[str, str] = {
    Wait.APPROVAL: "on you",
    Wait.ANSWER: "on your answer",
    Wait.TOP_UP: "on a top-up",
    Wait.LOOP_GUARD: "on you, in a loop",
    Wait.TEAMMATES: "on teammates",
    Wait.RATE_LIMIT: "on the rate limit",
    Wait.RETRY: "to try again",
    Wait.BUDGET: "near the budget",
}


@dataclass(frozen=True)
class Card:
    node: Node
    status: str
    doing: str
    needs_person: bool


@panel("topology", "team/topology.html")
def topology(page: Page) -> Context | None:
    if not page.roster:
        return None
    tree = Tree(most_telling(page.roster, MOST_CARDS))
    calls = {} if page.at else current_calls(page.members)
    paused = not page.at and page.team.status == TeamStatus.PAUSED
    return {
        "tree": tree,
        "cards": [_card(node, brief(calls.get(name, "")), paused) for name, node in tree.nodes.items()],
        "peer_edges": tree.peer_edges(peer_pairs(page.team, page.end))[:MOST_PEER_EDGES],
        "census": Counter(member["status"] for member in page.roster).most_common(),
        "left_out": len(page.roster) - len(tree.nodes),
        "open": page.query.get("member", "").lower(),
    }


def most_telling(members: list[State], limit: int) -> list[State]:
    """All of them if they fit. The first to be left out are those that have gone, then the idle, oldest first."""

    def interest(member: State) -> tuple[bool, ...]:
        return member["is_lead"], member["status"] not in GONE, member["status"] != MemberStatus.IDLE

    kept = {member["name"] for member in sorted(members, key=interest)[-limit:]}
    return [member for member in members if member["name"] in kept]


def _card(node: Node, call: str, paused: bool) -> Card:
    status, wait = node.member["status"], node.member["waiting_for"]
    if status == MemberStatus.WAITING:
        doing = f"{_WAITS[wait]} · {call}" if call and wait == Wait.APPROVAL else _WAITS[wait]
    elif status == MemberStatus.ACTIVE:
        status, doing = "paused" if paused else status, call and f"· {call}"
    else:
        doing = f"· {headline(node.member['detail'])}" if status == MemberStatus.ERROR else ""
    return Card(node, status, doing, wait in _ON_A_PERSON)
