"""What a table and its folder do to each other, as far as a catalog's claims tell.

The store works this out for the facts that it has, but a driver's store may be empty.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spark_atlas_bridge.destinations.claims import KEPT_FOLDER, OUTPUT, Claim, Item, cutoffs_in
from spark_atlas_bridge.lineage.model import DatasetId, Operation, System

_LOCATED = Item(operation=Operation.LOCATION.value)


class Location(NamedTuple):
    table: DatasetId
    folder: DatasetId
    since: int


def current(claims: Iterable[Claim]) -> set[Location]:
    """Returns the tables that lie in a folder now."""
    return {
        Location(claim.names[OUTPUT], folder, claim.runs[_LOCATED])
        for claim in claims
        if _LOCATED in claim.runs and _LOCATED in claim.current()
        for label, folder in claim.names.items()
        if label != OUTPUT and folder.system is System.PATH
    }


def left_behind(into: Sequence[Claim]) -> Iterator[tuple[DatasetId, int]]:
    """Yields each folder that an external table has left with its rows in it, and when."""
    definitions = cutoffs_in(into).definition
    for claim in into:
        if (folder := claim.names.get(KEPT_FOLDER)) and _LOCATED in claim.runs:
            yield from ((folder, at) for at in _first_after(definitions, claim.runs[_LOCATED]))


def _first_after(times: Iterable[int], start: int) -> list[int]:
    return sorted(at for at in times if at > start)[:1]
