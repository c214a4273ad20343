"""Teams end overnight in every way, and the overview, the inbox and one briefing say what happened to each."""

from datetime import timedelta

import pytest
from django.db.models import F

from agents.actions import answers, controls, filing, grants, lifecycle, playbooks
from agents.core.grants import AwaySpec
from agents.models import Grant, Team, Visit
from agents.repository import merges
from dashboard.live.snapshot import Address, take_snapshot
from tests.checks.conftest import CHECK
from tests.dashboard.tabs.conftest import HOSTILE
from tests.harness.scripted import call, http_error, say, use
from tests.harness.swarm import assert_log_matches_tables
from tests.outcomes.conftest import finish
from tests.overview.conftest import RULES, count, groups, post, refresh, row, write

ASKS = use(call("bash", command="make deploy"))
HIRES = use(call("spawn_agents", agents=[{"name": "coder", "role": "senior-engineer", "message": "Write it."}]))
# Each team's answers, its group, and what both its row and the briefing say.
NIGHT = {
    "verified": (
        [write("new", "a\nb\n"), finish(summary="Added two lines.")],
        "to-review",
        "Verified|Added two lines.",
    ),
    "unchecked": ([write("docs"), finish(summary=HOSTILE)], "to-review", HOSTILE),
    "merged": ([write("merged"), finish(summary="Ready to merge.")], "merged", ""),
    "answered": ([say("It is in cents.")], "other", "Finished|It is in cents."),
    "broken": ([write("price", "6\n"), finish()], "needs-you", "Check failed|sh suite.sh did not pass."),
    "blocked": ([finish("blocked", "Which Python?")], "needs-you", "Incomplete|blocked|Which Python?"),
    "partial": ([finish("partial", "Half is left.")], "needs-you", "Incomplete|part|Half is left."),
    "died": ([http_error(400, message="It broke.")], "needs-you", "Incomplete|lead failed.|It broke."),
    "orphaned": ([HIRES, finish()], "needs-you", "Incomplete|coder failed."),
    "stalled": ([use(call("task_create", subject="Fix")), say("Later.")], "needs-you", "Incomplete|1 task is left"),
    "asking": ([ASKS], "needs-you", "Waiting|make deploy"),
    "stopped": ([ASKS], "other", "Incomplete|owner stopped the team"),
    "rejected": ([], "other", "Incomplete|rejected"),
}
FAILURES = ["broken", "blocked", "partial", "died", "orphaned", "stalled"]


def start(swarm, name, goal="", **spec):
    lead = [{"name": "lead", "role": "senior-engineer" if name != "orphaned" else "coordinator"}]
    return swarm.team(name=name, goal=goal, members=lead, permissions=RULES, **spec)


def test_the_overview_the_inbox_and_one_briefing_say_how_each_team_ended(swarm, project, owner, api):
    checked = {"check": CHECK, "settings": {"check_retries": 0}}
    teams = {name: start(swarm, name, **(checked if name in ("verified", "broken") else {})) for name in NIGHT}
    first, *others = teams.values()
    away = grants.go_away(swarm.person, first, AwaySpec(rules=["Edit"]), also=others)
    swarm.script.add("coder", http_error(400))
    for name, (said, *_) in NIGHT.items():
        swarm.script.answers["lead"] = list(said)
        if said:
            swarm.tell(teams[name], "lead")
        swarm.run()
    controls.terminate(swarm.person, teams["stopped"])
    swarm.script.add("planner-1", say("A plan."))
    playbooks.run_playbook(swarm.person, teams["rejected"], "feature", "Plan it")
    swarm.run()
    answers.answer(swarm.person, swarm.questions()[0], "Reject")
    merges.merge(swarm.person, teams["merged"])
    swarm.run()

    shown = groups(owner)
    briefing = owner.sees(post(owner, f"/inbox/away/{away.pk}/end")["HX-Redirect"])
    overview, inbox = owner.sees("/"), owner.sees("/inbox")

    assert {name: group for group, names in shown.items() for name in names} == {n: NIGHT[n][1] for n in NIGHT}
    assert list(shown) == ["needs-you", "to-review", "merged", "other"] and shown["needs-you"][0] == "asking"
    for name, team in teams.items():
        for words in NIGHT[name][2].split("|"):
            assert words in overview[f"team-{team.pk}"] and words in briefing[f"briefing-{team.pk}"], name
        assert (f'id="failure-{team.pk}"' in inbox.html) == (name in FAILURES), name
        assert_log_matches_tables(team)
    told = Team.objects.exclude(name__in=shown["other"])
    spent = f"They spent ${sum(team.cost_usd for team in told):.2f}."
    assert f"7 teams need you, 2 are ready to review and 1 was merged. {spent}" in overview["news"]
    assert overview.link("Read the briefing") == f"/inbox/away/{Grant.objects.last().pk}"
    assert "+2 −0" in overview[f"team-{first.pk}"] and "workspace" in overview[f"team-{first.pk}"]
    assert "Into main, not verified." in overview[f"team-{teams['merged'].pk}"]
    assert "Ready to merge." in briefing[f"briefing-{teams['merged'].pk}"]
    assert count(owner) == 7 and "1 waiting and 6 failures" in inbox and "Nothing needs you" not in inbox
    assert {one["team"] for one in api.items("/failures")} == set(FAILURES)
    for group, names in shown.items():
        assert {team["name"] for team in api.items(f"/teams?group={group}")} == set(names)
    assert groups(owner, outcome="check_failed") == {"needs-you": ["broken"]}


def fail_the_lead(swarm, team):
    swarm.script.add("lead", http_error(400, message="It broke."))
    swarm.tell(team, "lead")
    swarm.run()


def test_a_dismissed_failure_stays_away_and_one_that_came_meanwhile_does_not(swarm, owner, api, visitor):
    team = start(swarm, "shop")
    fail_the_lead(swarm, team)
    [seen] = api.items("/failures")
    assert count(owner) == 1 and owner.sees("/inbox")["failures"].actions == {"retry", "dismiss"}
    assert visitor("viewer", team).sees("/inbox")["failures"].actions == set()
    assert len(owner.get("/inbox/waiting.json").json()["cards"]) == 1

    api.ok("POST", "/teams/shop/dismiss", {"up_to": seen["at"]})
    assert count(owner) == 0 and groups(owner) == {"other": ["shop"]} and "Nothing needs you" in owner.sees("/inbox")

    fail_the_lead(swarm, team)
    owner.does("dismiss", up_to=seen["at"])
    assert post(owner, "/inbox/failures/dismiss", up_to=seen["at"]).status_code == 204
    assert count(owner) == 1 and "valid datetime" in owner.is_refused("dismiss", up_to="yesterday")

    post(owner, "/inbox/failures/dismiss")
    assert count(owner) == 0


@pytest.mark.parametrize("deed", ["retry", "stop", "archive"])
def test_dealing_with_a_failure_takes_it_out_of_the_inbox(swarm, project, owner, deed):
    fail_the_lead(swarm, start(swarm, "shop"))
    assert count(owner) == 1

    swarm.script.add("lead", finish())
    owner.does(deed)
    swarm.run()

    assert count(owner) == 0 and "needs-you" not in groups(owner)


def test_a_member_that_fails_or_lacks_a_key_needs_a_person_while_its_team_works(swarm, owner, settings):
    team = swarm.team("coder")
    swarm.fail("coder")
    assert "Member failed" in (line := row(owner, team)) and "coder failed. The model is gone." in line
    owner.does("dismiss")
    assert groups(owner) == {"at-work": ["shop"]}

    lifecycle.stop(swarm.person, swarm.member("coder"))
    settings.ANTHROPIC_API_KEY = ""
    swarm.run()
    assert count(owner) == 1 and "Held up" in row(owner, team)


def test_a_viewer_sees_only_their_own_teams_in_search_the_inbox_and_briefings(swarm, owner, visitor, api_for, tmp_path):
    (tmp_path / "payroll").mkdir()
    mine = start(swarm, "mine", "Округлить ÜBER totals (a+b)")
    hidden = start(swarm, "hidden", "Округлить wages", workspace=str(tmp_path / "payroll"))
    grants.go_away(swarm.person, mine, AwaySpec(), also=[hidden])
    swarm.script.always["lead"] = http_error(400)
    swarm.run()
    viewer, token = visitor("viewer", mine), api_for("reader", mine, "viewer")

    assert groups(owner, q="оКРУГЛИТЬ") == {"needs-you": ["hidden", "mine"]}
    assert groups(owner, q="PAYROLL") == groups(owner, project=hidden.project_id) == {"needs-you": ["hidden"]}
    for words in ("оКРУГЛИТЬ", "über  (A+B)"):
        assert groups(viewer, q=words) == {"needs-you": ["mine"]}
    assert groups(viewer, q="wages") == groups(viewer, q=".*") == groups(viewer, project=hidden.project_id) == {}
    assert [team["name"] for team in token.items("/teams?q=округлить")] == ["mine"] and count(viewer) == 1
    assert [one["team"] for one in token.items("/failures")] == ["mine"]
    briefing = viewer.sees("/inbox/briefings").link("mine")
    for page in ("/", "/inbox", "/inbox/briefings", briefing, f"/?project={hidden.project_id}"):
        assert not [word for word in ("hidden", "wages", "payroll") if word in viewer.sees(page)], page
    assert viewer.sees("/")["main"].actions == set()
    for bad in ({"group": "none"}, {"outcome": "good"}, {"project": "x"}, {"q": "a" * 201}, {"q": "\0", "project": 0}):
        assert viewer.get("/", **bad).status_code == 422


def test_the_last_look_is_each_persons_own_and_steady_within_a_visit(swarm, project, owner, visitor):
    def pass_time(**length):
        Visit.objects.update(seen_at=F("seen_at") - timedelta(**length))

    def head():
        return owner.sees("/")["overview-head"].html

    old = swarm.solo(write("old"), say("Done."), name="old", permissions=RULES)
    merges.merge(swarm.person, old)
    refresh()
    Team.objects.update(merged_at=F("merged_at") - timedelta(days=2))
    assert "<h1>Overview" in head() and "1 team was merged" in head()
    pass_time(hours=12)
    evening = Visit.objects.get().seen_at
    take_snapshot(Address(path="/"), swarm.person)
    assert Visit.objects.get().seen_at == evening

    new = swarm.solo(write("new"), say("Done."), name="new", permissions=RULES)
    refresh()
    morning = head()
    assert f"{evening:%Y-%m-%dT%H:%M:%S}" in morning and "1 team is ready to review. It spent" in morning
    assert ["fresh" in row(owner, team).html for team in (old, new)] == [False, True]
    pass_time(minutes=29)
    assert head() == morning and "<h1>Overview" in visitor("viewer", new).sees("/").html
    pass_time(minutes=31)
    assert head() != morning


def test_an_earlier_briefing_is_listed_and_keeps_the_outcome_of_its_own_time(swarm, owner):
    team, other = start(swarm, "shop"), start(swarm, "till")
    for status, summary in (("blocked", "No database."), ("achieved", "It runs now.")):
        away = grants.go_away(swarm.person, team, AwaySpec(), also=[other] if status == "achieved" else [])
        swarm.script.add("lead", finish(status, summary))
        swarm.tell(team, "lead")
        swarm.run()
        grants.come_back(swarm.person, away)

    listed = owner.sees("/inbox/briefings")["main"]
    first, second = (owner.sees(f"/inbox/away/{one.pk}")[f"briefing-{team.pk}"] for one in team.grants.all())

    assert listed.html.count("/inbox/away/") == 2 and listed.link("shop") == listed.link("shop and till")
    assert "Incomplete" in first and "No database." in first and "It runs now." not in first
    assert "Finished" in second and "It runs now." in second


def test_a_title_shows_in_place_of_the_name_and_stays_text(swarm, owner, api):
    team = start(swarm, "shop", "Fix rounding\nin the cart")
    assert "Fix rounding" in row(owner, team) and "in the cart" not in row(owner, team)

    owner.does("title", title=f" Cents\n{HOSTILE} ")

    page, title = owner.sees(), f"Cents {HOSTILE}"
    assert all(title in place for place in (row(owner, team), page["rail"], page["team-head"]))
    assert api.items("/teams?q=cents")[0]["title"] == title
    assert "at most 200" in api.call("PATCH", "/teams/shop", {"title": "a" * 201}).body["message"]
    assert api.ok("PATCH", "/teams/shop", {"title": ""})["title"] == ""
    assert filing.set_title(swarm.person, team, " ").heading == "shop"
