import json

from agents.actions import teams
from tests.dashboard.tabs.conftest import HOSTILE
from tests.harness.scripted import call, say, use
from tests.transfer.checks import bring_one, exported


def test_a_transcript_shows_the_prompt_and_tools_of_each_conversation_as_they_were_sent(swarm, owner):
    (swarm.workspace / "AGENTS.md").write_text(f"Count in cents. {HOSTILE}")
    team = swarm.solo(say("Done."))
    team.lead.conversations.update(tools_digest="older")
    (swarm.workspace / "AGENTS.md").write_text("Count in euros.")
    swarm.script.add("lead", say("My notes."), say("Done again."))
    swarm.tell(team, "lead")
    swarm.run()
    tools = json.loads(team.lead.conversations.last().tools)

    latest = owner.sees(owner.sees(member="lead")["side"].link("Prompt and tools"))["side"]
    first = owner.sees(member="lead", steps="lead:1", given="lead")["side"]

    assert "Count in euros." in latest and "Count in cents." not in latest and f"Count in cents. {HOSTILE}" in first
    assert f"{len(tools)} tools" in latest
    assert all(tool["name"] in latest and " ".join(tool["description"].split()) in latest for tool in tools)
    assert "Done again." in owner.sees(latest.link("Back to the steps"))["side"]

    data = exported(team)
    teams.delete_team(swarm.person, team, "shop")
    bring_one(swarm.person, data)
    assert "No prompt is stored" in owner.sees(member="lead", given="lead")["side"]


def test_a_transcript_says_how_full_the_context_is_and_was(swarm, owner):
    (swarm.workspace / "big.txt").write_text("A line of the ledger.\n" * 1000)
    team = swarm.solo(use(call("read_file", path="big.txt")), say("Read."), settings={"context_limit": 50_000})
    first, last = (
        one.input_tokens + one.cache_read_tokens + one.cache_write_tokens + one.output_tokens
        for one in team.model_calls.all()
    )
    called = team.events.get(type="swarm/tool-called").seq

    assert last > first + 4000
    assert f"{round(last / 500)}% full · {last:,} of 50,000 tokens" in owner.sees(member="lead")["side"]
    assert f"{first:,} of 50,000 tokens" in owner.sees(member="lead", at=called)["side"]
