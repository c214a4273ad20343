"""Decides, from moment to moment, who runs a team and serves its pages: a server, or this process."""

import threading
from functools import cached_property

from django.conf import settings
from django.urls import reverse

from agents.leases import processes as background
from agents.models import Backend, Team
from agents.notifications import announcing
from agents.outbox import broadcast
from agents.queries.key import configured_endpoint
from agents.queries.people import Person
from agents.queries.services import check_redis
from agents.repository.relocating import claim_worktrees
from agents.worker import process
from agents.worker.crew import Crew
from agents.worker.sweep import sweep
from swarmweb import environment, links, presence, worker
from swarmweb.folder import DataFolder
from swarmweb.headless.terminal import tell
from swarmweb.listening import bound_url, listen

_HOST = "127.0.0.1"


def is_served() -> bool:
    """Whether other processes run the agents."""
    return bool(settings.REDIS_URL) or presence.has_server(DataFolder(settings.DATA_DIR))


class Host:
    def __init__(self, person: Person, *, attended: bool, port: int, threads: int) -> None:
        self._person = person
        self._attended = attended
        self._port = port
        self._threads = threads
        self._crew: Crew | None = None
        self._was_served: bool | None = None

    def prepare(self) -> None:
        """Before there is a team, so that a port that is taken leaves nothing behind."""
        if settings.REDIS_URL:
            check_redis()
        elif not is_served():
            claim_worktrees()
            self._stand_in()

    def attend_to(self, team: Team) -> None:
        served = is_served()
        if served != self._was_served:
            self._change_over(team, served=served)
            self._was_served = served
        if served:  # They would bind their members to this process, which no longer sweeps.
            background.close(0)
        if not served and _can_run(team):
            if self._crew is None:
                presence.become_runner(DataFolder(settings.DATA_DIR))
                worker.allow_many_open_files()
                self._crew = Crew(self._threads)
            if not is_served():  # A server that started just now may have thought itself alone.
                sweep(team, self._crew.start)

    def stop_agents(self) -> None:
        if self._crew:
            self._crew.stop()
            process.stop()
            self._crew.finish_notifications()

    def send_last_notifications(self) -> None:
        if not self._was_served:
            announcing.serve_all_now()

    def _change_over(self, team: Team, *, served: bool) -> None:
        if self._was_served is not None:
            tell(_news_of_server(team, served=served))
        if served and not environment.text("SWARMWEB_PUBLIC_URL"):
            settings.PUBLIC_URL = DataFolder(settings.DATA_DIR).last_url() or settings.PUBLIC_URL
        elif not served:
            self._stand_in()
        page = reverse("team", args=[team.name])
        if self._attended:
            link = links.sign_in_url(self._person.user, page)
            tell(f"Watch and answer in a browser. This link signs you in, once:\n\n  {link}\n")
        elif served:
            tell(f"Watch it at {settings.PUBLIC_URL}{page}")

    def _stand_in(self) -> None:
        """A person needs the pages, and a backend's command needs the API."""
        if self._attended or Backend.objects.exists():
            settings.PUBLIC_URL = self._own_url

    @cached_property
    def _own_url(self) -> str:
        """Asking for it starts the pages. A tunnel leads to a fixed port, so its address counts only with one."""
        from daphne.server import twisted_loop

        from swarmweb import web

        listener = listen(_HOST, self._port)
        broadcast.use_loop(twisted_loop)
        threading.Thread(target=web.serve, args=[listener, lambda: None], name="pages", daemon=True).start()
        url = (self._port and environment.origin("SWARMWEB_PUBLIC_URL")) or bound_url(_HOST, listener)
        settings.SESSION_COOKIE_SECURE = settings.CSRF_COOKIE_SECURE = url.startswith("https://")
        return url


def _can_run(team: Team) -> bool:
    return bool(configured_endpoint() or team.settings.backend)


def _news_of_server(team: Team, *, served: bool) -> str:
    if served:
        return "A server has started, and takes the team over."
    if _can_run(team):
        return "The server has stopped, so the team goes on in this process."
    return "The server has stopped, and this process has no model provider. The team goes on when the server is back."
