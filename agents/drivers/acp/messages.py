"""What a connection hands to the member's runner."""

from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

from agents.llm.messages import Json

SIGN_IN_CODES = (-32000, 401)


@dataclass(frozen=True)
class Update:
    body: Json

    @property
    def kind(self) -> str:
        return str(self.body["sessionUpdate"])


@dataclass(frozen=True)
class Request:
    """A request for permission. `options` gives each kind's id, and `answer` is cancelled if the agent withdraws it."""

    call: Json
    options: dict[str, str]
    answer: Future[str | None] = field(default_factory=Future)

    @property
    def can_be_allowed(self) -> bool:
        """An "always" would hide later calls from us, so only "once" is ever chosen."""
        return "allow_once" in self.options

    def allow(self) -> None:
        self._choose("allow_once")

    def reject(self) -> None:
        self._choose("reject_once")

    def cancel(self) -> None:
        self._choose("")

    def _choose(self, kind: str) -> None:
        with suppress(InvalidStateError):
            self.answer.set_result(self.options.get(kind))


Message = Update | Request


class AgentError(Exception):
    """The agent answered a request with an error."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.needs_sign_in = code in SIGN_IN_CODES
