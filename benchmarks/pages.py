"""How the team page's time on the server grows with the log: `python -m benchmarks.pages`.

It fills two teams in a temporary SQLite database and asks for each page through the whole middleware stack. The two
teams take turns, so that a busy machine slows both alike. It exits with 1 if a median misses its target.
"""

import os
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.management import call_command
from django.test import Client

from swarmweb.startup import load_django

SMALL, LARGE = 1_000, 100_000
ROUNDS = 25


@dataclass(frozen=True)
class Case:
    """`{middle}` in the query is the event halfway through the log."""

    name: str
    query: str
    most_ms: float = 200
    most_ratio: float = 1.5


CASES = [
    Case("The page", ""),
    Case("Filter by kind", "kind=tool"),
    Case("Filter by member", "lane=coder-1"),
    Case("An older window", "near={middle}"),
    Case("A replay position", "at={middle}"),
    Case("Search, many matches", "q=totals", 500, float("inf")),
    Case("Search, no match", "q=zebra", 500, float("inf")),
    Case("Search, not ASCII", "q=зебра", 500, float("inf")),
]


def time_page(client: Client, address: str) -> tuple[float, float]:
    """Milliseconds of wall time and of this process's CPU time."""
    wall, cpu = time.perf_counter(), time.process_time()
    response = client.get(address)
    assert response.status_code == 200, f"{address} gave {response.status_code}"
    return (time.perf_counter() - wall) * 1000, (time.process_time() - cpu) * 1000


def measure(client: Client, case: Case) -> bool:
    addresses = [f"/teams/log-{size}?{case.query.format(middle=size // 2)}" for size in (SMALL, LARGE)]
    _warm_up, *rounds = ([time_page(client, address) for address in addresses] for _ in range(ROUNDS + 1))
    met, cells = True, []
    for clock in (0, 1):
        small, large = (statistics.median(pair[team][clock] for pair in rounds) for team in (0, 1))
        met &= large < case.most_ms and large / small <= case.most_ratio
        cells += [f"{small:.0f} ms", f"{large:.0f} ms", f"{large / small:.2f}"]
    print(f"| {case.name} | {' | '.join(cells)} | {'met' if met else 'MISSED'} |", flush=True)
    return met


def run(folder: Path) -> bool:
    os.environ.update(SWARMWEB_DATA_DIR=str(folder / "data"), SWARMWEB_DATABASE_URL="", SWARMWEB_REDIS_URL="")
    load_django()
    # Models can only be imported once Django is loaded.
    from agents.actions.accounts import owner
    from benchmarks.long_log import team_with_log

    call_command("migrate", verbosity=0)
    for size in (SMALL, LARGE):
        print(f"Writing {size:,} events…", file=sys.stderr)
        team_with_log(owner(), f"log-{size}", folder / f"workspace-{size}", size)
    client = Client(headers={"Host": "127.0.0.1"})
    client.force_login(owner(), "django.contrib.auth.backends.ModelBackend")
    print(f"| View | Wall, {SMALL:,} | Wall, {LARGE:,} | Ratio | CPU, {SMALL:,} | CPU, {LARGE:,} | Ratio | Target |")
    print("|---" * 8 + "|")
    met = [measure(client, case) for case in CASES]
    return all(met)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(0 if run(Path(scratch)) else 1)
