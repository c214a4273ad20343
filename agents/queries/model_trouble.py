"""Says what keeps a team's members from their model, and since when."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from agents.core.model_faults import HANDLING, MODEL_WAITS, ModelFault, Remedy
from agents.core.states import MemberStatus
from agents.core.text import counted
from agents.models import Member


@dataclass(frozen=True)
class ModelTrouble:
    """`words` is what the service said last. `held` counts the members that have any trouble with their model."""

    fault: str
    since: datetime | None
    words: str
    held: int
    at_work: int

    @property
    def needs_a_person(self) -> bool:
        return HANDLING[self.fault].remedy == Remedy.SETTING

    @property
    def is_cap(self) -> bool:
        return self.fault == ModelFault.CAP

    @property
    def title(self) -> str:
        if self.is_cap:
            return "Spend is capped"
        return "Cannot call the model" if self.needs_a_person else "Waiting for the model"

    @property
    def detail(self) -> str:
        when = "once that is put right" if self.needs_a_person else "when that passes"
        if self.is_cap:
            when = "when the day or month turns, or the cap is raised"
        others = f" {counted(self.at_work, 'agent')} still at work." if self.at_work else ""
        return f"{HANDLING[self.fault].cause}. {counted(self.held, 'agent')} will go on {when}.{others}"


def is_troubled(member: Member) -> bool:
    return member.waiting_for in MODEL_WAITS or (member.status == MemberStatus.ACTIVE and bool(member.fault))


def needs_retry(member: Member) -> bool:
    return member.status == MemberStatus.ERROR or member.waiting_for in MODEL_WAITS


def model_trouble(members: Iterable[Member]) -> ModelTrouble | None:
    """Gives the fault that a person must mend, or else the commonest. It makes no query."""
    in_turn = [member for member in members if member.in_turn]
    held = [member for member in in_turn if member.fault and is_troubled(member)]
    if not held:
        return None
    faults = Counter(member.fault for member in held)
    fault = max(faults, key=lambda one: (HANDLING[one].remedy == Remedy.SETTING, faults[one]))
    alike = [member for member in held if member.fault == fault]
    latest = max(alike, key=lambda member: (bool(member.detail), member.status_at))
    return ModelTrouble(
        fault=fault,
        since=min((member.fault_since for member in alike if member.fault_since), default=None),
        words="" if fault == ModelFault.SILENCE else latest.detail,
        held=len(held),
        at_work=sum(member.status == MemberStatus.ACTIVE and not member.fault for member in in_turn),
    )
