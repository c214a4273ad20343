"""Search finds whatever a page shows, on both databases, and marks it."""

# ruff: noqa: RUF001

import html
import re
from importlib import import_module

import pytest
from django.apps import apps
from django.db.migrations.loader import MigrationLoader

from agents.actions import members, memory, requests
from agents.core.search import LONGEST_PHRASE, Phrase
from agents.core.teams import MemberSpec
from agents.core.tools.orchestration import MemoryWrite
from agents.models import Event
from agents.reports.search import holding
from dashboard.render.markdown import markdown
from dashboard.render.matches import marked
from tests.dashboard.tabs.conftest import Visitor
from tests.dashboard.team.reader import Reader
from tests.harness.scripted import call, use

# What was written, what finds it, and what does not.
SPELLINGS = [
    ("The total\nis  wrong", "total is wrong", "total wrong"),
    ("Одна\r\nЗеБрА", "одна зебра", "две зебра"),
    ("ΟΔΥΣΣΕΎΣ", "οδυσσεύς", "οδυσσεας"),
    ("Die Straße", "STRASSE", "strase"),
    ("GROSSE Zahl", "große zahl", "grose"),
    ("İstanbul ve ısı", "istanbul VE ISI", "astanbul"),
    ("Cafe\u0301 noir", "CAFÉ NOIR", "cafè"),
    ("crème brûlée", "CRE\u0300ME", "creme"),
    ("合計が\n違います", "合計が違い", "合計は"),
    (
        "Call `refund()`, **then** see [the docs](https://example.com/a) now",
        "refund(), then see the docs now",
        "call then",
    ),
    ("Steps:\n- first\n- second", "first second", "second first"),
    ('Wrap it in <main class="x"> & go', '<MAIN class="x"> &', "&amp;"),
    (r"100% of a_b in C:\new [x]+(y)? ^$.{2}|", r"100% OF a_b in c:\new [x]+(y)? ^$.{2}|", "1_0%"),
    ("𐐀𐐁 🙂 done", "𐐨𐐩 🙂", "🙃"),
]


def marks(markup):
    return [html.unescape(found) for found in re.findall(r'<mark class="match">(.*?)</mark>', markup, re.S)]


def test_each_spelling_is_found_in_messages_and_in_what_is_stored_as_json(on_both_databases, swarm):
    team = swarm.team(goal="")

    def found(words):
        return list(team.events.filter(holding(Phrase(words))).values_list("seq", flat=True))

    for written, finds, misses in SPELLINGS:
        message = swarm.tell(team, "lead", written)
        memory.write_memory(swarm.person, team, MemoryWrite(text=f"{'a ' * 2000}{written}{' b' * 1100}"))
        noted = team.events.filter(type="swarm/memory-written").last()
        assert written not in noted.text
        assert (found(finds), found(misses)) == ([message.seq, noted.seq], []), written
        assert marks(marked(markdown(written), [Phrase(finds)])), written
    assert found("é, " * LONGEST_PHRASE) == found("合" * LONGEST_PHRASE) == found("tags") == []


def test_results_arguments_and_tags_are_found_and_marked_in_teams_stored_before_too(on_both_databases, swarm):
    (swarm.workspace / "log.txt").write_text("fine\n" * 50 + "KeyError: <b>Größe</b>\n")
    writing = call("write_file", path="new.txt", content="one\nЗебра two")
    team = swarm.solo(use(call("read_file", path="log.txt"), writing))
    requests.approve(swarm.person, swarm.requests()[0])
    swarm.run()
    memory.write_memory(swarm.person, team, MemoryWrite(text="Cents.", tags=["Währung"]))
    calls = list(team.events.exclude(call=None).values_list("seq", "call"))
    Event.objects.update(call=None)
    [name] = [name for _, name in MigrationLoader(None).disk_migrations if name.endswith("_events_name_their_calls")]
    import_module(f"agents.migrations.{name}").name_calls(apps, None)
    assert list(team.events.exclude(call=None).values_list("seq", "call")) == calls
    owner = Reader(swarm.person.user)

    [(seq, read)] = owner.entries(q="keyerror: <b>grösse").items()
    [written] = owner.entries(q="one зебра").values()
    [noted] = owner.entries(q="WÄHRUNG").values()

    assert "Read log.txt" in read.words and marks(read.markup) == ["KeyError: <b>Größe"]
    assert "Write new.txt" in written.words and marks(written.markup) == ["one Зебра"]
    assert "Noted: Cents." in noted.words and marks(noted.markup) == ["Währung"]
    assert marks(owner.panel("inspector", q="keyerror", event=seq)) == ["KeyError"]
    assert marks(Visitor(swarm.person.user).sees("activity", q="keyerror größe").html) == ["KeyError", "Größe"]


def test_a_members_filter_has_the_broadcasts_that_it_got(swarm):
    team = swarm.team("coder", goal="")
    early = swarm.tell(team, "*", "Freeze the schema.")
    members.spawn(swarm.person, team, [MemberSpec(name="late", role="tester")])
    later = swarm.tell(team, "*", "Thaw the schema.")
    owner = Reader(swarm.person.user)

    assert list(owner.entries(lane="coder", q="schema")) == [early.seq, later.seq]
    assert list(owner.entries(lane="late", kind="group")) == [later.seq]


@pytest.mark.parametrize(
    ("content", "typed", "shown"),
    [
        ("<b>a & b</b>", "B>A &", "&lt;[b&gt;a &amp;] b&lt;/b&gt;"),
        ("a & b", "amp", "a &amp; b"),
        (
            markdown("a **strong** `p`"),
            "strong p",
            '<div class="prose"><p>a <strong>[strong]</strong> <code>[p]</code>',
        ),
    ],
)
def test_a_mark_never_breaks_the_html_around_it(content, typed, shown):
    assert (
        marked(content, [Phrase(typed)]).replace('<mark class="match">', "[").replace("</mark>", "]").startswith(shown)
    )
