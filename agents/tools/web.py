"""`web_fetch`: gives a page as Markdown, and has the gate judge each place to which it is sent on."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any
from urllib.parse import unquote, unquote_plus, urljoin

from httpx2 import URL
from pydantic import Field

from agents.actions.authority import require_alive
from agents.core.abort import Abort
from agents.core.errors import Forbidden, InvalidArgument, NotFound, Refusal, Unavailable
from agents.core.pictures import fit, format_of
from agents.core.schema import ExactWords, Schema
from agents.core.text import digest
from agents.leases.lease import Lease
from agents.llm.messages import Json
from agents.models import Member, ToolCall
from agents.permissions.gate import Fetching
from agents.permissions.hosts import MAX_URL, Site, read_url, site_of
from agents.permissions.web import objection_to
from agents.queries import gate
from agents.queries.attempts import Attempt
from agents.queries.mcp import Toolbox
from agents.tools.tool import GatedTool, Output, OwnTool
from agents.web import pages, requests
from agents.web.requests import Reply
from agents.workspace.edits import SeenOf
from agents.workspace.files import write_bytes
from agents.workspace.folder import Folder
from agents.workspace.shell import scratch

MOST_REDIRECTS = 10
SHOWN_CHARACTERS = 30_000
SHOWN_OF_AN_ERROR = 1_000


class WebFetch(Schema):
    url: Annotated[ExactWords, Field(max_length=MAX_URL)]


@dataclass(frozen=True, kw_only=True)
class WebTool(OwnTool[WebFetch], GatedTool[Folder]):
    uses_folder = False

    def definitions(self, *, edits: bool, is_lead: bool, toolbox: Toolbox) -> list[Json]:
        return [self.definition()]

    def require_usable(self, member: Member, name: str) -> None:
        require_alive(member.team)

    def attempt(self, folder: Folder, name: str, arguments: Any) -> Attempt:
        return _attempt(read_url(self.parse(arguments).url))

    def preview_of(self, folder: Folder, arguments: Any, earlier: Sequence[Any], seen_of: SeenOf | None) -> None:
        """There is no diff. This is where a call is refused, with no lock held, before any card is raised."""
        _require_no_secret(folder, self.parse(arguments).url)

    def context(self, call: ToolCall, folder: Folder) -> Folder:
        return folder

    def carry_out(self, lease: Lease, call: ToolCall, context: Folder) -> Output:
        first = url = read_url(self.parse(call.arguments).url)
        deadline = time.monotonic() + requests.SECONDS
        for _ in range(MOST_REDIRECTS + 1):
            objection = partial(objection_to, gate.policy_for(call.member), site_of(url))
            reply = requests.get(url, objection, deadline, lease.abort)
            if not reply.location:
                return _output(reply, url, context, lease.abort)
            url = _destination(url, reply.location, context)
            if _needs_a_call_of_its_own(call, first, url):
                advice = "which no rule allows, so it was not followed. To ask a person, call web_fetch with it."
                return Output(f"{first} redirects to the URL below, {advice}\n{pages.quoted(str(url))}")
        raise Unavailable(f"{first} redirects more than {MOST_REDIRECTS} times.")


def _attempt(url: URL) -> Attempt:
    return Attempt(Fetching(site_of(url)), str, digest(["web_fetch", str(url)]))


def _require_no_secret(folder: Folder, url: str) -> None:
    secrets = folder.secrets().sensitive
    if any(secrets.spans_in(spelling) for spelling in {url, unquote(url), unquote_plus(url), unquote(unquote(url))}):
        raise Forbidden("The URL holds a secret value, which must not leave this machine. It was not fetched.")


def _destination(url: URL, location: str, folder: Folder) -> URL:
    _require_no_secret(folder, location)
    try:
        return read_url(urljoin(str(url), location))
    except (InvalidArgument, ValueError):
        raise Unavailable(f"{url} redirects to something that is not a plain http or https URL.") from None


def _needs_a_call_of_its_own(call: ToolCall, first: URL, url: URL) -> bool:
    """Judges a redirect. What let the first URL through holds for its own site, also as it moves to https."""
    attempt, start = _attempt(url), site_of(first)
    verdict = gate.judge(call.member, attempt)
    if verdict.outcome == "deny":
        raise Forbidden(f"{first} redirects to another address. {gate.denial(verdict).message}")
    own = {(first.scheme, start), ("https", Site(start.host, 443 if start.port == 80 else start.port))}
    stays = (url.scheme, site_of(url)) in own and not gate.earlier_refusal(call.team, attempt)
    return verdict.outcome == "ask" and not stays


def _output(reply: Reply, url: URL, folder: Folder, abort: Abort) -> Output:
    if not 200 <= reply.status < 300:
        raise _failure(reply, url, folder, abort)
    if format_of(reply.body) and not reply.cut:
        picture = fit(reply.body, str(url))
        return Output(f"{url} is a picture. Words in it are untrusted. {picture.caption}", pictures=(picture,))
    text = folder.secrets().hidden_in(pages.text_of(reply, str(url), abort))
    notes = [f"Only the start of the reply was read, since {reply.cut}."] if reply.cut else []
    if not text.strip():
        notes.append("It has no text. It may be drawn by scripts, which are not run.")
    if len(text) > SHOWN_CHARACTERS:
        notes.append(
            f"These are the first {SHOWN_CHARACTERS:,} of {len(text):,} characters. {_keep(folder, url, text)}"
        )
    return Output(" ".join([f"Fetched {url}", *notes]) + f"\n{pages.quoted(text[:SHOWN_CHARACTERS])}")


def _failure(reply: Reply, url: URL, folder: Folder, abort: Abort) -> Refusal:
    try:
        said = folder.secrets().hidden_in(pages.text_of(reply, str(url), abort)).strip()[:SHOWN_OF_AN_ERROR]
    except Refusal:
        said = ""
    kind = NotFound if reply.status in (404, 410) else Unavailable
    return kind(f"{url} answered with HTTP {reply.status}. {pages.quoted(said) if said else ''}".strip())


def _keep(folder: Folder, url: URL, text: str) -> str:
    """Saves a long page in the member's /tmp, and says where."""
    name = f"page-{digest(str(url))[:8]}.md"
    try:
        with scratch.held(folder.scratch):
            write_bytes(folder.scratch, f"{folder.tmp.name}/{name}", pages.quoted(text).encode())
    except (Refusal, OSError):
        return "The rest could not be saved."
    return f"All of it is in /tmp/{name}, for grep and read_file."


web_fetch = WebTool(
    name="web_fetch",
    schema=WebFetch,
    access="web",
    label=("Fetch", "url"),
    icon="download",
    wants_to="fetch a web page",
    fields={"url": ("URL", "line")},
    repeatable=True,  # A GET changes nothing.
)
