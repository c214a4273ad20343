"""Completes a folder's path as it is typed."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from agents.actions.teams import require_creator
from agents.core.text import storable
from agents.queries.projects import open_projects
from dashboard.access import person_of
from dashboard.forms.new_team import unquoted_folder, usable_folder
from dashboard.views.responses import refusable

MOST_OFFERED = 20
MOST_READ = 10_000
LONGEST_PATH = 4_096


@never_cache
@require_safe
@refusable
def complete_folder(request: HttpRequest) -> JsonResponse:
    """Only folders in which a team could start are offered, so nothing outside the allowed roots is named."""
    person = person_of(request)
    require_creator(person)
    typed = unquoted_folder(storable(request.GET.get("workspace", ""))[:LONGEST_PATH])
    projects = open_projects(person).filter(workspace__icontains=typed).values_list("workspace", flat=True)
    roots = [str(root) for root in settings.WORKSPACE_ROOTS if str(root).startswith(typed)]
    candidates = dict.fromkeys([*_folders_beginning_with(typed), *roots, *projects[:MOST_OFFERED]])
    return JsonResponse({"folders": list(islice(filter(usable_folder, candidates), MOST_OFFERED))})


def _folders_beginning_with(typed: str) -> list[str]:
    """Each is spelled as it was typed, with any `~`, since a browser shows only those that hold the typed text."""
    parent, slash, start = typed.rpartition("/")
    place, names = usable_folder(parent + slash), []
    if place:
        with suppress(OSError), os.scandir(Path(place)) as entries:
            names = [entry.name for entry in islice(entries, MOST_READ) if _completes(entry, start)]
    return [f"{parent}/{name}" for name in sorted(names, key=str.casefold)]


def _completes(entry: os.DirEntry[str], start: str) -> bool:
    name = entry.name
    is_shown = name == storable(name) and (start.startswith(".") or not name.startswith("."))
    return is_shown and name.casefold().startswith(start.casefold()) and os.path.isdir(entry)  # noqa: PTH112 (it never raises)
