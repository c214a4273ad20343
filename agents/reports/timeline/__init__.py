"""Where a team's time went, from its log alone.

`fold` turns events into `tracks`, `cache` feeds it only what is new, and a `Timeline` is what it had at one moment.
`axis` and `bars` lay that out for a page.
"""

from agents.queries.duration import duration_of
from agents.reports.timeline.cache import timeline_of
from agents.reports.timeline.snapshot import Timeline

__all__ = ["Timeline", "duration_of", "timeline_of"]
