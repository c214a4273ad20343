"""Square brackets in a pattern are a choice of letters, but web frameworks also name folders so, as in app/[id]."""

import re

_ROUTE_FOLDER = re.compile(r"(?:^|(?<=/))(\[\[?(?:\.\.\.)?[A-Za-z_][A-Za-z_]+(?:-[A-Za-z]{2,})*\d*\]\]?)(?=/|$)")


def with_route_folders(pattern: str) -> str:
    """Escapes each part of the path that is only a word in brackets, which nobody means as a choice of letters."""
    return _ROUTE_FOLDER.sub(lambda found: with_plain_brackets(found[0]), pattern)


def with_plain_brackets(pattern: str) -> str:
    """Escapes every bracket, for a name such as [id].tsx, which could be meant either way."""
    return re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", pattern)
