"""A command as a card shows it: a row for each program, with the parts that need permission marked."""

import re
from dataclasses import dataclass, field

from agents.permissions.gate import Part

_ENDS_A_PROGRAM = re.compile(r"[;&|\n]\Z")


@dataclass
class Row:
    parts: list[Part] = field(default_factory=list)

    @property
    def asks(self) -> bool:
        return any(part.outcome != "allow" for part in self.parts)

    @property
    def rule(self) -> str:
        return next((part.rule for part in self.parts if part.rule), "")


def rows_of(parts: list[Part]) -> list[Row]:
    """No character is left out: the rows add up to the command."""
    rows = [Row()]
    for part in parts:
        rows[-1].parts.append(part)
        if part.outcome == "allow" and not part.rule and _ENDS_A_PROGRAM.search(part.text.rstrip(" \t")):
            rows.append(Row())
    return [row for row in rows if row.parts]
