"""The swimlanes: a bounded window on the log, which `?kind=`, `?lane=` and `?q=` sift and `?near=` moves."""

from dataclasses import dataclass
from datetime import datetime

from agents.core.errors import InvalidArgument
from agents.core.events import EventType, Kind
from agents.core.search import Phrase
from agents.core.states import MemberStatus, TeamStatus
from agents.core.text import headline
from agents.queries.duration import duration_of
from agents.reports.flow import FLOW_KINDS, MOST_COUNTED, Sieve, Window, model_calls_under_way, window
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, fragment, panel
from dashboard.panels.team.entries import Drawing
from dashboard.panels.team.figure import Figure, figures
from dashboard.panels.team.replay import scrubber
from dashboard.panels.team.topology import most_telling

LANES_IN_VIEW = 7
MOST_LANES = 64
MOST_STREAMS = 16
LONGEST_SEARCH = 200

KIND_LABELS: dict[str, str] = {
    Kind.PARENT_CHILD: "Parent-child",
    Kind.PEER: "Peer",
    Kind.GROUP: "Broadcast",
    Kind.HUMAN: "People",
    Kind.TOOL: "Tools",
    Kind.REQUEST: "Requests",
    Kind.MARKER: "Markers",
    Kind.CHECKPOINT: "Checkpoints",
}
# The parameters that hold the window still. Without them it follows the end of the log.
FOLLOW = {"near": None, "seen": None, "event": None}


@dataclass(frozen=True)
class Pill:
    kind: str
    label: str
    count: int
    link: str


@panel("flow", "team/flow.html")
def flow(page: Page) -> Context:
    sieve, anchor = _sieve(page), _anchor(page)
    shown = window(page.team, sieve, page.end, anchor)
    lanes = _lanes(page, shown, sieve)
    is_wide, speakers = len(lanes) > LANES_IN_VIEW, () if shown.has_later or sieve else _speakers(page, lanes)
    rows = Drawing(page, shown.events, [lane.name if lane else "human" for lane in lanes], sieve.phrase).rows()
    looks = {"is_wide": is_wide, "is_replay": bool(page.at), "phrases": (sieve.phrase,) if sieve.phrase else ()}
    return {
        "sieve": sieve,
        "pills": _pills(page, sieve),
        "choices": fragment("team/lane_choices.html", names=_choices(page, sieve), chosen=sieve.member),
        "is_silent": not sieve and not page.team.tallies.get(EventType.MESSAGE),
        "window": shown,
        "lanes": lanes,
        "lane_heads": fragment("team/lane_heads.html", lanes=lanes, pending=0 if page.at else page.sentence.pending),
        "is_wide": is_wide,
        "rows": [fragment("team/flow_row.html", row=row, **looks) for row in rows],
        "now": fragment("team/flow_now.html", speakers=speakers) if speakers else "",
        "anchor": anchor,
        "fresh": _fresh(page, shown),
        "follow_link": page.link(**FOLLOW),
        "length": duration_of(page.team, page.at),
        "most_counted": MOST_COUNTED,
        "longest_search": LONGEST_SEARCH,
        **scrubber(page),
    }


def _sieve(page: Page) -> Sieve:
    kind, lane, words = (page.query.get(name, "").strip() for name in ("kind", "lane", "q"))
    if kind and kind not in KIND_LABELS:
        raise InvalidArgument(f"kind: there is no {headline(kind)!r}. The kinds are: {', '.join(KIND_LABELS)}.")
    if len(words) > LONGEST_SEARCH:
        raise InvalidArgument(f"q: a search can have at most {LONGEST_SEARCH} characters.")
    if lane:
        lane = next((member.name for member in page.members if member.name.lower() == lane.lower()), lane)
    return Sieve(kind, lane, Phrase(words))


def _anchor(page: Page) -> int | None:
    """The place scrolled to or the event opened, whichever came last."""
    return next((page.number(name) for name in reversed(page.query) if name in ("near", "event")), None)


def _fresh(page: Page, shown: Window) -> int:
    """How many have come since the reader scrolled away."""
    seen = page.number("seen")
    return 0 if seen is None else sum(seq > seen for seq in shown.newest)


def _pills(page: Page, sieve: Sieve) -> list[Pill]:
    """Only the kinds that the team has, so that none leads nowhere."""
    counts: dict[str, int] = {kind: page.team.tallies.get(kind, 0) for kind in FLOW_KINDS}
    kinds = [(kind, label, counts[kind]) for kind, label in KIND_LABELS.items() if counts[kind] or kind == sieve.kind]
    return [
        Pill(kind, label, count, page.link(kind=kind, **FOLLOW))
        for kind, label, count in [("", "All", sum(counts.values())), *kinds]
    ]


def _choices(page: Page, sieve: Sieve) -> tuple[str, ...]:
    names = [member["name"] for member in most_telling(page.roster, MOST_LANES)]
    return tuple(dict.fromkeys([*names, "human", sieve.member or "human"]))


def _lanes(page: Page, shown: Window, sieve: Sieve) -> tuple[Figure | None, ...]:
    """None is the people's lane. Where the lanes scroll sideways it comes first, to be in view."""
    members = page.roster
    busy = {name for event in shown.events for name in (event.lane, event.recipient)}
    if len(members) > MOST_LANES or (sieve and len(members) >= LANES_IN_VIEW):
        members = [member for member in members if member["name"] in busy or member["is_lead"]]
    drawn = figures(page, members)
    return (*drawn, None) if len(drawn) < LANES_IN_VIEW else (None, *drawn)


def _speakers(page: Page, lanes: tuple[Figure | None, ...]) -> tuple[tuple[int, Figure, datetime | None], ...]:
    """The members whose text may be arriving, with their lanes, and when any model call that is under way began."""
    if page.at or page.team.status != TeamStatus.RUNNING:
        return ()
    active = [(number, lane) for number, lane in enumerate(lanes, 1) if lane and lane.status == MemberStatus.ACTIVE]
    began = model_calls_under_way(page.team) if active else {}
    return tuple((number, lane, began.get(lane.name)) for number, lane in active[:MOST_STREAMS])
