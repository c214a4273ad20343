"""How start-up and the pages that span all teams grow with the number of finished teams."""

import time
from dataclasses import replace
from functools import partial

from benchmarks.growth import compared, in_turns, page_reading
from benchmarks.plan import Plan
from benchmarks.report import Section
from benchmarks.seeding import Data, Recipe
from benchmarks.server import serving

RECIPE = Recipe("finished_teams", full=300, quick=10)
USUAL = replace(RECIPE, full=RECIPE.full // 10, quick=RECIPE.quick // 10)
MOST_START_RATIO, MOST_PAGE_RATIO = 1.2, 1.5
PAGES = {
    "The overview": ("/", "Round the totals once"),
    "The inbox": ("/inbox", "Nothing needs you"),
    "History": ("/inbox/history", "make test"),
    "Settings": ("/settings", "Settings"),
}


def run(plan: Plan) -> list[Section]:
    plan.write_seeds([USUAL])
    both = [plan.data(USUAL), plan.data(RECIPE)]
    sizes = [f"{plan.size(recipe.full, quick=recipe.quick)} teams" for recipe in (USUAL, RECIPE)]
    starts = in_turns([partial(_start, data) for data in both], plan.rounds)
    with serving(both[0]) as few, serving(both[1]) as many:
        few.sign_in()
        many.sign_in()
        pages = {
            name: in_turns([page_reading(server, *page) for server in (few, many)], plan.rounds * plan.size(5, quick=1))
            for name, page in PAGES.items()
        }
    return [
        compared("Start-up after a month", sizes, {"Until it answers": starts}, MOST_START_RATIO),
        compared("Pages after a month", sizes, pages, MOST_PAGE_RATIO),
    ]


def _start(data: Data) -> float:
    launched = time.monotonic()
    with serving(data) as server:
        server.page("/sign-in")
        return (time.monotonic() - launched) * 1000
