"""A finding: something that cost a run time or money, where to see it, and what to change.

A receipt stores these, and an import reads them, so every value is bounded.
"""

from enum import StrEnum
from typing import Any

from pydantic import Field, model_validator

from agents.core.parts import Amount, Count, Part, Text


class FindingKind(StrEnum):
    APPROVALS = "routine_approvals"
    LARGE_RESULT = "large_result"
    CACHE_EXPIRED = "cache_expired"
    REPEATED_FAILURE = "repeated_failure"
    REPEATED_INSTALL = "repeated_install"
    BACKOFF = "backoff"
    SERIAL_WORK = "serial_work"
    IDLE_MEMBER = "idle_member"
    SHARED_FILE = "shared_file"


class RemedyKind(StrEnum):
    RULE = "rule"
    SETUP = "setup"
    MODEL = "model"
    ONE_ENGINEER = "one_engineer"
    OTHER_TEAM = "other_team"


class Remedy(Part):
    kind: RemedyKind
    value: Text = Field("", description="The rules, one a line; the command; the model to replace; or the other team.")


class Evidence(Part):
    """Where a page shows it: a member's step, an event of that member's team, or a changed file."""

    member: Text = ""
    step: Count | None = Field(None, description="Its number in the member's transcript.")
    event: Count | None = None
    file: Text = ""


class Finding(Part):
    """It has one amount, so that a list can be put in order: `seconds` or `cost_usd`."""

    kind: FindingKind
    text: Text = Field("", description="All of it in words: the summary, the subject and the detail.")
    summary: Text
    subject: Text = Field("", description="The command, rule, file or model that it is about.")
    detail: Text = ""
    seconds: Amount | None = None
    cost_usd: Amount | None = None
    evidence: Evidence
    remedy: Remedy | None = Field(None, description="Only if the reader may apply it, and it is not applied yet.")

    @model_validator(mode="before")
    @classmethod
    def _with_text(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("text"):
            return given
        subject = f"`{given['subject']}`" if given.get("subject") else ""
        particulars = " ".join(map(str, filter(None, [subject, given.get("detail")])))
        return given | {"text": f"{given.get('summary')} {particulars}".strip()}
