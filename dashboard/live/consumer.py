"""One websocket per tab. It keeps the tab equal to a reload of its address, by sending the panels that differ."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

from channels.db import DatabaseSyncToAsync
from channels.generic.websocket import AsyncWebsocketConsumer
from pydantic import ValidationError

from agents.core.errors import Refusal
from agents.outbox.broadcast import EVERYONE, team_group
from dashboard.live.snapshot import Address, Snapshot, require_access, take_snapshot
from dashboard.render.marks import out_of_band
from dashboard.render.text import spelled_out

logger = logging.getLogger(__name__)

# A page is rendered at least this often, which makes up for a lost nudge and tells the browser that we are there.
HEARTBEAT_SECONDS = 15
# After a rendering a tab rests for twice as long as it took, and at least this long, while nudges pile up into one.
REST_SECONDS = 0.1

# The browser reconnects after FAILED, and reloads after REFUSED, which shows the person why.
FAILED, REFUSED, MALFORMED = 4500, 4403, 4400

# Off the thread that all sockets share, so that one slow page does not hold up the others.
_take_snapshot = DatabaseSyncToAsync(take_snapshot, thread_sensitive=False)
_require_access = DatabaseSyncToAsync(require_access, thread_sensitive=False)


class LiveConsumer(AsyncWebsocketConsumer):
    def __init__(self) -> None:
        super().__init__()
        self.groups = []
        self.address: Address | None = None
        self.team_id: int | None = None
        self.shown: dict[str, str] = {}
        self.stale = asyncio.Event()
        self.asked = asyncio.Event()
        self.streams: dict[tuple[str, str], str] = {}
        self.streamed = asyncio.Event()
        self.loops: list[asyncio.Task[None]] = []

    async def connect(self) -> None:
        user = self.scope["user"]
        if not (user and user.is_authenticated):
            await self.close()
            return
        await self._join(EVERYONE)
        await self.accept()
        self.loops = [asyncio.create_task(self._repeat(work)) for work in (self._paint, self._relay)]

    async def disconnect(self, code: int) -> None:
        for loop in self.loops:
            loop.cancel()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            self.address = Address.model_validate_json(text_data or "")
        except ValidationError:
            await self.close(MALFORMED)
            return
        self.stale.set()
        self.asked.set()

    async def team_changed(self, message: dict[str, Any]) -> None:
        self.stale.set()

    async def server_changed(self, message: dict[str, Any]) -> None:
        self.stale.set()

    async def member_streaming(self, message: dict[str, Any]) -> None:
        if message["team"] == self.team_id:
            self.streams[message["member"], message["source"]] = message["text"]
            self.streamed.set()

    async def _repeat(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            while True:
                await work()
        except Refusal:
            await self.close(REFUSED)
        except Exception:
            logger.exception("A live page could not be rendered.")
            await self.close(FAILED)

    async def _paint(self) -> None:
        await _until(self.stale, HEARTBEAT_SECONDS)
        self.stale.clear()
        self.asked.clear()
        started = time.monotonic()
        await self._refresh()
        await _until(self.asked, max(REST_SECONDS, 2 * (time.monotonic() - started)))

    async def _relay(self) -> None:
        await self.streamed.wait()
        self.streamed.clear()
        streams, self.streams = self.streams, {}
        await self._deliver(
            json.dumps({"stream": {"member": member, "source": source, "text": spelled_out(text)}})
            for (member, source), text in streams.items()
        )
        await asyncio.sleep(REST_SECONDS)

    async def _deliver(self, frames: Iterable[str]) -> None:
        """The one way out. Nothing tells a socket that its person has signed out, so it asks every time."""
        await _require_access(self.scope["session"].session_key, self.team_id)
        for frame in filter(None, frames):
            await self.send(frame)

    async def _refresh(self) -> None:
        if (address := self.address) is None:
            return
        snapshot: Snapshot = await _take_snapshot(self.scope["session"].session_key, address)
        if address != self.address:
            return
        await self._follow(snapshot.team_id)
        changed = [html for panel_id, html in snapshot.panels.items() if self.shown.get(panel_id) != html]
        self.shown = dict(snapshot.panels)
        await self._deliver(["".join(map(out_of_band, changed)), json.dumps({"shown": address.model_dump()})])

    async def _follow(self, team_id: int | None) -> None:
        for group in self.groups:  # The in-memory layer forgets a member of a group after a day.
            await self.channel_layer.group_add(group, self.channel_name)
        if team_id == self.team_id:
            return
        if self.team_id:
            self.groups.remove(team_group(self.team_id))
            await self.channel_layer.group_discard(team_group(self.team_id), self.channel_name)
        self.team_id = team_id
        if team_id:
            await self._join(team_group(team_id))
            self.stale.set()  # The team may have moved on before we began to listen.

    async def _join(self, group: str) -> None:
        """Channels leaves all of `groups` when the socket closes."""
        self.groups.append(group)
        await self.channel_layer.group_add(group, self.channel_name)


async def _until(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
