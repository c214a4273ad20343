"""What Swarmweb says to a model, apart from its tools. The words are in the templates under prompts/."""

import re
from pathlib import Path

from django.template import Context, Engine

from agents.core.states import OPEN_TASK, DeliveryStatus, MessageType
from agents.core.text import as_json, clip, storable
from agents.formats.playbooks import Found
from agents.formats.repository.found import RepositoryFiles
from agents.formats.repository.skills import MAX_DESCRIPTION
from agents.llm.messages import Json
from agents.models import Backend, Member, Message, ToolCall
from agents.queries.members import live_roster, spawnable_roles
from agents.queries.model_names import tier_models
from agents.queries.playbooks import playbooks_for
from agents.queries.repository_files import showable

PROMPTS = Path(__file__).parent / "prompts"
RECAP_CHARACTERS = 24_000
SKILL_CHARACTERS = 16_000  # shared among the descriptions

_engine = Engine(dirs=[str(PROMPTS)], autoescape=False)
_OUR_TAGS = re.compile(r"<(?=\s*/?\s*(mail|swarmweb)\b)", re.IGNORECASE)


def _render(template: str, **values: object) -> str:
    return storable(_engine.get_template(f"{template}.md").render(Context(values, autoescape=False)).strip())


def playbook_list(member: Member) -> list[Found]:
    return playbooks_for(member.team.workspace, member.team) if member.is_lead else []


def system_prompt(member: Member, files: RepositoryFiles, playbooks: list[Found]) -> str:
    instructions = showable(member.team, (one for one in files.instructions if not one.scope))
    prompt = _render(
        "system",
        **_identity(member),
        spawnable=spawnable_roles(member),
        tiers=list(tier_models(member.team).items()),
        backends=Backend.objects.values("name", "purpose"),  # read only for a member that may spawn
        instructions=[(one.path, one.text) for one in instructions],
        playbooks=playbooks,
    )
    if not (files.skills and member.capabilities.runs_tools_here and member.definition.may_use("read_file")):
        return prompt
    room = min(MAX_DESCRIPTION, SKILL_CHARACTERS // len(files.skills))
    return f"{prompt}\n\n{_render('repository_skills', skills=files.skills, room=room)}"


def external_instructions(member: Member) -> str:
    if member.capabilities.takes_prompts:  # It gets the rest with its first prompt.
        return _render("agent_tools", member=member)
    return _render("external", **_identity(member), silence_limit=member.team.root.settings.silence_limit)


def _identity(member: Member) -> dict[str, object]:
    role = member.definition
    limits = f"\n\nYour role has limits, apart from the team tools. {role.limits.in_words()}" if role.limits else ""
    return {
        "member": member,
        "is_ours": member.capabilities.has_conversation,
        "team": member.team,
        "goal": clip(member.team.goal, 4_000),
        "role": role,
        "role_prompt": (role.prompt or _render(f"roles/{role.name}")) + limits,
        "parent": member.parent and member.parent.name_in(member.team_id),
    }


def _tagged(tag: str, attributes: str, body: str) -> Json:
    """Wraps a body in a tag, and escapes our tags inside it, so that nobody can write in another's name."""
    return {"type": "text", "text": f"<{tag}{attributes}>\n{_OUR_TAGS.sub('&lt;', body)}\n</{tag}>"}


def note(template: str, **values: object) -> Json:
    return _tagged("swarmweb", "", _render(template, **values))


def sender_of(message: Message, reader: Member) -> str:
    """Names the sender as the reader knows it, since a name means something only within its team."""
    abroad = message.team_id != reader.team_id
    return message.author.name_in(reader.team_id) if abroad and message.author else message.sender


def letter(message: Message, reader: Member) -> Json:
    request = f' request_id="{message.request_id}"' if message.request_id else ""
    asks = message.type in (MessageType.SHUTDOWN_REQUEST, MessageType.PLAN_APPROVAL_REQUEST)
    body = _render(message.type if message.is_open else "settled_request", message=message) if asks else message.text
    return _tagged("mail", f' from="{sender_of(message, reader)}" type="{message.type}"{request}', body)


def roster(member: Member) -> Json:
    team = member.team
    others = [
        f"- {name} ({role}, reports to {parent})" if parent else f"- {name} ({role})"
        for name, role, parent in live_roster(team)
        if name != member.name
    ]
    return note("roster", team=team, others="\n".join(others))


def recap(member: Member, notes: str) -> Json:
    """Sums up a member's tasks, read mail and calls for a new conversation, with the middle of each cut out.

    It fills a third of the context at most, or each step would end its conversation and begin another.
    """
    room = min(RECAP_CHARACTERS, member.team.root.settings.context_limit // 4)
    read = member.mail.filter(status=DeliveryStatus.DELIVERED).select_related("message")
    letters = [
        as_json(
            {"from": sender_of(copy.message, member), "type": copy.message.type, "text": clip(copy.message.text, 6_000)}
        )
        for copy in read
    ]
    calls = [_quoted(call) for call in member.calls.reverse()[:200]][::-1]
    return note(
        "recap",
        notes=clip(notes, room),
        tasks=[as_json(task.state()) for task in member.tasks.filter(status__in=OPEN_TASK)],
        board=clip("\n".join(_board_lines(member)), room // 2),
        letters=clip("\n".join(letters), room),
        calls=clip("\n".join(calls), room),
        last_words=clip(member.last_words, 4_000),
    )


def _board_lines(member: Member) -> list[str]:
    tasks = member.team.tasks.select_related("owner")
    return [f"{task} ({task.status}{f', {task.owner.name}' if task.owner else ''})" for task in tasks]


def _quoted(call: ToolCall) -> str:
    """Quotes a call for the recap. A result that the member has yet to see gets more room."""
    room = 300 if call.reported else 4_000
    return as_json({"tool": call.tool, "input": clip(as_json(call.arguments), 400), "result": clip(call.result, room)})
