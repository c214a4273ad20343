"""Cards for what Claude Code asks its user: a question, a plan, or a prompt that only its terminal can answer."""

from typing import Any

from pydantic import BaseModel, Field, ValidationError

from agents.actions import ledger
from agents.actions.questions import close_question, hold, raise_question
from agents.core.states import CallStatus, QuestionKind, QuestionStatus
from agents.core.text import headline
from agents.core.tools.reported import LAUNCH_TOOLS
from agents.drivers.claude_code import turns
from agents.drivers.claude_code.hook_events import AnyText, HookEvent, text_of
from agents.models import Member, ToolCall

ASKING_TOOL, PLAN_TOOL = "AskUserQuestion", "ExitPlanMode"
MOST_QUESTIONS = 10
# The types of `Notification` which say that a dialog is open.
OPEN_DIALOGS = ("permission_prompt", "elicitation_dialog", "elicitation_url_dialog")


class _Option(BaseModel):
    label: AnyText = Field(min_length=1)
    description: AnyText = ""


class _Question(BaseModel):
    question: AnyText = Field(min_length=1)
    header: AnyText = ""
    options: list[_Option] = Field([], max_length=9)
    takes_several: bool = Field(False, alias="multiSelect")

    @property
    def text(self) -> str:
        meanings = "\n".join(f"- **{one.label}**: {one.description}" for one in self.options if one.description)
        several = "To choose several, write them with commas between." if self.takes_several else ""
        return "\n\n".join(filter(None, [self.question, meanings, several]))


class _Questions(BaseModel):
    questions: list[_Question] = Field(max_length=MOST_QUESTIONS)


def ask(call: ToolCall) -> None:
    """Raises the cards of a call that asks the user something, and leaves the call open. Any other stays as it is."""
    member = call.member
    if call.tool == PLAN_TOOL and (plan := text_of(call.input.get("plan"))).strip():
        raise_question(member, QuestionKind.SESSION_PLAN, plan, call=call)
    elif call.tool == ASKING_TOOL and (questions := _questions_in(call.input)):
        for one in questions:
            labels = [option.label for option in one.options]
            raise_question(member, QuestionKind.SESSION_ASK, one.text, labels, header=one.header, call=call)
    else:
        return
    call.change(status=CallStatus.OPEN)
    ledger.proceed(member)


def answered_input(call: ToolCall) -> dict[str, Any] | None:
    """The input with which the tool runs without prompting, if people have answered all that it asks."""
    if call.tool not in (ASKING_TOOL, PLAN_TOOL):
        return None
    given: dict[str, Any] = call.unmasked_input
    asked = _questions_in(given) if call.tool == ASKING_TOOL else []
    cards = list(call.questions.exclude(kind=QuestionKind.TERMINAL))[-(len(asked) or 1) :]
    if not cards or any(card.status != QuestionStatus.ANSWERED for card in cards):
        return None
    answers = {one.question: card.answer for one, card in zip(asked, cards, strict=False)}
    return given | ({"answers": answers} if asked else {})


def point_to_terminal(speaker: Member, event: HookEvent) -> None:
    """The notification names no call, so it is taken to be about the latest one that has reported no result."""
    going = speaker.team.calls.filter(status=CallStatus.READY, reported=False).exclude(started_at=None)
    call = (going.filter(member=speaker) if event.agent_id else going).exclude(tool__in=LAUNCH_TOOLS).last()
    member = call.member if call else speaker
    if not member.live or member.questions.filter(kind=QuestionKind.TERMINAL, status=QuestionStatus.PENDING).exists():
        return
    lines = [headline(event.message, 400), f"Its latest call: {call}" if call else "", "Answer it where it runs."]
    turns.begin(member)
    hold(member, raise_question(member, QuestionKind.TERMINAL, "\n".join(filter(None, lines)), call=call))


def note_movement(member: Member, event: HookEvent) -> None:
    """No hook says that a dialog has closed, but its member then goes on. Another call's result proves nothing."""
    for card in member.questions.filter(kind=QuestionKind.TERMINAL, status=QuestionStatus.PENDING):
        is_result = event.hook_event_name in ("PostToolUse", "PostToolUseFailure")
        if not (is_result and card.call and card.call.tool_use_id != event.tool_use_id):
            close_question(card)


def _questions_in(arguments: dict[str, Any]) -> list[_Question]:
    """Gives none for a shape that we do not know, which leaves the asking to Claude Code."""
    try:
        return _Questions.model_validate(arguments).questions
    except ValidationError:
        return []
