"""A command as the simple commands that it is made of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from agents.permissions.syntax import UNUSUAL, Doubt, Scan, Token
from agents.permissions.words import Word, read_word

_CONTINUATION = "\\\n"
_STREAMS = frozenset({"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"})
_NAMES_NO_FILE = frozenset({"<<", "<<-", "<<<", "<&"})


@dataclass(frozen=True)
class Redirect:
    start: int
    end: int
    writes: bool
    target: Word


@dataclass(frozen=True)
class SimpleCommand:
    """A program with its variables, arguments and files. `joiner` is what stands before it, such as `&&`."""

    start: int
    end: int
    joiner: str
    words: list[Word]
    redirects: list[Redirect]


class Script:
    """With no `doubts`, the shell runs these `commands` and nothing else. With some, they are the ones we found."""

    def __init__(self, text: str) -> None:
        scan = Scan(text)
        self.commands: list[SimpleCommand] = []
        self.doubts = scan.doubts
        self._text = text
        runs = [self._whole_words(run) for run in scan.runs]
        if runs:
            self._check_gaps(runs[0])
        for run in runs:
            self._read_commands(run)

    def _whole_words(self, run: list[Token]) -> list[Token]:
        """Drop the blanks that the parser counts into a word, and join the words that it cut in two."""
        tokens: list[Token] = []
        for token in run:
            if token.kind == "word":
                token = replace(token, start=token.end - len(self._source(token).lstrip(" \t\n")))
            if tokens and token.kind == tokens[-1].kind == "word" and not self._gap(tokens[-1], token):
                token = replace(token, start=tokens.pop().start)
            tokens.append(token)
        return tokens

    def _check_gaps(self, run: list[Token]) -> None:
        edges = [Token("separator", 0, 0), *run, Token("separator", len(self._text), len(self._text))]
        for before, after in pairwise(edges):
            if not self._is_clear_boundary(before, after):
                self.doubts.append(Doubt(before.start, after.end, UNUSUAL))

    def _is_clear_boundary(self, before: Token, after: Token) -> bool:
        gap = self._gap(before, after)
        if gap.strip(" \t\n"):
            return False
        if self._source(after) == "(":  # After a word it opens a function or an array; doubled, arithmetic.
            return "\n" in gap or (before.kind == "separator" and self._source(before) != "(")
        if gap:
            return True
        if after.kind == "arrow" and self._source(before).endswith("}"):  # `{PATH}>file` sets a variable.
            return False
        return before.end == after.start and (after.kind != "comment" or before.kind == "separator")

    def _read_commands(self, run: list[Token]) -> None:
        previous_end = run[0].start if run else 0
        for tokens in self._split(run):
            start, end = tokens[0].start, tokens[-1].end
            joiner = self._text[previous_end:start].replace(_CONTINUATION, "").strip()
            self.commands.append(SimpleCommand(start, end, joiner, *self._words_and_redirects(tokens)))
            previous_end = end

    def _split(self, run: list[Token]) -> Iterator[list[Token]]:
        tokens: list[Token] = []
        for token in run:
            belongs = token.kind in ("word", "arrow")
            if tokens and (not belongs or "\n" in self._gap(tokens[-1], token)):
                yield tokens
                tokens = []
            if belongs:
                tokens.append(token)
        if tokens:
            yield tokens

    def _words_and_redirects(self, tokens: list[Token]) -> tuple[list[Word], list[Redirect]]:
        words: list[Word] = []
        redirects: list[Redirect] = []
        arrow = None
        for token, following in zip(tokens, [*tokens[1:], None], strict=True):
            if token.kind == "arrow":
                arrow = None if self._source(token).endswith("&-") else token
            elif arrow:
                redirects.extend(self._redirect(arrow, token))
                arrow = None
            elif not (following and self._is_descriptor(token, following)):
                words.append(self._word(token))
        return words, redirects

    def _is_descriptor(self, token: Token, following: Token) -> bool:
        touches_arrow = following.kind == "arrow" and self._text[token.end] in "<>"
        return touches_arrow and bool(re.fullmatch("[0-9]{1,9}", self._source(token)))

    def _redirect(self, arrow: Token, token: Token) -> Iterator[Redirect]:
        operator, target = self._source(arrow), self._word(token)
        if operator in (">&", "<&"):
            if re.fullmatch("[0-9]+|-", self._source(token)):
                return
            self.doubts.append(Doubt(arrow.start, token.end, UNUSUAL))  # The shell expands such a target twice.
        if operator not in _NAMES_NO_FILE and target.value not in _STREAMS:
            yield Redirect(arrow.start, token.end, ">" in operator, target)

    def _word(self, token: Token) -> Word:
        word = read_word(self._source(token))
        if not word.plain:
            self.doubts.append(Doubt(token.start, token.end, "a substitution"))
        return word

    def _source(self, token: Token) -> str:
        return self._text[token.start : token.end]

    def _gap(self, before: Token, after: Token) -> str:
        return self._text[before.end : after.start].replace(_CONTINUATION, "")
