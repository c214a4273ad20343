"""Whatever goes wrong with an agent names its cause, and Retry loses nothing."""

import pytest

from agents.drivers.acp import prompts
from tests.drivers.acp.puppet import command
from tests.harness.waiting import eventually


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"command": "no-such-agent --acp"}, "no-such-agent is not installed, or not on the server's PATH"),
        ({"command": "/nowhere/opencode acp"}, "Install it with `npm install -g opencode-ai`"),
        ({"command": "./agent"}, "It would run ./agent from the working folder"),
        ({"command": "sh -c 'echo Bad flag >&2; exit 2'"}, "exited with code 2. Bad flag"),
        ({"command": "echo Welcome; cat"}, "wrote a line that is not JSON: 'Welcome'"),
    ],
)
def test_a_program_that_does_not_start(play, spec, cause):
    play.register(**spec)
    play.found()

    assert cause in play.failure()


def test_a_sign_in_that_it_needs(play):
    play.found()
    agent = play.stage.next_process()
    agent.greet()
    agent.refuse(agent.expect("session/new"), -32000, "Authentication required")

    assert "needs a sign-in: Authentication required. Give its backend" in play.failure()


def test_another_version_of_the_protocol(play):
    play.found()
    agent = play.stage.next_process()
    agent.reply(agent.expect("initialize"), {"protocolVersion": 2})

    assert "speaks version 2 of the protocol" in play.failure()


@pytest.mark.parametrize(
    ("line", "cause"),
    [("exit 139 Segmentation fault", "exited with code 139. Segmentation fault"), ('{"jsonrpc": ', "is not JSON")],
)
def test_a_crash_during_a_command_leaves_its_outcome_unknown(play, line, cause):
    agent = play.begin(permissions={"allow": ["Bash"]})
    agent.answer_to(agent.ask(command("make deploy")))
    agent.write(line)

    assert cause in play.failure()
    assert play.ledger() == [("Bash make deploy", "unknown")]
    play.retry()
    assert "its outcome is unknown" in play.stage.next_agent("session/load").prompt()


def test_mail_that_it_never_answered_is_given_again(play):
    agent = play.begin(goal="Fix the cart.")
    agent.refuse(agent.prompted, -32603, "The model is overloaded")
    assert "answered with an error: The model is overloaded" in play.failure()

    play.retry()
    assert "Fix the cart." in play.stage.next_agent().prompt()


def test_an_agent_that_exits_while_it_is_idle_is_started_again(swarm, play):
    agent = play.begin()
    agent.end("Done.")
    play.done()
    agent.write("exit 0 Bye")
    eventually(lambda: not play.lead().leased_until)

    swarm.tell(play.team, "lead", "More.")
    swarm.run()
    assert "More." in play.stage.next_agent("session/resume", sessionCapabilities={"resume": {}}).prompt()


def test_an_agent_that_keeps_stopping_early(play):
    agent = play.begin()
    for _ in range(prompts.MOST_EARLY_ENDS):
        agent.end("So", "max_tokens")
        agent.prompt()
    agent.end("So", "max_tokens")

    assert "keeps stopping before the end of its turn (max_tokens)" in play.failure()


def test_an_agent_that_falls_silent(play, monkeypatch):
    monkeypatch.setattr(prompts, "LONGEST_SILENCE", 0)
    play.begin()

    assert "sent nothing" in play.failure()


@pytest.mark.parametrize("sandbox", [True, False])
def test_plugins_that_cannot_be_hidden_keep_opencode_from_starting(swarm, play, settings, sandbox):
    settings.SANDBOX = sandbox
    if sandbox:
        (swarm.workspace / ".opencode").symlink_to("/proc/self/cwd/elsewhere")
    else:
        (swarm.workspace / "opencode.json").write_text('{"\\u0070lugins": ["./own.js"]}')
    play.register(preset="opencode")
    play.found()

    assert "could make it run code without asking" in play.failure()
