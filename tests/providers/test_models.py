"""What a model's name becomes on each provider, and what it costs there."""

from decimal import Decimal

import pytest

from agents.core.model_catalog import FREE, ModelCatalog, ModelChoices
from agents.core.model_ids import routing_for
from agents.core.providers import Provider

ANTHROPIC, VERTEX, MANTLE = (ModelCatalog(one) for one in (Provider.ANTHROPIC, Provider.VERTEX, Provider.MANTLE))
BEDROCK = ModelCatalog(Provider.BEDROCK, routing="eu", others_names={"qwen3-coder"})
LOCAL = ModelCatalog(Provider.GATEWAY, ModelChoices(models={"L": "qwen3-coder", "S": "gemma:2b"}), is_free=True)
RELAY = ModelCatalog(Provider.GATEWAY)
PROFILE = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2c3"


@pytest.mark.parametrize(
    ("catalog", "name", "sent"),
    [
        (BEDROCK, "claude-sonnet-5-6", "eu.anthropic.claude-sonnet-5-6"),
        (BEDROCK, "claude-haiku-4-5@20251001", "eu.anthropic.claude-haiku-4-5-20251001-v1:0"),
        (BEDROCK, "anthropic.claude-opus-4-6", "eu.anthropic.claude-opus-4-6-v1"),
        (BEDROCK, "global.anthropic.claude-opus-5-6", "global.anthropic.claude-opus-5-6"),
        (BEDROCK, "claude-sonnet-4-0", "eu.anthropic.claude-sonnet-4-20250514-v1:0"),
        (ANTHROPIC, "claude-sonnet-4@20250514", "claude-sonnet-4-0"),
        (BEDROCK, PROFILE, PROFILE),
        (BEDROCK, "qwen3-coder", "the tier's"),
        (MANTLE, "us.anthropic.claude-haiku-4-5-20251001-v1:0", "anthropic.claude-haiku-4-5"),
        (VERTEX, "claude-haiku-4-5-20251001", "claude-haiku-4-5@20251001"),
        (VERTEX, "anthropic/claude-opus-5.6", "claude-opus-5-6"),
        (ANTHROPIC, "us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
        (ANTHROPIC, "claude-haiku-4-5-20251001", "claude-haiku-4-5-20251001"),
        (ANTHROPIC, "vendor/next", "vendor/next"),
        (LOCAL, "claude-haiku-5-5", "gemma:2b"),
        (LOCAL, "us.anthropic.claude-fable-5-2", "qwen3-coder"),
        (LOCAL, "llama4", "llama4"),
        (RELAY, "claude-opus-4-8", "claude-opus-4-8"),
    ],
)
def test_a_name_becomes_the_providers_id(catalog, name, sent):
    assert catalog.id_for(name, "the tier's") == sent


@pytest.mark.parametrize("catalog", [ANTHROPIC, BEDROCK, MANTLE, VERTEX, LOCAL, RELAY], ids=lambda one: one.provider)
def test_every_tier_has_a_price_and_every_offered_model_is_sent_as_it_is(catalog):
    assert set(catalog.tier_models.values()) <= catalog.price_table.keys()
    assert [catalog.id_for(model, "") for model in catalog.price_table] == list(catalog.price_table)


@pytest.mark.parametrize(
    ("region", "routing"),
    [
        ("us-west-2", "us"),
        ("us-gov-west-1", "us-gov"),
        ("eu-central-1", "eu"),
        ("ap-northeast-1", "jp"),
        ("sa-east-1", "global"),
    ],
)
def test_bedrock_keeps_calls_in_the_regions_part_of_the_world(region, routing):
    assert routing_for(region) == routing


@pytest.mark.parametrize(
    ("catalog", "model", "dollars"),
    [
        (BEDROCK, "global.anthropic.claude-opus-5-6", "4"),
        (BEDROCK, "eu.anthropic.claude-opus-5-6", "4.4"),
        (BEDROCK, "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-opus-5-6", "4.4"),
        (MANTLE, "anthropic.claude-haiku-4-5", "1.1"),
        (VERTEX, "claude-haiku-4-5@20251001", "1"),
        (RELAY, "anthropic/claude-sonnet-5.6", "2"),
        (LOCAL, "llama4", "0"),
    ],
)
def test_each_provider_has_its_own_prices(catalog, model, dollars):
    assert catalog.known_price(model).input == Decimal(dollars)


def test_a_model_that_nobody_prices_is_not_free():
    assert BEDROCK.known_price(PROFILE) is None and RELAY.price_of("qwen3-coder").output > 0


def test_a_gateways_blank_tier_takes_the_one_above_unless_that_is_claude():
    assert LOCAL.tier_models == {"L": "qwen3-coder", "M": "qwen3-coder", "S": "gemma:2b"}
    dear = ModelCatalog(Provider.GATEWAY, ModelChoices(models={"L": "claude-fable-5-2"}))
    assert dear.tier_models["S"] == "claude-haiku-5-5"


def test_a_family_names_the_providers_model():
    assert BEDROCK.of_family("haiku", BEDROCK.tier_models) == "eu.anthropic.claude-haiku-5-5"
    assert BEDROCK.of_family("fable", BEDROCK.tier_models) == "eu.anthropic.claude-fable-5-2"
    assert LOCAL.of_family("haiku", LOCAL.tier_models) == "gemma:2b"


def test_an_agent_cannot_make_up_a_model_because_all_are_free():
    assert LOCAL.price_table == {"qwen3-coder": FREE, "gemma:2b": FREE}
    assert [LOCAL.is_known(name) for name in ("gemma:2b", "claude-opus-5-6", "made-up")] == [True, True, False]
