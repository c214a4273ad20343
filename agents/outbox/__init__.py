"""The frame of every action: lock, write, log, and announce after the commit."""

from agents.outbox.log import publish, record, unsettle, warn
from agents.outbox.transactions import after_commit, founding, locked, nudge, settling, writing

__all__ = [
    "after_commit",
    "founding",
    "locked",
    "nudge",
    "publish",
    "record",
    "settling",
    "unsettle",
    "warn",
    "writing",
]
