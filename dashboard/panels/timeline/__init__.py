"""The Timeline tab. `?from=` and `?to=` zoom, in seconds since the team began, and `?span=MEMBER:SECONDS` selects."""
