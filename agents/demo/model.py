"""The demo's model. It keeps no state: each answer comes from playing a part through the conversation so far.

So the demo survives a restart, and runs on any worker.
"""

import re
from collections.abc import Callable
from functools import cache

from agents.demo import lead, teammates
from agents.demo.parts import SILENCE, Part
from agents.demo.prompt import Prompt
from agents.demo.server import Answer, call, say, serve, use
from agents.llm.messages import Endpoint

_PARTS: dict[str, Callable[[Prompt], Part[None]]] = {
    "lead": lead.lead,
    "scout": teammates.scout,
    "coder": teammates.coder,
    "tester": teammates.tester,
    "reviewer": teammates.reviewer,
}
_IN_THE_CHAT = {
    "scout": "Orders that were already charged a cent short stay as they are. Someone should count them.",
    "coder": "The signature of `to_cents` is the same, so no caller has to change.",
}
_ONLY_A_SCRIPT = "My replies in this demo are scripted, so I cannot act on that. With a real model, I would."


@cache
def demo_endpoint() -> Endpoint:
    return serve(respond)


def respond(prompt: Prompt) -> Answer:
    if aside := _aside(prompt):
        return aside
    if "This is a new conversation" in prompt.text:  # as after an upgrade, when the part would begin all over again
        return SILENCE if prompt.step else say("My script cannot go on from a summary. Please start the demo again.")
    answer = _play(prompt)
    spoken_to = '<mail from="human"' in prompt.news or (prompt.member not in _PARTS and "<mail" in prompt.news)
    return say(_ONLY_A_SCRIPT) if answer == SILENCE and spoken_to else answer


def _aside(prompt: Prompt) -> Answer | None:
    """An answer to something that can come at any point of a part, and does not move it on."""
    if request := re.search(r'type="shutdown_request" request_id="([\w-]+)"', prompt.news):
        return use(call("send_message", type="shutdown_approved", request_id=request[1]))
    if "It is your turn in a group chat" in prompt.news:
        return say(_IN_THE_CHAT.get(prompt.member, "I have nothing to add to my report."))
    return None


def _play(prompt: Prompt) -> Answer:
    if prompt.member not in _PARTS:
        return SILENCE
    replies = [index for index, message in enumerate(prompt.messages) if message["role"] == "assistant"]
    earlier = [Prompt({**prompt.body, "messages": prompt.messages[:index]}) for index in replies]
    first, *later = [*(one for one in earlier if not _aside(one)), prompt]
    part = _PARTS[prompt.member](first)
    try:
        answer = next(part)
        for one in later:
            answer = part.send(one)
    except StopIteration:
        return SILENCE
    return answer
