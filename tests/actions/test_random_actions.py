"""Seeded random actions by people and agents, with what must hold after each."""

import random
from collections import Counter, defaultdict
from contextlib import suppress

import pytest

from agents.actions import (
    answers,
    checks,
    controls,
    joins,
    lifecycle,
    members,
    messages,
    playbooks,
    requests,
    tasks,
    unknowns,
)
from agents.core.errors import Refusal
from agents.core.teams import MemberSpec, TeamChanges
from agents.core.tools.orchestration import RunStage
from agents.core.tools.team import TaskChanges, TaskCreate
from agents.models import Delivery, Entry, ModelCall, PermissionRequest, Run, ToolCall
from agents.outbox import locked
from agents.queries.checks import due_runs
from agents.queries.outcomes import team_outcome
from agents.repository.checks import carry_out
from agents.repository.jobs import run_jobs
from agents.worker import runner, sweep
from tests.harness.scripted import call, dropped, http_error, say, use
from tests.harness.swarm import assert_log_matches_tables, events, make_repository, run_git
from tests.timeline.checks import assert_a_fresh_fold_gives_the_same, assert_the_timeline_is_sound

NAMES = ["lead", "a", "b", "c", "d"]
STATUSES = ["completed", "completed", "cancelled", "pending", "in_progress"]


class World:
    def __init__(self, swarm, seed, **spec):
        self.swarm, self.person, self.random = swarm, swarm.person, random.Random(seed)
        self.team = swarm.team("a", "b:manager", "c:junior-engineer", budget_usd=1000, **spec)
        self.letters = 0
        swarm.script.always["*"] = self.reply

    def pick(self, choices):
        return self.random.choice(list(choices) or [None])

    def letter(self):
        self.letters += 1
        return f"letter-{self.letters}."

    def task_id(self):
        return self.random.randint(1, 6)

    def reply(self, prompt):
        luck = self.random.random()
        if luck < 0.08:
            return self.pick([http_error(400), dropped(say("Half of a")), say("", stop_reason="max_tokens")])
        if luck < 0.55:
            return say(self.pick(["", "", self.letter()]))
        return use(*(self.tool_call() for _ in range(self.random.randint(1, 3))))

    def tool_call(self):
        name, number = self.pick(NAMES), self.random.randint(1, 2)
        return self.pick(
            [
                call("task_create", subject="Task", blocked_by=[self.task_id()] * (number - 1)),
                call("task_update", task_id=self.task_id(), owner=name),
                call("task_update", task_id=self.task_id(), status=self.pick(STATUSES)),
                call("task_update", task_id=self.task_id(), add_blocked_by=[self.task_id()]),
                call("send_message", to=name, text=self.letter()),
                call("send_message", type="broadcast", text=self.letter()),
                call("send_message", type="shutdown_request", to=name),
                call("send_message", type="shutdown_approved", request_id=f"shutdown-{number}"),
                call("send_message", type="plan_approval_request", text=self.letter()),
                call("send_message", type="plan_approval_response", request_id=f"plan-{number}", approve=True),
                call("spawn_agent_inline", prompt="", message=self.letter()),
                call("swarm_ask_user", question="Which?"),
                call("swarm_interrupt", name=name),
                call("swarm_start_chat", topic="Topic", max_turns=2),
                call("swarm_next_turn", turns=number),
                call("swarm_wait"),
                call("write_file", path="shared.txt", content=name),
            ]
        )

    def act(self):
        person, team = self.person, self.team
        member, task = self.pick(team.members.all()), self.pick(team.tasks.all())
        request, question = self.pick(self.swarm.requests()), self.pick(self.swarm.questions())
        due = self.pick(sweep.due_members())
        choices = [
            (14, lambda: due and runner.advance(due)),
            (3, lambda: messages.send(person, team, self.pick([*NAMES, "*"]), self.letter())),
            (2, lambda: tasks.create_task(person, team, TaskCreate(subject="Task"))),
            (1, lambda: task and tasks.update_task(person, task, TaskChanges(owner=self.pick([member.name, ""])))),
            (1, lambda: task and tasks.update_task(person, task, TaskChanges(status=self.pick(STATUSES)))),
            (2, lambda: task and tasks.update_task(person, task, TaskChanges(description=self.letter()))),
            (2, lambda: request and requests.approve(person, request)),
            (1, lambda: request and requests.reject(person, request, stop=self.pick([True, False]))),
            (3, lambda: question and answers.answer(person, question, self.pick(question.options) or "That one")),
            (1, lambda: lifecycle.interrupt(person, member)),
            (1, lambda: lifecycle.stop(person, member)),
            (3, lambda: lifecycle.retry(person, member)),
            (1, lambda: members.spawn(person, team, [MemberSpec(name="d")])),
            (0.5, lambda: controls.pause(person, team)),
            (3, lambda: controls.resume(person, team)),
            (0.2, lambda: controls.terminate(person, team)),
            (3, lambda: controls.reopen(person, team)),
        ]
        weights, actions = zip(*choices, strict=True)
        with suppress(Refusal):
            self.random.choices(actions, weights)[0]()


def assert_the_board_is_sound(team):
    at_work = list(team.tasks.filter(status="in_progress").values_list("owner", flat=True))
    assert len(at_work) == len(set(at_work))
    for task in team.tasks.all():
        if task.is_open:
            assert (task.status == "blocked") == any(blocker.is_open for blocker in task.blocked_by.all())
            assert task.owner.live if task.owner else task.status != "in_progress"


def assert_no_task_passes_from_one_owner_straight_to_another(team):
    owners = {}
    for event in team.events.filter(subject__startswith="task:"):
        before, now = owners.get(event.subject), event.data["task"]["owner"]
        assert not (before and now and before != now), event.text
        owners[event.subject] = now


def assert_mail_is_delivered_once_or_shown_as_not(team):
    read = Counter(number for event in events(team, "mail-delivered") for number in event["messages"])
    assert read == Counter(Delivery.objects.filter(status="delivered").values_list("message", flat=True))
    for copy in Delivery.objects.select_related("message", "member"):
        assert copy.member.live or copy.status != "queued"
        assert copy.member.status != "idle" or copy.status != "queued" or not copy.wakes
        if copy.message.text.startswith("letter-"):
            entries = Entry.objects.filter(conversation__member=copy.member, role="user")
            letters = [block.get("text", "") for entry in entries for block in entry.content]
            times = sum(f">\n{copy.message.text}\n" in letter for letter in letters)
            assert times == (copy.status == "delivered")


def assert_mail_that_was_not_read_says_why(team):
    for copy in Delivery.objects.select_related("member"):
        assert (copy.status == "undeliverable") == bool(copy.reason)
        assert copy.status != "undeliverable" or not copy.member.live
    states = {}
    for event in team.events.all():
        if member := event.data.get("member"):
            states[member["name"]] = member["status"]
        elif event.type == "swarm/role-message" and event.data["to"] == "*":
            meant = {name for name, status in states.items() if status != "completed"} - {event.data["from"]}
            copies = Delivery.objects.filter(message=event.data["id"])
            assert set(copies.values_list("member__name", flat=True)) == meant


def assert_changes_to_tasks_are_heard_before_the_next_step(team):
    """From the log alone. A member owes a reading from each change, and must have paid before it calls the model."""
    board, owed, log = {}, defaultdict(list), list(team.events.all())
    creators = dict(team.tasks.values_list("number", "creator__name"))
    about = dict(team.messages.exclude(about_task=None).values_list("pk", "about_task__number"))
    is_alive, heard = True, 0
    for event in log:
        is_alive = event.data["team"]["status"] != "terminated" if event.subject == "team" else is_alive
        if not event.subject.startswith("task:"):
            continue
        now = event.data["task"]
        before, board[now["id"]] = board.get(now["id"], now), now
        is_edit = any(before[key] != now[key] for key in ("description", "blocked_by"))
        is_upset = before["status"] != now["status"] and now["status"] in ("cancelled", "blocked")
        is_release = before["owner"] and not now["owner"]
        if not (is_alive and (is_edit or is_upset or is_release)):
            continue
        dependents = [one for one in board.values() if now["id"] in one["blocked_by"] and one["status"] == "blocked"]
        concerned = {before["owner"], creators[now["id"]], *(one["owner"] for one in dependents)}
        # A knock-on change has no lane, and was made by whoever made the call that ends next.
        actor = event.lane or next((one.lane for one in log[event.seq :] if one.type == "swarm/tool-finished"), "")
        for name in concerned - {None, actor}:
            owed[name].append((event, now["id"]))
    for name, changes in owed.items():
        for event, number in changes:
            step = team.model_calls.filter(member__name=name, started_at__gt=event.at).first()
            copies = Delivery.objects.filter(member__name=name, message__seq__gt=event.seq, message__in=about)
            news = [copy for copy in copies if about[copy.message_id] == number]
            assert news, f"{name} was not told: {event.text}"
            assert not step or (news[0].delivered_at and news[0].delivered_at <= step.started_at), event.text
            heard += 1
    return heard


def assert_no_call_waits_for_work_that_a_person_has_ended(team):
    for waiting in team.calls.filter(status="asking", task__isnull=False):
        if (waiting.task.status, waiting.task.owner) != ("in_progress", waiting.member):
            assert team.events.filter(subject=waiting.task.subject).last().lane != "human"


def spoilt_stages(team):
    """Those that last ended with no result, unless their members have been taken up again since."""
    latest = {event.data["stage"]: event for event in team.events.filter(type="swarm/stage-ended")}
    return [
        stage
        for stage, event in latest.items()
        if event.data["ending"] != "done"
        and not team.model_calls.filter(member__runs__join__stage=stage, started_at__gt=event.at).exists()
    ]


def blemishes_of(team):
    """What keeps a team from being finished, from its log and the plain statuses of its rows."""
    in_turn, unfinished, was_interrupted = set(), set(), set()
    for event in team.events.all():
        if event.type == "swarm/role-interrupted":
            was_interrupted.add(event.lane)
        elif event.subject.startswith("member:"):
            name, status = event.lane, event.data["member"]["status"]
            if status in ("active", "waiting"):
                in_turn.add(name)
                continue
            if status == "error" or (name in in_turn and (status == "stopped" or name in was_interrupted)):
                unfinished.add(name)
            elif status == "completed" or name in in_turn:
                unfinished.discard(name)
            in_turn.discard(name)
            was_interrupted.discard(name)
    checked = {event["call"] for event in events(team, "tool-checked")}
    failed_runs = Run.objects.filter(status="failed", lasting=False, member__isnull=False)
    last_job = team.git_jobs.exclude(work="remove").last()
    return {
        "members": in_turn | unfinished,
        "unknown calls": set(team.calls.filter(status="unknown").values_list("pk", flat=True)) - checked,
        "runs": [*spoilt_stages(team), *(run for run in failed_runs if run.member.name in unfinished)],
        "commit": last_job and last_job.status != "done",
        "tasks": [task for task in team.tasks.all() if task.is_open],
    }


def assert_it_is_finished_only_without_blemish(team):
    team.refresh_from_db()
    outcome = team_outcome(team)
    assert outcome == team.logged_outcome
    if outcome:
        assert not team.members.filter(status__in=("active", "waiting")).exists()
    if outcome and outcome.is_success:
        assert {name: found for name, found in blemishes_of(team).items() if found} == {}
    return outcome and outcome.name


class CalmWorld(World):
    """A team on a repository that comes to rest after each mishap, and after each remedy."""

    def tool_call(self):
        helper = call("spawn_agent_inline", prompt="", message=self.letter())
        return self.pick([self.edit(), self.edit(), helper, call("swarm_finish", status="achieved", summary="Done.")])

    def edit(self):
        return call("write_file", path=f"{self.letter()}txt", content="x")

    def mishaps(self):
        every = [self.cut_a_turn_short, self.fail_a_member, self.lose_a_result, self.fail_a_commit, self.spoil_a_stage]
        return self.random.sample(every, len(every))

    def start(self, answer, *names):
        member = self.team.members.get(name=self.pick(names or ["a", "c"]))
        if not member.live:
            lifecycle.retry(self.person, member)
        self.swarm.script.add(member.name, answer)
        messages.send(self.person, self.team, member.name, self.letter())
        self.swarm.run(skip_waits=True)
        return member

    def cut_a_turn_short(self):
        member = self.start(use(call("swarm_ask_user", question="Which?")), "lead", "a", "b")
        self.pick([lifecycle.interrupt, lifecycle.stop])(self.person, member)

    def fail_a_member(self):
        self.start(http_error(400), "lead", "a", "b")

    def lose_a_result(self):
        self.start(use(self.edit()))
        with locked(self.swarm.requests()[0].call) as asked:
            requests.close_card(asked)
            unknowns.mark_unknown(asked, "Swarmweb was stopped")

    def fail_a_commit(self):
        self.start(use(self.edit()))
        git = self.swarm.workspace / ".git"
        away = git.rename(git.with_name("away"))
        self.come_to_rest()
        away.rename(git)

    def spoil_a_stage(self):
        self.run_a_stage()
        if self.random.random() < 0.5:
            self.swarm.answer("Reject")
        else:
            joins.stop_run(self.person, self.team.joins.last())

    def run_a_stage(self):
        playbooks.run_stage(self.person, self.team, RunStage(team_slug="feature", phase_name="build", task="Build"))

    def mend(self):
        for unknown in self.team.calls.filter(status="unknown"):
            unknowns.mark_checked(self.person, unknown)
        if spoilt_stages(self.team):
            self.run_a_stage()
        for member in self.team.members.exclude(cut_short="", is_lead=False):
            if not member.live:
                lifecycle.retry(self.person, member)
            messages.send(self.person, self.team, member.name, self.letter())

    def come_to_rest(self):
        self.swarm.run(skip_waits=True)
        while waiting := [*self.swarm.requests(), *self.swarm.questions()]:
            if isinstance(waiting[0], PermissionRequest):
                requests.approve(self.person, waiting[0])
            else:
                answers.answer(self.person, waiting[0], (waiting[0].options or ["That one"])[0])
            self.swarm.run(skip_waits=True)


def test_a_team_is_never_finished_with_a_blemish(swarm, workspace):
    make_repository(workspace)
    world, seen = CalmWorld(swarm, 0), set()
    for mishap in world.mishaps():
        for step in (mishap, world.mend):
            step()
            world.come_to_rest()
            assert assert_it_is_finished_only_without_blemish(world.team)
            seen.add(tuple(name for name, found in blemishes_of(world.team).items() if found))
            assert_the_timeline_is_sound(world.team)
    # Each kind was seen alone, so that no other cause can have stood in for it.
    assert seen >= {(), ("members",), ("unknown calls",), ("runs",), ("commit",)}


class CheckedWorld(World):
    """Members break and mend the work, between single steps of git and the check, and a person's interference."""

    CHECKS = ("grep -qx good state", "grep -q good state")

    def reply(self, prompt):
        if prompt.results or self.random.random() < 0.3:
            return say("All tests pass.")
        return use(call("bash", command=f"echo {self.pick(['good', 'good', 'bad'])} > state; touch {self.letter()}"))

    def act(self):
        person, team = self.person, self.team
        due, run = self.pick(sweep.due_members()), self.pick(due_runs())
        choices = [
            (4, self.swarm.run),
            (3, lambda: due and runner.advance(due)),
            (2, lambda: run_jobs(team.pk)),
            (2, lambda: run and carry_out(run.pk)),
            (4, lambda: messages.send(person, team, "a", self.letter())),
            (1, lambda: checks.run_again(person, team)),
            (1, lambda: controls.update_team(person, team, TeamChanges(check=self.pick(self.CHECKS)))),
            (0.5, lambda: controls.terminate(person, team)),
            (2, lambda: controls.reopen(person, team)),
        ]
        weights, actions = zip(*choices, strict=True)
        with suppress(Refusal):
            self.random.choices(actions, weights)[0]()


def test_a_team_is_verified_only_if_the_check_passed_on_its_last_commit(swarm, workspace):
    make_repository(workspace, state="good\n")
    spec = {
        "check": CheckedWorld.CHECKS[0],
        "permissions": {"allow": ["Bash", "Edit"]},
        "settings": {"check_retries": 1},
    }
    world, seen = CheckedWorld(swarm, 1, **spec), set()
    for _ in range(40):
        world.act()
        name, team = assert_it_is_finished_only_without_blemish(world.team), world.team
        if name in ("verified", "check_failed"):
            tree = run_git(workspace, "rev-parse", f"{team.branch}^{{tree}}")
            last = team.check_runs.filter(tree=tree, command=team.check_command).exclude(exit_code=None).last()
            is_good = run_git(workspace, "show", f"{tree}:state") == "good"
            assert (name == "verified") == (last.exit_code == 0) == is_good
            seen.add((name, tree))
    assert_the_timeline_is_sound(world.team)
    assert Counter(name for name, _ in seen) >= Counter(verified=2, check_failed=1), seen


@pytest.mark.parametrize("seed", range(2))
def test_the_log_the_board_and_the_mail_stay_sound(swarm, seed):
    world = World(swarm, seed)
    for step in range(100):
        world.act()
        assert_the_board_is_sound(world.team)
        assert_no_call_waits_for_work_that_a_person_has_ended(world.team)
        assert_it_is_finished_only_without_blemish(world.team)
        if step % 10 == 9:
            assert_log_matches_tables(world.team)
            assert_the_timeline_is_sound(world.team)

    assert_a_fresh_fold_gives_the_same(world.team)
    assert_no_task_passes_from_one_owner_straight_to_another(world.team)
    assert_mail_is_delivered_once_or_shown_as_not(world.team)
    assert_mail_that_was_not_read_says_why(world.team)
    assert assert_changes_to_tasks_are_heard_before_the_next_step(world.team)
    assert ModelCall.objects.count() > 10
    assert not ToolCall.objects.filter(result__contains="internal_error").exists()
    assert not world.team.members.filter(detail__contains="fault of its own").exists()
