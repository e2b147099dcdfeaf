"""What Spark's analyzer would object to, and what a statement relies on. Only `check` listens.

Lineage has a gap only where a fault reaches a written column, but Spark fails on any of them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from spark_atlas_bridge.lineage import types
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.lineage.privacy.columns import shown

_NUMBERS = ("tinyint", "smallint", "int", "bigint", "float", "double", "decimal")
_FAMILIES = {
    "number": _NUMBERS,
    "time": ("date", "timestamp"),
    **{name: (name,) for name in ("boolean", "binary", "array", "map", "struct")},
    "text": ("string", "varchar", "char"),
}


Pairing = tuple[tuple[str, ...], tuple[str, ...]]
"""Columns that meet by position: the names of the values, and those of their places."""
Borrowed = tuple[str, bool]
"""A name that means an earlier alias or an outer query's column, and whether that is certain."""


@dataclass(slots=True)
class Analysis:
    faults: list[str] = field(default_factory=list)
    tables: list[DatasetId] = field(default_factory=list)  # that the script had not made itself
    pairings: list[Pairing] = field(default_factory=list)
    borrowed: list[Borrowed] = field(default_factory=list)

    def take(
        self,
    ) -> tuple[tuple[str, ...], frozenset[DatasetId], tuple[Pairing, ...], tuple[Borrowed, ...]]:
        """What was noted since the last call."""
        faults, pairings = tuple(dict.fromkeys(self.faults)), tuple(dict.fromkeys(self.pairings))
        noted = faults, frozenset(self.tables), pairings, tuple(self.borrowed)
        self.faults, self.tables, self.pairings, self.borrowed = [], [], [], []
        return noted


_CURRENT: ContextVar[Analysis | None] = ContextVar("analysis", default=None)


@contextmanager
def listening() -> Iterator[Analysis]:
    token = _CURRENT.set(analysis := Analysis())
    try:
        yield analysis
    finally:
        _CURRENT.reset(token)


def is_wanted() -> bool:
    return _CURRENT.get() is not None


def fault(reason: str) -> None:
    if analysis := _CURRENT.get():
        analysis.faults.append(reason)


def needs(table: DatasetId) -> None:
    if analysis := _CURRENT.get():
        analysis.tables.append(table)


def pairing(values: Sequence[str], places: Sequence[str]) -> None:
    if analysis := _CURRENT.get():
        analysis.pairings.append((tuple(values), tuple(places)))


def borrows(name: str, is_certain: bool) -> None:
    if analysis := _CURRENT.get():
        analysis.borrowed.append((name, is_certain))


def field_access(type_: str, name: str) -> None:
    if is_wanted() and types.is_a(struct := types.innermost(type_), "struct"):
        if name not in types.by_name(struct):
            fault(f"a struct has no field {shown(name)}")
    elif is_wanted() and family(type_) not in ("", "array", "map"):
        fault(f"{shown(name)} is taken from a value that is no struct")


def assignment(column: str, type_: str, declared: str) -> None:
    """By Spark's default policy, any scalar goes into text, and else only a type's own kin."""
    if is_wanted() and "" not in (kinds := (family(type_), family(declared))):
        into_text = kinds[1] == "text" and types.is_scalar(type_)
        if kinds[0] != kinds[1] and not into_text:
            fault(f"the column {shown(column)} is {kinds[1]}, and cannot take {kinds[0]}")


def family(type_: str) -> str:
    """Nothing for a scalar that Spark may have widened."""
    if type_.startswith("interval") or (types.is_scalar(type_) and not types.is_exact(type_)):
        return ""
    return next((name for name, starts in _FAMILIES.items() if type_.startswith(starts)), "")
