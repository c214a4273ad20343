"""The findings about model calls: a large result, the prompt cache and back-off."""

import pytest

from agents.core.roles import DEFAULT_MODELS
from agents.models import Project
from tests.findings.conftest import Remedy
from tests.harness.scripted import call, http_error, say, use

MODEL, OTHER = DEFAULT_MODELS["M"], DEFAULT_MODELS["S"]
SETTINGS = {"models": dict.fromkeys("LM", MODEL)}


def reading(swarm, lines, later_steps, name="shop"):
    (swarm.workspace / "big.txt").write_text(f"{'A line of the ledger. ' * 2}\n" * lines)
    others = [use(call("glob", pattern=f"none{number}")) for number in range(later_steps - 1)]
    return swarm.solo(use(call("read_file", path="big.txt")), *others, say("Done."), name=name, settings=SETTINGS)


def test_a_large_result_costs_what_the_same_run_without_it_saves(swarm, found):
    small, brief = reading(swarm, 1, 12, "tiny"), reading(swarm, 800, 9, "fast")
    team = reading(swarm, 800, 12)

    [finding] = found(team)

    def later_cost(one):
        return float(sum(step.cost_usd for step in one.model_calls.all()[1:]))

    assert (finding.kind, finding.subject, finding.evidence.step) == ("large_result", "Read big.txt", 1)
    assert finding.cost_usd == pytest.approx(later_cost(team) - later_cost(small), rel=0.01)
    assert "12 later steps" in finding.text
    assert found(small) == found(brief) == []


def test_a_cache_that_ran_out_costs_what_a_shorter_wait_saves(swarm, clock, found):
    def after_a_wait(seconds, name):
        team = reading(swarm, 500, 1, name)
        clock.passes(seconds)
        swarm.script.add("lead", say("Done again."))
        swarm.tell(team, "lead")
        swarm.run()
        return team

    soon, late = after_a_wait(240, "soon"), after_a_wait(3 * 3600, "late")

    [finding] = found(late)

    extra = late.model_calls.last().cost_usd - soon.model_calls.last().cost_usd
    assert (finding.kind, finding.evidence.step) == ("cache_expired", 3) and "a wait of 3h 0m" in finding.text
    assert finding.cost_usd == pytest.approx(float(extra), rel=0.01)
    assert found(soon) == []


def held_up(swarm, clock, error, seconds, *answers, **spec):
    team = swarm.solo(error, *answers, settings=SETTINGS, **spec)
    clock.passes(seconds)
    swarm.run()
    return team


def test_back_off_is_ended_by_another_model(swarm, clock, found, owner, visitor):
    limited = http_error(429, retry_after=60)
    near = held_up(swarm, clock, limited, 60, clock.taking(300, say("Done.")), name="near")
    team = held_up(swarm, clock, limited, 60, http_error(429, retry_after=3600), clock.taking(20, say("Done.")))

    [finding] = found(team)

    assert (finding.kind, finding.seconds, finding.subject, found(near)) == ("backoff", 60, MODEL, [])
    assert team.events.get(seq=finding.evidence.event).data["member"]["waiting_for"] == "rate-limit"
    assert "Change the model" not in visitor("approver", team).sees("timeline")
    remedy = Remedy(owner, "Change the model")
    assert remedy.send(model=MODEL).status_code == remedy.send(model="no such").status_code == 422
    assert remedy.send(model=OTHER, project=team.project_id).status_code == 204
    swarm.run()
    assert (team.model_calls.last().model, team.model_calls.last().completed) == (OTHER, True)
    assert Project.objects.get().settings.models == dict.fromkeys("LM", OTHER)
    assert remedy.send(model=DEFAULT_MODELS["L"]).status_code == 409 and found(team)[0].remedy is None


def test_another_model_is_not_offered_for_a_bad_key(swarm, clock, found):
    [finding] = found(held_up(swarm, clock, http_error(401), 300, say("Done.")))
    assert (finding.seconds, finding.remedy) == (300, None)
