from agents.models import CustomRole, Member
from tests.admin.conftest import address
from tests.repository_files.files import DOCS_ONLY, roomodes, write

ROLE = {"purpose": "audits", "prompt": "Audit all.", "level": 3, "seniority": 5, "tier": "M", "icon": "eye"}


def test_a_custom_role_is_added_edited_and_used(admin, swarm):
    admin.add(CustomRole, **ROLE, name="Auditor", may_spawn="intern  auditor,intern")
    role = CustomRole.objects.get()
    admin.post(address(CustomRole, role.pk, "change"), ROLE | {"name": "other", "prompt": "Count\r\nthe money."})
    swarm.team({"name": "counter", "role": "auditor", "message": "Go"}, goal="")
    swarm.run()

    assert (role.name, role.may_spawn) == ("auditor", "intern, auditor")
    assert "Count\nthe money." in swarm.prompts("counter")[0].system


def test_a_role_that_cannot_work_is_refused(admin):
    admin.add(CustomRole, **ROLE, name="auditor")
    faults = {
        "tester is a built-in role": {"name": "Tester"},
        "debug is a built-in mode": {"name": "debug"},
        "already exists": {"name": "AUDITOR"},
        "There is no role named wizard": {"name": "other", "may_spawn": "intern, wizard"},
    }
    for words, fields in faults.items():
        admin.add(CustomRole, **ROLE, **fields)
        assert words in admin.shown.text
    assert CustomRole.objects.count() == 1


def test_a_role_in_use_cannot_be_deleted(admin, swarm):
    for name, may_spawn in {"auditor": "", "clerk": "", "chief": "clerk"}.items():
        admin.add(CustomRole, **ROLE, name=name, may_spawn=may_spawn)
    auditor, clerk, chief = CustomRole.objects.order_by("pk")
    swarm.team("counter:auditor", goal="")

    def delete(role):
        return admin.post(address(CustomRole, role.pk, "delete"), {"post": "yes"}).text

    assert "Member counter@shop" in delete(auditor)
    assert "Role chief, which may spawn it" in delete(clerk)
    admin.act("delete_selected", auditor, post="yes")
    admin.act("delete_selected", clerk, chief, post="yes")
    assert list(CustomRole.objects.all()) == [auditor]


def test_editing_a_prompt_names_the_members_that_keep_the_earlier_one(admin, swarm):
    admin.add(CustomRole, **ROLE, name="auditor")
    swarm.team({"name": "counter", "role": "auditor", "message": "Go"}, "unbegun:auditor", goal="")
    swarm.run()
    page = address(CustomRole, CustomRole.objects.get().pk, "change")

    assert "earlier prompt" not in admin.post(page, ROLE | {"purpose": "counts"}, follow=True).text
    assert (
        "earlier prompt still holds for counter@shop," in admin.post(page, ROLE | {"prompt": "New."}, follow=True).text
    )


def test_a_repositorys_role_is_spawned_in_its_own_team_alone(admin, swarm, workspace):
    before = swarm.team(name="before", goal="")
    write(workspace, roomodes(writer=DOCS_ONLY))
    team = swarm.team(goal="")

    assert "no role named 'writer'" in admin.add(Member, team=before.pk, name="scribe", role="writer")[0]
    admin.add(Member, team=team.pk, name="scribe", role="writer")
    assert Member.objects.get(name="scribe").definition.limits.files == r"\.md$"
