"""Finds members that keep messaging one another."""

from collections import Counter
from collections.abc import Sequence


def find_ring(copies: Sequence[tuple[int, int, int]]) -> tuple[list[int], int]:
    """From (message, author, recipient) ids: the members in a ring, as they first spoke, and its message count.

    A member that wrote only once is in no ring, so a briefing with one report from everyone is not one.
    """
    sent = Counter(author for _, author in {(message, author) for message, author, _ in copies})
    members = {author for author, count in sent.items() if count > 1}
    while True:
        inside = [copy for copy in copies if copy[1] in members and copy[2] in members]
        both_ways = {author for _, author, _ in inside} & {recipient for _, _, recipient in inside}
        if both_ways == members:
            return list(dict.fromkeys(author for _, author, _ in inside)), len({copy[0] for copy in inside})
        members = both_ways
