"""What a table and its folder do to each other, as far as a catalog's claims tell.

The store works this out for the facts that it has, but a driver's store may be empty.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spark_atlas_bridge.destinations.claims import OUTPUT, Claim, Item, cutoffs_in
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
        for folder in claim.inputs
        if folder.system is System.PATH and OUTPUT in claim.names
    }


def left_behind(into: Sequence[Claim]) -> set[tuple[int, str, DatasetId]]:
    """Returns when a table has left each folder, with the folder's label in `Claim.names`."""
    definitions = cutoffs_in(into).definition
    return {
        (at, label, folder)
        for claim in into
        for label, folder in claim.home.items()
        for at in _first_after(definitions, claim.runs.get(_LOCATED, claim.at))
    }


def home(into: Sequence[Claim]) -> DatasetId | None:
    """Returns the folder that a table lies in now, if its claims tell."""
    defined = cutoffs_in(into).latest.definition
    since = (claim for claim in sorted(into, key=lambda each: -each.at) if claim.at >= defined)
    return next((folder for claim in since for folder in claim.home.values()), None)


def managed_in(folder: DatasetId) -> DatasetId:
    """Returns the table to which Spark would give this folder."""
    *_, above, name = ("", "", *folder.parts)
    database = above.removesuffix(".db") if above.endswith(".db") else "default"
    return DatasetId(System.TABLE, (database.lower(), name.lower()))


def is_location(claim: Claim) -> bool:
    return _LOCATED in claim.current()


def is_written(claim: Claim) -> bool:
    return any(item.operation != _LOCATED.operation for item in claim.current())


def _first_after(times: Iterable[int], start: int) -> list[int]:
    return sorted(at for at in times if at > start)[:1]
