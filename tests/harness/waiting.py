import time

PATIENCE = 60


def eventually(predicate, limit=PATIENCE):
    """Poll until the predicate gives something truthy, and return that."""
    deadline = time.monotonic() + limit
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"Still {value!r} after {limit} s."
        time.sleep(0.05)
    return value
