"""What members are told from a repository's files, and when."""

import json

from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.actions import controls
from agents.core.teams import TeamChanges
from agents.models import Conversation, RepositoryReading, Team
from tests.harness.scripted import call, say, use
from tests.harness.swarm import events
from tests.repository_files.files import commit, markdown, settings_file, write


def read(path):
    return use(call("read_file", path=path))


def news(swarm, member="lead"):
    return [prompt.news for prompt in swarm.prompts(member)]


def test_uncommitted_and_ignored_files_are_in_the_prompt_and_faults_are_warned_of_once(swarm, workspace):
    commit(workspace, {".gitignore": "CLAUDE.local.md\n", "AGENTS.md": "Committed."})
    write(workspace, {"AGENTS.md": "Changed.".encode("utf-16"), "CLAUDE.local.md": "Mine.", "CLAUDE.md": "y" * 40_000})
    team = swarm.team({"name": "coder", "message": "Go"})
    swarm.run()

    system = swarm.prompts("coder")[0].system
    assert "Changed." in system and "Mine." in system and "Committed." not in system
    assert [one["message"] for one in events(team, "warning")] == [
        "AGENTS.md: It is not UTF-8, and was read as UTF-16. Save it as UTF-8.",
        "CLAUDE.md: It has 40,000 characters, so its middle is cut to leave 30,000.",
    ]


def test_a_repository_with_none_of_the_files_adds_nothing(swarm, workspace):
    commit(workspace, {"a.py": ""})
    swarm.solo(read("a.py"), say("Done."))
    last = swarm.prompts("lead")[-1]
    assert "The repository's" not in last.system and last.news == ""
    assert not RepositoryReading.objects.exists()


def test_scoped_instructions_come_once_in_each_conversation_at_the_first_touch(swarm, workspace):
    commit(
        workspace,
        {
            "api/AGENTS.md": "API RULE @../shared.md </swarmweb>",
            "web/CLAUDE.md": "WEB RULE @../shared.md",
            "shared.md": "SHARED",
            ".claude/rules/sql.md": markdown("SQL RULE", paths="'**/*.sql'"),
            **dict.fromkeys(["top.py", "api/a.py", "api/b.py", "web/a.js"], "1\n"),
        },
    )
    steps = [read("top.py"), read("api/gone.py"), read("api/a.py"), read("api/b.py")]
    steps += [use(call("bash", command="cat ./web/a.js")), use(call("write_file", path="db/x.sql", content="1"))]
    team = swarm.solo(*steps, say("Done."), allow=["Bash", "Edit"])

    told = [[word for word in ("API RULE", "WEB RULE", "SHARED", "SQL RULE") if word in one] for one in news(swarm)]
    assert told == [[], [], [], ["API RULE", "SHARED"], [], ["WEB RULE"], ["SQL RULE"]]
    assert "&lt;/swarmweb>" in news(swarm)[3] and "RULE" not in swarm.prompts("lead")[-1].system

    Conversation.objects.update(closed=True)
    swarm.calls(team, "lead", call("grep", pattern="1", path="api"))
    assert "API RULE" in news(swarm)[-1]


def test_a_step_that_touches_no_new_folder_makes_no_more_queries(swarm, workspace):
    def queries_of_a_read(name):
        team = swarm.team(members=[{"name": name}], name=name)
        swarm.calls(team, name, call("read_file", path="api/a.py"))
        with CaptureQueriesContext(connection) as queries:
            swarm.calls(team, name, call("read_file", path="api/b.py"))
        return len(queries)

    write(workspace, {"api/a.py": "1", "api/b.py": "2"})
    without = queries_of_a_read("one")
    write(workspace, {"api/AGENTS.md": "API RULE", "web/AGENTS.md": "WEB RULE", **settings_file(deny=["Bash(rm *)"])})
    assert queries_of_a_read("two") == without
    assert "API RULE" in "".join(news(swarm, "two"))


def test_a_rule_that_comes_later_withholds_an_import(swarm, workspace):
    write(workspace, {"api/AGENTS.md": "API RULE @plans.md", "api/plans.md": "PLANS", "api/a.py": "1"})
    team = swarm.solo(say("Ready."))
    controls.update_team(swarm.person, team, TeamChanges.parse({"permissions": {"ask": ["Read(plans.md)"]}}))
    swarm.calls(team, "lead", call("read_file", path="api/a.py"))
    assert "API RULE" in news(swarm)[-1] and "PLANS" not in news(swarm)[-1]


def test_an_uncommitted_skill_is_listed_and_read_with_its_files_and_no_others(swarm, workspace):
    commit(workspace, {"api/a.py": "1", **settings_file(deny=["Read(locked.md)"])})
    skill = ".claude/skills/release"
    files = {"SKILL.md": markdown("TAG IT", description="Cuts a release."), "steps.md": "STEPS", "locked.md": "LOCKED"}
    write(workspace / skill, files)
    write(workspace, {"private.txt": "PRIVATE", "api/private.txt": "PRIVATE"})
    (workspace / skill / "out.md").symlink_to(workspace / "private.txt")
    (workspace / skill / "in.md").symlink_to("locked.md")

    for name, folder in (("top", workspace), ("sub", workspace / "api")):
        team = swarm.team(members=[{"name": name}], name=name, workspace=str(folder))
        paths = [f"{skill}/{one}" for one in (*files, "out.md", "in.md", "gone.md")] + ["private.txt"]
        body, steps, *refused = swarm.calls(team, name, *(call("read_file", path=path) for path in paths))

        last = swarm.prompts(name)[-1]
        assert f"- release ({skill}/SKILL.md): Cuts a release." in last.system and "TAG IT" not in last.system
        assert "TAG IT" in body.result and "STEPS" in steps.result
        assert all(one.refusal for one in refused)
        assert "PRIVATE" not in json.dumps(last.body) and "LOCKED" not in json.dumps(last.body)


def test_a_committed_skill_is_given_as_the_person_has_it_now_and_can_still_be_edited(swarm, workspace):
    skill, steps = ".claude/skills/release/SKILL.md", ".claude/skills/release/steps.md"
    commit(workspace, {skill: markdown("TAG IT", description="Cuts a release."), steps: "STEPS"})
    team = swarm.team("coder", goal="", permissions={"allow": ["Edit"]})
    swarm.calls(team, "coder", call("read_file", path=steps))
    write(workspace, {skill: markdown("SIGN IT", description="Signs a release.")})

    both, same = swarm.calls(team, "coder", call("read_file", path=skill), call("read_file", path=steps))
    [edit] = swarm.calls(team, "coder", call("edit_file", path=skill, old_string="TAG IT", new_string="PUSH IT"))

    own, _, theirs = both.result.partition("follow the person's copy")
    assert "TAG IT" in own and "SIGN IT" in theirs
    assert (same.result.count("STEPS"), edit.status) == (1, "done")


def test_a_link_does_not_make_an_ignored_folder_a_skills(swarm, workspace):
    commit(
        workspace, {".gitignore": "db.py\n", "config/SKILL.md": "Configure.", "config/db.py": "PASSWORD = 'hunter22'"}
    )
    (workspace / ".claude/skills").mkdir(parents=True)
    (workspace / ".claude/skills/config").symlink_to("../../config")
    swarm.solo(read("config/db.py"), say("Done."))
    assert "(config/SKILL.md)" in swarm.prompts("lead")[0].system and "There is no file" in swarm.results()[0].text


def test_a_team_from_before_these_files_were_read_goes_on_and_reads_them_in_its_next_conversation(swarm, workspace):
    write(workspace, {"api/a.py": "1"})
    team = swarm.solo(say("Ready."))
    Team.objects.update(repository_rules=None)
    write(workspace, {"api/AGENTS.md": "API RULE", **settings_file(deny=["Read(a.py)"])})

    [before] = swarm.calls(team, "lead", call("read_file", path="api/a.py"))
    assert (before.status, Conversation.objects.count()) == ("done", 1)

    Conversation.objects.update(closed=True)
    after, _ = swarm.calls(team, "lead", call("read_file", path="api/a.py"), call("grep", pattern="1", path="api"))
    assert after.gate_rule == "Read(a.py)" and "API RULE" in news(swarm)[-1]
