"""Remembers when each person last looked at the overview."""

from datetime import timedelta

from django.utils import timezone

from agents.models import Team, Visit
from agents.outbox import writing
from agents.queries.folders import disk_is_full
from agents.queries.overview import awaiting_review
from agents.queries.people import Person

# Looks that are closer than this are one visit, so that reloading and coming back from a team keep the page's start.
BREAK = timedelta(minutes=30)
PRECISION = timedelta(minutes=1)
LOOKED_AT_AGAIN = 25


def note_visit(person: Person) -> None:
    """Also has the newest work that awaits review measured again, since no event tells of a merge made by hand."""
    now, last = timezone.now(), Visit.objects.filter(user=person.user).first()
    if (last and now - last.seen_at < PRECISION) or disk_is_full():
        return
    since = (last.seen_at if now - last.seen_at >= BREAK else last.since) if last else None
    unmerged = person.teams().filter(awaiting_review(), parent=None, archived_at=None).exclude(branch="")
    newest = list(unmerged.order_by("-ended_at").values_list("pk", flat=True)[:LOOKED_AT_AGAIN])
    with writing():
        Visit.objects.update_or_create(user=person.user, defaults={"seen_at": now, "since": since})
        # A team that is in the middle of an action is passed over, so that a page never waits for its lock.
        free = Team.objects.filter(pk__in=newest).select_for_update(skip_locked=True).values_list("pk", flat=True)
        Team.objects.filter(pk__in=list(free)).update(refresh_due_at=now)
