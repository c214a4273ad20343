"""Colours lines of code. The text always comes from the input, so a lexer cannot drop or change any of it."""

from functools import cache, lru_cache
from itertools import groupby
from pathlib import PurePosixPath

from django.utils.safestring import SafeString, mark_safe
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType, is_token_subtype

from dashboard.render.text import visible

# Past these, lexing takes too long for what it adds.
MAX_CHARACTERS = 200_000
MAX_LINE = 1_000

_CLASSES = {
    Token.Keyword: "kw",
    Token.Operator.Word: "kw",
    Token.Name.Function: "fn",
    Token.Name.Class: "fn",
    Token.Name.Builtin: "fn",
    Token.Name.Tag: "fn",
    Token.Name.Decorator: "fn",
    Token.String: "str",
    Token.Comment: "com",
}

# The CSS classes of each character of a line.
Paint = list[str]


def paint(lines: list[str], path: str) -> list[Paint]:
    source = "\n".join(lines) + "\n"
    lexer = _lexer(PurePosixPath(path).name)
    classes: Paint = []
    if lexer and len(source) <= MAX_CHARACTERS and all(len(line) <= MAX_LINE for line in lines):
        for _, token, value in lexer.get_tokens_unprocessed(source):
            classes += [_class_of(token)] * len(value)
    classes += [""] * (len(source) - len(classes))
    painted, start = [], 0
    for line in lines:
        painted.append(classes[start : start + len(line)])
        start += len(line) + 1
    return painted


def painted_html(line: str, classes: Paint) -> SafeString:
    parts, start = [], 0
    for name, run in groupby(classes):
        end = start + len(list(run))
        text = visible(line[start:end])
        parts.append(f'<span class="{name.strip()}">{text}</span>' if name else text)
        start = end
    return mark_safe("".join(parts))


@lru_cache(maxsize=256)
def _lexer(file_name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(file_name)
    return found() if found else None


@cache
def _class_of(token: _TokenType) -> str:
    return next((name for family, name in _CLASSES.items() if is_token_subtype(token, family)), "")
