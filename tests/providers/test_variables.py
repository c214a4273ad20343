"""The variables that Claude Code reads choose and set up a provider here too."""

import pytest

from agents.models import preferences
from agents.models.providers import chosen_provider
from agents.queries.key import configured_endpoint
from tests.harness.processes import environment, swarmweb
from tests.harness.scripted import call, say, use
from tests.llm.conversation import ask
from tests.providers.services import ACCESS_KEY_ID, SECRET_ACCESS_KEY, Bedrock, Gateway, Mantle, Vertex

AWS_KEYS = {"AWS_ACCESS_KEY_ID": ACCESS_KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET_ACCESS_KEY}
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "us-east-1"}
VERTEX = {"CLAUDE_CODE_USE_VERTEX": "true", "CLOUD_ML_REGION": "global", "ANTHROPIC_VERTEX_PROJECT_ID": "shop-123"}


def variables_for(service, folder):
    if isinstance(service, Vertex):
        (key_file := folder / "account.json").write_text(service.key_file())
        return VERTEX | {
            "ANTHROPIC_VERTEX_BASE_URL": f"{service.url}/v1",
            "GOOGLE_APPLICATION_CREDENTIALS": str(key_file),
        }
    if isinstance(service, Mantle):
        address = {"ANTHROPIC_BEDROCK_MANTLE_BASE_URL": f"{service.url}/anthropic"}
        return {"CLAUDE_CODE_USE_MANTLE": "1", "AWS_DEFAULT_REGION": "us-east-1"} | address | AWS_KEYS
    if isinstance(service, Bedrock):
        return BEDROCK | AWS_KEYS | {"ANTHROPIC_BEDROCK_BASE_URL": service.url}
    return {
        "ANTHROPIC_BASE_URL": service.url,
        "ANTHROPIC_AUTH_TOKEN": service.api_key,
        "ANTHROPIC_MODEL": "qwen3-coder",
    }


def ask_the_chosen(service):
    return ask(service, endpoint=configured_endpoint(), model=service.models[0])


def test_a_team_works_on_the_provider_that_variables_choose(swarm, service, set_variables, tmp_path):
    headers = {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: shop\nX-Cost-Centre: a:b"}
    set_variables(**variables_for(service, tmp_path), **headers, ANTHROPIC_API_KEY="meant-for-anthropic")
    service.respond = swarm.script
    (swarm.workspace / "a.txt").write_text("Forty-two")

    team = swarm.solo(use(call("read_file", path="a.txt")), say("Done."))

    assert team.summary == "Done." and "Forty-two" in service.prompts[1].results[0].text
    assert (service.heard[-1]["X-Team"], service.heard[-1]["X-Cost-Centre"]) == ("shop", "a:b")
    assert "meant-for-anthropic" not in str(service.heard[-1]) and swarm.model.prompts == []


def test_doctor_tries_the_chosen_provider_on_every_tier(service, tmp_path):
    def rehearse(prompt):
        return say(prompt.results[0].text) if prompt.step else use(call("read_file", path="check.txt"))

    service.respond = rehearse
    given = variables_for(service, tmp_path) | {
        "SWARMWEB_DATA_DIR": tmp_path / "data",
        "CLAUDE_CODE_EFFORT_LEVEL": "low",
    }
    lines = swarmweb("doctor", "--live", env=given).stdout.splitlines()

    assert [line.split()[:2] for line in lines if "127.0.0.1" in line and "works" in line] == [["ok", "Provider"]]
    verdict = "warn" if isinstance(service, Gateway) else "ok"  # Its model has no price.
    assert [line.split()[0] for line in lines if "Tier" in line] == [verdict] * 3
    assert [body.get("output_config") for body in service.bodies] == [None, *[{"effort": "low"}] * 6]


def test_a_bedrock_api_key_wins_over_access_keys(swarm, start, set_variables, tmp_path):
    bedrock = start(Bedrock)
    set_variables(**variables_for(bedrock, tmp_path), AWS_BEARER_TOKEN_BEDROCK=bedrock.api_key)
    assert ask_the_chosen(bedrock).stop_reason == "end_turn"
    assert bedrock.heard[-1]["Authorization"] == f"Bearer {bedrock.api_key}"


@pytest.mark.parametrize(("kind", "name"), [(Bedrock, "BEDROCK"), (Mantle, "MANTLE"), (Vertex, "VERTEX")])
def test_a_gateway_in_front_of_a_cloud_gets_the_token_and_no_signature(
    swarm, start, set_variables, tmp_path, kind, name
):
    proxy = start(kind)
    skipping = {f"CLAUDE_CODE_SKIP_{name}_AUTH": "1", "ANTHROPIC_AUTH_TOKEN": proxy.api_key}
    set_variables(**variables_for(proxy, tmp_path), **skipping)
    assert ask_the_chosen(proxy).stop_reason == "end_turn"
    assert [one["Authorization"] for one in proxy.heard] == [f"Bearer {proxy.api_key}"]


def test_a_profile_gives_the_region_and_is_read_again_once_it_is_refused(swarm, start, set_variables, tmp_path):
    bedrock, config = start(Bedrock), tmp_path / "config"
    profile = f"[profile work]\nregion=us-east-1\naws_access_key_id={ACCESS_KEY_ID}\naws_secret_access_key="
    config.write_text(f"{profile}an-old-one")
    set_variables(
        CLAUDE_CODE_USE_BEDROCK="1",
        ANTHROPIC_BEDROCK_BASE_URL=bedrock.url,
        AWS_PROFILE="work",
        AWS_CONFIG_FILE=str(config),
    )
    assert ask_the_chosen(bedrock).kind == "credentials"
    config.write_text(profile + SECRET_ACCESS_KEY)
    assert ask_the_chosen(bedrock).stop_reason == "end_turn"


@pytest.mark.parametrize(
    ("kind", "given", "cause"),
    [
        (Bedrock, BEDROCK, "has no AWS credentials"),
        (Bedrock, BEDROCK | {"AWS_PROFILE": "gone"}, "(gone) could not be found"),
        (Vertex, VERTEX | {"GOOGLE_APPLICATION_CREDENTIALS": "/no/such.json"}, "gcloud auth application-default login"),
    ],
)
def test_a_machine_without_credentials_is_told_how_to_get_them(swarm, start, set_variables, kind, given, cause):
    cloud = start(kind)
    set_variables(**given, **{f"ANTHROPIC_{kind.name.upper()}_BASE_URL": cloud.url})
    failure = ask_the_chosen(cloud)
    assert failure.kind == "credentials" and cause in failure.message and cloud.heard == []


@pytest.mark.parametrize(
    ("given", "culprit"),
    [
        ({"CLAUDE_CODE_USE_BEDROCK": "1"}, "AWS_REGION"),
        (BEDROCK | {"AWS_REGION": "", "AWS_DEFAULT_REGION": "example.com/"}, "AWS_DEFAULT_REGION"),
        (BEDROCK | {"ANTHROPIC_BEDROCK_REGION_PREFIX": "mars"}, "ANTHROPIC_BEDROCK_REGION_PREFIX"),
        (BEDROCK | {"ANTHROPIC_BEDROCK_BASE_URL": "http://me:s3cr3t@HERE"}, "ANTHROPIC_BEDROCK_BASE_URL"),
        (BEDROCK | {"ANTHROPIC_DEFAULT_OPUS_MODEL": "the big one"}, "ANTHROPIC_DEFAULT_OPUS_MODEL"),
        (VERTEX | {"CLOUD_ML_REGION": ""}, "CLOUD_ML_REGION"),
        (VERTEX | {"ANTHROPIC_VERTEX_PROJECT_ID": ""}, "ANTHROPIC_VERTEX_PROJECT_ID"),
        ({"ANTHROPIC_API_KEY": "key", "ANTHROPIC_CUSTOM_HEADERS": "s3cr3t"}, "ANTHROPIC_CUSTOM_HEADERS"),
        ({"ANTHROPIC_AUTH_TOKEN": "s3cr3t s3cr3t"}, "ANTHROPIC_AUTH_TOKEN"),
    ],
)
def test_a_bad_variable_is_named_to_the_member_that_waits_for_it(swarm, set_variables, given, culprit):
    given = {f"ANTHROPIC_{cloud}_BASE_URL": "http://HERE" for cloud in ("BEDROCK", "VERTEX")} | given
    set_variables(**{name: value.replace("HERE", f"127.0.0.1:{swarm.model.port}") for name, value in given.items()})
    swarm.solo(say("Done."))
    lead = swarm.member("lead")
    assert (lead.waiting_for, lead.fault) == ("account", "setup")
    assert lead.detail.startswith(f"Set {culprit} and restart: ") and "s3cr3t" not in lead.detail


def test_a_switch_that_is_off_and_claude_codes_own_model_change_nothing(swarm, set_variables):
    set_variables(ANTHROPIC_API_KEY="key", CLAUDE_CODE_USE_BEDROCK="0", ANTHROPIC_MODEL="claude-fable-5-2")
    assert (chosen_provider().provider, preferences().tier_models["L"]) == ("anthropic", "claude-opus-5-6")


def test_variables_give_the_tiers_models_and_what_is_left_out(swarm, set_variables):
    models = {"ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-sonnet-4-5[1m]", "ANTHROPIC_MODEL": "opusplan"}
    lacks = {"DISABLE_PROMPT_CACHING": "1", "MAX_THINKING_TOKENS": "0"}
    set_variables(
        **BEDROCK, **models, **lacks, ANTHROPIC_BEDROCK_REGION_PREFIX="global", ANTHROPIC_SMALL_FAST_MODEL="arn:x"
    )
    assert list(preferences().tier_models.values()) == [
        "global.anthropic.claude-opus-5-6",
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "arn:x",
    ]
    assert (configured_endpoint().caching, configured_endpoint().thinking) == (False, False)


def test_a_gateway_that_looks_only_in_x_api_key_takes_anthropic_api_key(swarm, start, set_variables):
    gateway = start(Gateway)
    gateway.key_header = "X-Api-Key"
    set_variables(ANTHROPIC_API_KEY=gateway.api_key, ANTHROPIC_BASE_URL=gateway.url)
    assert ask_the_chosen(gateway).stop_reason == "end_turn"


def test_no_program_that_a_test_starts_gets_the_developers_cloud_variables(monkeypatch):
    names = {*AWS_KEYS, *BEDROCK, *VERTEX, "GOOGLE_APPLICATION_CREDENTIALS", "AWS_CONTAINER_CREDENTIALS_FULL_URI"}
    for name in names:
        monkeypatch.setenv(name, "the developer's")
    given = environment({})
    assert not names & given.keys() and (given["AWS_EC2_METADATA_DISABLED"], given["NO_GCE_CHECK"]) == ("true", "true")
