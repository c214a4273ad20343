import pytest
from django.db.migrations.recorder import MigrationRecorder

from agents.actions import server
from agents.core.roles import DEFAULT_MODELS
from agents.drivers.model.rehearsal import FILE
from agents.models import Backend
from swarmweb.doctor import examine
from tests.harness.http import free_port
from tests.harness.scripted import call, http_error, say, use
from tests.harness.skips import program


def obey(prompt):
    if not prompt.tool_names:
        return say("Hi")
    return say(prompt.results[0].text) if prompt.step else use(call("read_file", path=FILE), thinking="I must read.")


@pytest.fixture
def doctor(folder, model):
    model.respond = obey
    return lambda live=False: {one.subject: f"{one.verdict} {one.words}" for one in examine(live=live)}


def verdicts(output):
    return {line[6:19].strip(): line.split()[0] for line in output.splitlines()}


def test_with_no_key_it_contacts_nothing_and_makes_no_data_folder(deploy, model):
    deployment = deploy(env={"ANTHROPIC_BASE_URL": model.url}, start=False, migrated=False)
    model.api_key = ""

    checked = deployment.run("doctor", "--live")

    found = verdicts(checked.stdout)
    assert (checked.returncode, checked.stderr) == (1, "")
    assert [found[subject] for subject in ("Database", "Broker", "Git", "API key")] == ["ok", "ok", "ok", "FAIL"]
    assert model.prompts == [] and "Tier L" not in found
    assert not deployment.data_dir.exists()


def test_a_sound_scaled_out_installation_passes(deploy, model):
    model.respond = obey

    checked = deploy(model, "scaled", start=False).run("doctor", "--live")

    assert checked.returncode == 0, checked.stdout
    assert "PostgreSQL" in checked.stdout and "Redis answers" in checked.stdout
    assert verdicts(checked.stdout)["Workers"] == "warn"
    assert [verdicts(checked.stdout)[f"Tier {tier}"] for tier in "LMS"] == ["ok"] * 3


def test_without_live_it_asks_for_one_token(doctor, model):
    assert doctor()["API key"] == "ok ANTHROPIC_API_KEY works."
    assert [prompt.body["max_tokens"] for prompt in model.prompts] == [1]


def test_live_has_two_steps_with_the_model_of_each_tier(doctor, swarm, model):
    server.update_preferences(swarm.person, {"models": {"M": "own-model"}})

    found = doctor(live=True)

    steps = [(prompt.model, prompt.step) for prompt in model.prompts if prompt.tool_names]
    assert sorted(steps) == sorted(
        (name, step) for name in (DEFAULT_MODELS["L"], "own-model", DEFAULT_MODELS["S"]) for step in (0, 1)
    )
    assert found["Tier L"].startswith("ok") and found["Tier M"].startswith("warn own-model works, but has no price")


@pytest.mark.parametrize(
    ("step", "answer", "cause"),
    [
        (0, http_error(404), "does not know the model"),
        (0, say("I would rather not."), "did not call read_file"),
        (1, http_error(400, message="messages.1: bad signature"), "bad signature"),
        (1, say("The code is 42."), "did not use the tool's result"),
    ],
)
def test_live_names_the_model_and_the_step_that_fail(doctor, model, step, answer, cause):
    broken = DEFAULT_MODELS["M"]
    model.respond = lambda prompt: answer if (prompt.model, prompt.step) == (broken, step) else obey(prompt)

    found = doctor(live=True)

    assert found["Tier M"].startswith(f"FAIL {broken}, step {step + 1}: ") and cause in found["Tier M"]
    assert found["Tier L"].startswith("ok") and found["Tier S"].startswith("ok")


@pytest.mark.parametrize(
    ("name", "value", "subject", "finding"),
    [
        ("ANTHROPIC_API_KEY", "a-wrong-key", "API key", "FAIL refused the API key"),
        ("ANTHROPIC_BASE_URL", "http://127.0.0.1:{port}", "API key", "FAIL could not be reached"),
        ("REDIS_URL", "redis://:a-wrong-key@127.0.0.1:{port}", "Broker", "FAIL Cannot reach Redis"),
        ("PUBLIC_URL", "http://swarm.example.com", "Address", "warn not encrypted"),
        ("SANDBOX", "", "Sandbox", "warn SWARMWEB_SANDBOX turns it off"),
    ],
)
def test_a_fault_in_the_set_up_is_named_without_its_secret(doctor, settings, name, value, subject, finding):
    setattr(settings, name, value.format(port=free_port()))
    verdict, words = finding.split(maxsplit=1)

    found = doctor()[subject]

    assert found.startswith(verdict) and words in found and "a-wrong-key" not in found


@pytest.mark.parametrize("restricted", ["0", "1"])
def test_a_sandbox_that_apparmor_blocks_gets_its_remedy(doctor, monkeypatch, tmp_path, restricted):
    program("bwrap")
    (switch := tmp_path / "restriction").write_text(f"{restricted}\n")
    monkeypatch.setattr("swarmweb.doctor.APPARMOR_RESTRICTION", switch)
    monkeypatch.setattr("agents.workspace.shell.sandbox.available", lambda: False)

    found = doctor()["Sandbox"]

    assert found.startswith("warn") and ("bwrap-userns-restrict" in found) == (restricted == "1")


def test_git_that_is_missing_or_old_is_named(doctor, monkeypatch, workspace):
    monkeypatch.setattr("agents.workspace.shell.sandbox.available", lambda: False)  # It would remember this PATH.
    monkeypatch.setenv("PATH", str(workspace))
    assert doctor()["Git"] == "FAIL It is not on PATH. Install git."

    (workspace / "git").write_text("#!/bin/sh\necho 'git version 2.37.1 (Apple Git-137.1)'\n")
    (workspace / "git").chmod(0o755)
    assert doctor()["Git"].startswith("warn Version 2.37.1 cannot merge")


def test_a_database_of_another_version_is_named_and_left_as_it_is(doctor):
    records = MigrationRecorder.Migration.objects
    records.filter(app="sessions").delete()
    assert doctor()["Database"].startswith("warn It is 1 migration behind")
    assert not records.filter(app="sessions").exists()

    records.create(app="agents", name="9999_later")
    assert doctor()["Database"].startswith("FAIL The database was made by a newer Swarmweb")


def test_an_agent_needs_no_key_but_must_be_installed_and_work(doctor, settings):
    settings.ANTHROPIC_API_KEY = ""
    backend = Backend.objects.create(name="agent", protocol="acp", command="false")

    assert [doctor()[subject][:2] for subject in ("API key", "Backend")] == ["ok", "ok"]
    assert doctor(live=True)["Backend"] == "FAIL The backend agent exited with code 1."
    backend.command = "no-such-agent"
    backend.save()
    assert "FAIL agent: its program is not installed" in doctor()["Backend"]
