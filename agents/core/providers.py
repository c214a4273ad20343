"""Who can serve the models, and what differs between them. No field has a default, so a new one must answer each."""

import shlex
import sys
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

Effort = Literal["low", "medium", "high", "xhigh", "max"]

ANTHROPIC_URL = "https://api.anthropic.com"
# The starts of the names of all variables that choose a provider, or that a cloud's library reads.
PROVIDER_PREFIXES = (
    "ANTHROPIC_",
    "CLAUDE_CODE_",
    "AWS_",
    "GOOGLE_",
    "GCLOUD_",
    "CLOUD_ML_",
    "DISABLE_PROMPT_CACHING",
    "MAX_THINKING_TOKENS",
)


class Provider(StrEnum):
    ANTHROPIC = "anthropic"
    BEDROCK = "bedrock"
    MANTLE = "bedrock-mantle"
    VERTEX = "vertex"
    GATEWAY = "gateway"


class SignIn(StrEnum):
    BEARER = "bearer"
    KEY = "x-api-key"
    ACCESS_KEY = "access-key"
    SERVICE_ACCOUNT = "service-account"
    MACHINE = "machine"  # whatever the cloud's own library finds where Swarmweb runs
    NONE = "none"


@dataclass(frozen=True, kw_only=True)
class ProviderKind:
    label: str
    traced_as: str  # `gen_ai.provider.name`
    extra: str  # the extra that holds its libraries
    library: str  # a module of that extra
    sign_ins: dict[SignIn, str]  # each in words; the first is the default
    settings: tuple[str, ...]  # which of `ProviderSettings` it has, besides those of its sign-in
    is_cloud: bool  # its address follows from a region, and it spells models' ids in its own way
    caches_unmarked: bool  # it takes a top-level `cache_control`; the others need a mark on a block
    api_version: str  # where the SDK's own is too new for some of its models, or for some such servers

    @property
    def missing_extra(self) -> str:
        """The extra holds the SDK's of the same name, which can be installed however Swarmweb was."""
        command = shlex.join([sys.executable, "-m", "pip", "install", f"anthropic[{self.extra}]"])
        return f"{self.label} needs the libraries of Swarmweb's {self.extra} extra. Install them with: {command}"


_BEDROCK = ProviderKind(
    label="Amazon Bedrock",
    traced_as="aws.bedrock",
    extra="bedrock",
    library="boto3",
    sign_ins={
        SignIn.BEARER: "A Bedrock API key",
        SignIn.ACCESS_KEY: "An access key",
        SignIn.MACHINE: "This machine's AWS credentials",
        SignIn.NONE: "Nothing, since a proxy signs",
    },
    settings=("region", "routing", "base_url", "headers"),
    is_cloud=True,
    caches_unmarked=False,
    api_version="bedrock-2023-05-31",
)

PROVIDERS: dict[str, ProviderKind] = {
    Provider.ANTHROPIC: ProviderKind(
        label="Anthropic",
        traced_as="anthropic",
        extra="",
        library="",
        sign_ins={SignIn.BEARER: "An API key"},
        settings=(),
        is_cloud=False,
        caches_unmarked=True,
        api_version="",
    ),
    Provider.BEDROCK: _BEDROCK,
    Provider.MANTLE: replace(
        _BEDROCK, label="Amazon Bedrock Mantle", settings=("region", "base_url", "headers"), api_version="2023-06-01"
    ),
    Provider.VERTEX: ProviderKind(
        label="Google Vertex AI",
        traced_as="gcp.vertex_ai",
        extra="vertex",
        library="google.auth",
        sign_ins={
            SignIn.SERVICE_ACCOUNT: "A service account's key",
            SignIn.MACHINE: "This machine's Google credentials",
            SignIn.BEARER: "A bearer token",
            SignIn.NONE: "Nothing, since a proxy signs",
        },
        settings=("project", "region", "base_url", "headers"),
        is_cloud=True,
        caches_unmarked=False,
        api_version="",
    ),
    Provider.GATEWAY: ProviderKind(
        label="Gateway or local server",
        traced_as="gateway",
        extra="",
        library="",
        sign_ins={SignIn.BEARER: "A bearer token", SignIn.KEY: "A key in x-api-key", SignIn.NONE: "Nothing"},
        settings=("base_url", "headers", "free", "caching", "thinking"),
        is_cloud=False,
        caches_unmarked=False,
        api_version="2023-06-01",
    ),
}
