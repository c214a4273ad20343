import html
import json
import re
from html.parser import HTMLParser

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from agents.core.states import Right
from agents.models import Access

HOSTILE = "<img/src=x/onerror=alert(1)>"


class _Form(HTMLParser):
    """The address and the values that a browser would send for the form with an id."""

    def __init__(self, markup, form_id):
        super().__init__()
        self.form_id, self.inside, self.open, self.address, self.values = form_id, False, None, None, {}
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form" and given.get("id") == self.form_id:
            self.inside, self.address = True, given["hx-post"]
        elif not self.inside:
            return
        elif tag in ("select", "textarea"):
            self.open = (tag, given["name"])
        elif tag == "option" and self.open and ("selected" in given or self.open[1] not in self.values):
            self.values[self.open[1]] = given["value"]
        elif tag == "input" and given["type"] in ("checkbox", "radio"):
            self.values |= {given["name"]: given.get("value", "on")} if "checked" in given else {}
        elif tag == "input" and given["type"] != "file":
            self.values[given["name"]] = given.get("value", "")

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.inside &= tag != "form"
        self.open = None if tag in ("select", "textarea") else self.open


class Visitor:
    def __init__(self, user):
        self.user, self.client = user, Client()
        self.client.force_login(user)

    def html(self, path, **query):
        response = self.client.get(path, query or None)
        assert response.status_code == 200, response.text
        return response.text

    def words(self, path, **query):
        return words_of(self.html(path, **query).partition("<main")[2])

    def form(self, path, form_id, **query):
        return _Form(self.html(path, **query), form_id)

    def post(self, path, /, **values):
        return self.client.post(path, values, headers={"HX-Request": "true"})

    def do(self, path, /, **values):
        return succeeded(self.post(path, **values))

    def submit(self, path, form_id, /, **typed):
        """Send the page's own form with these fields changed. None leaves one out, as an unticked box does."""
        form = self.form(path, form_id)
        return self.post(form.address, **{name: one for name, one in (form.values | typed).items() if one is not None})


def succeeded(response):
    assert response.status_code in (200, 204), response.text
    return response


def faults_of(response):
    assert response.status_code == 422, response.text
    return response.json()["fields"]


def words_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def json_file(content):
    return SimpleUploadedFile("file.json", content if isinstance(content, bytes) else json.dumps(content).encode())


@pytest.fixture
def owner(swarm):
    return Visitor(swarm.person.user)


@pytest.fixture
def visitor(swarm):
    """`visitor("viewer", team)` has that right in the team. Any other name, or no team, has none."""

    def visitor(name, team=None, right=None):
        user = User.objects.create_user(name)
        if team and name != "outsider":
            Access.objects.create(team=team, user=user, right=right or Right[name.upper()])
        return Visitor(user)

    return visitor
