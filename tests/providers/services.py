"""Loopback stand-ins for the clouds and for a gateway, each a front for the scripted model.

A front checks the path, the sign-in and the model's id, and refuses in the service's own words.
It signs thinking with its own name, so it refuses what another has signed.
"""

import base64
import hashlib
import hmac
import json
import re
import struct
import zlib
from functools import cache
from urllib.parse import parse_qs, quote, unquote

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.harness.scripted import ScriptedServer
from tests.harness.scripted.server import Handler

ACCESS_KEY_ID, SECRET_ACCESS_KEY = "AKIDFORTESTS0001", "aws/S3cr3t+f0r/t3sts"
SESSION_TOKEN = "s3ss10n-t0k3n-f0r-t3sts"


class JsonReply(Exception):
    """Ends a request with this in the place of a stream."""

    def __init__(self, status, body):
        self.status, self.body = status, body


class _Front(Handler):
    def do_POST(self):
        try:
            super().do_POST()
        except JsonReply as reply:
            body = json.dumps(reply.body).encode()
            self.send_response(reply.status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Location", self.server.script.moved_to)
            self.end_headers()
            self.wfile.write(body)

    def answer_to(self, content):
        service = self.server.script
        service.heard.append(self.headers)
        if service.moved_to:
            raise JsonReply(307, {})
        body = service.admit(self.path, self.headers, content)
        service.bodies.append(json.loads(json.dumps(body)))
        _to_the_scripted_models_form(body, service)
        answer, events = service.answer(json.dumps(body).encode())
        for event in events:
            if "signature" in event.get("delta", {}):
                event["delta"]["signature"] = f"{service.name}:{event['delta']['signature']}"
        return answer, events


def _to_the_scripted_models_form(body, service):
    if "cache_control" in body:
        raise service.invalid("cache_control: Extra inputs are not permitted")
    for message in body["messages"]:
        for block in message["content"] if isinstance(message["content"], list) else []:
            if "cache_control" in block:
                body["cache_control"] = block.pop("cache_control")
            if block["type"] == "thinking":
                signer, _, block["signature"] = block["signature"].partition(":")
                if signer != service.name:
                    service.rejections.append("It got thinking that another service had signed.")
                    raise service.invalid("messages.1.content.0: Invalid `signature` in `thinking` block")
    for name in service.lacks:
        if name in body:
            raise service.invalid(f"{name}: Extra inputs are not permitted")


class Service(ScriptedServer):
    """`heard` has every request's headers, and `bodies` those that were admitted. `lacks` names what it refuses."""

    handler = _Front
    name = ""
    models = ()

    def __init__(self, respond):
        super().__init__(respond, f"{self.name}-k3y-f0r-t3sts")
        self.heard, self.bodies, self.lacks, self.disabled, self.moved_to = [], [], (), (), ""

    def invalid(self, words):
        return JsonReply(400, _anthropic_error("invalid_request_error", words))

    def bearer_of(self, headers):
        return headers.get("Authorization", "").removeprefix("Bearer ")


def _anthropic_error(kind, words):
    return {"type": "error", "error": {"type": kind, "message": words}}


class Gateway(Service):
    """It looks for its key only in the header `key_header`, and with none lets everybody in."""

    name = "gateway"
    models = ("qwen3-coder", "gemma:2b")
    key_header = "Authorization"

    def settings(self):
        return {"provider": "gateway", "base_url": self.url, "sign_in": "bearer", "key": self.api_key}

    def admit(self, path, headers, content):
        if path != "/v1/messages":
            raise JsonReply(404, {"detail": "Not Found"})
        wanted = f"Bearer {self.api_key}" if self.key_header == "Authorization" else self.api_key
        if self.key_header and headers.get(self.key_header) != wanted:
            raise JsonReply(401, {"error": {"message": f"Invalid token: {headers.get(self.key_header)}"}})
        body = json.loads(content)
        if body["model"] not in self.models or body["model"] in self.disabled:
            raise JsonReply(404, _anthropic_error("not_found_error", f"model '{body['model']}' not found"))
        return body


class _Amazon(Service):
    region, signing_name, session_token = "us-east-1", "", ""
    secret_access_key = SECRET_ACCESS_KEY

    def settings(self):
        keys = {"sign_in": "access-key", "access_key_id": ACCESS_KEY_ID, "secret_access_key": SECRET_ACCESS_KEY}
        return {"provider": self.name, "region": self.region, "base_url": self.url, **keys}

    def check_sign_in(self, path, headers, content):
        """Verifies Signature Version 4 as AWS describes it, with no help from AWS's library."""
        pattern = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        if not (signed := re.fullmatch(pattern, headers.get("Authorization", ""))):
            if self.bearer_of(headers) != self.api_key:
                raise self.forbidden("Authentication failed: Please make sure your API Key is valid.")
            return
        key_id, scope, names, signature = signed.groups()
        if key_id != ACCESS_KEY_ID or headers.get("X-Amz-Security-Token", "") != self.session_token:
            raise self.forbidden("The security token included in the request is invalid.")
        if scope.split("/")[1] != self.region:
            raise self.forbidden("Credential should be scoped to a valid region.")
        lines = [f"{name}:{' '.join(headers[name].split())}" for name in names.split(";")]
        canonical = "\n".join(["POST", quote(path), "", *lines, "", names, hashlib.sha256(content).hexdigest()])
        text = ["AWS4-HMAC-SHA256", headers["X-Amz-Date"], scope, hashlib.sha256(canonical.encode()).hexdigest()]
        key = f"AWS4{self.secret_access_key}".encode()
        for part in (headers["X-Amz-Date"][:8], self.region, self.signing_name, "aws4_request", "\n".join(text)):
            key = hmac.digest(key, part.encode(), "sha256")
        if key.hex() != signature or "host" not in names.split(";"):
            tokens = [line for line in lines if "security-token" in line]
            raise self.forbidden(f"The request signature we calculated does not match. Canonical string: {tokens}")


class _EventStream(_Front):
    """Bedrock's binary frames, in the place of server-sent events."""

    stream_type = "application/vnd.amazon.eventstream"

    def framed(self, event):
        if event["type"] == "error":
            headers = {":message-type": "exception", ":exception-type": event["error"]["type"]}
            payload = {"message": event["error"]["message"]}
        else:
            headers = {":message-type": "event", ":event-type": "chunk"}
            payload = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
        head = b"".join(
            bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
            for name, value in (headers | {":content-type": "application/json"}).items()
        )
        body = json.dumps(payload).encode()
        frame = struct.pack(">II", 16 + len(head) + len(body), len(head))
        frame += struct.pack(">I", zlib.crc32(frame)) + head + body
        return frame + struct.pack(">I", zlib.crc32(frame))


class Bedrock(_Amazon):
    name = signing_name = "bedrock"
    handler = _EventStream
    models = tuple(f"us.anthropic.claude-{model}" for model in ("opus-5-6", "sonnet-5-6", "haiku-5-5"))

    def forbidden(self, words):
        return JsonReply(403, {"message": words})

    def invalid(self, words):
        return JsonReply(400, {"message": words})

    def admit(self, path, headers, content):
        self.check_sign_in(path, headers, content)
        if not (route := re.fullmatch(r"/model/([^/]+)/invoke-with-response-stream", path)):
            raise JsonReply(404, {"message": "UnknownOperationException"})
        model, body = unquote(route[1]), json.loads(content)
        if model not in self.models:
            raise self.invalid("The provided model identifier is invalid.")
        if model in self.disabled:
            raise self.forbidden("You don't have access to the model with the specified model ID.")
        if body.pop("anthropic_version") != "bedrock-2023-05-31" or body.keys() & {"model", "stream"}:
            raise self.invalid("Malformed input request")
        return body | {"model": model, "stream": True}


class Mantle(_Amazon):
    name = signing_name = "bedrock-mantle"
    models = tuple(f"anthropic.claude-{model}" for model in ("opus-5-6", "sonnet-5-6", "haiku-5-5"))

    def settings(self):
        return super().settings() | {"base_url": f"{self.url}/anthropic"}

    def forbidden(self, words):
        return JsonReply(401, _anthropic_error("authentication_error", words))

    def admit(self, path, headers, content):
        self.check_sign_in(path, headers, content)
        if path != "/anthropic/v1/messages" or not headers.get("anthropic-version"):
            raise JsonReply(404, {})
        body = json.loads(content)
        if (model := body["model"]) not in self.models:
            raise JsonReply(404, _anthropic_error("not_found_error", f"The model '{model}' does not exist"))
        if model in self.disabled:
            raise JsonReply(403, _anthropic_error("permission_error", f"{model} is not available for this account."))
        return body


@cache
def _rsa_key(name):
    return rsa.generate_private_key(65537, 2048)


class Vertex(Service):
    """It is also the token service, which gives its access token for an assertion that the account's key has signed."""

    name = "vertex"
    models = ("claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5", "claude-haiku-4-5@20251001")
    project, regions, token_lifetime, tokens_given = "shop-123", ("global", "us-east5"), 3600, 0

    def settings(self):
        key = {"sign_in": "service-account", "service_account": self.key_file()}
        return {"provider": "vertex", "region": "global", "base_url": f"{self.url}/v1", **key}

    def key_file(self, key="right"):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        account = {"type": "service_account", "project_id": self.project, "client_email": "agents@shop.test"}
        secret = {"private_key": _rsa_key(key).private_bytes(*form).decode(), "token_uri": f"{self.url}/token"}
        return json.dumps(account | secret, indent=2)

    def admit(self, path, headers, content):
        if path == "/token":
            raise self._token_for(parse_qs(content.decode())["assertion"][0])
        if self.bearer_of(headers) != self.api_key:
            raise _google_error(401, "UNAUTHENTICATED", "Request had invalid authentication credentials.")
        pattern = r"/v1/(projects/(.+)/locations/(.+)/publishers/anthropic/models/(.+)):streamRawPredict"
        if not (route := re.fullmatch(pattern, unquote(path))):
            raise JsonReply(404, "The requested URL was not found on this server.")
        (resource, project, region, model), body = route.groups(), json.loads(content)
        if project != self.project:
            raise _google_error(403, "PERMISSION_DENIED", f"Permission denied on resource project {project}.")
        if region not in self.regions:
            words = f"Publisher Model `{resource}` is not servable in region {region}."
            raise _google_error(400, "FAILED_PRECONDITION", words)
        if model not in self.models or model in self.disabled:
            words = f"Publisher Model `{resource}` was not found or your project does not have access to it."
            raise _google_error(404, "NOT_FOUND", words)
        if "model" in body or not body.pop("anthropic_version", ""):
            raise self.invalid("anthropic_version: Field required")
        return body | {"model": model}

    def _token_for(self, assertion):
        signed, _, signature = assertion.rpartition(".")
        try:
            signature = base64.urlsafe_b64decode(f"{signature}==")
            _rsa_key("right").public_key().verify(signature, signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        except InvalidSignature:
            return JsonReply(400, {"error": "invalid_grant", "error_description": "Invalid JWT Signature."})
        self.tokens_given += 1
        return JsonReply(200, {"access_token": self.api_key, "expires_in": self.token_lifetime})


def _google_error(status, name, words):
    return JsonReply(status, [{"error": {"code": status, "message": words, "status": name}}])


CLOUDS = (Bedrock, Mantle, Vertex)
SERVICES = (*CLOUDS, Gateway)
