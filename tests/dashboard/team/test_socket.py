import asyncio
import json

import pytest
from asgiref.sync import async_to_sync
from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from channels.testing import WebsocketCommunicator
from django.contrib.auth.models import User

from agents.core.errors import NotFound
from agents.core.events import EventType
from agents.outbox import broadcast, locked, record
from agents.outbox.broadcast import EVERYONE, stream_group
from agents.queries.people import Person
from dashboard.live.audience import MALFORMED, REFUSED
from dashboard.live.consumer import LiveConsumer
from dashboard.live.screen import Screen
from dashboard.panels.page import Page
from dashboard.panels.team.header import sentence
from tests.dashboard.team.reader import Reader
from tests.harness.waiting import PATIENCE


def socket_of(reader):
    socket = WebsocketCommunicator(LiveConsumer.as_asgi(), "/live")
    socket.scope |= {"session": reader.client.session, "user": User.objects.get(username="viewer")}
    return socket


async def frames_until(socket, words):
    """A closing ends the list too, and is given as its code."""
    frames = []
    while not frames or (isinstance(frames[-1], str) and words not in frames[-1]):
        output = await socket.receive_output(PATIENCE)
        frames.append(output.get("text") or output["code"])
    return frames


def test_a_team_that_is_lost_in_the_middle_of_a_rendering_is_refused(swarm, reader_of):
    team = swarm.team(goal="")
    reader_of("viewer", team)
    page = Page(Person(User.objects.get(username="viewer")), "/teams/shop", route={"team": "shop"})
    assert page.team == team
    team.accesses.filter(user__username="viewer").delete()

    with pytest.raises(NotFound):
        sentence.render(page)


@pytest.mark.parametrize("loss", ["signs out", "loses the team", "is deactivated", "changes the password"])
def test_streaming_text_stops_although_no_event_tells_of_the_loss(swarm, reader_of, loss):
    team = swarm.team(goal="")
    viewer = reader_of("viewer", team)
    socket = socket_of(viewer)
    lose = {
        "signs out": viewer.client.logout,
        "loses the team": team.accesses.filter(user__username="viewer").delete,
        "is deactivated": lambda: User.objects.filter(username="viewer").update(is_active=False),
        "changes the password": lambda: User.objects.filter(username="viewer").update(password="another"),
    }[loss]

    async def stream(text):
        message = {"type": "streaming", "member": "lead", "source": "model", "text": text}
        await get_channel_layer().group_send(stream_group(team.pk), message)
        return await frames_until(socket, text)

    async def watch():
        await socket.connect(PATIENCE)
        await socket.send_json_to({"path": "/teams/shop"})
        await frames_until(socket, '{"shown"')
        while stream_group(team.pk) not in get_channel_layer().groups:
            await asyncio.sleep(0.01)
        before = await stream("Open words")
        await database_sync_to_async(lose)()
        after = await stream("Secret words")
        await socket.disconnect(timeout=PATIENCE)
        return json.loads(before[-1])["streams"][0]["text"], after[-1]

    assert async_to_sync(watch)() == ("Open words", REFUSED)


def test_a_persons_tabs_share_a_screen_and_each_stands_on_its_own_sign_in(swarm, reader_of):
    team = swarm.team(goal="")
    desk = reader_of("viewer", team)
    phone = Reader(User.objects.get(username="viewer"))
    sockets = [socket_of(desk), socket_of(phone)]

    async def watch():
        first = []
        for socket in sockets:
            await socket.connect(PATIENCE)
            await socket.send_json_to({"path": "/teams/shop"})
            first += await frames_until(socket, '{"shown"')
        screens = Screen.count()
        await database_sync_to_async(desk.client.logout)()
        await database_sync_to_async(swarm.tell)(team, "lead", "Later news")
        await get_channel_layer().group_send(EVERYONE, {"type": "changed"})
        last = [(await frames_until(socket, "Later news"))[-1] for socket in sockets]
        for socket in sockets:
            await socket.disconnect(timeout=PATIENCE)
        return first, screens, last

    first, screens, (to_desk, to_phone) = async_to_sync(watch)()
    assert [json.loads(frame)["panels"].keys() >= {"rail", "tab"} for frame in first] == [True, True]
    assert (screens, Screen.count()) == (1, 0)
    assert to_desk == REFUSED and "Later news" in to_phone


def test_a_sub_teams_routine_events_nudge_the_pages_of_its_root(swarm, monkeypatch):
    team, sent = swarm.team(goal=""), []
    swarm.tool(team, "lead", "team_create", name="docs", goal="Write")
    monkeypatch.setattr(broadcast, "_send", lambda group, message: sent.append(group))

    with locked(team.descendants.get()) as sub_team:
        record(sub_team, EventType.USAGE, "Spent")

    assert sent == [broadcast.team_group(team.pk)]


@pytest.mark.parametrize(("said", "code"), [("[1", MALFORMED), ('{"path": "/teams/other"}', REFUSED)])
def test_a_socket_that_asks_for_what_it_cannot_have_is_closed(swarm, reader_of, said, code):
    swarm.team(name="other", goal="")
    socket = socket_of(reader_of("viewer", swarm.team(goal="")))

    async def ask():
        await socket.connect(PATIENCE)
        await socket.send_to(said)
        frames = await frames_until(socket, "other")
        await socket.disconnect(timeout=PATIENCE)
        return frames

    assert async_to_sync(ask)() == [code]
