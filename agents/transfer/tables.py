"""The rows that an export carries beside its events: runs, transcripts, and columns that no event tells.

A row is written as its columns. It refers to another row by the name under which an import registers that one.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal

from django.core.exceptions import ValidationError as BadColumn
from django.db import models
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from agents.core.branch_record import MergedWork
from agents.core.errors import InvalidArgument
from agents.core.pictures import Digest, Digests
from agents.core.receipt import Receipt
from agents.core.roles import ROLES, Role
from agents.core.secrets import each_text
from agents.core.teams import MemberSpec
from agents.core.text import storable
from agents.formats.playbooks import Playbook
from agents.models import (
    BackgroundProcess,
    Chat,
    Conversation,
    Entry,
    FileWrite,
    FrozenReceipt,
    Join,
    Member,
    ModelCall,
    PlaybookRun,
    Question,
    Run,
    Task,
    Team,
    ToolCall,
)
from agents.models.base import Row, State
from agents.models.fields import JSONText, SchemaText
from agents.transfer.formats.facts import Count, Moment, Text


class _Said(BaseModel):
    type: Literal["text"]
    text: Text


class _Thought(BaseModel):
    type: Literal["thinking"]
    thinking: Text


class _Shown(BaseModel):
    type: Literal["picture"]
    digest: Digest


@dataclass(frozen=True)
class Table:
    """The columns of one table that travel as rows.

    Events make the rows of a table that is not `created`, and only `columns` are added to them. Of a created table all
    columns travel but the `fixed` ones, which take the given values here.
    """

    model: type[Row]
    team: str  # the lookup from a row to its team
    columns: tuple[str, ...] = ()
    created: bool = False
    fixed: dict[str, Any] = field(default_factory=dict)

    @property
    def fields(self) -> list["models.Field[Any, Any]"]:
        own = [one for one in self.model._meta.concrete_fields if not one.primary_key and one.name not in self.fixed]
        return [one for one in own if self.created or one.name in self.columns]


# A closed conversation is never sent to the model. It is only read, as a transcript.
_CLOSED = {"closed": True, "closing": False, "system": "", "tools": "[]", "tools_digest": "", "roster_digest": ""}
_NO_NEXT_CALL: dict[str, Any] = {"parts": [], "replied_at": None, "long_wait": None, "moved_after": 0}
_SPENT_ON = ("prompts_usd", "results_usd", "mail_usd", "output_usd", "cache_write_1h_tokens")
# Each comes after the tables that it refers to.
TABLES = {
    table.model.__name__: table
    for table in (
        Table(Team, "pk", ("title", "goal_pictures", "stopped_by", "stopped_with_parent")),
        Table(Member, "team", ("own_role", "interrupted")),
        Table(Task, "team", ("creator", "reminders", "lead_told")),
        Table(Chat, "team", ("turns", "rounds", "spoke_this_round", "last_speaker", "last_reply")),
        Table(
            Conversation,
            "member__team",
            created=True,
            fixed=_CLOSED | _NO_NEXT_CALL | {"last_write": 0, "waiting_scopes": [], "served_by": ""},
        ),
        Table(Entry, "conversation__member__team", created=True),
        Table(
            ModelCall,
            "team",
            ("reply", "outcome", "completed", "fault", "provider", "region", "started_at", "settled_at", *_SPENT_ON),
        ),
        Table(
            ToolCall,
            "team",
            (
                "reply",
                "path",
                "cwd",
                "safeguard",
                "changed_paths",
                "pictures",
                "reach",
                "pipeline_exit_code",
                "in_background",
                "unasked",
            ),
        ),
        Table(BackgroundProcess, "team", created=True, fixed={"worker": "", "leased_until": None, "kept_in": ""}),
        Table(FileWrite, "team", created=True),
        Table(FrozenReceipt, "team", created=True, fixed={"job": None}),
        Table(Question, "team", ("call", "route_to")),
        Table(PlaybookRun, "team", created=True),
        Table(Join, "team", created=True),
        Table(Run, "join__team", created=True),
    )
}
_LineCount = Annotated[int, Field(ge=0, le=5_000_000)]
# Pages rely on the shape of a JSON column, so one that is not listed here cannot be imported.
_SHAPES: dict[str, TypeAdapter[Any]] = {
    "own_role": TypeAdapter(Role),
    "content": TypeAdapter(list[Annotated[_Said | _Thought | _Shown, Field(discriminator="type")]]),
    **dict.fromkeys(("pictures", "goal_pictures"), TypeAdapter(Digests)),
    "changed_paths": TypeAdapter(list[Text]),
    **dict.fromkeys(("spans", "source_spans"), TypeAdapter(list[tuple[_LineCount, _LineCount, _LineCount]])),
    "task_numbers": TypeAdapter(list[Count]),
    "playbook": TypeAdapter(Playbook),
    "receipt": TypeAdapter(Receipt),
    "work": TypeAdapter(MergedWork),
    "spec": TypeAdapter(MemberSpec),
}
# The kinds of block that travel, and the key that holds each.
_BLOCKS = {"text": "text", "thinking": "thinking", "picture": "digest"}
_MOMENT: TypeAdapter[Any] = TypeAdapter(Moment)


class Names:
    """The names of rows in an export. Most are ids. Events call members and tasks by their team and their own name."""

    def __init__(self, teams: list[Team]) -> None:
        own_names: dict[type[Row], str] = {Member: "name", Task: "number", Chat: "started_seq"}
        self._known: dict[type[models.Model], dict[int, list[Any]]] = {Team: {one.pk: [one.name] for one in teams}}
        for model, own in (own_names | {Question: "id"}).items():
            rows = model._default_manager.filter(team__in=teams).values_list("pk", "team__name", own)
            self._known[model] = {pk: [team, str(name)] for pk, team, name in rows}

    def of(self, model: type[models.Model], pk: int | None) -> list[Any] | None:
        return self._known[model].get(pk or 0) if model in self._known else None if pk is None else [str(pk)]


def rows_of(teams: list[Team]) -> Iterator[State]:
    names = Names(teams)
    for name, table in TABLES.items():
        fields = table.fields
        rows = table.model._default_manager.filter(**{f"{table.team}__in": [team.pk for team in teams]})
        for row in rows.only(*(one.name for one in fields)).order_by("pk").iterator():
            if row_name := names.of(table.model, row.pk):
                yield {
                    "table": name,
                    "name": row_name,
                    "columns": {one.name: _written(row, one, names) for one in fields},
                }


def _written(row: Any, column: "models.Field[Any, Any]", names: Names) -> Any:
    if isinstance(column, models.ForeignKey):
        return names.of(column.related_model, getattr(row, column.attname))
    if column.name == "content":  # Calls and their results travel in their events.
        return [{"type": one["type"], key: one[key]} for one in row.content if (key := _BLOCKS.get(one["type"]))]
    if column.name == "spoke_this_round":
        return [names.of(Member, pk) for pk in row.spoke_this_round]
    if column.name == "own_role":
        return None if row.definition.name in ROLES else asdict(row.definition)
    return to_jsonable_python(getattr(row, column.name))


def read_columns(table: Table, given: State, find: Callable[[type[Any], list[str]], Row | None]) -> State:
    """Checks each value as its column would. Unknown columns are passed over, and missing ones keep their defaults."""
    values = {}
    for column in table.fields:
        try:
            if column.name in given:
                values[column.name] = _read(column, given[column.name], find)
            elif table.created and not (column.has_default() or column.blank):
                raise ValueError
        except (BadColumn, ValidationError, ValueError, TypeError):
            raise InvalidArgument(f"{column.name}: it is missing, has a bad value, or names nothing known") from None
    return values | table.fixed


def _read(column: "models.Field[Any, Any]", value: Any, find: Callable[[type[Any], list[str]], Row | None]) -> Any:
    if isinstance(column, models.ForeignKey) and value is not None:
        value = find(column.related_model, list(map(str, value)))
    if value is None and not column.null:
        raise ValueError
    if value is None or isinstance(column, models.ForeignKey):
        return value
    if column.name == "spoke_this_round":
        return sorted(member.pk for name in value if (member := find(Member, list(map(str, name)))))
    if isinstance(column, JSONText | SchemaText):
        shape = _SHAPES[column.name]
        checked = shape.validate_python(value)
        return checked if isinstance(column, SchemaText) else shape.dump_python(checked, mode="json")
    if isinstance(column, models.DateTimeField):
        return _MOMENT.validate_python(value)
    return value if value == "" and column.empty_strings_allowed else column.clean(each_text(value, storable), None)
