"""What the rows of a team have in common."""

from collections.abc import Collection
from contextvars import ContextVar
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

from django.db import models

if TYPE_CHECKING:
    from agents.models.teams import Team

State = dict[str, Any]

# Set for the length of an action. See `Row.from_db`.
loaded_rows: ContextVar[dict[tuple[type, int], Any] | None] = ContextVar("loaded_rows", default=None)


def timestamp(moment: datetime | None) -> str | None:
    return moment and moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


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
        loaded = loaded_rows.get()
        return row if loaded is None else loaded.setdefault((cls, row.pk), row)

    def change(self, **values: Any) -> None:
        """Write these columns and no others, which leaves a lease's heartbeat alone."""
        for name, value in values.items():
            setattr(self, name, value)
        self.save(update_fields=list(values))

    @property
    def root_team_id(self) -> int:
        team: Team = self.team  # type: ignore[attr-defined]
        return team.root_team_id
