"""Chooses how long the service keeps a prompt in its cache: five minutes, or an hour.

An hour costs 0.75 times the input price more, once for each token. A prompt that has run out costs about 1.2 times the
input price more, for all of its tokens again. So an hour pays if the member is likely to wait long even once, late in
its conversation.
"""

from datetime import timedelta

from django.utils import timezone

from agents.core.events import EventType
from agents.core.prices import Price
from agents.models import Conversation, Member

# Who has waited this long may well wait more than five minutes the next time.
LONG_WAIT = timedelta(minutes=2)
HOUR = timedelta(hours=1)


def note_wait(conversation: Conversation) -> None:
    """Remembers the member's latest long wait since a reply, whatever it waited for."""
    waited = timezone.now() - conversation.replied_at if conversation.replied_at else timedelta()
    if waited >= LONG_WAIT:
        conversation.change(long_wait=waited)


def an_hour_pays(member: Member, conversation: Conversation, price: Price) -> bool:
    """It does for a member whose latest long wait was under an hour, and for a lead that others work for."""
    if conversation.closing or price.hour_write - price.cache_write >= price.cache_write - price.cache_read:
        return False
    if conversation.long_wait and conversation.long_wait < HOUR:
        return True
    return member.is_lead and (member.team.tallies.get(EventType.SPAWNED, 0) > 1 or not member.definition.edits)
