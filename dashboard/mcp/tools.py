"""Each tool is one of the member's REST routes, so the two cannot differ."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcp import types
from pydantic import BaseModel, Field

from agents.core.external import Acknowledgement, CallId, Proposal, Report, Seconds, TeamCall, TurnEnd
from agents.core.pictures import MOST_AT_ONCE
from agents.core.schema import Schema
from agents.core.tools.orchestration import NoArguments
from agents.drivers.acp import sessions
from agents.drivers.process.team_calls import team_tools
from agents.llm.messages import Json
from agents.models import Member, Picture
from agents.models.base import State
from agents.queries.external import find_call
from dashboard.api import external as routes
from dashboard.api.external import ExternalCall, Mailbox, MemberBriefing, MemberRequest, Patience, Standing

WAIT = 25


class Waiting(Schema):
    wait: Seconds = WAIT


class OneCall(Schema):
    id: CallId = Field(description="As the call gave it.")


class MailWanted(Waiting, Acknowledgement):
    pass


class PermissionWanted(Waiting, Proposal):
    pass


class OutcomeWanted(Waiting, OneCall):
    pass


class Result(Report, OneCall):
    pass


@dataclass(frozen=True)
class OwnTool:
    """What a member that runs here needs no tool for."""

    description: str
    arguments: type[Schema]
    output: type[BaseModel]
    route: Callable[[MemberRequest, Any], State]


def _read_mail(request: MemberRequest, wanted: MailWanted) -> State:
    routes.acknowledge_own_mail(request, wanted)
    return routes.read_own_mail(request, Patience(wait=wanted.wait))


OWN_TOOLS = {
    "get_briefing": OwnTool(
        "Learn who you are in the team, your instructions, your working folder, your teammates and your tasks.",
        NoArguments,
        MemberBriefing,
        lambda request, _: routes.get_own_briefing(request),
    ),
    "read_mail": OwnTool(
        "Get your mail, waiting for some if there is none. It is given again until you pass its ids as `ack`, "
        "here or to end_turn.",
        MailWanted,
        Mailbox,
        _read_mail,
    ),
    "ask_permission": OwnTool(
        "Ask before you use a tool of your own, such as `bash` with {command}, `write_file` with {path, content} or "
        "`edit_file` with {path, old_string, new_string}. Go ahead only on the status `allowed`, with the `input` "
        "that comes back. On `waiting`, call wait_for_call.",
        PermissionWanted,
        ExternalCall,
        lambda request, wanted: routes.ask_permission(request, wanted, Patience(wait=wanted.wait)),
    ),
    "wait_for_call": OwnTool(
        "Go on waiting for a request or a team tool whose status was `waiting`.",
        OutcomeWanted,
        ExternalCall,
        lambda request, wanted: routes.follow_own_call(request, wanted.id, Patience(wait=wanted.wait)),
    ),
    "withdraw_request": OwnTool(
        "Take back a request for permission that nobody has decided yet.",
        OneCall,
        ExternalCall,
        lambda request, call: routes.withdraw_own_request(request, call.id),
    ),
    "report_result": OwnTool(
        "Say how something that you were allowed to do has ended.",
        Result,
        ExternalCall,
        lambda request, result: routes.report_own_result(request, result.id, result),
    ),
    "heartbeat": OwnTool(
        "Say that you are still at work, so that you keep your tasks. Any other call says so too.",
        NoArguments,
        Standing,
        lambda request, _: routes.send_heartbeat(request),
    ),
    "end_turn": OwnTool(
        "Report to your parent and go idle. Then wait with read_mail.", TurnEnd, Standing, routes.end_own_turn
    ),
}


def _own_tools(member: Member) -> dict[str, OwnTool]:
    """An agent that Swarmweb prompts gets its mail, and asks for permission, over its own protocol."""
    return {} if member.capabilities.takes_prompts else OWN_TOOLS


def definitions(member: Member) -> list[Json]:
    own = [
        {"name": name, "description": tool.description, "input_schema": tool.arguments.model_json_schema()}
        for name, tool in _own_tools(member).items()
    ]
    return [*own, *team_tools(member)]


def pictures_in(member: Member, name: str, answer: Any) -> list[types.ImageContent]:
    """The latest pictures that a person attached to the mail or the rejection in an answer."""
    holders = [answer, *answer.get("mail", ())] if name in _own_tools(member) else []
    digests = [digest for holder in holders for digest in holder.get("pictures", ())][-2 * MOST_AT_ONCE :]
    stored = Picture.objects.filter(team=member.root_team_id, digest__in=digests)
    return [types.ImageContent(data=b64encode(one.data).decode(), mime_type=one.media_type) for one in stored]


def call(request: MemberRequest, name: str, arguments: Json, call_id: object) -> tuple[Any, bool]:
    """The answer, and whether it is an error. A finished team tool answers as it would one of our own members."""
    if tool := _own_tools(request.auth).get(name):
        answer = tool.output.model_validate(tool.route(request, tool.arguments.parse(arguments)))
        shown = answer.model_dump(mode="json", by_alias=True, exclude={"tools"})  # the client has its own list
        return shown, shown.get("status") == "refused" and name != "withdraw_request"
    spec = TeamCall.parse({"id": call_id, "tool": name, "input": arguments})
    if request.auth.capabilities.takes_prompts:
        sessions.await_results(request.auth)
    outcome = routes.call_team_tool(request, spec, Patience(wait=WAIT))
    if request.auth.capabilities.takes_prompts:
        sessions.note_answer(find_call(request.auth, outcome["id"]), is_final=outcome["status"] != "waiting")
        if outcome["status"] == "waiting":
            return {"status": "waiting", "next": "End your turn now. The result will be your next prompt."}, False
    elif outcome["status"] == "waiting":
        return {"id": outcome["id"], "status": "waiting", "next": "Call wait_for_call with this id."}, False
    return outcome["error"] or outcome["result"], outcome["status"] == "refused"
