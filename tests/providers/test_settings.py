"""Choosing a provider on the Settings page and over REST."""

import stat

import pytest

from agents.core.errors import InvalidArgument
from agents.llm.provider_settings import ProviderSettings
from agents.models import preferences
from agents.models.providers import chosen_provider, key_file, providers_file
from agents.queries.key import configured_endpoint
from tests.dashboard.setup.conftest import faults_of
from tests.providers.services import ACCESS_KEY_ID, SECRET_ACCESS_KEY, Bedrock, Gateway, Vertex


@pytest.fixture(autouse=True)
def without_a_key(swarm, settings):
    settings.ANTHROPIC_API_KEY = ""


def submit(owner, service, **changes):
    fields = service.settings() | ({"L": service.models[0]} if isinstance(service, Gateway) else {}) | changes
    return owner.submit("/settings", f"{fields.pop('provider')}-form", **fields)


def is_saved(response):
    assert response.status_code == 200 and response["HX-Redirect"] == "/settings", response.content
    return True


def test_a_provider_is_tried_kept_private_and_never_shown(owner, api, service):
    assert is_saved(submit(owner, service, headers="X-Auth: a-header-secret\r\n\r\n'X-Team: shop'"))

    assert chosen_provider().provider == service.name == api.ok("GET", "/server")["provider"]
    assert stat.S_IMODE(providers_file().stat().st_mode) == 0o600
    assert api.ok("GET", "/server/provider")["headers"] == ["X-Auth", "X-Team"]
    shown = owner.html("/settings") + owner.html("/admin/agents/server/1/change/") + str(preferences())
    shown += str([api.ok("GET", f"/server{path}") for path in ("", "/provider", "/preferences")])
    assert "X-Auth: [hidden]" in shown and "In use" in shown
    for secret in (service.api_key, ACCESS_KEY_ID, SECRET_ACCESS_KEY, "PRIVATE KEY", "a-header-secret"):
        assert secret not in shown


def test_the_form_as_it_is_shown_saves_the_same_again(owner, service):
    submit(owner, service, headers="X-Auth: a-header-secret")
    before = configured_endpoint(), preferences().tier_models
    assert is_saved(owner.submit("/settings", f"{service.name}-form"))
    assert (configured_endpoint(), preferences().tier_models) == before


def test_what_is_saved_never_goes_to_another_address(owner, start, service):
    submit(owner, service, headers="X-Auth: a-header-secret")
    other, before = start(type(service)), configured_endpoint()
    form, address = ("/settings", f"{service.name}-form"), other.settings()["base_url"]

    [(field, fault)] = faults_of(owner.submit(*form, base_url=address)).items()
    assert field in ("key", "access_key_id", "service_account") and "Enter it again" in fault
    assert "Enter it again" in faults_of(submit(owner, other))["headers"]
    assert other.heard == [] and configured_endpoint() == before
    assert is_saved(submit(owner, other, headers=""))


def test_another_region_is_another_address():
    saved = ProviderSettings(provider="bedrock", sign_in="bearer", region="us-east-1", key="s3cr3t")
    shown = saved.model_copy(update={"key": ""})
    assert shown.with_secrets_of(saved) == saved
    with pytest.raises(InvalidArgument, match="enter it again"):
        shown.model_copy(update={"region": "eu-west-1"}).with_secrets_of(saved)


def test_a_saved_key_does_not_follow_anthropic_base_url_but_a_released_file_does(owner, model, settings, start):
    owner.do("/settings/key/save", key=f"'{model.api_key}'")
    settings.ANTHROPIC_BASE_URL = (other := start(Gateway)).url
    assert configured_endpoint() is None and "is for another address" in owner.words("/settings")
    assert "Enter it again" in faults_of(owner.post("/settings/key/save"))["key"] and other.heard == []

    key_file().write_text(f"{model.api_key}\nwrkspc_1")
    assert (configured_endpoint().base_url, configured_endpoint().workspace_id) == (other.url, "wrkspc_1")


@pytest.mark.parametrize(
    ("kind", "changes", "field", "words"),
    [
        (Gateway, {"base_url": ""}, "base_url", "server's address"),
        (Gateway, {"base_url": "127.0.0.1:PORT"}, "base_url", "http://HOST:PORT"),
        (Gateway, {"base_url": "http://me:s3cr3t@127.0.0.1:PORT"}, "base_url", "no password"),
        (Gateway, {"key": ""}, "key", "needs it"),
        (Gateway, {"key": "s3cr3t s3cr3t"}, "key", "without spaces"),
        (Gateway, {"key": "wrong-s3cr3t"}, "key", "refused the credentials"),
        (Gateway, {"sign_in": "none"}, "sign_in", "refused the credentials"),
        (Gateway, {"L": ""}, "L", "does not offer claude-opus-5-6"),
        (Gateway, {"headers": "X-Team: a\ns3cr3t"}, "headers", "Line 2"),
        (Gateway, {"headers": "X Team: s3cr3t"}, "headers", "header 1"),
        (Gateway, {"headers": "Host: other"}, "headers", "sets Host itself"),
        (Gateway, {"headers": "X-Team: “s3cr3t”"}, "headers", "ASCII"),
        (Gateway, {"headers": "X-Team: [hidden]"}, "headers", "no saved value"),
        (Bedrock, {"region": "Virginia"}, "region", "us-east-1"),
        (Bedrock, {"region": "eu-west-1"}, "region", "not of the region eu-west-1"),
        (Bedrock, {"secret_access_key": ""}, "secret_access_key", "needs it"),
        (Bedrock, {"sign_in": "machine"}, "base_url", "only to the cloud's own address"),
        (Vertex, {"service_account": '{"type": "external_account"}'}, "service_account", "whole JSON key file"),
        (Vertex, {"project": "My Shop"}, "project", "not its name"),
        (Vertex, {"project": "other-1"}, "project", "roles/aiplatform.user"),
    ],
)
def test_a_fault_is_shown_at_its_field_and_changes_nothing(owner, model, start, kind, changes, field, words):
    owner.do("/settings/key/save", key=model.api_key)
    before = configured_endpoint(), preferences()
    service = start(kind)
    typed = {name: value.replace("PORT", str(service.port)) for name, value in changes.items()}
    faults = faults_of(submit(owner, service, **typed))
    assert words in faults[field] and "s3cr3t" not in str(faults)
    assert (configured_endpoint(), preferences()) == before


@pytest.mark.parametrize("typed", ['"{}/"', " {}/v1 ", "{}/v1/messages"])
def test_an_address_is_taken_as_people_paste_it(owner, start, typed):
    gateway = start(Gateway)
    assert is_saved(submit(owner, gateway, base_url=typed.format(gateway.url), L=" 'gemma:2b' "))
    assert configured_endpoint().base_url == gateway.url and "no price for gemma:2b" in owner.words("/settings")


def test_models_prices_and_efforts_are_set_for_the_provider_in_use(owner, api, start, model):
    own = {"input": 1, "output": 2, "cache_read": 0, "cache_write": 1}
    api.ok("PATCH", "/server/preferences", {"models": {"S": "older"}, "prices": {"older": own}})
    bedrock = start(Bedrock)
    bedrock.disabled = ["us.anthropic.claude-opus-5-6"]
    [problem] = api.ok("PUT", "/server/provider", bedrock.settings())["problems"]
    assert "us.anthropic.claude-opus-5-6 is not enabled" in problem

    owner.submit("/settings/models", "tiers-form", L="us.anthropic.claude-sonnet-5-6", effort_L="high")
    shown = api.ok("GET", "/server/preferences")
    assert (shown["models"]["L"], shown["efforts"]) == ("us.anthropic.claude-sonnet-5-6", {"L": "high"})
    assert all(name.startswith("us.anthropic.") for name in shown["prices"])

    api.ok("PUT", "/server/key", {"key": model.api_key})
    shown = api.ok("GET", "/server/preferences")
    assert (shown["models"]["L"], shown["models"]["S"], shown["prices"]["older"]["output"]) == (
        "claude-opus-5-6",
        "older",
        2,
    )


def test_rest_refuses_without_repeating_a_secret_and_removes_twice(api, start):
    given = start(Gateway).settings()
    for bad in ({"key": ["s3cr3t"]}, {"key": "s3cr3t" * 9000}, {"sign_in": "access-key"}, {"provider": "anthropic"}):
        status, body = api.put("/server/provider", given | bad)
        assert status == 422 and "s3cr3t" not in str(body)
    assert api.ok("PUT", "/server/provider", given | {"models": {"L": "gemma:2b"}})["key"] == "saved"
    assert [api.ok("DELETE", "/server/provider/gateway")["key"] for _ in range(2)] == [None, None]
    assert given["key"] not in providers_file().read_text()


def test_a_variable_takes_the_forms_away(owner, api, start, set_variables):
    gateway = start(Gateway)
    set_variables(CLAUDE_CODE_USE_VERTEX="1")
    assert "CLOUD_ML_REGION" in owner.words("/settings") and "gateway-form" not in owner.html("/settings")
    assert "CLOUD_ML_REGION" in owner.words("/")
    assert api.put("/server/provider", gateway.settings()).status == 409 and gateway.heard == []


def test_a_damaged_file_is_named_and_can_be_replaced(owner, start):
    providers_file().write_text('{"chosen": "gateway", "settings": {"gateway": {"key": "s3cr3t"')
    assert "is damaged" in owner.words("/settings") and "s3cr3t" not in owner.html("/settings")
    assert is_saved(submit(owner, start(Gateway)))
