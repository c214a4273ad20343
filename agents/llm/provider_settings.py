"""A provider's settings as a person gives them, in Settings, over REST or in variables, and the endpoint they make."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from agents.core.errors import InvalidArgument
from agents.core.model_ids import routing_for
from agents.core.providers import PROVIDERS, Provider, SignIn
from agents.core.schema import Schema
from agents.core.secrets import HIDDEN, Named
from agents.core.text import in_a_list
from agents.llm.messages import Endpoint

Routing = Literal["", "global", "us", "eu", "apac", "jp", "au", "us-gov"]

# The settings that each way of signing in has. Those that are in SECRETS are never shown again.
SIGN_IN_SETTINGS: dict[SignIn, tuple[str, ...]] = {
    SignIn.BEARER: ("key",),
    SignIn.KEY: ("key",),
    SignIn.ACCESS_KEY: ("access_key_id", "secret_access_key", "session_token"),
    SignIn.SERVICE_ACCOUNT: ("service_account",),
    SignIn.MACHINE: ("profile",),
    SignIn.NONE: (),
}
SECRETS = ("key", "access_key_id", "secret_access_key", "session_token", "service_account")

_OPTIONAL = ("session_token", "profile")
_ONE_WORD = ("key", "access_key_id", "secret_access_key", "session_token")
_AWS_REGION = re.compile(r"[a-z]{2,4}(-[a-z]+)+-\d{1,2}")
_GOOGLE_REGION = re.compile(r"global|us|eu|[a-z]+-[a-z]+\d{1,2}")
_PROJECT = re.compile(r"[a-z0-9][a-z0-9.:-]*")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_HEADERS = ("host", "content-length", "content-type", "transfer-encoding", "connection")


def unquoted(pasted: str) -> str:
    """Takes off the spaces and quotes that come with a value that is copied from a script."""
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", pasted.strip(), flags=re.S).strip()


Pasted = Annotated[str, Field(max_length=500), AfterValidator(unquoted)]
Secret = Annotated[str, Field(max_length=20_000), AfterValidator(unquoted)]


class ProviderSettings(Schema):
    """Settings that the provider or its sign-in does not have are dropped. A blank secret keeps the saved one."""

    provider: Provider
    sign_in: SignIn
    base_url: Pasted = Field("", description="A gateway's address. For a cloud, it replaces that of the region.")
    region: Pasted = ""
    routing: Routing = Field("", description="Bedrock's inference profile. Blank follows the region.")
    project: Pasted = Field("", description="The Google Cloud project. Blank means the service account's.")
    profile: Pasted = Field("", description="The AWS profile, for `machine`.")
    key: Secret = Field("", repr=False, description="For `bearer` and `x-api-key`.")
    access_key_id: Secret = Field("", repr=False)
    secret_access_key: Secret = Field("", repr=False)
    session_token: Secret = Field("", repr=False)
    service_account: Secret = Field("", repr=False, description="The text of its JSON key file.")
    headers: dict[Pasted, Secret] = Field({}, repr=False, max_length=50, description="`[hidden]` keeps a saved value.")
    free: bool = Field(False, description="A gateway's models cost nothing, unless they are given a price.")
    caching: bool = Field(True, description="Whether a gateway is asked to cache prompts.")
    thinking: bool = Field(True, description="Whether a gateway is asked for thinking and its effort.")

    @property
    def address(self) -> str:
        if self.base_url or not self.region:
            return self.base_url
        if self.provider == Provider.BEDROCK:
            return f"https://bedrock-runtime.{self.region}.amazonaws.com"
        if self.provider == Provider.MANTLE:
            return f"https://bedrock-mantle.{self.region}.api.aws/anthropic"
        hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
        return f"https://{hosts.get(self.region, f'{self.region}-aiplatform')}.googleapis.com/v1"

    def tidied(self) -> Self:
        """Gives a copy without the settings that do not apply, and with the address as the SDK wants it."""
        kind = PROVIDERS[self.provider]
        if self.sign_in not in kind.sign_ins:
            raise InvalidArgument(f"{kind.label} takes one of {in_a_list(list(kind.sign_ins))}.", field="sign_in")
        kept = {name: getattr(self, name) for name in (*kind.settings, *SIGN_IN_SETTINGS[self.sign_in])}
        kept["base_url"] = _base_url(self.base_url, self.provider)
        kept["key"] = re.sub(r"(?i)^bearer +", "", kept.get("key", ""))
        return type(self)(provider=self.provider, sign_in=self.sign_in, **kept)

    def with_secrets_of(self, saved: "ProviderSettings | None") -> Self:
        """Fills in the secrets that were left out, unless they would go to another address than they were saved for."""
        if saved is None:
            return self
        names = [name for name in SIGN_IN_SETTINGS[self.sign_in] if name in SECRETS]
        keeps_sign_in = self.sign_in == saved.sign_in and not any(getattr(self, name) for name in names)
        secrets = {name: getattr(saved, name) for name in names if keeps_sign_in}
        headers = {name: saved.headers.get(name, HIDDEN) for name, value in self.headers.items() if value == HIDDEN}
        if (secrets or headers) and self.address != saved.address:
            advice = f"enter it again. What is saved goes only to {saved.address}."
            raise InvalidArgument(advice, field=next(iter(secrets), "headers"))
        return self.model_copy(update=secrets | {"headers": self.headers | headers})

    def endpoint(self) -> Endpoint:
        """Raises InvalidArgument, naming the setting that is missing or malformed."""
        self._check_place()
        self._check_secrets()
        account = _service_account(self.service_account) if self.service_account else {}
        project = self.project or account.get("project_id", "")
        if self.provider == Provider.VERTEX and not _PROJECT.fullmatch(project):
            raise InvalidArgument("give the project's id, such as shop-123456, and not its name.", field="project")
        return Endpoint(
            self.key or self.secret_access_key or self.service_account,
            self.address,
            provider=self.provider,
            sign_in=self.sign_in,
            region=self.region,
            project=project,
            profile=self.profile,
            access_key_id=self.access_key_id,
            session_token=self.session_token,
            headers=checked_headers(self.headers),
            caching=self.caching,
            thinking=self.thinking,
        )

    def secrets(self) -> Iterator[Named]:
        yield from self.headers.items()
        yield from (("PROVIDER_KEY", getattr(self, name)) for name in _ONE_WORD)
        with suppress(InvalidArgument):
            yield "private_key", _service_account(self.service_account)["private_key"]

    @property
    def chosen_routing(self) -> str:
        return self.routing or routing_for(self.region)

    def _check_place(self) -> None:
        if self.provider == Provider.VERTEX and not _GOOGLE_REGION.fullmatch(self.region):
            raise InvalidArgument("give a region, such as global, eu or us-east5.", field="region")
        if self.provider in (Provider.BEDROCK, Provider.MANTLE) and not _AWS_REGION.fullmatch(self.region):
            raise InvalidArgument("give a region, such as us-east-1.", field="region")
        if not self.address:
            raise InvalidArgument("give the server's address, such as http://localhost:11434.", field="base_url")
        if not self.profile.isprintable():
            raise InvalidArgument("give the profile's name, on one line.", field="profile")

    def _check_secrets(self) -> None:
        for name in SIGN_IN_SETTINGS[self.sign_in]:
            if not (value := getattr(self, name)) and name not in _OPTIONAL:
                raise InvalidArgument("this way of signing in needs it.", field=name)
            if name in _ONE_WORD and not re.fullmatch(r"[!-~]*", value):
                raise InvalidArgument("paste all of it, on one line and without spaces.", field=name)


def read_headers(text: str) -> dict[str, str]:
    """Reads `Name: value` on each line. No message quotes a line, since it may hold a secret."""
    headers = {}
    for number, line in enumerate(text.splitlines(), 1):
        name, colon, value = unquoted(line).partition(":")
        if line.strip() and not colon:
            raise InvalidArgument(f"line {number} must look like Name: value.", field="headers")
        if colon:
            headers[name.strip()] = value.strip()
    return headers


def checked_headers(headers: dict[str, str]) -> tuple[tuple[str, str], ...]:
    for number, (name, value) in enumerate(headers.items(), 1):
        if not _HEADER_NAME.fullmatch(name):
            raise InvalidArgument(f"the name of header {number} has a character that no name has.", field="headers")
        if name.lower() in _OWN_HEADERS:
            raise InvalidArgument(f"Swarmweb sets {name} itself.", field="headers")
        if value == HIDDEN:
            raise InvalidArgument(f"{name} has no saved value, so enter one.", field="headers")
        if not (value.isascii() and value.isprintable()):
            raise InvalidArgument(f"the value of {name} must be plain ASCII, on one line.", field="headers")
    return tuple(headers.items())


def _base_url(typed: str, provider: Provider) -> str:
    """People paste the address that they use with curl or OpenAI's clients, and the SDK adds `/v1/messages` itself."""
    if not typed:
        return ""
    try:
        parts = urlsplit(typed)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not re.fullmatch(r"[!-~]+", typed):
        raise InvalidArgument("it must look like https://HOST or http://HOST:PORT.", field="base_url")
    if "@" in parts.netloc or "?" in typed or "#" in typed:
        raise InvalidArgument("it is shown on pages, so it can have no password or query.", field="base_url")
    url = typed.rstrip("/")
    return re.sub(r"/v1(/messages)?$", "", url) if provider in (Provider.GATEWAY, Provider.MANTLE) else url


def _service_account(text: str) -> dict[str, str]:
    """Google's other kinds of credential file can name a program to run or a file to read, so they are refused."""
    try:
        account = json.loads(text)
    except (ValueError, RecursionError):
        account = None
    match account:
        case {"type": "service_account", "private_key": str(), "client_email": str(), "token_uri": str()}:
            return {name: value for name, value in account.items() if isinstance(value, str)}
    raise InvalidArgument("paste the whole JSON key file of a service account.", field="service_account")
