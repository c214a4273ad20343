"""A folder such as app/[id] is meant as it is written, and other brackets stay a choice of letters."""

import pytest

from agents.permissions.gate import Editing


@pytest.mark.parametrize(
    ("pattern", "path", "is_allowed", "is_denied"),
    [
        ("app/[id]/*", "app/[id]/page.tsx", True, True),
        ("app/[id]/*", "app/i/page.tsx", False, True),
        ("app/[id]/*", "app/[slug]/page.tsx", False, False),
        ("app/[[...slug]]/**", "app/[[...slug]]/a/page.tsx", True, True),
        ("app/[post-id]/*.[jt]s", "app/[post-id]/route.ts", True, True),
        ("pages/[id].tsx", "pages/[id].tsx", True, True),
        ("app/\\[id\\]/*", "app/[id]/page.tsx", True, True),
        ("src/*.[ch]", "src/cart.c", True, True),
        ("logs/[0-9]/*", "logs/7/a", True, True),
        ("logs/[a-z]/*", "logs/q/a", True, True),
    ],
)
def test_a_rule_reads_brackets_as_they_were_meant(judge, pattern, path, is_allowed, is_denied):
    rules = [f"Edit({pattern})"]
    assert (judge(Editing(path), allow=rules).outcome == "allow") == is_allowed
    assert (judge(Editing(path), allow=["Edit"], deny=rules).outcome == "deny") == is_denied
