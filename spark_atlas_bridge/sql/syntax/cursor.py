"""Reads the fixed words, names and lists around the queries and expressions of a statement."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeVar

from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import (
    STRINGS,
    Item,
    group_at,
    kind_at,
    word,
    word_at,
)

_V = TypeVar("_V")


@cache
def _by_first_word(phrases: tuple[str, ...]) -> dict[str, list[tuple[str, list[str]]]]:
    """Each phrase with its words. The tokenizer makes one word of some, such as CLUSTER BY."""
    found: dict[str, list[tuple[str, list[str]]]] = {}
    for phrase in phrases:
        for words in (phrase.split(), [phrase]) if " " in phrase else ([phrase],):
            found.setdefault(words[0], []).append((phrase, words))
    return found


class Cursor:
    def __init__(self, items: list[Item], index: int = 0) -> None:
        self.items = items
        self.index = index

    @property
    def done(self) -> bool:
        return self.index >= len(self.items)

    @property
    def kind(self) -> T | None:
        return kind_at(self.items, self.index)

    @property
    def word(self) -> str:
        return word_at(self.items, self.index)

    def error(self, expected: str) -> SqlError:
        offset = None
        if self.items:
            offset = self.items[-1].end if self.done else self.items[self.index].start
        return SqlError(f"expected {expected}", offset)

    def accept(self, *phrases: str) -> str:
        """Passes over the first of the phrases that comes next, and returns it."""
        if self.index >= len(self.items):
            return ""
        for phrase, words in _by_first_word(phrases).get(word(self.items[self.index]), ()):
            if len(words) == 1 or self._is_next(words):
                self.index += len(words)
                return phrase
        return ""

    def _is_next(self, words: list[str]) -> bool:
        return list(map(word, self.items[self.index : self.index + len(words)])) == words

    def expect(self, *phrases: str) -> str:
        if phrase := self.accept(*phrases):
            return phrase
        raise self.error(" or ".join(phrases))

    def expect_end(self) -> None:
        if not self.done:
            raise self.error("the end of the statement; is a semicolon missing?")

    def take(self) -> Item:
        if self.done:
            raise self.error("more text")
        self.index += 1
        return self.items[self.index - 1]

    def take_to(self, end: int) -> list[Item]:
        items, self.index = self.items[self.index : end], end
        return items

    def rest(self) -> list[Item]:
        return self.take_to(len(self.items))

    def until(self, *words: str) -> list[Item]:
        """Everything before the first of the words that is not within CASE ... END."""
        depth = 0
        for index in range(self.index, len(self.items)):
            item = self.items[index]
            if kind_at(self.items, index - 1) is T.DOT:
                continue
            if depth <= 0 and word(item) in words:
                return self.take_to(index)
            depth = max(0, depth + (item.token_type is T.CASE) - (item.token_type is T.END))
        return self.rest()

    def identifier(self) -> str:
        if self.kind in (T.VAR, T.IDENTIFIER) or self.word.isidentifier():
            return self.take().text
        raise self.error("a name")

    def name(self) -> tuple[str, ...]:
        """A dotted name, in its written case."""
        parts = [self.identifier()]
        while self.accept("."):
            parts.append(self.identifier())
        return tuple(parts)

    def string(self) -> str:
        if self.kind not in STRINGS:
            raise self.error("a quoted string")
        pieces: list[str] = []
        while self.kind in STRINGS:
            if pieces and self.items[self.index].start == self.items[self.index - 1].end + 1:
                pieces.append("'")  # since Spark 4, a doubled quote is a quote
            pieces.append(self.take().text)
        return "".join(pieces)

    def group(self) -> Cursor:
        """The inside of the parentheses that come next."""
        group = group_at(self.items, self.index)
        if group is None:
            raise self.error("(")
        self.index += 1
        return Cursor(group.items)

    def separated(self, read: Callable[[Cursor], _V]) -> list[_V]:
        values = [read(self)]
        while self.accept(","):
            values.append(read(self))
        return values

    def entries(self) -> Iterator[Cursor]:
        """Stops at the start of each entry of a list; what the caller leaves of it is skipped."""
        while not self.done:
            yield self
            self.until(",")
            self.accept(",")

    def column_names(self) -> list[str]:
        """The first word of each entry in the parentheses that come next."""
        return [entry.identifier().lower() for entry in self.group().entries()]
