"""Gives the text that a terminal would be left showing: no escapes, and no line that was drawn over."""

import re

# A display of several lines redraws itself by moving up, so that many are held back.
REDRAWN_LINES = 50
LONGEST_HELD = 65_536

_ESCAPE = r"\x1b(?:\[[0-?]{0,256}[ -/]?[@-~]|[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)|[ -/]{0,4}[0-~]|)"
_MOVE = r"\x1b\[\d{0,4}[ABDEFGJK]"
_LOOKS = re.compile(rf"(?!{_MOVE}){_ESCAPE}|[\x07\x0e\x0f]")
_MOVES = re.compile(rf"({_MOVE}|\r|\x08)")
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]{0,256}[ -/]?|[\]PX^_][^\x07\x1b\n]{0,4096}\x1b?|[ -/]{0,4})\Z")


class Screen:
    """Takes output in pieces, and gives each line once it can no longer be drawn over.

    Text that is written from the start of a line replaces all of it. Laying it over the old text, as a terminal does,
    could leave the end of a secret that no mask would know. Clearing the whole screen erases nothing.
    """

    def __init__(self) -> None:
        self._lines = [""]
        self._row = 0
        self._at_start = True
        self._unfinished = ""
        self._has_given_part = False  # of the first line, which therefore cannot be taken back

    @property
    def held(self) -> str:
        return "\n".join(self._lines)

    def add(self, text: str) -> str:
        text, self._unfinished = self._unfinished + text, ""
        if "\x1b" in text and (unfinished := _UNFINISHED.search(text)):
            text, self._unfinished = text[: unfinished.start()], unfinished[0]
        for number, piece in enumerate(_MOVES.split(_LOOKS.sub("", text).replace("\r\n", "\n"))):
            if number % 2:
                self._move(piece)
            elif piece:
                self._write(piece)
        if (count := self._row - REDRAWN_LINES) > 0:
            settled, self._lines, self._row = self._lines[:count], self._lines[count:], REDRAWN_LINES
            self._has_given_part = False
            return "\n".join(settled) + "\n" + self._overflow()
        return self._overflow()

    def flush(self) -> str:
        """Gives all that is held. What is then drawn over it comes as new lines."""
        held = self.held
        self._has_given_part = bool(self._lines[-1]) or (self._has_given_part and len(self._lines) == 1)
        self._lines, self._row = [""], 0
        return held

    def _overflow(self) -> str:
        return self.flush() if sum(map(len, self._lines)) > LONGEST_HELD else ""

    def _write(self, text: str) -> None:
        first, *rest = text.split("\n")
        self._put(first)
        while rest and self._row < len(self._lines) - 1:
            self._row, self._at_start = self._row + 1, True
            self._put(rest.pop(0))
        if rest:
            self._lines += rest
            self._row, self._at_start = len(self._lines) - 1, not rest[-1]

    def _put(self, text: str) -> None:
        if text and self._at_start:
            self._erase()
        self._lines[self._row] += text
        self._at_start = self._at_start and not text

    def _erase(self) -> None:
        self._lines[self._row] = ""
        if self._row == 0 and self._has_given_part:
            self._lines.insert(0, "")
            self._row, self._has_given_part = 1, False

    def _move(self, code: str) -> None:
        given = int(code[2:-1] or 0)
        count, line = given or 1, self._lines[self._row]
        match code[-1]:
            case "\r":
                self._at_start = True
            case "G" if count == 1:
                self._at_start = True
            case "G":
                self._put(" " * min(count - 1 - len(line), 200))
            case "\x08" | "D" if not self._at_start:
                self._lines[self._row] = line[:-count]
            case "A" | "F":
                self._row, self._at_start = max(self._row - count, 0), True
            case "B" | "E":
                self._row, self._at_start = min(self._row + count, len(self._lines) - 1), True
            case "K" if given or self._at_start:
                self._erase()
            case "J" if not given:
                del self._lines[self._row + 1 :]
                if self._at_start:
                    self._erase()
