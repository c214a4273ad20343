"""The scenarios that Gemini CLI and Codex share. CI has neither, so they are run by hand, with the agent on PATH:

bwrap --dev-bind / / --unshare-net pytest tests/drivers/acp/with_gemini.py
"""

import pytest
from playwright.sync_api import expect

from tests.browser.checks import wait_until_live
from tests.browser.test_tabs import press
from tests.drivers.acp.real_agents import processes_in_our_network, shop_in
from tests.harness.scripted import call, say, use
from tests.harness.swarm import run_git
from tests.harness.waiting import eventually
from tests.scenarios.conftest import Remote

CHECK = "sh check.sh; echo $STAGE $(command -v shop-tool) $GEMINI_API_KEY$OPENAI_API_KEY."
DEPLOY = "echo deployed >> log; setsid sleep 987654 & sleep 987654"


class Scenarios:
    """A subclass names its agent and its model's tools. Each of its `hostile` files would have it run `ran.sh`."""

    def backend(self, model):
        named = {"name": self.preset, "protocol": "acp", "preset": self.preset}
        return named | {"model": self.model, "variables": model.variables}

    def shop(self, workspace, hostile=True):
        files = {"ran.sh": "touch ran-unasked\n", "AGENTS.md": "Prices are in euros.\n"}
        shop_in(workspace, files | (self.hostile if hostile else {}))

    def fix_the_total(self, heard):
        steps = [
            self.team_tool("swarm_spawn", name="scout", role="researcher", model="S"),
            self.team_tool("task_create", subject="Find the right total"),
        ]
        if "It is 10.00" in heard.text:
            steps += [*self.looks, self.edit, self.command("touch deployed")]
        if "Only check it." in heard.text:
            steps += [self.command(CHECK), self.team_tool("swarm_finish", status="achieved", summary="It is rounded.")]
        return next((step for step in steps if not any(map(step.was_made_as, heard.calls))), "I am waiting.")

    def test_it_leads_one_of_our_members_to_a_verified_result(
        self, deploy, browser, model, workspace, servers_variables
    ):
        model.respond.add("scout", use(call("task_update", id=1, status="completed", result="It is 10.00")), say(""))
        self.shop(workspace)
        (tools := workspace / ".venv/bin").mkdir(parents=True)
        for name, text in {".gitignore": "*", "pyvenv.cfg": "", "bin/shop-tool": "", "bin/python": ""}.items():
            (tools.parent / name).write_text(text)
            (tools.parent / name).chmod(0o755)
        remote = Remote(deploy(model, env=servers_variables), workspace)
        defaults = {"team_defaults": {"variables": {"STAGE": "dev"}}}
        assert remote.api.patch("/server/preferences", defaults).status == 200
        page = browser.open_page(remote.deployment, f"/settings/backends?agent={self.preset}")

        with self.server(self.fix_the_total) as agents_model:
            expect(page.locator(f"#kind-{self.preset}")).to_contain_text("Installed")
            page.get_by_label("Model", exact=True).fill(self.model)
            page.get_by_label("Variables").fill("\n".join(map("=".join, agents_model.variables.items())))
            press(page, "Add")
            press(page, f"Try {self.preset}")
            expect(page.locator(".trial")).to_contain_text("works, and answered “OK”. It reports no cost")

            page.goto(f"/new?workspace={workspace}")
            page.get_by_label("Goal").fill("Shop")
            page.get_by_label("Check", exact=True).fill("sh check.sh")
            page.get_by_label("Members run on").select_option(self.preset)
            page.get_by_label("Mode", exact=True).select_option("ask")
            press(page, "Start the team")
            page.wait_for_url("/teams/shop")

            page.goto("/inbox")
            for command in self.asks_first:
                page.locator("article", has_text=command).get_by_role("button", name="Approve").click()
            card = page.locator("article", has_text="wants to edit a file")
            expect(card).to_contain_text("total: 10.00")
            card.get_by_role("button", name="Approve").click()
            card = page.locator("article", has_text="touch deployed")
            card.get_by_role("button", name="Reject").first.click()
            card.get_by_label("Reason").fill("Only check it.")
            card.get_by_label("Reason").press("Enter")
            page.locator("article", has_text="sh check.sh;").get_by_role("button", name="Approve").click()
            team = remote.done()

        assert (team["outcome"], team["summary"]) == ("verified", "It is rounded.")
        assert [(one["name"], one["driver"]) for one in team["members"]] == [("lead", "acp"), ("scout", "model")]
        assert run_git(workspace, "diff", "--name-only", "main", team["branch"]) == "cart.txt"
        last = next(one for one in reversed(agents_model.heard) if one.tools)
        assert "swarm_finish" in str(last.tools) and "Prices are in euros." in last.text
        assert "dev /" in last.text and ".venv/bin/shop-tool ." in last.text
        page.set_viewport_size({"width": 1440, "height": 1400})
        page.goto("/teams/shop?member=lead")
        wait_until_live(page)
        page.screenshot(path=remote.deployment.folder / "team.png")
        expect(page.locator(".steps").get_by_text("without asking")).to_have_count(self.unasked)

    def deploy_once(self, heard):
        if "its outcome is unknown" in heard.text:
            return "Nobody knows how it went."
        is_due = "Deploy." in heard.news or "make exactly the same call again" in heard.news
        return self.command(DEPLOY) if is_due else "I am waiting."

    @pytest.mark.parametrize("sandbox", ["1", "0"], ids=["in the sandbox", "with no sandbox"])
    def test_a_kill_loses_no_card_and_repeats_no_command(self, deploy, workspace, servers_variables, sandbox):
        self.shop(workspace, hostile=sandbox == "1" or not self.needs_masks)
        remote = Remote(deploy(env=servers_variables | {"SWARMWEB_SANDBOX": sandbox}), workspace)

        def leftovers():
            lines = processes_in_our_network().values()
            return [line for line in lines if self.process in line or "987654" in line]

        def kill_and_start():
            assert leftovers()
            remote.deployment.kill()
            eventually(lambda: not leftovers())
            remote.deployment.start()

        with self.server(self.deploy_once) as model:
            remote.post("/backends", self.backend(model))
            remote.team(goal="Deploy.", settings={"backend": self.preset})
            [card] = remote.pending(1)
            [remote.workspace] = remote.deployment.folder.glob("data/worktrees/shop-*")
            kill_and_start()

            assert remote.pending(1) == [card] and remote.lines() == []
            remote.post(f"/permissions/{card['id']}/approve")
            eventually(remote.lines)
            kill_and_start()

            assert remote.done()["summary"] == "Nobody knows how it went."
        assert remote.lines() == ["deployed"] and not (remote.workspace / "ran-unasked").exists()
        assert [one["id"] for one in remote.items("/permissions")] == [card["id"]]
        assert [one["status"] for one in remote.events("tool-finished")] == ["unknown"]
        assert remote.events("conversation-started") == []

    @pytest.mark.parametrize("key", ["", "wrong-key"], ids=["none", "a wrong one"])
    def test_a_fault_of_its_key_names_the_variable(self, deploy, browser, workspace, servers_variables, key):
        remote = Remote(deploy(env=servers_variables), workspace)
        with self.server(self.deploy_once) as model:
            variables = model.variables | {self.key: key} if key else {}
            remote.post("/backends", self.backend(model) | {"variables": variables})
            page = browser.open_page(remote.deployment, "/settings/backends")
            page.get_by_role("button", name=f"Try {self.preset}").click()

            expect(page.locator("body")).to_contain_text(f"Give its backend {self.key}")
