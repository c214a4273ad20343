"""The real command and the real server, with events posted as the written settings say."""

import json
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from dashboard.threads import THREADS
from tests.browser.checks import accessibility_faults, scrolls_sideways, wait_until_live
from tests.drivers.claude_code.session import CWD, agent, bash, event, ruling, tool
from tests.harness.browser import PHONE
from tests.harness.http import fetch
from tests.harness.waiting import PATIENCE, eventually

HELD, SESSIONS, BURST = 200, 10, 25


class Project:
    """A connected folder. It posts to its deployment and to nothing else."""

    def __init__(self, deployment, folder, connections):
        connected = deployment.run("connect", "claude-code", folder)
        assert (connected.returncode, connected.stderr) == (0, "")
        self.hooks = json.loads((folder / ".claude" / "settings.local.json").read_text())["hooks"]
        self.deployment, self.connections = deployment, connections

    def post(self, name, **fields):
        [hook] = self.hooks[name][0]["hooks"]
        assert hook["url"].startswith(f"{self.deployment.url}/")
        connection = HTTPConnection(urlsplit(hook["url"]).netloc, timeout=PATIENCE)
        self.connections.enter_context(closing(connection))
        headers = hook["headers"] | {"Content-Type": "application/json"}
        connection.request(
            "POST", hook["url"].removeprefix(self.deployment.url), json.dumps(event(name, **fields)), headers
        )
        return connection

    def tell(self, name, **fields):
        assert answer(self.post(name, **fields)) == {}

    def count(self, status):
        return self.deployment.api.get(f"/permissions?status={status}&limit=1").body["count"]

    def wait_for_pending(self, count):
        eventually(lambda: self.count("pending") == count)


def answer(connection):
    response = connection.getresponse()
    assert response.status == 200
    return json.load(response)


@pytest.fixture
def connect(workspace):
    with ExitStack() as connections:
        yield lambda deployment: Project(deployment, workspace, connections)


def test_two_hundred_held_calls_take_no_threads_and_none_outlives_the_server(deploy, connect):
    deployment = deploy(env={"SWARMWEB_PUBLIC_URL": "https://swarm.example.com"})
    project, server = connect(deployment), psutil.Process(deployment.server.pid)
    cookies = fetch(deployment.url + urlsplit(deployment.printed_link()).path).cookies

    def hold(number):
        return project.post("PreToolUse", session_id=f"{number % SESSIONS}", **bash(f"make part-{number}"))

    held = [hold(0)]
    project.wait_for_pending(1)
    threads = server.num_threads()
    for total in range(BURST, HELD + 1, BURST):
        held += [hold(number) for number in range(len(held), total)]
        project.wait_for_pending(total)

    assert server.num_threads() <= threads + THREADS < HELD
    for path in ("/", "/inbox", "/teams/shop-0"):
        page = fetch(deployment.url + path, headers={"Cookie": cookies})
        assert (page.status, f"({HELD})" in page.text) == (200, True), path

    held[1].close()
    eventually(lambda: project.count("cancelled") == 1)
    assert deployment.api.post("/teams/shop-0/grants", {"rules": ["Bash(make *)"]}).status == 201
    assert {ruling(answer(connection))[0] for connection in held[::SESSIONS]} == {"allow"}
    assert project.count("pending") == HELD - HELD // SESSIONS - 1

    assert deployment.stop() == [0]
    with pytest.raises(ConnectionError):
        held[2].getresponse()
    deployment.start()
    assert project.count("pending") == 0


def test_a_session_is_watched_live_and_decided_from_a_phone(deploy, connect, open_page):
    deployment = deploy()
    project, explorer, reviewer = connect(deployment), agent("a1", "Explore"), agent("a2", "code-reviewer")
    page = open_page(deployment, "/", viewport=PHONE)
    wait_until_live(page)
    project.tell("UserPromptSubmit", prompt="Fix the totals.")
    page.locator(".team-row", has_text="shop-abc1").get_by_role("heading").get_by_role("link").click()
    page.wait_for_url("**/teams/shop-abc1")
    wait_until_live(page)

    for helper in (explorer, reviewer):
        project.tell("PreToolUse", **tool("Agent", subagent_type=helper["agent_type"], prompt="Look at the cart."))
        project.tell("SubagentStart", **helper)
    expect(page.locator("#topology")).to_contain_text("code-reviewer")
    assert not scrolls_sideways(page)

    edit = tool("Edit", file_path=f"{CWD}/cart.py", old_string="float", new_string="Decimal")
    editing = project.post("PreToolUse", **edit, **explorer)
    pushing = project.post("PreToolUse", **bash("git push"), **reviewer)
    project.wait_for_pending(2)
    page.goto("/inbox")
    wait_until_live(page)
    assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False)

    card = page.locator(".ask", has_text="git push")
    card.get_by_role("button", name="Reject").click()
    card.get_by_label("Reason, which").fill("Use staging")
    page.keyboard.press("Enter")
    assert ruling(answer(pushing)) == ("deny", "Use staging")

    expect(card).to_have_count(0)
    expect(page.locator("[data-ui-settling]")).to_have_count(0)
    page.get_by_role("button", name="Edit").click()
    expect(page.locator(".drawer-loaded textarea").first).to_be_focused()
    page.get_by_label("With this").fill("Fraction")
    page.locator(".drawer-loaded").get_by_role("button", name="Approve").click()
    assert answer(editing)["hookSpecificOutput"]["updatedInput"] == edit["tool_input"] | {"new_string": "Fraction"}
