"""Pictures in a conversation. An entry holds a reference, which becomes the same `image` block at every request."""

import base64
from collections.abc import Callable, Iterator

from agents.core.model_faults import ModelFault
from agents.core.pictures import name_of
from agents.core.states import CallStatus, DeliveryStatus
from agents.core.text import headline
from agents.drivers.model import prompting
from agents.llm.messages import Json
from agents.models import Conversation, Member, Message, Picture, ToolCall, preferences
from agents.queries.members import model_of

# The API takes 100 pictures and 32 MB in a request, and base64 adds a third. No conversation holds more than these.
MOST_PICTURES, MOST_BYTES = 100, 15_000_000
# It is handed over once it is this full, so that the next step's pictures nearly always have room.
FULL = 0.7
# A model that has refused a member's pictures this often is taken to read only text.
REFUSALS = 2
LISTED_MESSAGES = 10

_REFERENCE = "picture"


def references(digests: list[str] | None) -> list[Json]:
    return [{"type": _REFERENCE, "digest": digest} for digest in digests or ()]


def attached(digests: list[str] | None) -> list[Json]:
    """What follows a person's message or rejection that has pictures."""
    names = [name_of(digest) for digest in digests or ()]
    return [prompting.note("attached", names=names), *references(digests)] if names else []


def result_content(call: ToolCall, text: str) -> str | list[Json]:
    """The API takes only text in a result that is an error, so a rejection's pictures come after the results."""
    has_pictures = call.pictures and call.status == CallStatus.DONE
    return [{"type": "text", "text": text}, *references(call.pictures)] if has_pictures else text


def of_rejections(calls: list[ToolCall]) -> list[Json]:
    digests = [digest for call in calls if call.status != CallStatus.DONE for digest in call.pictures or ()]
    return attached(list(dict.fromkeys(digests)))


def opening_note(member: Member, *, goes_on: bool) -> list[Json]:
    """Names the pictures that people gave, for a new conversation. It costs far less than showing them all again."""
    root, given = member.team.root, list[tuple[str, list[str]]]()
    if root.goal_pictures and (goes_on or not member.mail.filter(message__pictures=root.goal_pictures).exists()):
        given.append(("the goal", root.goal_pictures))
    if goes_on:
        read = Message.objects.filter(deliveries__member=member, deliveries__status=DeliveryStatus.DELIVERED)
        messages = list(read.exclude(pictures=None).reverse()[:LISTED_MESSAGES])[::-1]
        given += [(repr(headline(one.text)), one.pictures) for one in messages if one.pictures != root.goal_pictures]
        rejected = member.calls.filter(status=CallStatus.REJECTED, reported=False).exclude(pictures=None)
        given += [(f"the rejection of {headline(str(call))}", call.pictures) for call in rejected[:LISTED_MESSAGES]]
    was_refused = goes_on and (last := member.model_calls.last()) and last.fault == ModelFault.PICTURE
    listed = [(source, [name_of(digest) for digest in digests]) for source, digests in given]
    return [prompting.note("pictures", given=listed, was_refused=was_refused)] if given or was_refused else []


def tokens_in(conversation: Conversation, content: list[Json]) -> int:
    stored = _stored(conversation, content)
    return sum(stored[digest].tokens for digest in _digests(content) if digest in stored)


def would_be_full(conversation: Conversation, content: list[Json]) -> bool:
    stored = _stored(conversation, content)
    sizes = [stored[digest].size for digest in _digests(content) if digest in stored]
    count, size = conversation.pictures + len(sizes), conversation.picture_bytes + sum(sizes)
    return count >= FULL * MOST_PICTURES or size >= FULL * MOST_BYTES


def admit(conversation: Conversation, content: list[Json]) -> list[Json]:
    """Counts the pictures that are about to be appended, and puts a note in the place of any that cannot be sent."""
    if not any(_digests(content)):
        return content
    member, stored = conversation.member, _stored(conversation, content)
    refusals = member.model_calls.filter(fault=ModelFault.PICTURE, model=model_of(member, preferences())).count()

    def admitted(digest: str) -> Json:
        if digest not in stored:
            return _left_out(digest, "it is no longer stored")
        if refusals >= REFUSALS:
            return _left_out(digest, "your model takes no pictures")
        count, size = conversation.pictures + 1, conversation.picture_bytes + stored[digest].size
        if count > MOST_PICTURES or size > MOST_BYTES:
            return _left_out(digest, "this conversation is full. Read it again in the next, with fewer at once")
        conversation.change(pictures=count, picture_bytes=size)
        return references([digest])[0]

    return _replaced(content, admitted)


def expanded(conversation: Conversation, content: list[Json]) -> list[Json]:
    """Gives an entry's content as the API takes it."""

    def image(digest: str) -> Json:
        row = Picture.objects.get(team=conversation.member.root_team_id, digest=digest)
        source = {"type": "base64", "media_type": row.media_type, "data": base64.b64encode(row.data).decode()}
        return {"type": "image", "source": source}

    return _replaced(content, image) if conversation.pictures else content


def _left_out(digest: str, why: str) -> Json:
    return prompting.note("picture_left_out", name=name_of(digest), why=why)


def _stored(conversation: Conversation, content: list[Json]) -> dict[str, Picture]:
    if not (digests := set(_digests(content))):
        return {}
    rows = Picture.objects.filter(team=conversation.member.root_team_id, digest__in=digests).defer("data")
    return {row.digest: row for row in rows}


def _holds_blocks(block: Json) -> bool:
    return block.get("type") == "tool_result" and isinstance(block.get("content"), list)


def _digests(content: list[Json]) -> Iterator[str]:
    for block in content:
        if block.get("type") == _REFERENCE:
            yield block["digest"]
        elif _holds_blocks(block):
            yield from _digests(block["content"])


def _replaced(content: list[Json], replacement: Callable[[str], Json]) -> list[Json]:
    def replaced(block: Json) -> Json:
        if block.get("type") == _REFERENCE:
            return replacement(block["digest"])
        return block | {"content": _replaced(block["content"], replacement)} if _holds_blocks(block) else block

    return [replaced(block) for block in content]
