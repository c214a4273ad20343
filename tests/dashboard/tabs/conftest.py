import html
import re
from html.parser import HTMLParser

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.harness.swarm import user_in

HOSTILE = "<img src=x onerror=alert(1)>"


class _Element(HTMLParser):
    """Finds where the element with an id starts and ends."""

    def __init__(self, markup, wanted):
        super().__init__()
        self.wanted, self.tag, self.depth, self.span = wanted, None, 0, []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        if not self.span and ("id", self.wanted) in attributes:
            self.tag, self.span = tag, [self.getpos()[1]]
        self.depth += tag == self.tag

    def handle_endtag(self, tag):
        self.depth -= tag == self.tag
        if tag == self.tag and not self.depth:
            self.tag, self.span = None, [*self.span, self.getpos()[1]]


class Shown:
    """A page or a part of one. `shown["id"]` is the element with that id."""

    def __init__(self, markup):
        self.html = markup.replace("\n", " ")

    def __getitem__(self, element_id):
        span = _Element(self.html, element_id).span
        assert span, f"There is no element {element_id}."
        return Shown(self.html[slice(*span)])

    def __contains__(self, words):
        return words in self.words

    def __repr__(self):
        return self.words

    @property
    def words(self):
        inline_tags_gone = re.sub(r"</?(?:a|b|code|span)\b[^>]*>", "", self.html)
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inline_tags_gone)).split())

    @property
    def nodes(self):
        """Elements and the texts between them."""
        return len(re.findall(r"<\w|>[^<]", self.html))

    @property
    def actions(self):
        """The last part of each address that it can post to."""
        return {address.rpartition("/")[2] for address in re.findall(r'hx-post="([^"]+)"', self.html)}

    def link(self, words):
        links = re.findall(r'<a [^>]*?href="([^"]+)"[^>]*>(.*?)</a>', self.html)
        return next((html.unescape(address) for address, inside in links if words in Shown(inside)), None)


class Visitor:
    """A signed-in person on the pages of the team `shop`."""

    def __init__(self, user):
        self.client = Client()
        self.client.force_login(user)

    def get(self, path, **query):
        return self.client.get(path if path.startswith("/") else f"/teams/shop/{path}".rstrip("/"), query or None)

    def sees(self, path="", **query):
        response = self.get(path, **query)
        assert response.status_code == 200, response.text
        assert "<img src=x" not in response.text
        return Shown(response.text)

    def post(self, path, /, **form):
        return self.client.post(f"/teams/shop/{path}", form, headers={"HX-Request": "true"})

    def does(self, path, /, **form):
        response = self.post(path, **form)
        assert response.status_code == 204, response.text

    def is_refused(self, path, /, **form):
        response = self.post(path, **form)
        assert 400 <= response.status_code < 500
        return response.text

    def queries_for(self, path="", **query):
        with CaptureQueriesContext(connection) as queries:
            self.sees(path, **query)
        return len(queries)


@pytest.fixture
def owner(swarm):
    return Visitor(swarm.person.user)


@pytest.fixture
def visitor(swarm):
    """`visitor("viewer", team)`. An outsider has no right in it."""

    return lambda name, team: Visitor(user_in(team, name))
