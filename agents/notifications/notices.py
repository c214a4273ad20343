"""What a notification says about an event."""

from dataclasses import dataclass

from django.urls import reverse

from agents.core.errors import Refusal
from agents.core.events import EventType
from agents.core.outcomes import outcome_in
from agents.core.pull_requests import PullState
from agents.core.states import CallStatus, MemberStatus, QuestionStatus, RequestStatus, Wait
from agents.core.text import counted, headline
from agents.models import Event, Team
from agents.queries.card_kinds import CARD_KINDS
from agents.queries.outcomes import team_outcome
from agents.repository.changes import changes_of

NOTABLE = (
    EventType.PERMISSION_REQUESTED,
    EventType.QUESTION_ASKED,
    EventType.TEAM_DONE,
    EventType.STALLED,
    EventType.EXITED,
    EventType.MEMBER_UPDATED,
    EventType.TOOL_FINISHED,
    EventType.PULL_REQUEST,
)

# Chat services make mentions and links of these whatever format they are told, so look-alikes take their place.
_INERT = str.maketrans("<>@[]`", "\u2039\u203a\uff20\uff3b\uff3d\u02cb")


@dataclass(frozen=True)
class Notice:
    """`title` holds only our own words and names. `path` leads to the card or the team."""

    title: str
    text: str
    path: str
    waits: bool = False


def notice_of(event: Event) -> Notice | None:
    """None for an event that is not news, or no longer: a request may have been decided already."""
    team, data = event.team, event.data
    page, inbox = reverse("team", args=[team.name]), reverse("inbox")
    who = f"{event.lane} in {team.name}"
    match event.type:
        case EventType.PERMISSION_REQUESTED:
            if request := team.requests.filter(pk=data["request"]["id"], status=RequestStatus.PENDING).first():
                return Notice(f"{who} asks for approval", _quoted(event.text), f"{inbox}?request={request.pk}", True)
        case EventType.QUESTION_ASKED:
            if question := team.questions.filter(pk=data["question"]["id"], status=QuestionStatus.PENDING).first():
                title = f"{who} {kind.headline if (kind := CARD_KINDS[question.kind]).is_news else 'has a question'}"
                return Notice(title, _quoted(event.text), f"{inbox}?question={question.pk}", True)
        case EventType.PULL_REQUEST if data["change"] in (PullState.MERGED, PullState.CLOSED):
            return Notice(f"The pull request of {team.name} was {data['change']}", _quoted(event.text), page)
        case EventType.TEAM_DONE if not team.parent_id:
            facts = f"{_size_of_diff(team)}It cost ${data['cost_usd']:.2f}."
            return _of_outcome(event, page, _quoted(data["summary"], 600), facts)
        case EventType.STALLED if team.stalled and not team.reopened_at:
            return _of_outcome(event, reverse("team-tab", args=[team.name, "tasks"]))
        case EventType.EXITED if data["member"]["status"] == MemberStatus.ERROR:
            return Notice(f"{who} has failed", _quoted(event.text), f"{page}?member={event.lane}")
        case EventType.MEMBER_UPDATED if data["member"]["waiting_for"] == Wait.ACCOUNT:
            if team.members.filter(name=event.lane, waiting_for=Wait.ACCOUNT).exists():
                return Notice(f"{who} cannot call the model", _quoted(data["member"]["detail"]), page, True)
        case EventType.MEMBER_UPDATED if data["member"]["waiting_for"] == Wait.CAP:
            # One member speaks for its team.
            if team.members.filter(waiting_for=Wait.CAP).values_list("name", flat=True).first() == event.lane:
                return Notice(f"{team.name} waits at the server's cap", _quoted(data["member"]["detail"]), page, True)
        case EventType.TOOL_FINISHED if data["status"] == CallStatus.UNKNOWN:
            return Notice(f"A command of {who} was cut off", _quoted(event.text), f"{page}?member={event.lane}")
    return None


def _of_outcome(event: Event, path: str, *lines: str) -> Notice | None:
    """An event from before outcomes were logged has none, so the team is asked."""
    if not (outcome := outcome_in(event.data) or team_outcome(event.team)):
        return None
    text = "\n".join(filter(None, [_quoted(outcome.reason(), 400), *lines]))
    return Notice(f"{event.team.name} {outcome.predicate}", text, path)


def _quoted(text: str, limit: int = 200) -> str:
    return "".join(one if one.isprintable() else "\ufffd" for one in headline(text, limit)).translate(_INERT)


def _size_of_diff(team: Team) -> str:
    try:
        files = changes_of(team).files if team.branch else []
    except Refusal:  # the repository is gone, which is no reason to keep the news back
        files = []
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return f"{counted(len(files), 'file')} changed, +{added} -{removed}. " if files else ""
