"""A tool call as an agent tells of it. That comes in pieces, of which a request for permission is only one."""

from dataclasses import dataclass, field, replace
from typing import Any

from agents.llm.messages import Json

ENDED = ("completed", "failed")


@dataclass(frozen=True)
class Diff:
    """`old` and `new` are the whole file, or only the part that changes. A file that is deleted has no `new`."""

    path: str
    old: str
    new: str | None
    meta: Json = field(default_factory=dict)


@dataclass(frozen=True)
class AgentCall:
    """`name` is the first that it was called, since an agent may later title it with text that its model wrote."""

    id: str
    name: str = ""
    title: str = ""
    kind: str = "other"
    status: str = "pending"
    input: Json = field(default_factory=dict)
    output: Any = None
    text: str = ""
    first_text: str = ""  # what it was announced with, which no output can replace
    diffs: tuple[Diff, ...] = ()
    paths: tuple[str, ...] = ()
    meta: Json = field(default_factory=dict)
    exit_code: int | None = None
    plan: tuple[Json, ...] = ()  # A preset fills this in for a tool that only keeps a list of things to do.
    doubt: str = ""  # A preset fills this in for a command that a person must see, whatever the rules allow.

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED

    def updated(self, news: Json) -> "AgentCall":
        """Takes in a `tool_call` or a `tool_call_update`. What that leaves out, or leaves empty, stays as it was."""
        meta, content = news.get("_meta") or {}, news.get("content") or []
        texts = [one["content"].get("text", "") for one in content if one["type"] == "content"]
        printed = value_at(meta, "terminal_output_delta", "data") or value_at(meta, "terminal_output", "data")
        output = news.get("rawOutput", self.output)
        codes = [value_at(meta, "terminal_exit", "exit_code"), value_at(output, "exit_code"), self.exit_code]
        return replace(
            self,
            name=self.name or news.get("name") or news.get("title", ""),
            title=news.get("title") or self.title,
            kind=kind if (kind := news.get("kind", "other")) != "other" else self.kind,
            status=news.get("status", self.status),
            input=self.input | _named(news.get("rawInput")),
            output=output,
            text=self.text + printed if isinstance(printed, str) else "\n".join(texts) or self.text,
            first_text=self.first_text if self.name else "\n".join(texts),
            diffs=tuple(_diff(one) for one in content if one["type"] == "diff") or self.diffs,
            paths=tuple(dict.fromkeys([*self.paths, *(one["path"] for one in news.get("locations") or [])])),
            meta=self.meta | meta,
            exit_code=next((code for code in codes if type(code) is int and abs(code) < 2**31), None),
        )

    def asking(self, request: Json) -> "AgentCall":
        """Takes in the call as a request describes it. Its status there says nothing of its progress."""
        return replace(self.updated(request), status=self.status)


def _diff(content: Json) -> Diff:
    return Diff(content["path"], content.get("oldText") or "", content["newText"], content.get("_meta") or {})


def _named(raw_input: Any) -> Json:
    return raw_input if isinstance(raw_input, dict) else {} if raw_input is None else {"input": raw_input}


def value_at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
