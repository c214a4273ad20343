"""Starts a member's conversations, and appends to them. Nothing in one is ever changed."""

import json
from dataclasses import dataclass, field

from agents.actions import mail, repository_files
from agents.actions.checkpoints import lost_its_conversation
from agents.core.events import EventType
from agents.core.purposes import Makeup
from agents.core.states import CallStatus
from agents.core.text import digest
from agents.drivers.model import guidance, pictures, prompting
from agents.formats.playbooks import Found
from agents.formats.repository.found import RepositoryFiles
from agents.leases.lease import Lease
from agents.llm.messages import THINKING_BLOCKS, Json, encode
from agents.models import Conversation, Entry, Member, Message, ToolCall
from agents.models.step_reads import entries_after, unreported_calls
from agents.outbox import record
from agents.queries.repository_files import present_files
from agents.queries.stale import stale_files
from agents.repository.readying import ready_folder
from agents.tools.catalog import tools_for

LISTED_STALE_FILES = 30


@dataclass
class History:
    """A runner's copy of its member's conversation, so that each step reads only the new entries."""

    conversation_id: int = 0
    moved_after: int = 0
    last_entry_id: int = 0
    tools: list[Json] = field(default_factory=list)
    messages: list[Json] = field(default_factory=list)
    new_ids: dict[str, str] = field(default_factory=dict)  # of the latest reply's calls, if it was another provider's

    def update(self, conversation: Conversation) -> None:
        if (conversation.pk, conversation.moved_after) != (self.conversation_id, self.moved_after):
            self.conversation_id, self.moved_after, self.last_entry_id = conversation.pk, conversation.moved_after, 0
            self.tools, self.messages, self.new_ids = json.loads(conversation.tools), [], {}
        for entry in entries_after(conversation, self.last_entry_id):
            content = pictures.expanded(conversation, entry.content)
            if entry.role == "assistant" and entry.pk <= self.moved_after:
                content, self.new_ids = _for_another_provider(content, entry.pk)
            elif entry.role == "assistant":
                self.new_ids = {}
            elif self.new_ids:
                content = [_renamed(block, "tool_use_id", self.new_ids) for block in content]
            self.messages.append({"role": entry.role, "content": content})
            self.last_entry_id = entry.pk


def _for_another_provider(reply: list[Json], entry_id: int) -> tuple[list[Json], dict[str, str]]:
    """Takes out a reply's thinking, and gives its calls new ids. A gateway's may repeat, or have odd characters."""
    calls = [block["id"] for block in reply if block.get("type") == "tool_use"]
    new_ids = {old: f"toolu_{entry_id}_{number}" for number, old in enumerate(calls)}
    kept = (block for block in reply if block.get("type") not in THINKING_BLOCKS)
    return [_renamed(block, "id", new_ids) for block in kept], new_ids


def _renamed(block: Json, key: str, new_ids: dict[str, str]) -> Json:
    return block | {key: new_ids[block[key]]} if block.get(key) in new_ids else block


@dataclass(frozen=True)
class Opening:
    """The files that a new conversation's prompt quotes."""

    files: RepositoryFiles
    playbooks: list[Found]


def read_opening(lease: Lease) -> Opening:
    ready_folder(lease)
    return Opening(present_files(lease.member.team), prompting.playbook_list(lease.member))


def start(member: Member, opening: Opening) -> None:
    """Starts a conversation. After the first, each begins with what the database knows of the earlier ones."""
    lost, earlier = lost_its_conversation(member), member.conversations.last()
    if earlier:
        earlier.change(closed=True)  # one with no entries is still open
    files = repository_files.follow(member.team.root, opening.files)
    system, tools = prompting.system_prompt(member, files, opening.playbooks), tools_for(member)
    size = len(system.encode()) + len(tools.as_json)
    conversation = Conversation.objects.create(
        member=member,
        system=system,
        tools=tools.as_json,
        tools_digest=tools.digest,
        waiting_scopes=guidance.waiting_scopes(files),
        last_write=member.team.root.last_write,
        uncounted_bytes=size,
        parts=list(Makeup().plus(prompts=size)),
    )
    blocks = _roster_news(member, conversation)
    goes_on = bool(earlier or lost or member.source_id)  # an imported member has a past too
    blocks += pictures.opening_note(member, goes_on=goes_on)
    if goes_on:
        blocks.append(prompting.recap(member, earlier.notes if earlier else ""))
        _take_results(member)
        event_type = EventType.RESPAWNED if lost else EventType.CONVERSATION_STARTED
        record(member.team, event_type, "Began a new conversation", lane=member.name, name=member.name)
    append(conversation, "user", blocks)


def move_to(conversation: Conversation, service: str) -> None:
    """Keeps the conversation when the provider changes, but no longer sends the thinking that another has signed."""
    if conversation.served_by != service:
        conversation.change(served_by=service, moved_after=conversation.entries.values_list("pk", flat=True).last())


def append(conversation: Conversation, role: str, content: list[Json], letters: list[Json] | None = None) -> Entry:
    """`letters` are those of the blocks that are mail, whose cost is told apart from that of results and notes."""
    content = pictures.admit(conversation, content)
    results = _size(conversation, [block for block in content if block["type"] == "tool_result"])
    rest = _size(conversation, [block for block in content if block["type"] != "tool_result"])
    of_mail = min(_size(conversation, letters or []), rest)
    makeup = conversation.makeup.plus(prompts=rest - of_mail, results=results, mail=of_mail)
    conversation.change(uncounted_bytes=conversation.uncounted_bytes + results + rest, parts=list(makeup))
    return Entry.objects.create(conversation=conversation, role=role, content=content)


def _size(conversation: Conversation, blocks: list[Json]) -> int:
    """A picture counts as the text that would cost as many tokens."""
    return len(encode(blocks)) + 3 * pictures.tokens_in(conversation, blocks) if blocks else 0


def add_note(conversation: Conversation, template: str, **values: object) -> None:
    append(conversation, "user", [prompting.note(template, **values)])


def catch_up(member: Member, conversation: Conversation) -> None:
    """Append the last reply's results, then either the member's news or a request for its hand-over notes."""
    if conversation.closing:
        return
    calls = _take_results(member)
    blocks = _result_blocks(calls)
    if _is_spent(member, conversation, calls, blocks):
        conversation.change(closing=True)
        append(conversation, "user", [*blocks, prompting.note("hand_over")])
        return
    news = []
    if letters := [block for message in mail.take_mail(member) for block in _letter(message, member)]:
        news = [*_roster_news(member, conversation), *letters]
    elif not blocks and _ends_with_final_reply(conversation):
        news = [prompting.note("carry_on")]
    if blocks := [*blocks, *_instructions_due(member, conversation, calls), *_file_news(member, conversation), *news]:
        append(conversation, "user", blocks, letters)


def append_results(member: Member, conversation: Conversation) -> None:
    append(conversation, "user", _result_blocks(_take_results(member)))


def _letter(message: Message, reader: Member) -> list[Json]:
    return [prompting.letter(message, reader), *pictures.attached(message.pictures)]


def _instructions_due(member: Member, conversation: Conversation, calls: list[ToolCall]) -> list[Json]:
    due = guidance.take_due(member, conversation, calls)
    return [prompting.note("repository_instruction", instruction=one) for one in due]


def _file_news(member: Member, conversation: Conversation) -> list[Json]:
    """A note on the files that have changed since the member saw them. While nothing is written, this reads nothing."""
    latest = member.team.root.last_write
    if latest <= conversation.last_write:
        return []
    files = stale_files(member, conversation)
    conversation.change(last_write=latest)
    listed = files[:LISTED_STALE_FILES]
    return [prompting.note("stale_files", files=listed, more=len(files) - len(listed))] if files else []


def _take_results(member: Member) -> list[ToolCall]:
    finished = unreported_calls(member)
    for call in finished:
        call.change(reported=True)
    return finished


def _result_blocks(calls: list[ToolCall]) -> list[Json]:
    return [*map(_result_block, calls), *pictures.of_rejections(calls)]


def _result_block(call: ToolCall) -> Json:
    content = pictures.result_content(call, call.result or "[No output.]")
    block = {"type": "tool_result", "tool_use_id": call.tool_use_id, "content": content}
    return block if call.status == CallStatus.DONE else {**block, "is_error": True}


def _is_spent(member: Member, conversation: Conversation, calls: list[ToolCall], results: list[Json]) -> bool:
    """Whether it is near the context limit or offers outdated tools. A new conversation always gets one step."""
    tokens = conversation.likely_tokens + sum(len(call.result) for call in calls) // 3
    tokens += pictures.tokens_in(conversation, results)
    is_full = tokens >= member.team.root.settings.context_limit or pictures.would_be_full(conversation, results)
    outdated = conversation.tools_digest != tools_for(member).digest
    return conversation.counted_tokens > 0 and (outdated or is_full)


def _roster_news(member: Member, conversation: Conversation) -> list[Json]:
    roster = prompting.roster(member)
    if digest(roster) == conversation.roster_digest:
        return []
    conversation.change(roster_digest=digest(roster))
    return [roster]


def _ends_with_final_reply(conversation: Conversation) -> bool:
    """Whether the model spoke last and had not merely paused. The API refuses a request that ends so."""
    role, outcome = conversation.entries.values_list("role", "model_call__outcome").last() or ("", "")
    return role == "assistant" and outcome != "pause_turn"
