"""Each way in which a model call can end."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.actions import controls, lifecycle, providers
from agents.core.prices import Usage
from agents.models import Backoff, ModelCall, ToolCall
from agents.queries.standing import member_sentence
from tests.harness.scripted import (
    call,
    dropped,
    empty_body,
    ended_early,
    http_error,
    malformed_json,
    refusal,
    say,
    stream_error,
    use,
)
from tests.harness.swarm import assert_log_matches_tables, events

WRITE = use(call("write_file", path="half.txt", content="x" * 500))

PASSING = {
    "timeout": http_error(408),
    "conflict": http_error(409),
    "rate limit": http_error(429),
    "server error": http_error(500),
    "overload": http_error(529),
    "error event": stream_error(),
    "cut inside the JSON": dropped(WRITE),
    "early end": ended_early(WRITE),
    "empty body": empty_body(),
    "malformed JSON": malformed_json(),
    "schema not enforced": use(*WRITE.calls, stop_reason="schema_enforcement_failed"),
}


@pytest.mark.parametrize("failure", PASSING.values(), ids=PASSING)
def test_a_passing_failure_runs_nothing_and_is_retried_at_a_stored_time(swarm, workspace, failure):
    team = swarm.solo(failure, allow=["Edit"])
    swarm.script.add("lead", say("Done."))
    if (lead := swarm.member("lead")).status == "waiting":  # on a slow machine its time may have come already
        assert lead.due_at < timezone.now() + timedelta(seconds=5) and lead.leased_until is None
    swarm.run(skip_waits=True)

    first, second = swarm.prompts("lead")
    assert second.messages == first.messages
    assert not ToolCall.objects.exists() and list(workspace.iterdir()) == []
    assert swarm.member("lead").status == "idle"
    assert_log_matches_tables(team)


def test_a_rate_limit_holds_every_member_until_retry_after_and_says_so(swarm):
    team = swarm.team("a", "b", goal="")
    swarm.script.add("a", http_error(429, retry_after=3600))
    swarm.tell(team, "a")
    swarm.run()
    swarm.tell(team, "b")
    swarm.run()

    assert swarm.prompts("b") == []
    assert swarm.member("b").due_at == Backoff.objects.get().until > timezone.now() + timedelta(minutes=50)
    assert "rate limit" in member_sentence(swarm.member("b")).lower()


LASTING = {
    "told not to retry": (http_error(500, should_retry=False), "not be repeated"),
    "bad request": (http_error(400, message="This model needs 30-day retention."), "30-day retention"),
    "unknown model": (http_error(404, message="model: claude-x"), "claude-x"),
    "refusal": (use(*WRITE.calls, stop_reason="refusal", explanation="Not that."), "Not that."),
    "early refusal": (refusal("cyber"), "Retry it on another model"),
    "new stop reason": (use(*WRITE.calls, stop_reason="moon_phase"), "moon_phase"),
}


@pytest.mark.parametrize(("failure", "cause"), LASTING.values(), ids=LASTING)
def test_a_lasting_failure_names_its_cause_and_a_retry_loses_nothing(swarm, workspace, failure, cause):
    team = swarm.solo(failure, say("Done."), allow=["Edit"], goal="Paint the shed.")
    lead = swarm.member("lead")
    assert lead.status == "error" and cause in lead.detail and not team.done
    assert "(Request id: req_" in lead.detail
    assert list(workspace.iterdir()) == []

    lifecycle.retry(swarm.person, lead)
    swarm.run()
    assert swarm.prompts("lead")[-1].text.count("Paint the shed.") == 1
    assert swarm.member("lead").last_words == "Done."


def test_a_stream_that_keeps_breaking_is_given_up_and_each_try_is_charged_as_estimated(swarm):
    swarm.script.always["lead"] = dropped(say("Let me think about this."))
    swarm.solo()
    swarm.run(skip_waits=True)

    assert "happened 20 times" in swarm.member("lead").detail
    assert [paid.estimated for paid in ModelCall.objects.all()] == [True] * 20
    assert swarm.member("lead").cost_usd == swarm.model.bill.total > 0


def test_a_reply_cut_at_max_tokens_runs_nothing_and_gets_more_room(swarm, workspace):
    cut = use(*WRITE.calls, stop_reason="max_tokens")
    swarm.tell(swarm.solo(cut, say("Done."), allow=["Edit"], settings={"max_tokens": 16_000}), "lead")
    swarm.run()

    first, second, next_turn = swarm.prompts("lead")
    assert [one.body["max_tokens"] for one in (first, second, next_turn)] == [16_000, 64_000, 64_000]
    assert "none of its calls ran" in second.news and list(workspace.iterdir()) == []


def test_replies_that_are_always_cut_end_in_an_error(swarm):
    swarm.script.always["lead"] = say("On and on", stop_reason="max_tokens")
    swarm.solo()
    assert "max_tokens" in swarm.member("lead").detail and len(swarm.prompts("lead")) == 4


def test_a_paused_turn_is_stored_and_sent_again(swarm):
    team = swarm.solo(say("So far", stop_reason="pause_turn"), say("Done.", stop_reason="stop_sequence"))
    assert swarm.prompts("lead")[1].messages[-1]["role"] == "assistant"
    assert team.summary == "Done."


def test_only_tool_use_runs_tools(swarm, workspace):
    team = swarm.solo(use(*WRITE.calls, stop_reason="end_turn"), allow=["Edit"])
    swarm.tell(team, "lead")
    swarm.run()
    assert swarm.results()[0].is_error and list(workspace.iterdir()) == []


def test_thinking_and_unknown_blocks_are_replayed_as_they_came(swarm):
    odd = {"type": "hologram", "zeta": 1, "alpha": "\x00"}
    swarm.solo(use(call("task_list"), thinking="Let me look.", blocks=(odd,)), say("Done."))
    replayed = swarm.prompts("lead")[1].messages[-2]["content"]
    assert [block["type"] for block in replayed] == ["thinking", "hologram", "tool_use"] and replayed[1] == odd


@pytest.mark.parametrize(
    "overflow",
    [
        say("", stop_reason="model_context_window_exceeded"),
        http_error(400, "exceed_context_size_error"),
        http_error(400, message="prompt is too long: 1200000 tokens > 1000000 maximum"),
    ],
)
def test_an_overflow_starts_a_new_conversation(swarm, overflow):
    team = swarm.solo(use(call("task_create", subject="Count the beans")), overflow, say("Done."))
    last = swarm.prompts("lead")[-1]
    assert last.step == 0 and "Count the beans" in last.text
    assert team.tasks.count() == 1 and len(events(team, "conversation-started")) == 1


def test_without_a_key_the_goal_waits_until_one_is_saved(swarm, model, settings):
    settings.ANTHROPIC_API_KEY = ""
    team = swarm.solo(say("Done."), goal="Paint the shed.")
    assert "ANTHROPIC_API_KEY" in swarm.member("lead").detail and model.prompts == []

    providers.save_key(swarm.person, f" {model.api_key}\n")
    swarm.run()
    assert "Paint the shed." in swarm.prompts("lead")[0].news
    team.refresh_from_db()
    assert team.done


def test_a_folder_that_has_gone_is_named(swarm, workspace):
    swarm.team()
    workspace.rmdir()
    swarm.run()
    assert str(workspace) in swarm.member("lead").detail


def test_stop_works_while_the_api_is_down(swarm, model):
    model.stop()
    team = swarm.solo()
    controls.terminate(swarm.person, team)
    swarm.run(skip_waits=True)
    assert swarm.member("lead").status == "stopped"


def test_each_kind_of_failure_is_counted_apart(swarm):
    swarm.solo(*[http_error(529)] * 9, http_error(500), *[malformed_json()] * 4, http_error(413), say("Done."))
    swarm.run(skip_waits=True)
    assert swarm.member("lead").last_words == "Done."

    swarm.script.add("lead", *[http_error(529)] * 3, *[malformed_json()] * 5)
    swarm.tell(swarm.member("lead").team, "lead")
    swarm.run(skip_waits=True)
    assert "happened 5 times" in swarm.member("lead").detail


@pytest.mark.parametrize(
    "no_notes",
    [say("", thinking="Hm."), use(call("task_list"), text="Let me check."), refusal("cyber")],
    ids=["thinking", "call", "refusal"],
)
def test_notes_that_do_not_come_are_asked_for_again(swarm, no_notes):
    full = use(call("task_list"), usage=Usage(input=151_000, output=10))
    swarm.solo(full, no_notes, say("Notes: the beans are red."), say("Done."))

    *_, again, fresh = swarm.prompts("lead")
    assert "Write your notes now" in again.news and ToolCall.objects.count() == 1
    assert fresh.step == 0 and "the beans are red" in fresh.text


def test_a_member_that_never_writes_notes_goes_on_without_them(swarm):
    swarm.solo(use(call("task_list"), usage=Usage(input=151_000, output=10)), *[say("")] * 3, say("Done."))
    assert [prompt.step for prompt in swarm.prompts("lead")] == [0, 1, 1, 1, 0]
    assert swarm.member("lead").last_words == "Done."
