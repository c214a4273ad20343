"""Runs a playbook's stages: one for a lead, or all of them for a person."""

from pathlib import Path

from django.utils.text import slugify

from agents.actions import ledger
from agents.actions.authority import require_admin, require_alive, require_lead, require_right, require_workspace
from agents.actions.fan_out import add_join
from agents.actions.joins import report_to_person
from agents.actions.members import free_name, require_spawnable
from agents.actions.questions import raise_question
from agents.core.errors import Conflict, NotFound, Refusal
from agents.core.schema import MAX_TEXT
from agents.core.states import UNFINISHED, Progress, QuestionKind, Right, RunEnding
from agents.core.teams import MemberSpec
from agents.core.text import as_json, clip
from agents.core.tools.orchestration import RunStage
from agents.formats import playbooks
from agents.formats.playbooks import Playbook, Stage
from agents.models import Join, PlaybookRun, Team, ToolCall, UploadedPlaybook
from agents.outbox import locked, unsettle, warn, writing
from agents.queries.joins import ending_in_words, results_in_words, stage_results
from agents.queries.members import role_names_and_modes
from agents.queries.people import Actor, Person
from agents.queries.playbooks import find_playbook


def upload_playbook(person: Person, data: bytes) -> Playbook:
    """It takes the place of an earlier upload with the same slug."""
    require_admin(person)
    playbook = playbooks.parse(data, role_names_and_modes())
    with writing():
        UploadedPlaybook.objects.update_or_create(slug=playbook.slug, defaults={"playbook": playbook})
    return playbook


def remove_playbook(person: Person, slug: str) -> None:
    require_admin(person)
    with writing():
        removed, _ = UploadedPlaybook.objects.filter(slug=slug).delete()
    if not removed:
        raise NotFound(f"No playbook with the slug {slug!r} has been uploaded.")


def run_playbook(person: Person, team: Team, slug: str, task: str) -> PlaybookRun:
    """Stage after stage, with no model driving it."""
    with locked(team) as team:
        require_right(person, team, Right.OWNER)
        require_alive(team)
        require_workspace(team)
        playbook = find_playbook(team.workspace, slug, team)
        RunStage.parse({"team_slug": slug, "phase_name": playbook.stages[0].name, "task": task})
        if team.playbook_runs.filter(status=Progress.RUNNING).exists():
            raise Conflict("A playbook is already running in this team.")
        for stage in playbook.stages:
            require_spawnable(person, team, _children(team, playbook, stage, task, "", ""))
        unsettle(team)
        return team.playbook_runs.create(playbook=playbook, task=task, conventions=_conventions(team, playbook))


def run_stage(actor: Actor, team: Team, spec: RunStage, call: ToolCall | None = None) -> Join:
    with locked(team) as team:
        require_lead(actor, team)
        require_alive(team)
        require_workspace(team)
        playbook = find_playbook(team.workspace, spec.team_slug, team)
        stages = {stage.name: stage for stage in playbook.stages}
        if spec.phase_name not in stages:
            raise NotFound(f"{playbook.slug} has no stage {spec.phase_name!r}. Its stages are: {', '.join(stages)}.")
        stage = stages[spec.phase_name]
        earlier = _earlier_stages(actor, team, playbook, spec) if spec.context is None else []
        context = as_json(stage_results(earlier)) if spec.context is None else spec.context
        children = _children(team, playbook, stage, spec.task, context, _conventions(team, playbook))
        require_spawnable(actor, team, children)
        join = _open_stage(team, playbook, stage, spec.task, children, call, by_person=isinstance(actor, Person))
        _shut_gate(join, playbook, stage, spec.context or _results_for_card(earlier))
        return join


def _earlier_stages(actor: Actor, team: Team, playbook: Playbook, spec: RunStage) -> list[Join]:
    """Finds the stages of the same job that lead up to this one. Another job's results must never reach it.

    A person's job is known by its task. A lead may word the task anew for each stage, so its job is also the unbroken
    series of stages that it has just run in order.
    """
    places = {stage.name: place for place, stage in enumerate(playbook.stages)}
    ran = team.joins.filter(playbook=playbook.slug, stage__in=places, status=Progress.DONE)
    place, found = places[spec.phase_name], list[Join]()
    for join in (ran.filter(task=spec.task) if isinstance(actor, Person) else ran).reverse():
        is_same_task = join.task == spec.task
        if join.by_person and not is_same_task:
            continue
        if places[join.stage] < place:
            place, found = places[join.stage], [join, *found]
        elif not is_same_task and not (found and places[join.stage] == place):
            break
    return found


def advance_playbook(team: Team) -> None:
    run = team.playbook_runs.filter(status=Progress.RUNNING).first()
    if not run:
        return
    playbook, begun = run.playbook, list(run.stages.all())
    if begun and begun[-1].status in UNFINISHED:
        return
    if begun and (begun[-1].status == Progress.FAILED or len(begun) == len(playbook.stages)):
        _end_playbook(run, begun)
        return
    stage = playbook.stages[len(begun)]
    children = _children(team, playbook, stage, run.task, as_json(stage_results(begun)), run.conventions)
    join = _open_stage(team, playbook, stage, run.task, children, None, by_person=True)
    join.change(playbook_run=run)
    _shut_gate(join, playbook, stage, _results_for_card(begun))


def _end_playbook(run: PlaybookRun, stages: list[Join]) -> None:
    """A stage with no result ends it, since the next would have nothing to go on."""
    last, flawed = stages[-1], [join.stage for join in stages if join.ending != RunEnding.DONE]
    if last.status == Progress.FAILED:
        run.change(status=Progress.FAILED, ending=last.ending)
        verdict = f"ended at the stage {last.stage}, which {ending_in_words(last)}"
    else:
        run.change(status=Progress.DONE, ending=RunEnding.PARTLY_FAILED if flawed else RunEnding.DONE)
        verdict = f"has run, but these stages partly failed: {', '.join(flawed)}" if flawed else "has run"
    report_to_person(run.team, f"The playbook {run.playbook.name} {verdict}.\n\n{results_in_words(last)}")


def _conventions(team: Team, playbook: Playbook) -> str:
    try:
        return playbooks.conventions(playbook, Path(team.workspace))
    except Refusal as fault:
        warn(team, f"{playbook.slug} goes on without its conventions. {fault.message}")
        return ""


def _children(
    team: Team, playbook: Playbook, stage: Stage, task: str, context: str, conventions: str
) -> list[MemberSpec]:
    values = {"task": task, "context": context, "phase": stage.name, "team": playbook.slug}
    children: list[MemberSpec] = []
    for agent in stage.agents:
        instruction = "\n\n".join(filter(None, [conventions, playbooks.expand(agent.instruction, **values)]))
        stem = slugify(agent.role or agent.mode) or "agent"
        children.append(
            MemberSpec(
                name=free_name(team, stem, [child.name for child in children]),
                role=agent.mode,
                prompt=f"In this stage you are the {agent.role}." if agent.role else "",
                message=clip(instruction, MAX_TEXT - 100),
                worktree=playbooks.expand(agent.worktree, **values)[:200].strip() or None if agent.worktree else None,
            )
        )
    return children


def _open_stage(
    team: Team,
    playbook: Playbook,
    stage: Stage,
    task: str,
    children: list[MemberSpec],
    call: ToolCall | None,
    *,
    by_person: bool,
) -> Join:
    return add_join(
        team.lead,
        children,
        call,
        by_person=by_person,
        concurrent=stage.concurrent,
        abort_on_failure=stage.abort_on_child_failure,
        playbook=playbook.slug,
        stage=stage.name,
        task=task,
        status=Progress.QUEUED,
    )


def _shut_gate(join: Join, playbook: Playbook, stage: Stage, given: str) -> None:
    """Asks a person first, if the stage needs that. The card holds what its agents are given, such as a plan."""
    if not stage.require_approval:
        return
    names = ", ".join(map(str, join.runs.all()))
    parts = [
        f"Start the stage {stage.label or stage.name} of {playbook.name}? It spawns {names}.",
        f"The task: {clip(join.task, MAX_TEXT // 10)}",
        f"It goes on from this:\n\n{given}" if given.strip() else "It is given no earlier results.",
    ]
    text = clip("\n\n".join(parts), MAX_TEXT - 100)
    join.change(gate=raise_question(join.parent, QuestionKind.GATE, text, header="Stage", call=join.call))
    if join.call:
        ledger.proceed(join.parent)


def _results_for_card(stages: list[Join]) -> str:
    runs = [(join, run) for join in stages for run in join.runs.all()]
    return "\n\n".join(f"{run}, in the stage {join.stage}:\n{run.error or run.summary}" for join, run in runs)
