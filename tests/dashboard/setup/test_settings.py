import html
import re
import stat
from decimal import Decimal

import pytest
from django.contrib.auth.models import User
from django.test import Client

from agents.actions import accounts
from agents.core.price_list import listed_prices
from agents.core.states import Right
from agents.core.teams import TeamSettings
from agents.models import ApiToken, NotificationTarget, preferences
from agents.models.providers import key_file
from agents.queries.key import configured_endpoint
from agents.queries.people import Person
from tests.dashboard.setup.conftest import HOSTILE, Visitor, faults_of, succeeded


def secret_in(response):
    return html.unescape(re.search(r'data-copy="([^"]+)"', response.text)[1])


def test_a_key_is_tested_kept_private_and_never_shown(owner, model, settings):
    settings.ANTHROPIC_API_KEY = ""

    assert "not saved" in faults_of(owner.post("/settings/key/save", key="wrong"))["key"]
    model.rejections.clear()
    assert configured_endpoint() is None

    owner.do("/settings/key/save", key=f" {model.api_key}\n")
    assert configured_endpoint().api_key == model.api_key
    assert stat.S_IMODE(key_file().stat().st_mode) == 0o600
    assert "A key is saved" in owner.words("/settings")
    assert model.api_key not in owner.html("/settings")

    owner.do("/settings/key/remove")
    assert "No key yet" in owner.words("/settings")


def test_what_a_variable_sets_has_no_control(owner, settings):
    settings.ENABLE_SWARMS = False

    page = owner.html("/settings")

    assert "/settings/key" not in page
    assert "/settings/switch" not in page
    assert owner.post("/settings/key/save", key="other").status_code == 409
    assert owner.post("/settings/switch/on").status_code == 409


def test_an_added_model_can_serve_a_tier(swarm, owner):
    price = {"input": "$1", "output": "3", "cache_read": ".1", "cache_write": "1.25", "long_prompt": "200,000"}
    succeeded(owner.submit("/settings/models", "new-price-model-form", model="vendor/next", **price))
    succeeded(owner.submit("/settings/models", "tiers-form", L="vendor/next"))
    swarm.team()
    swarm.run()

    saved = preferences().price_table["vendor/next"]
    assert (saved.cache_read, saved.long_prompt, saved.long_factor) == (Decimal("0.1"), 200_000, 1)
    assert swarm.prompts("lead")[0].model == "vendor/next"


def test_a_built_in_price_can_be_changed_and_put_back(owner):
    model = "claude-haiku-5-5"
    form = ("/settings/models", f"price-{model}-model-form")

    assert faults_of(owner.submit(*form, input="-1", output="1,5")).keys() == {"input", "output"}
    succeeded(owner.submit(*form, output="9"))
    assert preferences().price_table[model] == listed_prices()[model].model_copy(update={"output": 9})

    owner.do("/settings/prices/remove", model=model)
    assert preferences().price_table == listed_prices()


def test_the_defaults_form_has_every_setting_and_stores_only_changes(swarm, owner):
    elsewhere = {"models", "observe_only", "mcp_servers"}  # on a tab of their own, for sessions, once there is a server
    elsewhere |= {"secret_files"}  # of one folder, so never a default
    elsewhere |= {"backend"}  # once there is one
    fields = {*owner.form("/settings/defaults", "settings-form").values, "allow_network", "member_worktrees"}
    assert fields == {*TeamSettings.model_fields} - elsewhere

    succeeded(owner.submit("/settings/defaults", "settings-form", max_members="8", auto_assign=None))
    succeeded(owner.submit("/settings/defaults", "settings-form", request_expiry="600"))

    changed = {"max_members": 8, "auto_assign": False, "request_expiry": 600}
    assert preferences().team_defaults.model_dump(exclude_unset=True) == changed
    assert swarm.team().settings == TeamSettings(**changed)


def test_an_outlet_is_added_tested_and_removed_and_its_url_is_not_shown(owner, model):
    assert "https://" in faults_of(owner.post("/settings/notifications/add", kind="webhook", url="hooks"))["url"]
    owner.do("/settings/notifications/add", kind="webhook", url=f"{model.url}/private-path")
    owner.do("/settings/notifications/add", kind="apprise", url=f"json{model.url.removeprefix('http')}/private-path")
    webhook = NotificationTarget.objects.get(kind="webhook")
    NotificationTarget.objects.update(last_error=HOSTILE)

    assert f"Last error: {HOSTILE}" in owner.words("/settings/notifications")
    assert not [text for text in (HOSTILE, "private-path") if text in owner.html("/settings/notifications")]
    assert "The webhook answered 4" in owner.post(f"/settings/notifications/{webhook.pk}/try").text
    model.rejections.clear()

    owner.do(f"/settings/notifications/{webhook.pk}/remove")
    assert NotificationTarget.objects.get().kind == "apprise"


def test_an_invitation_is_shown_once_and_names_are_checked(owner, settings):
    link = secret_in(owner.do("/settings/people/invite", username=" approver ", may_create_teams="on"))

    assert link.startswith(f"{settings.PUBLIC_URL}/sign-in/")
    assert accounts.invitee_of(link.rpartition("/")[2]).username == "approver"
    assert "approver Invited 0 teams · May create teams" in owner.words("/settings/people")
    assert link not in owner.html("/settings/people")
    for name, cause in [("Approver", "already has"), ("two words", "only letters"), ("x" * 151, "at most 150")]:
        assert cause in faults_of(owner.post("/settings/people/invite", username=name))["username"]
    assert secret_in(owner.do("/settings/people/invite-again", username="approver")) != link


def test_the_right_to_create_teams_is_given_and_taken(owner, visitor):
    approver = visitor("approver")

    for allowed, status in [("true", 200), ("false", 403)]:
        owner.do("/settings/people/update", username="approver", may_create_teams=allowed)
        assert approver.client.get("/new").status_code == status


def test_deactivation_ends_sign_ins_and_tokens_but_not_ones_own(owner, visitor):
    viewer = visitor("viewer")
    token = accounts.issue_token(viewer.user, "CI")

    owner.do("/settings/people/update", username="viewer", active="false")

    assert viewer.client.get("/").status_code == 302
    assert accounts.bearer_of(token) is None
    assert owner.post("/settings/people/invite-again", username="viewer").status_code == 409
    assert owner.post("/settings/people/update", username="owner", active="false").status_code == 409


def test_a_token_is_scoped_shown_once_and_revoked(swarm, owner):
    team, other = swarm.team(), swarm.team(name="other")

    secret = secret_in(owner.do("/settings/tokens/create", name=HOSTILE, right=Right.VIEWER.value, team="shop"))

    bearer = accounts.bearer_of(secret)
    assert (bearer.right_in(team), bearer.right_in(other)) == (Right.VIEWER, None)
    assert f"{HOSTILE} Viewer in shop" in owner.words("/settings/account")
    assert not [text for text in (secret, HOSTILE) if text in owner.html("/settings/account")]
    owner.do(f"/settings/tokens/{bearer.token.pk}/revoke")
    assert accounts.bearer_of(secret) is None


def test_someone_else_sees_only_their_own_account(swarm, visitor):
    swarm.team()
    accounts.issue_token(swarm.person.user, "Nightly")
    outsider = visitor("outsider")

    words = outsider.words("/settings")

    assert all(part in words for part in ("Your phone", "Password", "API tokens"))
    assert not [part for part in ("API key", "Master switch", "People", "Nightly", "shop") if part in words]
    assert outsider.post(f"/settings/tokens/{ApiToken.objects.get().pk}/revoke").status_code == 404
    assert faults_of(outsider.post("/settings/tokens/create", name="CI", right=1, team="shop")).keys() == {"team"}


@pytest.mark.django_db
def test_a_phone_signs_in_once_by_the_code(settings):
    settings.PUBLIC_URL = "https://swarm.example.com"
    viewer = Visitor(User.objects.create_user("viewer"))

    response = viewer.do("/settings/account/phone")

    assert 'src="data:image/svg+xml' in response.text
    path, phone = secret_in(response).removeprefix(settings.PUBLIC_URL), Client()
    assert phone.get(path).url == "/inbox"
    assert Person(phone.get("/").wsgi_request.user).name == "viewer"
    assert Client().get(path).status_code == 410


@pytest.mark.django_db
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]", "0.0.0.0"])
def test_at_a_local_address_the_page_explains_why_there_is_no_code(settings, host):
    settings.PUBLIC_URL = f"http://{host}:8000"
    viewer = Visitor(User.objects.create_user("viewer"))

    assert "set SWARMWEB_PUBLIC_URL" in viewer.words("/settings")
    assert "Show a QR code" not in viewer.words("/settings")
    assert viewer.post("/settings/account/phone").status_code == 409
