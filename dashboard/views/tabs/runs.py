"""A person starts what a lead's tools can: parallel tasks, a swarm, a playbook or one of its stages."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from pydantic import Field

from agents.actions import fan_out, joins, playbooks
from agents.actions.authority import require_right, require_run_here
from agents.actions.members import free_name
from agents.core.errors import InvalidArgument, NotFound
from agents.core.roles import DEFAULT_ROLE
from agents.core.schema import Schema
from agents.core.states import Right
from agents.core.text import counted, headline
from agents.core.tools.orchestration import RunStage, SpawnParallel, SpawnSwarm
from agents.queries.members import all_roles
from agents.queries.playbooks import playbooks_for
from dashboard.access import get_join, get_team, person_of
from dashboard.views.responses import action, done, refusable
from dashboard.views.tabs import posted


class SwarmSize(Schema):
    workers: int = Field(ge=1, le=100)


@require_safe
@refusable
def form(request: HttpRequest, team: str, kind: str) -> HttpResponse:
    """Fetched when it is opened, so that playbooks are not read from the disk at every nudge."""
    person = person_of(request)
    found = get_team(person, team)
    require_right(person, found, Right.OWNER)
    require_run_here(found)
    if kind == "playbook":
        return render(
            request, "tabs/runs/playbook.html", {"team": found, "playbooks": playbooks_for(found.workspace, found)}
        )
    if kind not in ("parallel", "swarm"):
        raise NotFound(f"There is no kind of run named {headline(kind)!r}.")
    context = {"team": found, "roles": sorted(all_roles(found)), "default_role": DEFAULT_ROLE}
    return render(request, f"tabs/runs/{kind}.html", context)


@action
def start_parallel(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    found = get_team(person, team)
    each = {"mode": _role(request), "worktree": "auto" if "worktrees" in request.POST else None}
    tasks = [{"message": line, **each} for line in posted.lines(request, "tasks")]
    options = {"concurrent": "in_order" not in request.POST, "abort_on_child_failure": "abort" in request.POST}
    fan_out.spawn_parallel(person, found, SpawnParallel.parse({"tasks": tasks, **options}))
    return done(request, f"Started {counted(len(tasks), 'task')}.")


@action
def start_swarm(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    found = get_team(person, team)
    names: list[str] = []
    for _ in range(SwarmSize.parse(posted.texts(request, "workers")).workers):
        names.append(free_name(found, "worker", names))
    workers = [{"name": name, "mode": _role(request)} for name in names]
    spec = SpawnSwarm.parse({"workers": workers, "task_list": posted.lines(request, "tasks")})
    fan_out.spawn_swarm(person, found, spec)
    return done(request, f"Started {counted(len(workers), 'worker')} on {counted(len(spec.task_list), 'task')}.")


@action
def start_playbook(request: HttpRequest, team: str) -> HttpResponse:
    person, task = person_of(request), posted.text(request, "task")
    found = get_team(person, team)
    slug, _, stage = posted.text(request, "choice").partition("/")
    context = posted.text(request, "context").strip() or None
    if stage:
        spec = {"team_slug": slug, "phase_name": stage, "task": task, "context": context}
        playbooks.run_stage(person, found, RunStage.parse(spec))
    elif context:
        raise InvalidArgument("context: earlier results are only for a stage that runs alone. Put them in the task.")
    else:
        playbooks.run_playbook(person, found, slug, task)
    return done(request, "Started.")


@action
def stop(request: HttpRequest, team: str, join_id: int) -> HttpResponse:
    person = person_of(request)
    joins.stop_run(person, get_join(person, team, join_id))
    return done(request, "The run is stopped.")


def _role(request: HttpRequest) -> str:
    return posted.text(request, "role") or DEFAULT_ROLE
