"""Who spawned whom, who has talked to whom, and what each is doing."""

from collections import Counter

from agents.core.states import GONE, MemberStatus, TeamStatus, Wait
from agents.core.text import headline
from agents.models.base import State
from agents.reports.flow import current_calls, peer_pairs
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, fragment, panel
from dashboard.panels.team.entries import brief
from dashboard.panels.team.figure import Figure, figures
from dashboard.panels.team.tree import Node, Tree

MOST_CARDS = 64
MOST_PEER_EDGES = 100

_ON_A_PERSON = (Wait.APPROVAL, Wait.ANSWER, Wait.TOP_UP, Wait.LOOP_GUARD)
_WAITS: dict[str, str] = {
    Wait.APPROVAL: "on you",
    Wait.ANSWER: "on your answer",
    Wait.TOP_UP: "on a top-up",
    Wait.LOOP_GUARD: "on you, in a loop",
    Wait.FOLDER: "on its folder",
    Wait.TEAMMATES: "on teammates",
    Wait.RATE_LIMIT: "on the rate limit",
    Wait.RETRY: "to try again",
    Wait.ACCOUNT: "on the provider",
    Wait.BUDGET: "near the budget",
    Wait.CAP: "on the server's cap",
}


@panel("topology", "team/topology.html")
def topology(page: Page) -> Context | None:
    if not page.roster:
        return None
    tree = Tree(most_telling(page.roster, MOST_CARDS))
    calls = {} if page.at else current_calls(page.team)
    drawn = figures(page, [node.member for node in tree.nodes.values()])
    return {
        "tree": tree,
        "cards": [_card(page, tree.nodes[one.name], one, calls.get(one.name, "")) for one in drawn],
        "peer_edges": tree.peer_edges(peer_pairs(page.team, page.end))[:MOST_PEER_EDGES],
        "census": Counter(member["status"] for member in page.roster).most_common(),
        "left_out": len(page.roster) - len(tree.nodes),
    }


def most_telling(members: list[State], limit: int) -> list[State]:
    """All of them if they fit. The first to be left out are those that have gone, then the idle, oldest first."""

    def interest(member: State) -> tuple[bool, ...]:
        return member["is_lead"], member["status"] not in GONE, member["status"] != MemberStatus.IDLE

    kept = {member["name"] for member in sorted(members, key=interest)[-limit:]}
    return [member for member in members if member["name"] in kept]


def _card(page: Page, node: Node, member: Figure, call: str) -> str:
    status, wait, call = member.status, node.member["waiting_for"], call and brief(call)
    paused = not page.at and page.team.status == TeamStatus.PAUSED
    if status == MemberStatus.WAITING:
        doing = f"{_WAITS[wait]} · {call}" if call and wait == Wait.APPROVAL else _WAITS[wait]
    elif status == MemberStatus.ACTIVE:
        status, doing = "paused" if paused else status, call and f"· {call}"
    else:
        cause = headline(node.member["detail"]) if status == MemberStatus.ERROR else ""
        doing = cause and f"· {cause}"
    return fragment(
        "team/node.html",
        member=member,
        status=status,
        doing=doing,
        needs_person=wait in _ON_A_PERSON,
        left=node.left,
        top=node.top,
        depth=node.depth,
        is_open=member.name.lower() == page.query.get("member", "").lower(),
        is_replay=bool(page.at),
    )
