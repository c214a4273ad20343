"""A member has one token at a time, which is stored as a digest."""

import secrets

from agents.actions.authority import require_manager
from agents.core.errors import Unavailable
from agents.core.events import EventType
from agents.core.secrets import MEMBER_TOKEN
from agents.core.states import Right
from agents.core.text import digest
from agents.models import Member, Team
from agents.outbox import locked, publish
from agents.queries.people import Person


def renew(person: Person, member: Member) -> str:
    with locked(member) as member:
        require_manager(person, member, Right.OWNER)
        if not member.capabilities.has_token:
            raise Unavailable(f"{member.name} is not an external member, so it has no token.")
        if member.backend_id:
            raise Unavailable(f"{member.name} runs on a backend, which gets a new token each time it is started.")
        publish(member, EventType.MEMBER_UPDATED, f"New token from {person.name}", lane=member.name)
        return replace_token(member)


def for_founders(person: Person, team: Team) -> dict[str, str]:
    """The first tokens of a new team's members, by name."""
    return {member.name: renew(person, member) for member in team.members.all() if member.brings_its_process}


def replace_token(member: Member) -> str:
    token = MEMBER_TOKEN + secrets.token_urlsafe(32)
    member.change(token_digest=digest(token))
    return token
