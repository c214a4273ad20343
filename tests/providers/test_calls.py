"""Each provider, through the SDK's own client, against a loopback server that checks what the real one would."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx2
import pytest
from anthropic import APIConnectionError

from agents.core.abort import Abort, Aborted
from agents.llm.client import check_key
from agents.llm.failures import of_connection
from tests.harness.scripted import call, dropped, http_error, say, stream_error, use
from tests.llm.conversation import ask, assistant, result, text, user, wait_until
from tests.providers.choosing import ask_with, endpoint_of
from tests.providers.services import CLOUDS, SECRET_ACCESS_KEY, SESSION_TOKEN, Bedrock, Gateway, Mantle, Vertex

WRONG_CREDENTIALS = {
    "an unknown access key": (Bedrock, {"access_key_id": "AKIDUNKNOWN00001"}),
    "a wrong secret": (Bedrock, {"secret_access_key": "an0th3r-s3cr3t"}),
    "a wrong Bedrock key": (Bedrock, {"sign_in": "bearer", "key": "an0th3r-s3cr3t"}),
    "a wrong secret for Mantle": (Mantle, {"secret_access_key": "an0th3r-s3cr3t"}),
    "a wrong key for Mantle": (Mantle, {"sign_in": "bearer", "key": "an0th3r-s3cr3t"}),
    "a wrong access token": (Vertex, {"sign_in": "bearer", "key": "an0th3r-s3cr3t", "project": "shop-123"}),
    "a wrong token": (Gateway, {"key": "an0th3r-s3cr3t"}),
    "a token in the other header": (Gateway, {"sign_in": "x-api-key"}),
    "no token": (Gateway, {"sign_in": "none"}),
}


def read_then_answer(prompt):
    return say(prompt.results[0].text) if prompt.step else use(call("read_file", path="a.txt"))


def test_a_tool_is_called_and_its_result_used(service):
    service.respond, question = read_then_answer, user("What does a.txt say? " * 400)
    first = ask_with(service, question)
    [asked] = [block for block in first.content if block["type"] == "tool_use"]
    second = ask_with(service, question, assistant(*first.content), user(result(asked["id"], "Forty-two, ünïcödé")))

    assert (first.stop_reason, asked["input"]) == ("tool_use", {"path": "a.txt"})
    assert second.content[-1] == text("Forty-two, ünïcödé")
    assert [prompt.model for prompt in service.prompts] == [service.models[0]] * 2
    assert second.usage.cache_read == first.usage.cache_write > 0
    assert question == user("What does a.txt say? " * 400)


@pytest.mark.parametrize(
    "answer", [say("Late", delay=600), say("Half a thought", hold=threading.Event())], ids=["before", "inside"]
)
def test_an_interrupt_hangs_up(service, answer):
    service.respond, abort, heard = lambda _: answer, Abort(), []
    with ThreadPoolExecutor() as threads:
        calling = threads.submit(ask_with, service, abort=abort, on_text=heard.append)
        wait_until(lambda: service.prompts if answer.delay else heard)
        abort.set()
        assert isinstance(calling.exception(timeout=30), Aborted)
    wait_until(lambda: service.hang_ups == 1)
    service.respond = lambda _: say("Still here")
    assert ask_with(service).content[-1] == text("Still here")


@pytest.mark.parametrize(
    ("answer", "kind"), [(dropped(say("One two three")), "connection"), (http_error(429), "rate-limit")]
)
def test_a_passing_fault_is_known_as_one(service, answer, kind):
    service.respond = lambda _: answer
    assert ask_with(service).kind == kind


@pytest.mark.parametrize(
    ("name", "kind"), [("throttlingException", "rate-limit"), ("modelStreamErrorException", "server")]
)
def test_an_exception_in_bedrocks_stream_is_sorted(start, name, kind):
    assert ask_with(start(Bedrock, lambda _: stream_error(name))).kind == kind


def test_bedrock_behind_a_proxy_that_sends_text_names_the_cause(start):
    class Rewritten(Bedrock):
        handler = Mantle.handler

    assert "not an AWS event stream" in ask_with(start(Rewritten)).message


@pytest.mark.parametrize(("kind", "changes"), WRONG_CREDENTIALS.values(), ids=WRONG_CREDENTIALS)
def test_wrong_credentials_are_named_and_not_quoted(start, kind, changes):
    failure = ask_with(start(kind), changes=changes)
    assert (failure.kind, failure.setting) == ("credentials", "credentials")
    assert "refused the credentials" in failure.message and "an0th3r" not in failure.message


def test_a_service_account_that_google_does_not_know_is_named(start):
    vertex = start(Vertex)
    failure = ask_with(vertex, changes={"service_account": vertex.key_file("revoked")})
    assert failure.kind == "credentials" and "refused the service account's key" in failure.message
    assert "Invalid JWT Signature" in failure.message
    damaged = vertex.key_file().replace("MII", "")
    assert "private key is damaged" in ask_with(vertex, changes={"service_account": damaged}).message


def test_a_session_token_is_sent_and_hidden_when_aws_repeats_it(start):
    bedrock = start(Bedrock)
    bedrock.session_token = SESSION_TOKEN
    assert ask_with(bedrock, changes={"session_token": SESSION_TOKEN}).stop_reason == "end_turn"
    failure = ask_with(bedrock, changes={"session_token": SESSION_TOKEN, "secret_access_key": "wrong"})
    assert "x-amz-security-token:[key]" in failure.message
    assert not any(
        one in repr(endpoint_of(bedrock, session_token=SESSION_TOKEN)) for one in (SESSION_TOKEN, SECRET_ACCESS_KEY)
    )


@pytest.mark.parametrize(("kind", "region"), [(Bedrock, "eu-west-1"), (Mantle, "eu-west-1"), (Vertex, "us-central1")])
def test_a_wrong_region_is_named(start, kind, region):
    failure = ask_with(start(kind), changes={"region": region})
    assert failure.setting == "region" and f"region {region}" in failure.message.partition("It said")[0]


@pytest.mark.parametrize(("kind", "region"), [(Bedrock, "us-eats-1"), (Mantle, "us-eats-1"), (Vertex, "us-eats5")])
def test_a_region_whose_address_is_not_found_is_named(kind, region):
    """Nothing is sent: the error is made as the SDK makes it."""
    endpoint = endpoint_of(kind(None), region=region, base_url="")
    error = APIConnectionError(request=httpx2.Request("POST", endpoint.base_url))
    error.__cause__ = httpx2.ConnectError("Name or service not known")
    failure = of_connection(error, endpoint, httpx2.Headers())
    assert (failure.kind, failure.setting) == ("connection", "region") and f"region {region}?" in failure.message


@pytest.mark.parametrize(
    ("kind", "region"),
    [(Bedrock, "eu-west-1"), (Mantle, "eu-west-1"), (Vertex, "global"), (Vertex, "eu"), (Vertex, "us-east5")],
)
def test_a_regions_address_is_the_one_that_the_sdk_would_choose(kind, region):
    """Nothing is sent."""
    if kind is Vertex:
        client = anthropic.AnthropicVertex(region=region, access_token="unused")
    else:
        make = anthropic.AnthropicBedrock if kind is Bedrock else anthropic.AnthropicBedrockMantle
        client = make(aws_region=region, api_key="unused")
    assert endpoint_of(kind(None), region=region, base_url="").base_url == str(client.base_url).rstrip("/")


def test_a_model_that_is_not_enabled_is_named(service):
    model = service.models[0]
    service.disabled = [model]
    failure = ask_with(service)
    cause = f"does not offer {model}" if isinstance(service, Gateway) else f"{model} is not enabled"
    assert (failure.kind, failure.setting) == ("rejected", "model") and cause in failure.message
    assert check_key(endpoint_of(service), service.models[1]) is None


def test_a_wrong_project_is_named(start):
    assert "in the project other-1" in ask_with(start(Vertex), changes={"project": "other-1"}).message


@pytest.mark.parametrize("kind", CLOUDS)
def test_a_cloud_takes_a_bearer_token(start, kind):
    cloud = start(kind)
    changes = {"sign_in": "bearer", "key": f' "Bearer {cloud.api_key}" ', "project": "shop-123"}
    assert ask_with(cloud, changes=changes).stop_reason == "end_turn"


def test_a_proxy_that_signs_gets_only_the_headers_that_were_given(service):
    changes = {"sign_in": "none", "project": "shop-123"}
    assert ask_with(service, changes=changes).kind == "credentials"
    assert "Authorization" not in service.heard[-1]
    headers = {"authorization": f"Bearer {service.api_key}"}
    assert ask_with(service, changes=changes | {"headers": headers}).stop_reason == "end_turn"


def test_a_gateway_gets_its_key_in_the_one_header_that_was_chosen(start):
    gateway = start(Gateway)
    ask_with(gateway)
    gateway.key_header = "X-Api-Key"
    assert ask_with(gateway, changes={"sign_in": "x-api-key"}).stop_reason == "end_turn"
    assert [("Authorization" in one, "X-Api-Key" in one) for one in gateway.heard] == [(True, False), (False, True)]


def test_variables_that_are_meant_for_another_provider_are_not_sent(service, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Other: ambient\nauthorization: Bearer ambient\nX-Team: ambient")
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "ambient")
    assert ask_with(service, changes={"headers": {"x-team": "shop"}}).stop_reason == "end_turn"
    assert "ambient" not in str(service.heard[-1]) and service.heard[-1]["X-Team"] == "shop"


def test_credentials_do_not_follow_a_redirect(start):
    gateway, other = start(Gateway), start(Gateway)
    gateway.moved_to = f"{other.url}/v1/messages"
    assert "points to another address" in ask_with(gateway, changes={"headers": {"X-Secret": "s3cr3t"}}).message
    assert other.heard == []


@pytest.mark.parametrize(("lifetime", "fetched"), [(3600, 1), (1, 3)])
def test_googles_token_is_kept_until_it_runs_out(start, lifetime, fetched):
    vertex = start(Vertex)
    vertex.token_lifetime = lifetime
    assert [ask_with(vertex).stop_reason for _ in range(3)] == ["end_turn"] * 3
    assert vertex.tokens_given == fetched


@pytest.mark.parametrize(
    ("kind", "library", "extra"), [(Mantle, "boto3", "bedrock"), (Vertex, "google.auth", "vertex")]
)
def test_a_missing_extra_is_named_with_its_command(start, monkeypatch, kind, library, extra):
    cloud = start(kind)
    monkeypatch.setitem(sys.modules, library, None)
    failure = ask(cloud, endpoint=endpoint_of(cloud))
    assert failure.kind == "setup" and f"pip install 'anthropic[{extra}]'" in failure.message and cloud.heard == []


def test_what_a_gateway_is_said_to_lack_is_never_sent(start):
    gateway = start(Gateway)
    ask_with(gateway, changes={"caching": False, "thinking": False}, effort="high", cache_for_an_hour=True)
    [body] = gateway.bodies
    assert body.keys() == {"model", "max_tokens", "system", "tools", "messages", "stream"}
    assert "cache_control" not in str(body)


@pytest.mark.parametrize("lacking", ["thinking", "output_config", "cache_control"])
def test_what_a_service_refuses_is_left_out_from_then_on(service, lacking):
    service.lacks = [lacking]
    assert [ask_with(service, effort="low").stop_reason for _ in range(2)] == ["end_turn"] * 2
    assert len(service.bodies) == 3
    assert {"thinking", "output_config", "cache_control"} - service.prompts[-1].body.keys() == {lacking}


@pytest.mark.parametrize(
    ("complaint", "asked"),
    [
        ("This model's maximum context length is 32768 tokens. However, you requested 132000", [128_000, 8192, 8192]),
        ("max_tokens is too large: 128000. This model supports at most 16384 completion", [128_000, 16_384, 16_384]),
    ],
)
def test_a_small_model_is_asked_for_a_reply_that_fits(start, complaint, asked):
    gateway = start(
        Gateway, lambda one: http_error(400, message=complaint) if one.body["max_tokens"] > 20_000 else say("Hi")
    )
    assert [ask_with(gateway, max_tokens=128_000).stop_reason for _ in range(2)] == ["end_turn"] * 2
    assert [body["max_tokens"] for body in gateway.bodies] == asked


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (http_error(400, "no_db_connection", "No connected db."), "credentials"),
        (http_error(400, message="Invalid model name passed in model=qwen3-coder."), "rejected"),
        (http_error(400, message="ContextWindowExceededError: maximum context length is 32768 tokens."), "overflow"),
    ],
)
def test_litellms_refusals_are_known(start, answer, kind):
    failure = ask_with(start(Gateway, lambda _: answer), max_tokens=128_000)
    assert failure.kind == kind and "Another model may take it" not in failure.message
