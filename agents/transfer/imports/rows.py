"""Imported rows, which come after all of a team's events and add none."""

from functools import partial

from django.db import IntegrityError, transaction

from agents.actions.pictures import keep
from agents.core.errors import InvalidArgument
from agents.core.purposes import PURPOSES
from agents.models import Chat, ImportedBranch, Member, ModelCall, Question, Task, Team
from agents.models.base import Row
from agents.transfer.formats.entries import Entry
from agents.transfer.formats.facts import BranchFact, PictureFact, RowFact
from agents.transfer.imports.register import Register
from agents.transfer.tables import TABLES, read_columns


def write_row(register: Register, team: Team, entry: Entry, fact: RowFact) -> None:
    """A table from a later version is passed over, as is a row whose event was lost or came after the export began."""
    if (table := TABLES.get(fact.table)) is None:
        return
    row = _find(register, table.model, fact.name)
    if row is None and not table.created:
        return
    values = read_columns(table, fact.columns, partial(_find, register))
    if spec := values.get("spec"):  # Whatever drove it before, a model does here.
        values["spec"] = spec.model_copy(update={"backend": None, "external": False})
    if table.model is ModelCall and not values.get("settled_at", True):
        raise InvalidArgument("settled_at: a model call that has been paid for must have an end")
    if isinstance(row, ModelCall):
        parts = [values.get(f"{purpose}_usd", 0) for purpose in PURPOSES]
        if min(parts) < 0 or sum(parts) > row.cost_usd:  # as when the event that corrected its cost was lost
            values |= {f"{purpose}_usd": 0 for purpose in PURPOSES}
    try:
        with transaction.atomic():
            if row:
                table.model._default_manager.filter(pk=row.pk).update(**values)
            else:
                register.link(table.model._default_manager.create(**values), *fact.name)
    except IntegrityError:
        raise InvalidArgument("it claims something that belongs to another row") from None


def write_branch(register: Register, team: Team, entry: Entry, fact: BranchFact) -> None:
    ImportedBranch.objects.update_or_create(team=team, defaults={"record": fact.record})


def write_picture(register: Register, team: Team, entry: Entry, fact: PictureFact) -> None:
    if fact.picture is None:
        raise InvalidArgument("its data is damaged, or is not that of this picture")
    keep(team, [fact.picture])


def _find(register: Register, model: type[Row], name: list[str]) -> Row | None:
    if model not in (Member, Task, Question, Chat):
        return register.find(model, *name)
    if len(name) != 2 or (team := register.find(Team, name[0])) is None:
        return None
    if model is Chat:
        return next((chat for chat in team.chats.all() if str(chat.started_seq) == name[1]), None)
    return register.find(model, team.pk, name[1])
