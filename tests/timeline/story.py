"""A run whose every delay is known."""

from agents.actions import requests
from agents.worker import process, uptime
from tests.harness.scripted import call, http_error, say, use
from tests.harness.swarm import make_repository

INSTALL, TESTS = "echo installing # 66s", "echo testing # 20s"

PATH = [
    ("lead", "model", 19),
    ("coder", "model", 20),
    ("coder", "person", 41),
    ("coder", "tool", 66),
    ("coder", "model", 9),
    ("tester", "backoff", 10),
    ("tester", "down", 600),
    ("tester", "model", 12),
    ("tester", "tool", 20),
    ("tester", "model", 7),
    ("lead", "model", 6),
]


def known_run(swarm, clock):
    """The tester's task is blocked by the coder's. A scout reports meanwhile, and so holds nobody up."""
    make_repository(swarm.workspace)
    script, taking = swarm.script, clock.taking
    fix = call("task_create", subject="Fix the totals", metadata={"role": "senior-engineer"})
    test = call("task_create", subject="Test the totals", blocked_by=[1], metadata={"role": "tester"})
    script.add("lead", taking(19, use(fix, test)), say(""))
    script.add("coder", taking(20, use(call("bash", command=INSTALL))))
    team = swarm.team(
        "coder",
        "tester:tester",
        "scout:researcher",
        goal="Fix the totals.",
        permissions={"allow": ["Bash(echo testing*)"]},
    )
    swarm.run()

    script.add("scout", taking(30, say("")))
    swarm.tell(team, "scout")
    swarm.run()
    clock.passes(11)
    script.add("coder", taking(9, use(call("task_update", task_id=1, status="completed"))))
    script.add("tester", http_error(429, retry_after=30))
    requests.approve(swarm.person, swarm.requests()[0])
    swarm.run()

    clock.passes(10)
    uptime.look()
    clock.passes(600)
    process.log_restart(alone=True)
    done = call("task_update", task_id=2, status="completed")
    script.add("tester", taking(12, use(call("bash", command=TESTS))), taking(7, use(done)))
    script.add("lead", taking(6, say("The totals are right.")))
    swarm.run()
    team.refresh_from_db()
    assert team.done
    return team
