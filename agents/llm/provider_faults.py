"""Names the cause of a refusal from a cloud or a gateway, whose statuses mean other things than Anthropic's.

Bedrock answers 403 to a bad signature, a wrong region and a missing subscription alike, so only the words tell.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from agents.core.model_faults import ModelFault
from agents.core.providers import PROVIDERS, Provider
from agents.llm.messages import Endpoint, Setting


class Diagnosis(NamedTuple):
    kind: ModelFault
    cause: str
    setting: Setting = ""


@dataclass(frozen=True)
class _Sign:
    """A refusal with one of `statuses`, whose words match `pattern`, has this diagnosis."""

    statuses: tuple[int, ...]
    pattern: str
    diagnosis: Diagnosis


_REFUSED = Diagnosis(ModelFault.CREDENTIALS, "{provider} refused the credentials. Set valid ones.", "credentials")
_NOT_IN_REGION = Diagnosis(
    ModelFault.REJECTED,
    "{provider} has no model {model} in the region {region}. Change the region or the model.",
    "region",
)

_BEDROCK = (
    _Sign(
        (400, 401, 403),
        r"scoped to a valid region",
        Diagnosis(ModelFault.CREDENTIALS, "The address or the API key is not of the region {region}.", "region"),
    ),
    _Sign(
        (400, 401, 403),
        r"(token|signature|key) .{0,40}expired|ExpiredToken",
        Diagnosis(ModelFault.CREDENTIALS, "The AWS credentials have expired, or the clock is wrong.", "credentials"),
    ),
    _Sign((401,), "", _REFUSED),
    _Sign((403,), r"security token|signature|API key|authentication|UnrecognizedClient", _REFUSED),
    _Sign(
        (403,),
        r"not authorized to perform: bedrock",
        Diagnosis(ModelFault.REJECTED, "IAM does not let these credentials call {model} in {region}.", "model"),
    ),
    _Sign(
        (400, 403, 404),
        r"access to the model|model access|not available for this account|use case details|marketplace",
        Diagnosis(
            ModelFault.REJECTED,
            "{model} is not enabled for this AWS account. Ask for access in Bedrock's console, or use another model.",
            "model",
        ),
    ),
    _Sign(
        (400,),
        r"on-demand throughput",
        Diagnosis(ModelFault.REJECTED, "{model} needs an inference profile's id, such as one with `us.`.", "model"),
    ),
    _Sign((400,), r"model identifier is invalid", _NOT_IN_REGION),
    _Sign((404,), r"model", _NOT_IN_REGION),
)
_VERTEX = (
    _Sign((401,), "", _REFUSED),
    _Sign((400,), r"not servable in region", _NOT_IN_REGION),
    _Sign(
        (403,),
        r"BILLING_DISABLED|requires billing",
        Diagnosis(ModelFault.CREDIT, "The project {project} has no billing.", "project"),
    ),
    _Sign(
        (403,),
        r"SERVICE_DISABLED|has not been used in project",
        Diagnosis(ModelFault.SETUP, "The Vertex AI API is not enabled in the project {project}.", "project"),
    ),
    _Sign(
        (403,),
        r"permission",
        Diagnosis(
            ModelFault.CREDENTIALS,
            "These credentials may not use Vertex AI in the project {project}. Check its id, and grant them "
            "roles/aiplatform.user.",
            "project",
        ),
    ),
    _Sign(
        (400, 404),
        r"publisher model",
        Diagnosis(
            ModelFault.REJECTED,
            "{model} is not enabled for the project {project}, or is not in the region {region}. Enable it in Model "
            "Garden, or use another model.",
            "model",
        ),
    ),
)
_NOT_LET_IN = _REFUSED._replace(cause="The gateway refused the credentials. Check them, and how they are sent.")
_GATEWAY = (
    _Sign((400,), r"no_db_connection", _NOT_LET_IN),  # LiteLLM without a database knows only its master key.
    _Sign(
        (400, 401, 403, 404),
        r"invalid model|not a valid model|model.{0,200}(not found|does not exist)|not allowed to access model",
        Diagnosis(
            ModelFault.REJECTED, "The gateway does not offer {model}. Give each tier one of its models.", "model"
        ),
    ),
    _Sign(
        (400, 429), r"budget.{0,20}exceeded", Diagnosis(ModelFault.CREDIT, "The key's budget at the gateway is spent.")
    ),
    _Sign((401,), "", _NOT_LET_IN),
    _Sign(
        (404, 405),
        "",
        Diagnosis(ModelFault.REJECTED, "Nothing at {address} serves {model} at /v1/messages. Check both.", "address"),
    ),
)
_SIGNS = {
    Provider.ANTHROPIC: (),
    Provider.BEDROCK: _BEDROCK,
    Provider.MANTLE: _BEDROCK,
    Provider.VERTEX: _VERTEX,
    Provider.GATEWAY: _GATEWAY,
}


def diagnose(endpoint: Endpoint, model: str, status: int, evidence: str) -> Diagnosis | None:
    for sign in _SIGNS[endpoint.provider]:
        if status in sign.statuses and re.search(sign.pattern, evidence, re.I):
            names = {"provider": PROVIDERS[endpoint.provider].label, "address": endpoint.base_url}
            cause = sign.diagnosis.cause.format(model=model, region=endpoint.region, project=endpoint.project, **names)
            return sign.diagnosis._replace(cause=cause)
    return None
