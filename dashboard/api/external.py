"""What an external member's process calls, with that member's token."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.http import HttpRequest, HttpResponse
from ninja import Query
from ninja.security import HttpBearer
from pydantic import BaseModel, Field

from agents.core.external import Acknowledgement, Proposal, Report, Seconds, TeamCall, TurnEnd
from agents.core.states import MemberStatus, MessageType, TaskStatus
from agents.drivers import reported_calls
from agents.drivers.model import prompting
from agents.drivers.process import asking, mailbox, presence, team_calls
from agents.models import Member, Message, ToolCall
from agents.models.base import State
from agents.outbox import fresh
from agents.queries.external import find_call, holder_of, with_folders, with_news, with_outcomes
from agents.queries.members import reachable
from agents.queries.pictures import find_picture
from agents.queries.tasks import task_details
from agents.repository.readying import external_folder
from dashboard import long_poll
from dashboard.api.downloads import as_picture, gives
from dashboard.api.shapes import Output, Router
from dashboard.api.tasks import TaskOut


class MemberRequest(HttpRequest):
    auth: Member


class MemberToken(HttpBearer):
    openapi_description = "An external member's own, which is shown when the member is added."

    def authenticate(self, request: HttpRequest, token: str) -> Member | None:
        member = holder_of(token.strip())
        return presence.check_in(member) if member and self.admits(member) else None

    def admits(self, member: Member) -> bool:
        """The token of an agent that Swarmweb prompts is good only for its team tools."""
        return member.capabilities.has_token


router = Router(auth=MemberToken())


class Patience(BaseModel):
    wait: Seconds = 0


class Standing(Output):
    status: MemberStatus
    interrupted: bool = Field(description="Its turn was aborted, so it should drop what it is doing.")
    tasks: list[TaskOut] = Field(description="Those that it has in progress.")


class Teammate(Output):
    name: str
    role: str
    status: MemberStatus


class MemberBriefing(Standing):
    id: str = Field(description="`name@team`")
    name: str
    team: str
    role: str
    parent: str | None
    folder: str = Field(description="Its working folder, on the server.")
    folder_ready: bool = Field(description="Its packages are copied, or its setup command has run.")
    silence_limit: int = Field(description="Seconds without a request after which it loses its tasks.")
    instructions: str = Field(description="Its role, its prompt and the team's ways, written for a model.")
    teammates: list[Teammate]
    tools: list[dict[str, Any]] = Field(description="Each has a `name`, a `description` and an `input_schema`.")


Pictures = Annotated[list[str], Field(description="Those that a person attached, for `GET /member/pictures/{digest}`.")]


class Letter(Output):
    id: int
    type: MessageType
    sender: str = Field(alias="from", description="A member, `human` or `system`.")
    text: str
    pictures: Pictures
    request_id: str | None = Field(description="For the answer to a plan or to a request to shut down.")
    approve: bool | None
    task: int | None = Field(description="The task that it gives you, or brings news of.")
    at: datetime


class Mailbox(Standing):
    mail: list[Letter] = Field(description=f"The oldest {mailbox.MOST_AT_ONCE} that are not yet acknowledged.")


class ExternalCall(Output):
    id: str
    tool: str
    input: dict[str, Any] = Field(description="What is to be carried out. A person may have edited it.")
    status: Literal["waiting", "allowed", "refused", "done", "failed"]
    allowed_before: bool = Field(description="An earlier answer said `allowed` too, so it may have been carried out.")
    result: Any = Field(description="Once it is done or has failed.")
    error: dict[str, str] | None = Field(description="The `code` and `message` of a refusal.")
    pictures: Pictures = []


@router.get("/member", response=MemberBriefing)
def get_own_briefing(request: MemberRequest) -> State:
    """Learn who you are, where you work, and which team tools you have.

    While your folder is being prepared, the answer waits for up to half of `silence_limit`.
    """
    member, team = request.auth, request.auth.team
    presence.require_live(member)
    folder, is_ready = external_folder(member)
    if not is_ready:
        long_poll.hold(request, long_poll.Hold(with_folders, member.pk, presence.longest_hold(member)))
    return _standing(member) | {
        **{key: member.state()[key] for key in ("id", "name", "role", "parent")},
        "team": team.name,
        "folder": str(folder.root),
        "folder_ready": is_ready,
        "silence_limit": team.root.settings.silence_limit,
        "instructions": prompting.external_instructions(member),
        "teammates": [
            {"name": one.name_in(team.pk), "role": one.role, "status": one.status}
            for one in reachable(team)
            if one.live and one != member
        ],
        "tools": team_calls.team_tools(member),
    }


@router.post("/member/heartbeat", response=Standing)
def send_heartbeat(request: MemberRequest) -> State:
    """Say that you are still at work. Any other request says so too."""
    presence.require_live(request.auth)
    return _standing(request.auth)


@router.get("/member/mail", response=Mailbox)
def read_own_mail(request: MemberRequest, patience: Query[Patience]) -> State:
    """Get your mail, waiting for some if there is none.

    It is given again until you acknowledge it.
    """
    member, unread = request.auth, mailbox.unread(request.auth)
    if not unread:
        _hold(request, with_news, member.pk, patience)
    return _standing(member) | {"mail": [_letter(message, member) for message in unread]}


@router.get("/member/pictures/{digest}", openapi_extra=gives("image/*"))
def get_own_picture(request: MemberRequest, digest: str) -> HttpResponse:
    """Get a picture that came with your mail, or with a rejection."""
    presence.require_live(request.auth)
    return as_picture(find_picture(request.auth.team, digest))


@router.post("/member/mail/ack", response=Standing)
def acknowledge_own_mail(request: MemberRequest, body: Acknowledgement) -> State:
    """Mark mail as read."""
    mailbox.acknowledge(request.auth, body.ack)
    return _standing(request.auth)


@router.post("/member/calls", response=ExternalCall)
def call_team_tool(request: MemberRequest, body: TeamCall, patience: Query[Patience]) -> State:
    """Call a team tool.

    It is `waiting` while it needs a person or teammates, and while the team is paused.
    """
    return _outcome(request, _held_call(request) or team_calls.enter_team_call(request.auth, body), patience)


@router.post("/member/permissions", response=ExternalCall)
def ask_permission(request: MemberRequest, body: Proposal, patience: Query[Patience]) -> State:
    """Ask whether you may do something.

    Once it is `allowed`, carry out the `input` that comes back, and report the result.
    """
    return _outcome(request, _held_call(request) or team_calls.enter_proposal(request.auth, body), patience)


@router.get("/member/calls/{id}", response=ExternalCall)
def follow_own_call(request: MemberRequest, id: str, patience: Query[Patience]) -> State:
    """Get a call or a request for permission, waiting while it is `waiting`."""
    return _outcome(request, find_call(request.auth, id), patience)


@router.delete("/member/calls/{id}", response=ExternalCall)
def withdraw_own_request(request: MemberRequest, id: str) -> State:
    """Withdraw a request for permission that nobody has decided yet."""
    call = find_call(request.auth, id)
    reported_calls.withdraw(call)
    return team_calls.outcome_of(fresh(call))


@router.post("/member/calls/{id}/result", response=ExternalCall)
def report_own_result(request: MemberRequest, id: str, body: Report = Report()) -> State:
    """Say how something that you were allowed to do has ended."""
    return team_calls.outcome_of(asking.report(find_call(request.auth, id), body))


@router.post("/member/end-turn", response=Standing)
def end_own_turn(request: MemberRequest, body: TurnEnd = TurnEnd()) -> State:
    """Report to your parent, and go idle.

    Unfinished calls are called off. Mail that is still unacknowledged begins the next turn at once.
    """
    return _standing(mailbox.end_turn(request.auth, body.text, body.ack))


def _standing(member: Member) -> State:
    member = fresh(member)
    tasks = [task_details(task) for task in member.tasks.filter(status=TaskStatus.IN_PROGRESS)]
    return {"status": member.status, "interrupted": member.interrupted, "tasks": tasks}


def _letter(message: Message, reader: Member) -> State:
    return {
        **{key: getattr(message, key) for key in ("id", "type", "text", "approve")},
        "pictures": message.pictures or [],
        "from": prompting.sender_of(message, reader),
        "request_id": message.request_id or None,
        "task": message.about_task and message.about_task.number,
        "at": message.created_at,
    }


def _held_call(request: MemberRequest) -> ToolCall | None:
    """A request that has been held comes through again, and without an id it would make a second call."""
    call_id = long_poll.held_row(request)
    return request.auth.calls.get(pk=call_id) if call_id else None


def _outcome(request: MemberRequest, call: ToolCall, patience: Patience) -> State:
    outcome = team_calls.advance(call)
    if outcome["status"] == "waiting":
        _hold(request, with_outcomes, call.pk, patience)
    return outcome | {"pictures": fresh(call).pictures or []} if outcome["status"] == "refused" else outcome


def _hold(request: MemberRequest, ready: long_poll.Ready, row_id: int, patience: Patience) -> None:
    if patience.wait:
        long_poll.hold(request, long_poll.Hold(ready, row_id, min(patience.wait, presence.longest_hold(request.auth))))
