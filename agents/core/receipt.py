"""The receipt as a value: what a team did, for the person who decides whether to merge it.

`repository/receipts.py` builds one. The page, REST, the report and a pull request all render it, and a merge stores it.
An import reads one too, so every value is bounded.
"""

from datetime import datetime
from typing import Literal

from pydantic import Field

from agents.core.findings import Finding
from agents.core.outcomes import OutcomeName
from agents.core.parts import Amount, Count, Part, Text
from agents.core.reach import Reach
from agents.core.text import counted

FileStatus = Literal["added", "deleted", "changed"]

_REACHES = {
    Reach.UNCONFINED: "outside the sandbox",
    Reach.NETWORK: "with the network",
    Reach.FETCH: "a fetch",
    Reach.MCP: "an MCP call",
    Reach.UNRECORDED: "its sandbox was not recorded",
}


class Permit(Part):
    """Who or what let a call run. With neither a person nor a rule, it needed none in the team's mode."""

    person: Text = ""
    rule: Text = ""
    edited: bool = Field(False, description="The person changed the call before approving it.")
    missing: bool = Field(False, description="Another program ran it although nothing here had allowed it.")

    def words(self, reader: str = "") -> str:
        """Says it to the person named `reader`. The rule, if any, follows these words."""
        who = "you" if self.person == reader else self.person
        if self.missing:
            return "Not approved"
        if self.rule:
            return f"Allowed by {who}, with the rule" if self.person else "Allowed by the rule"
        if self.person:
            return f"{'Edited and approved' if self.edited else 'Approved'} by {who}"
        return "Allowed by the team's mode"


class Step(Part):
    """One call of the ledger, and where its member's transcript shows it."""

    member: Text
    number: Count = Field(description="The step's number in the member's transcript.")
    call: Count
    what: Text
    permit: Permit


class HunkOrigin(Part):
    """Where one hunk of a diff came from."""

    steps: list[Step] = Field([], description="The steps that are proved to have written its lines.")
    suspects: list[Step] = Field([], description="Commands during which it changed, while something else ran too.")
    uncertain: bool = Field(False, description="The records do not account for all of its lines.")


class ReceiptTask(Part):
    number: Text
    subject: Text
    status: Text = ""
    owner: Text = ""
    seconds: Amount | None = Field(None, description="How long it was in progress. Null while it is, or never was.")


class ReceiptFile(Part):
    path: Text
    status: FileStatus
    added: Count
    removed: Count
    binary: bool = False
    members: list[Text] = []
    tasks: list[Text] = Field([], description="The numbers of the tasks that it was changed for.")
    uncertain: bool = Field(False, description="The records do not prove who made all of its changes.")


class CheckResult(Part):
    status: Literal["pending", "running", "passed", "failed", "stale"]
    commit: Text = ""
    exit_code: int | None = None
    seconds: Amount | None = None
    cause: Text = Field("", description="Why it says nothing about the tests, if it could not run them.")
    output: Text = Field("", description="The end of what it printed.")

    @property
    def has_passed(self) -> bool:
        return self.status == "passed"


class ReceiptCheck(Part):
    command: Text
    reach: Reach | None = Field(None, description="How it leaves the sandbox, as the team is now set up.")
    first: CheckResult | None = Field(None, description="On the commit that the team started from.")
    last: CheckResult | None = Field(None, description="On the team's work.")


class Crossing(Part):
    """A call that left the sandbox, or whose outcome nobody knows."""

    step: Step
    reach: Reach | None
    outcome_unknown: bool = False

    @property
    def how(self) -> str:
        ways = [_REACHES[self.reach] if self.reach else "", "outcome unknown" * self.outcome_unknown]
        return ", ".join(filter(None, ways))


class Rejection(Part):
    """A call that a person rejected, or that a rule denied."""

    member: Text
    what: Text
    person: Text = ""
    rule: Text = ""
    reason: Text = ""


class MergeRecord(Part):
    number: Count = Field(description="Counts the team's merges from 1. `?merge=` gives that merge's receipt.")
    target: Text
    commit: Text
    by: Text
    at: datetime


class Receipt(Part):
    """Each list is cut to a length that a person can read, and the count beside it is of the whole."""

    team: Text
    subject: Text = Field(description="Proposed for a commit or a pull request.")
    goal: Text
    summary: Text = Field(description="The lead's word. Nothing has checked it.")
    outcome: OutcomeName | None
    causes: list[Text] = []
    branch: Text | None = None
    tree: Text | None = Field(None, description="The files that it is about, as a git tree.")
    fault: Text = Field("", description="Why the team's files could not be read, if they could not.")
    tasks: list[ReceiptTask] = []
    task_count: Count = 0
    check: ReceiptCheck | None = None
    imported: bool = Field(False, description="It is another server's word, so it verifies nothing here.")
    test_files: list[ReceiptFile] = Field([], description="The files that look like tests or their configuration.")
    test_file_count: Count = 0
    files: list[ReceiptFile] = []
    file_count: Count = 0
    left_sandbox: list[Crossing] = []
    left_sandbox_count: Count = 0
    setup: Text = Field("", description="The person's setup command, which runs with the network.")
    rejections: list[Rejection] = []
    rejection_count: Count = 0
    decisions: Count = Field(0, description="The requests and questions that people decided.")
    cost_usd: Amount = 0
    seconds: Amount = Field(0, description="From the team's start to its last work, as on its timeline.")
    waiting_seconds: Amount = Field(0, description="The time during which anything waited for a person.")
    findings: list[Finding] = Field([], max_length=100, description="What cost time or money that could be saved.")
    merge: MergeRecord | None = Field(None, description="The merge that froze this receipt, if one did.")
    merges: list[MergeRecord] = Field([], description="All of the team's merges that have a receipt.")

    @property
    def is_verified(self) -> bool:
        return self.outcome == "verified" and not self.imported

    @property
    def verdict(self) -> str:
        """What Swarmweb itself can say of the work, in a few words."""
        status = self.check.last.status if self.check and self.check.last else "pending"
        if self.is_verified:
            return "Verified by Swarmweb"
        if self.check is None:
            return "Nothing was verified"
        if status == "passed" and self.imported:
            return "Its export says that the check passed"
        if status == "passed":
            return f"The check passed, but the work is {'incomplete' if self.outcome else 'not over'}"
        return {"failed": "The check failed", "stale": "The check is stale"}.get(status, "Not verified yet")

    @property
    def own_commands(self) -> list[tuple[str, str, str]]:
        """Those that a person gave and that leave the sandbox: each with how it does, and what it is."""
        commands = [(self.setup, _REACHES[Reach.NETWORK], "setup command")] if self.setup else []
        if self.check and self.check.reach:
            commands.append((self.check.command, _REACHES[self.check.reach], "check"))
        return commands

    @property
    def tests_in_words(self) -> str:
        """Sums up `test_files`, with deletions first."""
        deleted = sum(file.status == "deleted" for file in self.test_files)
        counts = {"deleted": deleted, "changed": self.test_file_count - deleted}
        files = " and ".join(f"{counted(count, 'test file')} {verb}" for verb, count in counts.items() if count)
        added, removed = sum(one.added for one in self.test_files), sum(one.removed for one in self.test_files)
        return f"{files}: {counted(added, 'line') if added else 'no line'} added, {removed or 'none'} removed."

    @property
    def decisions_in_words(self) -> str:
        counts = {"decision": self.decisions, "rejection": self.rejection_count}
        return ", ".join(counted(count, noun) if count else f"no {noun}" for noun, count in counts.items())
