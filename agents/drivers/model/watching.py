"""Watches this process's model calls from a thread of its own, since a thread that waits on a stream can do nothing.

It stores what a long call has reported so far, which is what the call is charged if its worker dies. It also shows
when the model has gone silent, and hangs up if that lasts.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from agents.actions import model_faults, spend
from agents.core.abort import Abort, Aborted
from agents.core.errors import NotFound
from agents.core.prices import Reported
from agents.core.waits import waiting
from agents.leases.lease import Lease
from agents.llm.meter import Meter
from agents.models import ModelCall
from agents.outbox import fresh

logger = logging.getLogger(__name__)

LOOK_SECONDS = 2
SHOWN_AFTER_SECONDS = 90
# The service holds back a long tool input until it is whole, so a reply that has begun is given longer.
HANG_UP_SECONDS, HANG_UP_MID_REPLY_SECONDS = 300, 900
TOKENS_BETWEEN_NOTES = 500


@dataclass(eq=False)
class WatchedCall:
    """`is_troubled` tells whether its member is shown to have trouble with the model."""

    lease: Lease
    paid: ModelCall
    meter: Meter
    is_troubled: bool
    hang_up: Abort = field(default_factory=Abort)
    noted: Reported = field(default_factory=Reported)

    @property
    def silent_seconds(self) -> float:
        return time.time() - self.meter.heard_at


_calls: set[WatchedCall] = set()
_changed = threading.Condition()
_looking = threading.Lock()


@contextmanager
def watching(call: WatchedCall) -> Iterator[None]:
    with _changed:
        _calls.add(call)
        _changed.notify()
        if _thread.ident is None:
            _thread.start()
    try:
        with call.lease.abort.calling(call.hang_up.set):
            yield
    finally:
        with _changed:
            _calls.remove(call)


def look() -> None:
    with _looking:
        with _changed:
            calls = list(_calls)
        for call in calls:
            if call.silent_seconds > (HANG_UP_MID_REPLY_SECONDS if call.meter.has_output else HANG_UP_SECONDS):
                call.hang_up.set()
        _note_progress(calls)
        for call in calls:
            with suppress(Aborted, NotFound):
                _show_silence_or_its_end(call)


def _note_progress(calls: list[WatchedCall]) -> None:
    news = {call: reported for call in calls if _is_worth_noting(reported := call.meter.reported, call.noted)}
    if news:
        for_rows = {call.paid: reported for call, reported in news.items()}
        stored = spend.note_progress(for_rows)
        for call, reported in news.items():
            call.noted = reported if call.paid.pk in stored else call.noted


def _is_worth_noting(reported: Reported, noted: Reported) -> bool:
    now, then = reported.usage, noted.usage
    return now.prompt != then.prompt or now.output - then.output >= TOKENS_BETWEEN_NOTES


def _show_silence_or_its_end(call: WatchedCall) -> None:
    is_silent = call.silent_seconds > SHOWN_AFTER_SECONDS
    if is_silent == call.is_troubled or not (is_silent or call.meter.has_output):
        return
    with call.lease.fenced() as member:
        if fresh(call.paid).settled_at:
            return
        if is_silent:
            model_faults.show_silence(member, datetime.fromtimestamp(call.meter.heard_at, UTC))
        else:
            model_faults.end_trouble(member)
    call.is_troubled = is_silent


def _watch() -> None:
    while True:
        with waiting():
            with _changed:
                _changed.wait_for(lambda: _calls)
            time.sleep(LOOK_SECONDS)
        try:
            look()
        except Exception as error:
            logger.warning("Model calls could not be checked: %s", error)


_thread = threading.Thread(target=_watch, name="model-calls", daemon=True)
