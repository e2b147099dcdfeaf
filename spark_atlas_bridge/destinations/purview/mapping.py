"""Column lineage as Purview draws it: one JSON text on the process, of limited length."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from spark_atlas_bridge.destinations import claims

_LONGEST = 30_000  # an attribute holds 32 KB


class Pair(NamedTuple):
    dataset: str  # the qualified name of the source
    source: str
    target: str

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.dataset, self.source.lower(), self.target.lower()

    @property
    def mark(self) -> str:
        return claims.mark(f"{self.dataset}#{self.source}", self.target)


def encode(pairs: Iterable[Pair], sink: str) -> str:
    by_dataset = defaultdict(list)
    for pair in pairs:
        by_dataset[pair.dataset].append(_columns(pair))
    return _compact(
        [
            {"DatasetMapping": {"Source": source, "Sink": sink}, "ColumnMapping": columns}
            for source, columns in by_dataset.items()
        ]
    )


def decode(text: str) -> tuple[list[Pair], str]:
    """The pairs and their sink. Text that is not a mapping has none, and the next run mends it."""
    try:
        elements = json.loads(text)
        return [
            Pair(element["DatasetMapping"]["Source"], columns["Source"], columns["Sink"])
            for element in elements
            for columns in element["ColumnMapping"]
        ], elements[0]["DatasetMapping"]["Sink"]
    except (ValueError, LookupError, TypeError):
        return [], ""


def split(
    pairs: Iterable[Pair], sink: str, claimed: Callable[[Pair], int], reserved: int
) -> list[list[Pair]]:
    """Splits in order into parts that each fit, with their claims. There is always one.

    A claim takes `reserved` bytes, and `claimed` more for each pair.
    """
    parts: list[list[Pair]] = [[]]
    datasets: set[str] = set()
    length, claim = 0, reserved
    for pair in pairs:
        more = len(_compact(_columns(pair)) if pair.dataset in datasets else encode([pair], sink))
        if parts[-1] and max(length + more + 1, claim + claimed(pair)) > _LONGEST:
            parts.append([])
            datasets, length, more, claim = set(), 0, len(encode([pair], sink)), reserved
        parts[-1].append(pair)
        datasets.add(pair.dataset)
        length += more + 1
        claim += claimed(pair)
    return parts


def _columns(pair: Pair) -> dict[str, str]:
    return {"Source": pair.source, "Sink": pair.target}


def _compact(value: object) -> str:
    """ASCII, so that its length is its size."""
    return json.dumps(value, separators=(",", ":"))
