"""The built-in roles, who may spawn and manage whom, and the presets."""

from dataclasses import dataclass
from typing import Literal

from agents.core.role_limits import Limits

Tier = Literal["L", "M", "S"]

DEFAULT_MODELS: dict[Tier, str] = {"L": "claude-opus-5-6", "M": "claude-sonnet-5-6", "S": "claude-haiku-5-5"}
COLORS = ("red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan")
ICONS = ("flag", "code", "flask", "search", "eye", "compass", "pen", "target", "users", "star", "book")


@dataclass(frozen=True)
class Role:
    """`level` decides authority. `seniority` only matches tasks. `prompt` is empty where a template holds it.

    Only a role that a repository defines has a `source`, which is its file, and may have `limits`.
    """

    name: str
    level: int
    seniority: int
    tier: Tier
    edits: bool
    icon: str
    purpose: str
    may_spawn: tuple[str, ...] = ()
    prompt: str = ""
    limits: Limits | None = None
    source: str = ""

    def may_use(self, tool: str) -> bool:
        """Whether its limits leave it the tool. A role that does not edit lacks more than that."""
        return not self.limits or self.limits.may_use(tool)


_JUNIOR, _MID, _SENIOR, _STAFF = "junior-engineer", "mid-level-engineer", "senior-engineer", "staff-engineer"
_HELPERS = (_JUNIOR, "intern", "apprentice")

# fmt: off
ROLES = {role.name: role for role in (
    Role("intern", 0, 1, "S", False, "book", "small look-ups"),
    Role("apprentice", 0, 2, "S", False, "book", "light analysis"),
    Role(_JUNIOR, 1, 3, "M", True, "code", "narrow coding jobs"),
    Role(_MID, 2, 4, "M", True, "code", "features and fixes"),
    Role("tester", 2, 4, "M", True, "flask", "writes and runs tests"),
    Role(_SENIOR, 3, 6, "M", True, "code", "hard builds", _HELPERS),
    Role("super-senior", 3, 7, "L", True, "code", "the hardest single builds", _HELPERS),
    Role("reviewer", 3, 5, "M", False, "eye", "reviews changes"),
    Role("researcher", 3, 5, "M", False, "search", "digs through code and docs"),
    Role("scientist", 3, 5, "M", True, "flask", "experiments and benchmarks"),
    Role("designer", 3, 4, "M", False, "pen", "interface advice and specs"),
    Role("product-lead", 3, 5, "M", False, "target", "requirements and scope"),
    Role("architect", 4, 8, "L", False, "compass", "technical designs", ("researcher",)),
    Role("sub-manager", 4, 9, "M", False, "users", "one workstream", (_MID, _JUNIOR, "tester")),
    Role(_STAFF, 5, 8, "M", True, "code", "changes across modules", (_MID, _JUNIOR)),
    Role("manager", 5, 10, "M", False, "users", "directs engineers",
         (_SENIOR, _MID, "sub-manager", "tester", "reviewer")),
    Role("senior-staff-engineer", 6, 9, "L", True, "code", "large programmes", (_SENIOR, _MID)),
    Role("principal-engineer", 7, 10, "L", True, "compass", "architecture", (_SENIOR, _STAFF)),
    Role("distinguished-engineer", 8, 11, "L", True, "star", "system-wide direction", (_SENIOR, _STAFF)),
    Role("fellow", 9, 12, "L", True, "star", "top individual work", (_SENIOR, _STAFF)),
    Role("director", 10, 13, "L", False, "users", "aligns teams", ("manager", _SENIOR, "researcher", "product-lead")),
    Role("vp-engineering", 11, 14, "L", False, "users", "delivery",
         ("director", "manager", "senior-staff-engineer", "principal-engineer")),
    Role("coordinator", 12, 15, "L", False, "flag", "runs the project",
         ("manager", _SENIOR, "researcher", "designer", "product-lead", "scientist")),
    Role("cto", 13, 15, "L", False, "flag", "strategy",
         ("vp-engineering", "coordinator", "director", "fellow", "distinguished-engineer", "principal-engineer",
          "manager")),
)}
# fmt: on

LEAD_ROLE = "coordinator"
DEFAULT_ROLE = _MID

# The names that Roo-style playbooks use for roles.
MODES = {"code": _SENIOR, "debug": _SENIOR, "ask": "researcher", "orchestrator": LEAD_ROLE}

# What a task's `metadata.seniority` asks of its owner. Any other value asks for 1.
SENIORITY_NEEDED = {"senior": 6, "mid": 4}

_SMALL = {"lead": LEAD_ROLE, "coder-1": _SENIOR, "coder-2": _SENIOR, "reviewer": "reviewer"}

ONE_ENGINEER = "one-engineer"

# Members' names and roles. The first is the lead.
PRESETS = {
    "small": _SMALL,
    "standard": _SMALL | {"manager": "manager", "coder-3": _SENIOR, "scout": "researcher", "tester": "tester"},
    "startup": {"lead": "cto", "coder-1": _STAFF, "coder-2": _STAFF, "designer": "designer", "product": "product-lead"},
    "research": {
        "lead": "fellow",
        "scout-1": "researcher",
        "scout-2": "researcher",
        "scientist-1": "scientist",
        "scientist-2": "scientist",
        "coder": _SENIOR,
    },
    "review-squad": {"lead": LEAD_ROLE, "security": "reviewer", "performance": "reviewer", "tests": "reviewer"},
    ONE_ENGINEER: {"lead": _SENIOR},
}

# What a preset adds to its members' prompts, by their names.
PRESET_PROMPTS = {
    ONE_ENGINEER: {
        "lead": "You are this team's only engineer, so read, edit and test by yourself, with no tasks on the board. "
        "Delegate only if the work is too large for one context, and splits into parts that share no files."
    },
    "review-squad": {
        "security": "Review for security: untrusted input, access checks, injection and exposed secrets.",
        "performance": "Review for performance: repeated work, queries in loops and growth with the size of the data.",
        "tests": "Review the tests: behaviour left uncovered, weak assertions and sources of flakiness.",
    },
}
