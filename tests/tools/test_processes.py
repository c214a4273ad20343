import json
import os
import select
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from agents.actions import controls, lifecycle, processes, requests, teams
from agents.core.errors import Forbidden
from agents.core.processes import MOST_PER_MEMBER, REST_BEFORE_ENDING
from agents.leases import processes as keepers
from agents.models import BackgroundProcess, Member
from agents.queries.fates import fate_of
from agents.queries.outcomes import team_outcome
from agents.queries.people import Person
from agents.queries.processes import live_processes
from agents.repository.jobs import run_jobs
from agents.worker import runner, sweep
from agents.workspace.shell import sandbox
from tests.dashboard.tabs.conftest import Visitor
from tests.harness.scripted import call, say, use
from tests.harness.swarm import assert_log_matches_tables, events, make_repository, run_git, user_in
from tests.harness.waiting import eventually
from tests.transfer.checks import bring_one, exported

ALLOWED = {"allow": ["Bash", "Edit"]}
SERVE = "python3 -m http.server 8123 --bind 127.0.0.1"
TOKEN = "tok_9fA3kQ7zLm2XvB8w"


@pytest.fixture(autouse=True)
def none_is_left(swarm):
    yield
    keepers.close(30)
    assert not live_processes().exists()


@pytest.fixture(params=[True, False], ids=["sandboxed", "plain"])
def anywhere(request, settings):
    if request.param:
        request.getfixturevalue("confined")
    settings.SANDBOX = request.param


@pytest.fixture
def confined(settings):
    if not sandbox.available():
        pytest.skip("This test needs bubblewrap.")
    settings.SANDBOX = True


def start(swarm, team, command, member="dev", **options):
    [made] = swarm.calls(team, member, call("bash", command=command, run_in_background=True, **options))
    return BackgroundProcess.objects.get(team=team, number=json.loads(made.result)["process_id"])


def result(swarm, team, tool, member="dev", **arguments):
    return swarm.calls(team, member, call(tool, **arguments))[0].result


def ended(process):
    return eventually(lambda: BackgroundProcess.objects.filter(pk=process.pk, leased_until=None).first())


def heard(swarm, team, member="dev"):
    return " ".join(team.messages.filter(sender="system", to=member).values_list("text", flat=True))


def test_a_member_reaches_its_own_server_and_nobody_elses(swarm, confined, receiver):
    (swarm.workspace / "page.txt").write_text("the shop")
    team = swarm.team("dev", "other", permissions=ALLOWED)
    fetch = "curl -sS --noproxy '*' --max-time 30 127.0.0.1:{}/page.txt".format
    server = start(swarm, team, SERVE)

    assert "Serving HTTP" in result(swarm, team, "process_output", process_id=1, wait=60)
    assert result(swarm, team, "bash", command=fetch(8123)) == "the shop\n[Exit code 0.]"
    assert result(swarm, team, "bash", "other", command=fetch(8123)).endswith("[Exit code 7.]")
    assert result(swarm, team, "bash", command=fetch(receiver.server_port)).endswith("[Exit code 7.]")
    inside = result(swarm, team, "bash", command="tail -n +3 /proc/net/dev | cut -d: -f1; ls -l /proc/self/fd/")
    assert inside.split()[0] == "lo" and "eth" not in inside and "net:" not in inside and "user:" not in inside

    who = result(swarm, team, "bash", command="id -u; grep CapEff /proc/self/status")
    assert who.split()[:3] == [str(os.getuid()), "CapEff:", "0" * 16]

    start(swarm, team, f"cd /usr && {SERVE}", "other")  # The same port is free for another member.
    assert "Serving HTTP" in result(swarm, team, "process_output", "other", process_id=2, wait=60)
    assert "404" in result(swarm, team, "bash", "other", command=fetch(8123))
    assert "You have no process 1. These of yours run: 2." in result(swarm, team, "process_stop", "other", process_id=1)

    last = result(swarm, team, "process_stop", process_id=1)
    assert "GET /page.txt" in last and "Serving" not in last and last.endswith("[Process 1 was stopped by dev.]")
    assert result(swarm, team, "bash", command=fetch(8123)).endswith("[Exit code 7.]")
    assert fate_of(server.call).sentence == "It ran." and "Process" not in heard(swarm, team)
    assert_log_matches_tables(team)


def test_a_command_with_the_network_is_told_what_it_cannot_reach(swarm, confined):
    team = swarm.team("dev", permissions=ALLOWED, settings={"allow_network": True})
    assert "if they do not set network" in start(swarm, team, "sleep 300").call.result
    assert "only commands that set network" in start(swarm, team, "sleep 300", network=True).call.result

    where = result(swarm, team, "bash", command="readlink /proc/self/ns/net; false", network=True)
    assert str(Path("/proc/self/ns/net").readlink()) in where and "cannot reach the ports of your processes" in where


def test_output_is_new_clean_masked_and_bounded(swarm, anywhere):
    os.mkfifo(swarm.workspace / "go")
    team = swarm.team("dev", permissions=ALLOWED, settings={"variables": {"API_TOKEN": TOKEN}})
    command = r"printf '1%%\r\033[32mready\033[0m %s' $API_TOKEN.; read < go; echo; seq 100000; false | cat; exit 3"
    process = start(swarm, team, command)

    running = "\n[Process 1 is still running.]"
    assert result(swarm, team, "process_output", process_id="1", wait=True) == f"ready [hidden].{running}"
    assert result(swarm, team, "process_output", process_id=1, wait=0.1) == f"[No new output.]{running}"
    (swarm.workspace / "go").write_text("\n")
    assert ended(process).exit_code == 3 and "exited with code 3. process_output has" in heard(swarm, team)

    notice, *lines, last = result(swarm, team, "process_output", process_id=1).split("\n")
    assert notice.startswith("[… 558,896 characters left out. ") and lines[-1] == "100000"
    assert last == "[Process 1 exited with code 3. The first program of a pipeline failed, with exit code 1.]"
    kept = result(swarm, team, "read_file", path=notice.split()[5], limit=2)
    assert "ready [hidden]." in kept and "of 100001" in kept


@pytest.mark.parametrize("how", ["person", "member", "team", "deletion", "rest", "folder", "server"])
def test_nothing_of_it_is_left_however_it_ends(swarm, anywhere, how):
    os.mkfifo(swarm.workspace / "alive")
    pipe = os.open(swarm.workspace / "alive", os.O_RDONLY | os.O_NONBLOCK)
    team = swarm.team("dev", permissions=ALLOWED)
    process = start(swarm, team, "trap '' TERM HUP; exec 5>alive; sleep 300 & echo up; sleep 300 &")
    assert result(swarm, team, "process_output", process_id=1, wait=60).startswith("up\n[Process 1 is still")
    sweep.sweep(start=lambda *_: None)
    assert live_processes().get().status == "running"

    def rest():
        Member.objects.update(status_at=timezone.now() - REST_BEFORE_ENDING - timedelta(seconds=1))
        sweep.sweep(start=lambda *_: None)

    act, ending = {
        "person": (lambda: processes.stop(swarm.person, process), "stopped"),
        "member": (lambda: lifecycle.stop(swarm.person, swarm.member("dev")), "member_ended"),
        "team": (lambda: controls.terminate(swarm.person, team), "member_ended"),
        "deletion": (lambda: teams.delete_team(swarm.person, team, "shop"), None),
        "rest": (rest, "team_rested"),
        "folder": (lambda: swarm.workspace.rename(swarm.workspace.with_name("moved")), "folder_gone"),
        "server": (lambda: keepers.close(30), "server_stopped"),
    }[how]
    act()

    assert select.select([pipe], [], [], 30)[0] and os.read(pipe, 1) == b""
    os.close(pipe)
    if ending:
        assert ended(process).ending == events(team, "process-ended")[0]["process"]["ending"] == ending
        assert ("Process 1" in heard(swarm, team)) == (ending != "member_ended")


def test_it_is_judged_as_the_same_command_and_only_approvers_stop_it(swarm):
    team = swarm.team("dev", permissions={"allow": ["Bash(sleep *)"], "deny": ["Bash(make *)"]})
    assert "forbidden" in result(swarm, team, "bash", command="make serve", run_in_background=True)
    swarm.calls(team, "dev", call("bash", command="npm start"))
    requests.reject(swarm.person, swarm.requests()[0], "No.")
    swarm.run()
    swarm.calls(team, "dev", call("bash", command="npm start", run_in_background=True))
    assert len({one.fingerprint for one in team.requests.all()}) == 1 and not team.processes.exists()
    for request in swarm.requests():
        requests.reject(swarm.person, request, "No.")
    swarm.run()

    running = [start(swarm, team, f"sleep 30{number}") for number in range(MOST_PER_MEMBER)]
    assert "Stop one of these: 1, 2, 3, 4, 5." in result(swarm, team, "bash", command="sleep 9", run_in_background=True)
    with pytest.raises(Forbidden):
        processes.stop(Person(user_in(team, "viewer")), running[0])
    assert "set run_in_background" in result(swarm, team, "bash", command="sleep 300 & ")
    assert "run_in_background" not in result(swarm, team, "bash", command="sleep 0 && sleep 0")


def test_one_that_cannot_start_is_refused_and_leaves_nothing(swarm):
    team = swarm.team("dev", permissions=ALLOWED)
    refusal = result(swarm, team, "bash", command="echo " + "x" * 150_000, run_in_background=True)
    assert "too long for a shell" in refusal and team.processes.get().ending == "never_started"
    assert "Process" not in heard(swarm, team)


def test_its_member_waits_for_the_worker_that_keeps_it_and_is_told_when_that_has_died(swarm):
    team = swarm.team("dev", permissions=ALLOWED)
    process = ended(start(swarm, team, "echo once >> runs"))
    soon = timezone.now() + timedelta(minutes=1)
    team.processes.update(worker="another", leased_until=soon, ending="", finished_at=None)
    swarm.script.add("dev", use(call("process_output", process_id=1)), say("It is gone."))
    swarm.tell(team, "dev")
    steps = len(swarm.prompts("dev"))

    runner.advance(process.member_id)
    sweep.sweep(start=lambda *_: None)
    assert len(swarm.prompts("dev")) == steps and live_processes().exists()

    team.processes.update(leased_until=timezone.now())
    sweep.sweep(start=lambda *_: None)
    swarm.run()
    assert "ended when Swarmweb stopped, and was not started again" in heard(swarm, team)
    assert "ended when Swarmweb stopped" in swarm.results("dev")[-1].text
    assert (swarm.workspace / "runs").read_text() == "once\n"


@pytest.mark.parametrize("isolation", ["worktree", "none"])
def test_a_change_after_the_check_ends_it_and_is_checked_again(swarm, isolation):
    make_repository(swarm.workspace)
    team = swarm.team("dev", permissions=ALLOWED, check="test ! -e late.txt", settings={"isolation": isolation})
    process = start(swarm, team, 'until test -e "$TMPDIR/go"; do sleep 0.05; done; echo x > late.txt; sleep 300')
    result(swarm, team, "write_file", path="own.txt", content="A member's own work ends nothing.")
    result(swarm, team, "bash", command="touch README; echo more >> own.txt")
    team.refresh_from_db()
    assert team_outcome(team).name == "verified"
    assert set(team.file_writes.filter(call__tool="bash").values_list("kind", flat=True)) == {"during-command"}

    (swarm.workspace.parent / f"data/scratch/{team.pk}/{process.member_id}/tmp/go").touch()
    process = ended(process)
    swarm.run()

    team.refresh_from_db()
    assert (process.ending, process.call.changed_paths) == ("changed_files", ["late.txt"])
    assert team_outcome(team).name == "check_failed" and "They were late.txt." in heard(swarm, team)
    assert isolation == "none" or run_git(swarm.workspace, "show", "swarm/shop:late.txt") == "x"


def test_a_members_worktree_is_merged_and_removed_only_once_its_process_is_dead(swarm):
    make_repository(swarm.workspace)
    team = swarm.team({"name": "dev", "role": "senior-engineer", "worktree": "auto"}, permissions=ALLOWED)
    process = start(swarm, team, "echo up; while :; do echo line >> dev.log; sleep 0.01; done")
    folder = swarm.member("dev").checkout.worktree.path
    eventually(lambda: team.file_writes.filter(call=process.call, path="dev.log").exists())

    lifecycle.stop(swarm.person, swarm.member("dev"))
    swarm.run()
    assert folder.exists() or not live_processes().exists()
    ended(process)
    swarm.run()

    assert not folder.exists() and not events(team, "warning")
    assert run_git(swarm.workspace, "show", "swarm/shop--dev:dev.log").endswith("line")


def test_an_interrupt_stops_only_a_process_whose_id_its_member_has_not_been_given(swarm, monkeypatch):
    team = swarm.team("dev", permissions=ALLOWED)
    known, really_start = start(swarm, team, "sleep 300"), keepers.start

    def interrupted(*arguments):
        process = really_start(*arguments)
        lifecycle.interrupt(swarm.person, swarm.member("dev"))
        return process

    monkeypatch.setattr(keepers, "start", interrupted)
    swarm.calls(team, "dev", call("bash", command="sleep 301", run_in_background=True))

    assert ended(team.processes.get(number=2)).stopped_by == "human" and live_processes().get() == known


def test_a_failed_pipeline_is_stored_and_keeps_the_lead_from_claiming_success(swarm):
    finish = call("swarm_finish", status="achieved", summary="All tests pass.")
    team = swarm.solo(use(call("bash", command="ls missing | tail"), finish), say("They fail."), allow=["Bash"])

    piped, finished = team.calls.all()
    assert (piped.exit_code, piped.pipeline_exit_code) == (0, 2) and "would fail" in finished.result
    assert fate_of(piped).sentence.endswith("the first program of a pipeline failed with 2.")


def test_an_export_shows_its_processes_and_starts_none(swarm):
    team = swarm.team("dev", permissions=ALLOWED)
    ended(start(swarm, team, "echo built; exit 3"))
    start(swarm, team, "sleep 300")
    data = exported(team)
    teams.delete_team(swarm.person, team, "shop")

    copy = bring_one(swarm.person, data)

    shown = Visitor(swarm.person.user).sees(member="dev")["side"]
    assert "built Process 1 exited with code 3." in shown and "Process 2 still ran when the team was exported" in shown
    assert copy.processes.count() == 2 and not live_processes().exists()


def test_one_that_writes_while_its_members_merge_is_checked_is_ended_so_that_the_merge_goes_through(swarm):
    make_repository(swarm.workspace)
    team = swarm.team({"name": "dev", "role": "senior-engineer", "worktree": "auto"}, permissions=ALLOWED, check="true")
    process = start(swarm, team, "until test -e go; do sleep 0.05; done; while :; do echo >> dev.log; sleep 0.01; done")
    swarm.script.add("dev", use(call("write_file", path="go", content="")), say("Done."))
    swarm.tell(team, "dev")

    runner.advance(process.member_id)
    run_jobs(team.pk)  # The merge now awaits its check, and each new line would call for another.
    assert ended(process).ending == "changed_files"
    swarm.run()

    team.refresh_from_db()
    assert team_outcome(team).name == "verified"
    assert run_git(swarm.workspace, "ls-tree", "--name-only", "swarm/shop").split() == ["README", "dev.log", "go"]
