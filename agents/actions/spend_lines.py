"""Keeps the spend lines equal to the model calls. Each function needs its team's lock."""

from collections import Counter, defaultdict
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Q

from agents.core.days import quarter_of
from agents.core.purposes import PURPOSES
from agents.models import ModelCall, SpendLine, Team

Figures = dict[str, int | Decimal]

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")
_COPIED = ("cost_usd", *(f"{purpose}_usd" for purpose in PURPOSES), *_TOKENS)


class _Key(NamedTuple):
    member_id: int | None
    quarter: datetime
    model: str
    billed: bool
    task_id: int | None

    @classmethod
    def of(cls, call: ModelCall) -> "_Key":
        return cls(call.member_id, quarter_of(call.started_at), call.model, call.billed, call.task_id)


def figures_of(call: ModelCall) -> Figures:
    """Gives what a call puts on its line, which is nothing until it is settled."""
    figures = {
        "calls": 1,
        "estimated_usd": call.cost_usd * call.estimated,
        "guessed_usd": call.cost_usd * call.price_guessed,
        **{name: getattr(call, name) for name in _COPIED},
    }
    return figures if call.settled_at else dict.fromkeys(figures, 0)


def enter(call: ModelCall, before: Figures) -> None:
    """Puts a call on its line, less what was there of it before. That takes one query, unless the line is new."""
    key, added = _Key.of(call), {name: value - before[name] for name, value in figures_of(call).items()}
    if not _add(key, added):
        SpendLine.objects.create(**key._asdict(), **_names(call.team.root), **added)


def enter_for_deleted_team(call: ModelCall, before: Figures) -> None:
    """Adds the rest of a call whose team was deleted under it. It needs no lock, since nobody else has this line."""
    added = {name: value - before[name] for name, value in figures_of(call).items()}
    key = _Key.of(call)._replace(member_id=None, task_id=None)
    SpendLine.objects.create(**key._asdict(), **_names(call.team.root) | {"team": None}, **added)


def detach(root: Team) -> None:
    """Leaves of a team that is being deleted only what is on the bill."""
    SpendLine.objects.filter(team=root, billed=False).delete()
    SpendLine.objects.filter(team=root).update(team=None)


def recount(root: Team) -> None:
    """Rebuilds a team's lines from its calls, for whatever writes calls without charging them, such as an import."""
    sums: dict[_Key, Counter[str]] = defaultdict(Counter)
    calls = ModelCall.objects.filter(Q(team=root) | Q(team__ancestor=root)).exclude(settled_at=None)
    for call in calls.defer("outcome").iterator():
        sums[_Key.of(call)].update(figures_of(call))
    SpendLine.objects.filter(team=root).delete()
    names = _names(root)
    SpendLine.objects.bulk_create(SpendLine(**key._asdict(), **names, **figures) for key, figures in sums.items())


def _add(key: _Key, added: Figures) -> bool:
    """Says whether there was such a line. It is SQL because every step runs it, and a queryset is slow to build."""
    sums = ", ".join(f"{name} = {name} + %s" for name in added)
    # Once a task is deleted, several lines have none.
    line = (
        "SELECT MIN(id) FROM agents_spendline "
        "WHERE member_id = %s AND quarter = %s AND model = %s AND billed = %s AND COALESCE(task_id, 0) = %s"
    )
    quarter = connection.ops.adapt_datetimefield_value(key.quarter)
    values: list[Any] = [*added.values(), key.member_id, quarter, key.model, key.billed, key.task_id or 0]
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE agents_spendline SET {sums} WHERE id = ({line})", values)
        return bool(cursor.rowcount)


def _names(root: Team) -> dict[str, Any]:
    return {
        "team": root,
        "team_name": root.name,
        "project": root.project,
        "project_name": root.project.name if root.project else "",
        "person": root.created_by.get_username() if root.created_by else "",
    }
