from agents.actions import controls, requests
from agents.core.prices import Usage
from agents.core.states import CallStatus
from agents.models import ToolCall
from agents.outbox import locked
from agents.tools import run_calls
from tests.dashboard.tabs.conftest import HOSTILE
from tests.harness.scripted import call, http_error, say, use


def transcript(visitor, member="lead", **query):
    return visitor.sees("runs", member=member, **query)["transcript"]


def shown_calls(visitor):
    shown = transcript(visitor)
    return [shown[f"call-{one.pk}"] for one in ToolCall.objects.all()]


def test_a_step_shows_its_mail_thinking_text_tokens_and_cost(swarm, owner):
    usage = Usage(input=1_000, output=410, cache_read=17_200)
    team = swarm.solo(say(f"**Done** {HOSTILE}", thinking=f"Hmm {HOSTILE}", usage=usage), goal=f"Fix {HOSTILE}")

    shown = transcript(owner)
    assert f"From a person Fix {HOSTILE}" in shown
    assert f"Thinking Hmm {HOSTILE} Done {HOSTILE}" in shown
    assert '<details id="thinking-' in shown.html and "<strong>Done</strong>" in shown.html
    assert f"18,200 in · 410 out ${team.cost_usd:.2f}" in shown
    assert "1 step · 18,610 tokens" in shown
    assert "Idle until it gets mail or a task." in shown


def test_each_call_says_who_or_what_let_it_run_and_how_it_ended(swarm, owner, visitor, workspace):
    (workspace / "price.py").write_text("A = 1\nB = 2\n")
    asked = [
        call("read_file", path="price.py"),
        call("bash", command="python3 -c 'print(6 * 7); exit(3)'"),
        call("bash", command="git push"),
        call("edit_file", path="price.py", old_string="A = 1", new_string=f"A = '{HOSTILE}'"),
        call("bash", command="rm price.py"),
        call("task_get", task_id=9),
    ]
    team = swarm.solo(use(*asked), permissions={"allow": ["Bash(python3 *)"], "deny": ["Bash(git push)"]})
    edit, removal = swarm.requests()
    assert "Needs approval" in shown_calls(owner)[3]
    assert f"request={edit.pk}" in shown_calls(owner)[3].link("Review")

    requests.approve(swarm.person, edit)
    requests.reject(swarm.person, removal, "Keep it.")
    swarm.run()

    read, ran, denied, edited, rejected, mistaken = shown_calls(owner)
    assert "Read price.py 2 lines" in read and "Allowed" in read
    assert "Exit 3" in ran and "Allowed by rule Bash(python3 *)" in ran and ran.words.endswith("42")
    assert "Not run" in denied and "Denied by rule Bash(git push)" in denied
    assert "+1−1" in edited and "Approved by you" in edited and HOSTILE in edited
    assert "Not run" in rejected and "Rejected by you" in rejected and "Keep it." in rejected
    assert "Failed" in mistaken and "There is no task 9." in mistaken
    assert "Approved by owner" in shown_calls(visitor("viewer", team))[3]


def test_a_command_cut_short_by_a_crash_stands_out(swarm, owner):
    swarm.solo(use(call("bash", command="make deploy")))
    with locked(ToolCall.objects.get()) as running:
        running.change(status=CallStatus.RUNNING)
        run_calls.give_up_on(running)

    [shown] = shown_calls(owner)
    assert "call-unknown" in shown.html
    assert "Outcome unknown" in shown and "it may have run" in shown


def test_calls_with_malformed_arguments_are_shown(swarm, owner):
    swarm.solo(use(call("bash", command=["ls"]), call("bash"), call(HOSTILE, x=1), call("read_file", path=None)))
    assert all("Failed" in shown for shown in shown_calls(owner))


def test_earlier_steps_and_conversations_are_reachable_at_a_fixed_number_of_queries(swarm, owner):
    team = swarm.solo(use(call("task_list"), text="Reply 1."), say("Reply 2."))
    few = owner.queries_for("runs", member="lead")
    team.lead.conversations.update(closed=True)
    swarm.script.add("lead", *(use(call("task_get", task_id=n), text=f"Reply {n}.") for n in range(3, 24)), say(""))
    swarm.tell(team, "lead")
    swarm.run()

    latest = transcript(owner)
    assert "Reply 15." in latest and "Reply 14." not in latest and "Ended its turn." in latest
    earlier = owner.sees(latest.link("Show 14 earlier steps"))["transcript"]
    assert "Reply 5." in earlier and "Reply 14." in earlier and "Reply 15." not in earlier
    assert "steps=" not in earlier.link("Show 10 later steps")
    second = owner.sees(latest.link("Conversation 2, from step 3"))["transcript"]
    assert "A new conversation begins here" in second and "Reply 3." in second and "Step 2 " not in second
    assert "Reply 1." in owner.sees(latest.link("Conversation 1"))
    assert "Reply 23." in transcript(owner, steps="someone-else:3")
    assert owner.queries_for("runs", member="lead") == few


def test_steps_with_many_calls_are_folded_to_a_link(swarm, owner):
    def reply(step):
        return use(*(call("task_get", task_id=100 * step + number) for number in range(16)))

    swarm.solo(reply(1), reply(2), reply(3))

    shown = transcript(owner)
    assert "task_get 200" in shown and "task_get 100" not in shown
    assert "task_get 100" in owner.sees(shown.link("Show its 16 tool calls"))["transcript"]
    assert "There is no task 215." in owner.get(shown.link("Open the whole step")).text


def test_a_sub_teams_member_is_read_and_steered_from_its_parents_page(swarm, owner):
    swarm.script.add("deputy", say("Reporting."))
    swarm.solo(use(call("team_create", name="docs", goal="Write.", members=[{"name": "deputy"}])))

    shown = transcript(owner, "deputy@docs")
    assert "Reporting." in shown and "spawned by lead, in docs" in shown
    assert 'hx-post="/teams/docs/members/deputy/stop"' in shown.html
    assert "deputy@docs" in owner.sees("cost")["by-member"]
    assert "lead" not in owner.sees("/teams/docs/cost")["by-member"]


def test_a_long_step_is_cut_and_opens_whole_as_plain_text(swarm, owner):
    swarm.solo(say("a" * 50_000 + HOSTILE + "z" * 50_000))

    shown = transcript(owner)
    assert len(shown.html) < 20_000
    whole = owner.get(shown.link("Open the whole step"))
    assert whole["Content-Type"].startswith("text/plain") and f"a{HOSTILE}z" in whole.text
    assert [owner.get(f"members/lead/steps/{number}.txt").status_code for number in (0, 2, 10**30)] == [404] * 3


def test_a_message_shows_as_unread_until_the_member_reads_it(swarm, owner):
    swarm.team("coder", goal="")
    assert "No steps yet" in transcript(owner, "coder")

    owner.does("members/coder/message", text="One\r\ntwo")
    assert "Not read yet One two" in transcript(owner, "coder")
    swarm.run()

    assert "Not read yet" not in transcript(owner, "coder") and "One two" in transcript(owner, "coder")
    assert "One\ntwo" in swarm.prompts("coder")[0].news
    assert "must not be blank" in owner.is_refused("members/coder/message", text=" ")


def test_the_controls_follow_the_members_state(swarm, owner):
    team = swarm.solo(use(call("bash", command="make")))
    assert transcript(owner).actions == {"interrupt", "shut-down", "stop", "model", "message"}

    controls.pause(swarm.person, team)
    assert "Transcript Paused" in transcript(owner)
    controls.resume(swarm.person, team)

    owner.does("members/lead/interrupt")
    assert "Not run" in shown_calls(owner)[0] and "you were interrupted" in shown_calls(owner)[0]
    assert transcript(owner).actions == {"shut-down", "stop", "model", "message"}

    owner.does("members/lead/stop")
    assert "Stopped by human." in transcript(owner)
    assert transcript(owner).actions == {"retry", "model"}

    owner.does("members/lead/retry")
    owner.does("members/lead/shut-down")
    swarm.script.add("lead", use(call("send_message", type="shutdown_approved", request_id="shutdown-1")))
    swarm.run()
    assert swarm.member("lead").status == "completed"


def test_a_failed_member_is_retried_on_another_model(swarm, owner):
    swarm.solo(http_error(404, message="No such model."), say("Back."))
    assert "No such model." in transcript(owner)

    assert "model" in owner.is_refused("members/lead/model", model="two words")
    owner.does("members/lead/model", model=" claude-other ")
    owner.does("members/lead/retry")
    swarm.run()

    assert "Back." in transcript(owner)
    assert swarm.member("lead").model_calls.last().model == "claude-other"


def test_a_replay_ends_at_its_step_and_has_no_controls(swarm, owner):
    team = swarm.solo(say("First."), say("Second."))
    at = team.last_seq
    swarm.tell(team, "lead")
    swarm.run()

    shown = transcript(owner, at=at)
    assert "First." in shown and "Second." not in shown
    assert shown.actions == set()
