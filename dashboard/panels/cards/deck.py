"""The cards that an address shows, in order."""

from collections import Counter

from agents.core.states import Right
from agents.queries.card_kinds import CARD_KINDS
from agents.queries.inbox import Card, Teams, cards_for, unknown_outcomes
from dashboard import access
from dashboard.access import decidable
from dashboard.panels.cards.views import view_of_card
from dashboard.panels.page import Page
from dashboard.panels.panel import Context

MAX_CARDS = 50


def deck(page: Page, teams: Teams) -> Context:
    """The context of `cards/deck.html`. The card that the address names comes first, even once it is decided."""
    each = page.number("each")
    cards = cards_for(teams, apart=access.get_request(page.person, each) if each else None)
    linked, roots = _linked_card(page, cards), decidable(page.person)
    ordered = [linked, *(card for card in cards if card is not linked)] if linked else cards
    needs_owner = any(card.question and CARD_KINDS[card.question.kind].owner_only for card in ordered)
    owned = decidable(page.person, Right.OWNER) if needs_owner else set()
    replies = Counter(one.call.reply_id for card in cards for one in card.requests if one.call.reply_id)
    return {
        "views": [
            view_of_card(
                card,
                may_decide=card.first.root_team_id in roots,
                linked=card is linked,
                is_owner=card.first.root_team_id in owned,
                in_reply=replies[card.requests[0].call.reply_id or 0] if len(card.requests) == 1 else 0,
            )
            for card in ordered[:MAX_CARDS]
        ],
        "more": max(0, len(ordered) - MAX_CARDS),
        "waiting": sum(len(card.requests) or 1 for card in cards),
        "unknown": [(call, call.root_team_id in roots) for call in unknown_outcomes(teams)],
        "view": "/".join(page.query.get(name, "") for name in ("team", "request", "question", "each")),
    }


def _linked_card(page: Page, cards: list[Card]) -> Card | None:
    name = next((name for name in reversed(page.query) if name in ("request", "question")), None)
    if name is None or (number := page.number(name)) is None:
        return None
    if name == "question":
        question = access.get_question(page.person, number)
        return next((card for card in cards if card.question == question), Card(question=question))
    request = access.get_request(page.person, number)
    return next((card for card in cards if request in card.requests), Card([request]))
