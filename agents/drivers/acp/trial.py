"""Tries a backend's agent in an empty folder, so that an administrator learns of a fault before a team does."""

import secrets
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.core.abort import Abort
from agents.core.secrets import Secrets
from agents.core.text import headline
from agents.drivers.acp.agent import Agent, started
from agents.drivers.acp.messages import Request
from agents.models import Backend
from agents.queries.folders import data_dir, sandboxed
from agents.workspace.disk import delete_folder
from agents.workspace.folder import Folder
from agents.workspace.shell.commands import Setting

ANSWER_SECONDS = 120


def try_agent(backend: Backend) -> str:
    """Starts it as a team would, and has its model say one word. Says what happened, or raises the cause."""
    hidden, abort = Secrets(backend.variables.items()), Abort()
    with ExitStack() as held:
        root, name = Path(held.enter_context(TemporaryDirectory())), f"trial-{secrets.token_hex(4)}"
        folder = Folder(root, data_dir(), user=f"{name}/1", find_secrets=lambda _: hidden)
        held.callback(delete_folder, folder.scratch.parent)
        agent = held.enter_context(started(backend, folder, Setting(sandboxed(), {}), abort))
        agent.open_session(abort)
        words, reports_cost = _ask(agent)
    cost = "It reports its cost." if reports_cost else "It reports no cost, so no budget limits it."
    return hidden.hidden_in(f"{headline(agent.title)} works, and answered “{headline(words, 60)}”. {cost}")


def _ask(agent: Agent) -> tuple[str, bool]:
    asked = agent.connection.prompt(agent.session_id, [{"type": "text", "text": "Use no tool, and reply only: OK"}])
    deadline, words, reports_cost, is_over = time.monotonic() + ANSWER_SECONDS, "", False, False
    while not is_over:
        is_over = asked.done() or agent.has_exited
        if time.monotonic() > deadline:
            raise agent.failure(f"started, but its model did not answer within {ANSWER_SECONDS} s.")
        for message in agent.receive():
            if isinstance(message, Request):
                message.reject()
            elif message.kind == "agent_message_chunk":
                words += message.body["content"].get("text", "")
            else:
                reports_cost |= "cost" in message.body
    agent.answer_in(asked)
    if not words.strip():
        raise agent.failure("started, but its model gave no answer. Check its model and its key.")
    return words, reports_cost
