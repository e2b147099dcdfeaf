"""Keeps the real lines of SQL while a program's strings are joined, cut and filled in.

Each line of a literal gets one private character, which stands for its file and line. Python's own
string methods then carry it along, and it is taken out before the SQL is read.
"""

from __future__ import annotations

import re

from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.repository.scripts import Piece
from spark_atlas_bridge.sql.text import Place

_FIRST, _LAST = 0xF0000, 0x10FFFD
_MARK = regex("[\U000f0000-\U0010fffd]")
_NEXT_STATEMENT = regex(";[ \t]*(?=[\U000f0000-\U0010fffd])")
_PHRASE = regex(r"\s")


def plain(text: str) -> str:
    return text if text.isascii() else _MARK.sub("", text)


class Marks:
    def __init__(self) -> None:
        self._places: list[Place] = []
        self._marks: dict[Place, str] = {}

    def marked(self, text: str, file: str, line: int, last: int | None = None) -> str:
        """A single word is left as it is, as it may be a name or a key."""
        if not _PHRASE.search(text):
            return text
        lines = plain(text).split("\n")
        for number, each in enumerate(lines):
            if code := each.lstrip():
                mark = self._mark((file, min(line + number, last or line + number)))
                lines[number] = f"{each[: -len(code)]}{mark}{code}"
        return "\n".join(lines)

    def places(self, text: str) -> list[Place]:
        numbers = (ord(each) - _FIRST for each in _MARK.findall(text))
        return [self._places[each] for each in numbers if each < len(self._places)]

    def piece(self, text: str, otherwise: Place) -> Piece:
        """A line with no mark counts as the one before it."""
        text = _NEXT_STATEMENT.sub(";\n", re.sub("\r\n?", "\n", text))
        place, lines = next(iter(self.places(text)), otherwise), []
        for line in text.split("\n"):
            lines.append(place := next(iter(self.places(line)), place))
        return Piece(plain(text), lines[0][0], tuple(lines))

    def _mark(self, place: Place) -> str:
        if place not in self._marks and _FIRST + len(self._places) <= _LAST:
            self._marks[place] = chr(_FIRST + len(self._places))
            self._places.append(place)
        return self._marks.get(place, "")
