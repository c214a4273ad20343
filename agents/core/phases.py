"""A team's phases, and the tools that each one unlocks."""

from enum import StrEnum

from agents.core.errors import Forbidden


class Phase(StrEnum):
    PLANNING = "planning"
    PRE_ALPHA = "pre-alpha"
    ALPHA = "alpha"
    BETA = "beta"
    PRODUCTION = "production"
    MATURE = "mature"


PHASES = list(Phase)

_MESSAGING = ("send_message", "swarm_send_to", "swarm_start_chat", "team_create")
_SPAWNING = ("spawn_agents", "spawn_agent_inline", "swarm_spawn", "spawn_parallel_tasks", "spawn_swarm")
_EARLIEST = dict.fromkeys(_MESSAGING, Phase.PRE_ALPHA) | dict.fromkeys(
    (*_SPAWNING, "run_team_phase", "team_delete"), Phase.ALPHA
)


def next_phase(phase: str) -> Phase | None:
    following = PHASES[PHASES.index(Phase(phase)) + 1 :]
    return following[0] if following else None


def require_phase(phase: str, tool: str) -> None:
    earliest = _EARLIEST.get(tool, Phase.PLANNING)
    if PHASES.index(Phase(phase)) < PHASES.index(earliest):
        raise Forbidden(
            f"{tool} is allowed from the {earliest} phase, and the team is in {phase}. Only a person can advance it."
        )
