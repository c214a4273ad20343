"""Plain HTTP to a server that a test started. No proxy is used and no redirect is followed."""

import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPMessage
from json import dumps, loads
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tests.harness.waiting import PATIENCE


class Page(NamedTuple):
    status: int
    headers: HTTPMessage
    text: str

    @property
    def cookies(self):
        """As a Cookie header."""
        return "; ".join(cookie.partition(";")[0] for cookie in self.headers.get_all("Set-Cookie", []))


class Answer(NamedTuple):
    status: int
    body: Any


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fetch(url, method="GET", body=None, headers=None):
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=PATIENCE)) as connection:
        connection.request(method, parts._replace(scheme="", netloc="").geturl(), body, headers or {})
        response = connection.getresponse()
        return Page(response.status, response.headers, response.read().decode())


class Api:
    """Paths are relative to /api/v1, as in `api.get("/teams")`."""

    def __init__(self, url, token):
        self.url = url
        self.token = token

    def get(self, path):
        return self._call("GET", path, None)

    def post(self, path, json=None):
        return self._call("POST", path, json)

    def patch(self, path, json=None):
        return self._call("PATCH", path, json)

    def delete(self, path, json=None):
        return self._call("DELETE", path, json)

    def _call(self, method, path, json):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        page = fetch(f"{self.url}/api/v1{path}", method, None if json is None else dumps(json), headers)
        is_json = page.text and page.headers.get_content_type() == "application/json"
        return Answer(page.status, loads(page.text) if is_json else page.text)
