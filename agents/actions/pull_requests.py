"""Stores what a forge says of a team's pull request, and makes cards of its failed runs and its review comments."""

from typing import Any

from django.utils import timezone

from agents.actions import mail
from agents.actions.authority import require_alive
from agents.actions.endings import ask_for_refresh
from agents.actions.lifecycle import revive
from agents.actions.questions import close_question, raise_question
from agents.core.events import EventType
from agents.core.pull_requests import CiRun, Feedback, PullState, Review, ReviewState, RunState
from agents.core.secrets import Secrets
from agents.core.states import SEND, QuestionKind, QuestionStatus, TeamStatus
from agents.core.text import as_json, clip, counted, headline
from agents.forges.forge import Comment, Pull, Reviews, Run
from agents.models import Member, PullRequest, Question
from agents.outbox import record
from agents.queries.issues import STRANGERS_TEXT
from agents.queries.people import Person

ON_ONE_CARD = 20  # The rest get a card at the next look.
LONGEST_ITEM = 4_000
LISTED_RUNS = 200

_ITS_CARDS = (QuestionKind.CI_FAILED, QuestionKind.REVIEW)


def note_pull(row: PullRequest, pull: Pull) -> None:
    """Stores the forge's description. CI's results belong to one commit, so they go when the branch moves."""
    if pull.commit != row.commit:
        row.change(feedback=Feedback(reviews=row.feedback.reviews))
        _withdraw(row, QuestionKind.CI_FAILED)
    wording = {"title": headline(pull.wording.title, 300), "base": pull.wording.base, "draft": pull.wording.draft}
    row.change(url=pull.url, status=pull.state, commit=pull.commit, **wording)
    if not row.is_open:
        _withdraw(row, *_ITS_CARDS)


def note_runs(row: PullRequest, runs: list[Run], secrets: Secrets) -> None:
    worst_first = sorted(runs, key=lambda run: (list(RunState).index(run.state), run.name))[:LISTED_RUNS]
    listed = tuple(CiRun(name=run.name, state=run.state, url=run.url) for run in worst_first)
    row.change(feedback=Feedback(runs=listed, reviews=row.feedback.reviews))
    failed = {run.key: _run_in_words(run) for run in runs if run.state == RunState.FAILED}
    if not failed:
        _withdraw(row, QuestionKind.CI_FAILED)
    _raise_once(row, QuestionKind.CI_FAILED, f"CI failed on {row.commit[:7]}, in {row}", failed, secrets)


def note_reviews(row: PullRequest, reviews: Reviews, secrets: Secrets) -> None:
    """A reviewer's later comment does not take back their approval, or their request for changes."""
    latest: dict[str, ReviewState] = {}
    for verdict in reviews.verdicts:
        if verdict.state != ReviewState.COMMENTED or verdict.author not in latest:
            latest[verdict.author] = verdict.state or ReviewState.COMMENTED
    listed = tuple(Review(author=author, state=state) for author, state in latest.items())
    row.change(feedback=Feedback(runs=row.feedback.runs, reviews=listed))
    comments = {one.key: _comment_in_words(one) for one in reviews.comments if one.text.strip()}
    _raise_once(row, QuestionKind.REVIEW, f"Review comments on {row}", comments, secrets)


def announce(row: PullRequest, change: str, text: str, **data: Any) -> None:
    """Logs the pull request's new state. `change` is `opened`, `updated`, `merged`, `closed`, `reopened` or `news`."""
    row.change(changed_at=timezone.now())
    ask_for_refresh(row.team)
    lane = "human" if "by" in data else ""
    record(row.team, EventType.PULL_REQUEST, text, lane=lane, change=change, pull_request=row.state(), **data)


def announce_news(row: PullRequest, before: dict[str, Any]) -> None:
    """Logs whatever differs from the state that it had before."""
    if row.status != before["state"]:
        change = "reopened" if row.is_open else row.status
        text = f"The pull request {row} was {change}" + (f" into {row.base}" if change == PullState.MERGED else "")
        announce(row, change, text)
        if row.team.lead.live:
            mail.notify(row.team.lead, f"The team's pull request was {change}.", wakes=False)
    elif row.state() != before:
        facts = [f"CI {row.feedback.ci}" if row.feedback.ci else "no CI", counted(len(row.feedback.reviews), "review")]
        announce(row, "news", f"{row}: {row.problem or ', '.join(facts)}")


def send_to_team(person: Person, question: Question, held: list[Member]) -> None:
    """Gives the lead a card's text as a note from Swarmweb. The person chose to pass it on, and did not write it."""
    if question.answer != SEND:
        return
    require_alive(question.team)
    if not (lead := question.team.lead).live:
        revive(lead)
    what = "a failed CI run" if question.kind == QuestionKind.CI_FAILED else "review comments"
    task = "Judge it against the goal, mend what is really wrong, and report. A person will push the result."
    news = f"{person.name} passes on {what} from the team's pull request. {STRANGERS_TEXT} {task}"
    mail.notify(lead, f"{news}\n{as_json(question.text)}")


def _raise_once(row: PullRequest, kind: QuestionKind, heading: str, items: dict[str, str], secrets: Secrets) -> None:
    """A stopped team could do nothing with a card, so its cards wait until it is reopened."""
    raised = set(row.raised)
    new = [key for key in items if key not in raised][:ON_ONE_CARD]
    if new and row.is_open and row.team.status != TeamStatus.TERMINATED:
        row.change(raised=[*row.raised, *new])
        texts = (clip(secrets.hidden_in(items[key]), LONGEST_ITEM) for key in new)
        raise_question(row.team.lead, kind, "\n\n".join([f"{heading}:", *texts]), fingerprint=str(row.pk))


def _withdraw(row: PullRequest, *kinds: QuestionKind) -> None:
    for card in row.team.questions.filter(kind__in=kinds, fingerprint=str(row.pk), status=QuestionStatus.PENDING):
        close_question(card)


def _run_in_words(run: Run) -> str:
    return "\n".join(filter(None, [run.name, run.detail.strip(), run.url]))


def _comment_in_words(comment: Comment) -> str:
    place = f" on {comment.path}" + (f", line {comment.line}" if comment.line else "") if comment.path else ""
    return f"{comment.author}{place}:\n{comment.text.strip()}"
