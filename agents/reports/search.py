"""Finds the events of a team that hold a phrase, in their own words or in what opening them shows."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThan

from agents.core.events import EventType
from agents.core.search import Phrase, excerpt
from agents.models import Event, ToolCall
from agents.outbox.log import SEARCHED_CHARACTERS

# Their words leave out some of what they carry, such as a memory's tags or a task's description.
_TOLD_IN_DATA = (EventType.MEMORY_WRITTEN, EventType.CONTEXT_UPDATED, EventType.TASK_CREATED, EventType.QUESTION_ASKED)
_CALL_TEXTS, _CALL_VALUES = ("result", "printed"), ("input", "edited_input")


def holding(phrase: Phrase) -> Q:
    """A filter for events. That of a tool call or a request also stands for the call's arguments and result."""
    has_more = Q(type__in=_TOLD_IN_DATA) | Q(GreaterThan(Length("text"), SEARCHED_CHARACTERS))
    call = ToolCall.objects.filter(_in_columns(phrase, _CALL_TEXTS, _CALL_VALUES), pk=OuterRef("call"))
    return (
        _in_columns(phrase, texts=["text"])
        | (has_more & _in_columns(phrase, values=["data"]))
        | Q(Exists(call), call__isnull=False)
    )


def _in_columns(phrase: Phrase, texts: Sequence[str] = (), values: Sequence[str] = ()) -> Q:
    """SQLite calls Python for each regular expression, so it first passes over the rows that cannot match."""
    patterns = dict.fromkeys(texts, phrase.pattern) | dict.fromkeys(values, phrase.json_pattern)
    found = Q()
    for column, pattern in patterns.items():
        is_sifted = connection.vendor == "sqlite" and phrase.plain_part
        possible = Q((f"{column}__icontains", phrase.plain_part)) if is_sifted else Q((f"{column}__gt", ""))
        found |= possible & Q((f"{column}__regex", pattern))
    return found


def excerpts(events: Sequence[Event], phrase: Phrase) -> dict[int, str]:
    """By the number of each event, the line in which the phrase was found."""
    calls = ToolCall.objects.only(*_CALL_TEXTS, *_CALL_VALUES).in_bulk([event.call for event in events if event.call])
    found = {}
    for event in events:
        call = calls.get(event.call)
        behind = [getattr(call, column) for column in (*_CALL_TEXTS, *_CALL_VALUES)] if call else event.data
        lines = (excerpt(text, phrase) for text in _texts_in([event.text, behind]))
        found[event.seq] = next(filter(None, lines), "")
    return found


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif value is not None:
        yield str(value)
