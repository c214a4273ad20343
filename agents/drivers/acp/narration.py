"""Shows an agent's words and thoughts as they come, and logs each stretch of them, and each plan, when it is whole."""

from collections.abc import Callable
from contextlib import ExitStack

from agents.core.events import EventType
from agents.core.secrets import MaskedStream, Secrets
from agents.core.text import clip, storable
from agents.leases.feed import Source
from agents.leases.lease import Lease
from agents.llm.messages import Json
from agents.outbox import record

LONGEST_TEXT = 100_000

_MARKS = {"completed": "Done", "in_progress": "Now", "pending": "To do"}


class Narration:
    """`last_words` are those since the agent's latest call. `reason` is what it said before that call."""

    def __init__(self, lease: Lease, secrets: Callable[[], Secrets]) -> None:
        self._lease, self._secrets = lease, secrets
        self._kind: EventType | None = None
        self._pieces: list[str] = []
        self._stream = ExitStack()
        self._show: Callable[[str], None] | None = None
        self._plan = self.last_words = self.reason = ""

    def add(self, kind: EventType, content: Json) -> None:
        if text := storable(content.get("text", "")):
            if kind != self._kind:
                self.pause()
                self._kind = kind
            self._pieces.append(text)
            self._stream_out("model", text)

    def add_output(self, text: str) -> None:
        if self._kind:
            self.pause()
        self._stream_out("command", storable(text))

    def begin_call(self, *, beside_others: bool) -> None:
        self.pause()
        self.reason, self.last_words = self.last_words or (self.reason if beside_others else ""), ""

    def pause(self) -> None:
        """Logs what has come so far."""
        kind, text = self._kind, "".join(self._pieces).strip()
        self._kind, self._pieces = None, []
        if kind and text:
            text = self._log(kind, text, text)
            self.last_words = text if kind == EventType.SAID else self.last_words
        self.close()

    def close(self) -> None:
        self._stream.close()
        self._show = None

    def plan(self, entries: list[Json]) -> None:
        entries = [entry for entry in entries if entry["status"] in _MARKS]
        plan = "\n".join(f"- **{_MARKS[entry['status']]}:** {' '.join(entry['content'].split())}" for entry in entries)
        if plan and plan != self._plan:
            self.pause()
            done = sum(entry["status"] == "completed" for entry in entries)
            now = next((f": {entry['content']}" for entry in entries if entry["status"] == "in_progress"), "")
            self._log(EventType.PLANNED, f"Plan, {done} of {len(entries)} done{now}", plan)
            self._plan = plan

    def _stream_out(self, source: Source, text: str) -> None:
        if not self._show:
            show, mask = self._stream.enter_context(self._lease.feed.streaming(source)), MaskedStream(self._secrets())
            self._show = lambda piece: show(mask.add(piece))
        self._show(text)

    def _log(self, kind: EventType, words: str, text: str) -> str:
        secrets = self._secrets()
        text = clip(secrets.hidden_in(text), LONGEST_TEXT)
        with self._lease.fenced() as member:
            record(member.team, kind, secrets.hidden_in(words), lane=member.name, message=text)
        return text
