"""Runs a process's jobs, each kind on threads of its own, so that members' long commands hold up no other kind."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from agents.notifications import announcing
from agents.outbox import give_back_connection
from agents.publishing.jobs import run_publications
from agents.publishing.polling import poll
from agents.repository import checks
from agents.repository.jobs import run_jobs
from agents.repository.refreshing import refresh
from agents.worker import runner

logger = logging.getLogger(__name__)

SHORT_JOB_THREADS = 16
LONG_JOBS = ("advance", "check")

JOBS: dict[str, Callable[[int], None]] = {
    "advance": runner.advance,
    "check": checks.carry_out,
    "git": run_jobs,
    "announce": announcing.serve,
    "publish": run_publications,
    "poll": poll,
    "refresh": refresh,
}


class Crew:
    """`threads` is how many members can take a step at once. Leases keep it apart from other processes' crews."""

    def __init__(self, threads: int) -> None:
        self._pools = {job: ThreadPoolExecutor(threads if job in LONG_JOBS else SHORT_JOB_THREADS, job) for job in JOBS}
        self._waiting: set[tuple[str, int]] = set()
        self._lock = threading.Lock()
        self._stopped = False

    def start(self, job: str, row_id: int) -> None:
        """Queues the job, unless it is waiting for a thread already.

        One that is running is queued again, because it may have looked for work just before this was made.
        """
        with self._lock:
            if not self._stopped and (job, row_id) not in self._waiting:
                self._waiting.add((job, row_id))
                self._pools[job].submit(self._do, job, row_id)

    def stop(self) -> None:
        """Drops the jobs that wait. The next sweep, in any process, finds their work again."""
        with self._lock:
            self._stopped = True
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    def finish_notifications(self) -> None:
        self._pools["announce"].shutdown()

    def _do(self, job: str, row_id: int) -> None:
        with self._lock:
            self._waiting.remove((job, row_id))
        try:
            JOBS[job](row_id)
        except Exception:
            logger.warning("The job %s failed, and will run again.", job, exc_info=True)
        finally:
            give_back_connection()
