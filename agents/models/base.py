"""What the rows of a team have in common."""

from collections.abc import Collection
from contextvars import ContextVar
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, Self, cast

from django.db import models

if TYPE_CHECKING:
    from agents.models.teams import Team

State = dict[str, Any]

# Set for the length of an action. See `Row.from_db`.
loaded_rows: ContextVar[dict[tuple[Any, Any], Any] | None] = ContextVar("loaded_rows", default=None)


def timestamp(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None


@cache
def _foreign_keys(model: type[models.Model]) -> list["models.ForeignKey[Any, Any]"]:
    return [field for field in model._meta.concrete_fields if isinstance(field, models.ForeignKey)]


class Row(models.Model):
    """A row that is only written under its root team's lock."""

    class Meta:
        abstract = True

    def save(self, *args: Any, **options: Any) -> None:
        super().save(*args, **options)
        if (loaded := loaded_rows.get()) is not None:
            loaded[type(self), self.pk] = self

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any], **options: Any) -> Self:
        """Inside an action one row is one object, however it was reached, so no code acts on a stale copy."""
        row = super().from_db(db, field_names, values, **options)
        if (loaded := loaded_rows.get()) is None:
            return row
        if (cls, row.pk) not in loaded:
            loaded[cls, row.pk] = row
            for key in _foreign_keys(cls):  # following a key to a row that is here already needs no query
                if related := loaded.get((key.related_model, vars(row).get(key.attname))):
                    key.set_cached_value(row, related)
        return cast(Self, loaded[cls, row.pk])

    def change(self, **values: Any) -> None:
        """Write these columns and no others, which leaves a lease's heartbeat alone."""
        for name, value in values.items():
            setattr(self, name, value)
        self.save(update_fields=list(values))

    @property
    def root_team_id(self) -> int:
        team: Team = self.team  # type: ignore[attr-defined]
        return team.root_team_id
