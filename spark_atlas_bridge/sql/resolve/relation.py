"""The columns that a table or query yields, and what was read to get them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from spark_atlas_bridge.lineage import derivation, types
from spark_atlas_bridge.lineage.conversions import conformed
from spark_atlas_bridge.lineage.derivation import Derivation, DerivedTable
from spark_atlas_bridge.lineage.memo import per_schema
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, DatasetId, Kind
from spark_atlas_bridge.lineage.privacy.columns import shown
from spark_atlas_bridge.sql import analysis

_COPY = Kind.COPY

# Worked out only for the columns that are written in the end.
Text = str | Callable[[], str]


class Field(NamedTuple):
    name: str  # lower case; empty where Spark makes a name up from the expression
    value: Derivation
    type: str = types.UNKNOWN
    expression: Text = ""

    def named(self, name: str) -> Field:
        return Field(name, self.value, self.type, self.expression)

    def cast(self, type_: str, or_by_name: bool = False) -> Field:
        """As Spark puts it where a value of that type is wanted."""
        value = conformed(self.value, self.type, type_, or_by_name)
        return Field(self.name, value, type_ or types.UNKNOWN, self.expression)


class Unlisted(NamedTuple):
    """Any number of columns whose names are not known, such as those of a table with no schema."""

    reason: str
    dataset: DatasetId | None = None  # the table that they are copied from, under the same names
    value: Derivation | None = None  # what each of them holds, or holds besides
    only: frozenset[str] | None = None
    without: frozenset[str] = frozenset()

    def may_have(self, name: str) -> bool:
        return name not in self.without and (self.only is None or name in self.only)

    def field(self, name: str) -> Field:
        values = [] if self.value is None else [self.value]
        if self.dataset:
            values.append(derivation.read(ColumnId(self.dataset, name)))
        value = derivation.either(values) if values else derivation.unknown(self.reason)
        return Field(name, value, expression=name)

    def common_value(self) -> Derivation:
        """What all of them hold, which is a gap where that depends on their names."""
        return derivation.unknown(self.reason) if self.dataset or not self.value else self.value


Entry = Field | Unlisted


class Relation:
    """`shaped_by` are the datasets whose own column lists reach this one through `*`."""

    __slots__ = ("by_name", "entries", "fields", "shaped_by", "unlisted")

    def __init__(
        self, entries: Sequence[Entry], shaped_by: frozenset[DatasetId] = frozenset()
    ) -> None:
        self.entries = entries
        self.shaped_by = shaped_by
        self.fields = [entry for entry in entries if type(entry) is Field]
        self.by_name = {field.name: field for field in self.fields}
        self.unlisted: Sequence[Unlisted] = ()
        if len(self.fields) < len(entries):
            self.unlisted = [entry for entry in entries if isinstance(entry, Unlisted)]
        if len(self.by_name) < len(self.fields):
            for field in self.fields:
                if field.value != self.by_name[field.name].value:
                    self.by_name[field.name] = ambiguous(field.name)

    @property
    def placed(self) -> list[Field]:
        """The leading fields, whose positions are certain."""
        if not self.unlisted:
            return self.fields
        return self.fields[: len(list(takewhile(lambda e: type(e) is Field, self.entries)))]

    def at(self, position: int) -> Field:
        placed = self.placed
        if 0 <= position < len(placed):
            return placed[position]
        if not self.unlisted:
            return Field("", derivation.unknown("a column list is longer than its query's"))
        rest = self.entries[len(placed) :]
        if len(rest) == 1 and not self.unlisted[0].dataset:
            return self.unlisted[0].field("")  # all that are left hold the same
        return Field("", derivation.unknown(self.unlisted[0].reason))

    def renamed(self, names: Sequence[str]) -> Relation:
        if not names:
            return self
        self.meet(names)
        return Relation([self.at(i).named(name) for i, name in enumerate(names)], self.shaped_by)

    def meet(self, names: Sequence[str]) -> None:
        """Says that its columns go to those names by position."""
        if analysis.is_wanted() and not self.unlisted:
            if len(self.fields) != len(names):
                analysis.fault(f"a query gives {len(self.fields)} columns for {len(names)}")
            else:
                analysis.pairing([each.name for each in self.fields], names)

    def holding(self, values: Sequence[Derivation]) -> Relation:
        """With other values, one for each entry, in the columns that are listed."""
        pairs = zip(self.entries, values, strict=True)
        entries = [each._replace(value=v) if isinstance(each, Field) else each for each, v in pairs]
        return Relation(entries, self.shaped_by)

    def without(self, names: Collection[str]) -> Relation:
        if not self.unlisted and self.by_name.keys().isdisjoint(names):
            return self
        return Relation(without(self.entries, names), self.shaped_by)

    def values(self) -> list[Derivation]:
        """What all the columns hold, with a gap for those that cannot be listed."""
        return values_of(self.entries)


def without(entries: Iterable[Entry], names: Collection[str]) -> list[Entry]:
    return [
        entry._replace(without=entry.without.union(names)) if isinstance(entry, Unlisted) else entry
        for entry in entries
        if isinstance(entry, Unlisted) or entry.name not in names
    ]


def values_of(entries: Iterable[Entry]) -> list[Derivation]:
    return [entry.value if isinstance(entry, Field) else entry.common_value() for entry in entries]


def ambiguous(name: str) -> Field:
    advice = "qualify it or give the tables' schemas"
    reason = f"{shown(name)} may come from more than one place; {advice}"
    return Field(name, derivation.unknown(reason), expression=name)


def merged(name: str, fields: Sequence[Field]) -> Field:
    """One column of a union. It shows the first expression that computes something."""
    computed = (f for f in fields if f.value.kind is not _COPY and f.value.sources)
    return Field(
        name,
        derivation.either([field.value for field in fields]),
        types.common([field.type for field in fields]),
        next(computed, fields[0]).expression,
    )


@per_schema
def stored(table: Dataset) -> Relation:
    dataset, columns = table.id, table.columns
    entries: list[Entry] = []
    counts = Counter([column.name.lower() for column in columns])
    for column in columns:
        name = column.name.lower()
        if not name:
            value = derivation.unknown(f"a column of {dataset} was made without an alias")
        elif counts[name] > 1:
            value = derivation.unknown(derivation.ONLY_CASE_DIFFERS)
        else:
            value = derivation.read(ColumnId(dataset, name))
        entries.append(Field(name, value, column.type or types.UNKNOWN, name))
    unknown = Unlisted(f"the columns of {dataset} are not known; give its schema", dataset)
    return Relation(entries or [unknown], frozenset((dataset,)))


class Usage:
    """The datasets that a query reads, and the values that choose and arrange its rows.

    A CTE or temporary view has its own, which counts only for those that refer to it.
    """

    __slots__ = ("datasets", "indirect", "parts")

    def __init__(self, datasets: Iterable[Dataset] = ()) -> None:
        self.datasets = list(datasets)
        self.indirect: list[Derivation] = []
        self.parts: list[Usage] = []

    def total(self) -> tuple[dict[DatasetId, Dataset], list[Derivation]]:
        datasets: dict[DatasetId, Dataset] = {}
        indirect = []
        pending, seen = [self], {self}
        while pending:
            usage = pending.pop()
            for dataset in usage.datasets:
                datasets[dataset.id] = dataset
            indirect += usage.indirect
            for part in usage.parts:
                if part not in seen:
                    seen.add(part)
                    pending.append(part)
        return datasets, indirect


class Table(NamedTuple):
    """What a name in a FROM clause stands for."""

    relation: Relation
    usage: Usage
    qualifier: tuple[str, ...] = ()  # its full name, where that is longer than what was written


def stored_table(dataset: Dataset, qualifier: tuple[str, ...] = ()) -> Table:
    return Table(stored(dataset), Usage([dataset]), qualifier)


def unknown_table(reason: str, columns: Sequence[str] = ()) -> Table:
    """One of which not even the inputs are known."""
    usage = Usage()
    usage.indirect.append(derivation.unknown(reason))
    return Table(Relation([Unlisted(reason)]).renamed(columns), usage)


def derived_table(table: DerivedTable) -> Table:
    usage = Usage(table.inputs)
    usage.indirect.append(Derivation(table.indirect, Kind.COPY, table.gaps))
    entries: list[Entry] = [
        # A name that Spark made up from an expression may hold a literal.
        Field(name.lower(), value, type_ or types.UNKNOWN, name if name.isidentifier() else "")
        for name, value, type_ in table.columns
    ]
    return Table(Relation(entries or [Unlisted("the columns of a view are not known")]), usage)
