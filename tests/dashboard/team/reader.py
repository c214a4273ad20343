import html
import re
from typing import NamedTuple

from django.test import Client


class Link(NamedTuple):
    words: str
    href: str
    markup: str


class Reader:
    """A signed-in person at the page of the team `shop`."""

    def __init__(self, user):
        self.client = Client()
        self.client.force_login(user)

    def get(self, team="shop", **query):
        return self.client.get(f"/teams/{team}", query)

    def panel(self, panel_id, team="shop", **query):
        response = self.get(team, **query)
        assert response.status_code == 200, response.text
        return response.context["panels"][panel_id]

    def words(self, panel_id, **query):
        return words_of(self.panel(panel_id, **query))

    def entries(self, **query):
        """By the number of each one's event."""
        return {int(seq): link for seq, link in links(self.panel("tab", **query), "event-").items()}

    def entry(self, words, **query):
        [found] = [link for link in self.entries(**query).values() if words in link.words]
        return found

    def nodes(self, **query):
        return links(self.panel("topology", **query), "node-")

    def post(self, verb, team="shop", **form):
        return self.client.post(f"/teams/{team}/{verb}", form, headers={"HX-Request": "true"})


def links(markup, prefix):
    found = re.finditer(rf'<a id="{prefix}([\w-]+)"[^>]*?href="([^"]*)".*?</a>', markup, re.S)
    return {match[1]: Link(words_of(match[0]), html.unescape(match[2]), match[0]) for match in found}


def words_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())
