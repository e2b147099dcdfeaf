"""Plain text for a terminal, holding names that users chose."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import click

from spark_atlas_bridge.patterns import regex

_T = TypeVar("_T")

_CONTROL = regex(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_BATCH = 250
_WIDEST_PADDING = 60
_LONGEST_EXPRESSION = 80


def print_lines(lines: Iterable[str]) -> None:
    write_lines(map(printable, lines))


def write_lines(lines: Iterable[str]) -> None:
    """Many in each write, as containers often run Python unbuffered."""
    for batch in batches(lines):
        click.echo("\n".join(batch), color=True)  # there are no colours to search for and strip


def batches(items: Iterable[_T]) -> Iterator[list[_T]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        yield batch


def printable(text: str) -> str:
    """A name can neither start a line of its own nor send the terminal a command."""
    return text if text.isprintable() else _CONTROL.sub(_escaped, text)


def aligned(rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    *padded, _ = zip(*rows, strict=True)
    widths = [min(max(map(len, cells)), _WIDEST_PADDING) for cells in padded]
    template = "".join(f"%-{width}s  " for width in widths) + "%s"
    return (template % row for row in rows)


def abridged(expression: str) -> str:
    """On one line of moderate length."""
    line = " ".join(expression.split())
    return line if len(line) <= _LONGEST_EXPRESSION else f"{line[: _LONGEST_EXPRESSION - 1]}…"


def _escaped(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
