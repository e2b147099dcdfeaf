"""Immutable values: datasets, and the lineage of one write."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.patterns import regex


class System(str, Enum):
    """Where a dataset lives, which decides its type and name in a catalog."""

    TABLE = "table"
    PATH = "path"
    RDBMS = "rdbms"
    KAFKA = "kafka"
    HBASE = "hbase"


_TABLE = System.TABLE  # before Python 3.12, looking up an enum's member costs several calls


class DatasetId(NamedTuple):
    """A dataset's identity. Build one with the functions of `naming`.

    `parts` is (db, table) or (catalog, *namespace, table) for a table, the folders of a path,
    (db, [schema,] table) in a database server, (topic,) or (namespace, table).
    """

    system: System
    parts: tuple[str, ...]
    scheme: str = ""
    authority: str = ""

    def __str__(self) -> str:
        if self.system is _TABLE:
            return ".".join(self.parts)
        host = f"//{self.authority}" if self.authority else ""
        return f"{self.scheme}:{host}/{'/'.join(self.parts)}"


class ColumnId(NamedTuple):
    """A top-level column of a dataset; `name` is lower case."""

    dataset: DatasetId
    name: str

    def __str__(self) -> str:
        dataset, name = self
        return ".".join((*dataset.parts, name)) if dataset.system is _TABLE else f"{dataset}.{name}"


class Column(NamedTuple):
    """A column's description. Empty text and None mean "not known", never "known to be empty"."""

    name: str
    type: str = ""
    partition: bool = False
    comment: str = ""
    nullable: bool | None = None
    length: int | None = None
    default: str = ""


class Index(NamedTuple):
    name: str
    columns: tuple[str, ...]
    unique: bool = False
    primary: bool = False
    type: str = ""


class ForeignKey(NamedTuple):
    name: str
    columns: tuple[str, ...]
    references: tuple[ColumnId, ...]


class Family(NamedTuple):
    """An HBase column family, with its settings under HBase's own keys."""

    name: str
    settings: tuple[tuple[str, str], ...] = ()


class TableType(str, Enum):
    UNKNOWN = "unknown"
    MANAGED = "managed"
    EXTERNAL = "external"
    VIEW = "view"
    MATERIALIZED_VIEW = "materialized_view"


class Storage(NamedTuple):
    """How a Hive table's files are laid out."""

    input_format: str = ""
    output_format: str = ""
    serde: str = ""
    buckets: int = 0
    bucket_columns: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Dataset:
    """What is known of a dataset. Columns are in table order, partition columns last."""

    id: DatasetId
    columns: tuple[Column, ...] = ()
    type: TableType = TableType.UNKNOWN
    owner: str = ""
    comment: str = ""
    provider: str = ""
    location: str = ""
    created_at: int | None = None  # epoch milliseconds
    view_sql: str = ""  # masked
    storage: Storage | None = None
    indexes: tuple[Index, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    families: tuple[Family, ...] = ()
    properties: tuple[tuple[str, str], ...] = ()  # chosen facts only, never raw options


class Kind(str, Enum):
    """What happened to a value on its way into a column."""

    COPY = "copy"
    TRANSFORM = "transform"
    AGGREGATE = "aggregate"
    HASH = "hash"
    MASK = "mask"


IMPLIED_EFFECTS = {
    Kind.COPY: Effect.INTACT,
    Kind.TRANSFORM: Effect.READABLE,
    Kind.AGGREGATE: Effect.READABLE,
    Kind.HASH: Effect.HASHED,
    Kind.MASK: Effect.MASKED,
}
DECRYPTING = r"(?:decipher|decrypt|detokeni[sz]e|unmask)\w*"
"""What the name of a function that decrypts is likely to hold."""

_DECRYPTION = regex(rf"{DECRYPTING}`?\s*\(", re.IGNORECASE)
_ONLY_MASK = regex(r"mask\([^()]*\)", re.IGNORECASE)
# From the one that shows most.
_SOURCE_KINDS = ("readable", "mask", "hash", "derived")


class Operation(str, Enum):
    INSERT = "INSERT"
    INSERT_OVERWRITE = "INSERT_OVERWRITE"
    CREATE_TABLE_AS = "CREATE_TABLE_AS"
    REPLACE_TABLE_AS = "REPLACE_TABLE_AS"
    CREATE_VIEW = "CREATE_VIEW"
    ALTER_VIEW = "ALTER_VIEW"
    CREATE_TABLE_LIKE = "CREATE_TABLE_LIKE"
    LOCATION = "LOCATION"  # an external table, fed by its folder
    LOAD_DATA = "LOAD_DATA"
    MERGE = "MERGE"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    STREAM = "STREAM"
    LINK = "LINK"  # stated by a user, not observed


class Gap(NamedTuple):
    """Something that cannot be known, as opposed to a column that has no source."""

    reason: str
    column: str = ""  # the output column, or empty for the whole statement


class Strand(NamedTuple):
    """One field of one source, and what becomes of it in one field of the target."""

    target: paths.Path
    source: ColumnId
    path: paths.Path
    effect: Effect
    function: str = ""  # the last one that OPENED it


class ColumnLineage(NamedTuple):
    target: ColumnId
    sources: tuple[ColumnId, ...]  # sorted
    kind: Kind
    expression: str = ""  # masked
    fields: tuple[Strand, ...] = ()  # sorted; empty if they would say no more than `kind` does

    @property
    def key(self) -> str:
        """Identity within its process: the target and the sources."""
        return _digest(self.target.name, *sorted(map(str, self.sources)))

    def strands(self) -> tuple[Strand, ...]:
        """`fields`, or else what the kind and the expression imply for each source."""
        if self.fields:
            return self.fields
        effect = implied_effect(self.kind, self.expression)
        return tuple([Strand((), source, (), effect) for source in self.sources])

    def with_sources(self, rename: Callable[[ColumnId], ColumnId | None]) -> ColumnLineage:
        """With each source under its new name, or left out if it has none."""
        names = {old: new for old in self.sources if (new := rename(old))}
        fields = {s._replace(source=names[s.source]) for s in self.fields if s.source in names}
        return self._replace(
            sources=tuple(sorted(set(names.values()))), fields=tuple(sorted(fields))
        )

    def with_strands_of(self, other: ColumnLineage) -> ColumnLineage:
        """Also with what another flow from the same sources does with their fields."""
        if other is self or not (self.fields or other.fields):
            return self
        return self._replace(fields=tuple(sorted({*self.strands(), *other.strands()})))

    def fields_as_json(self) -> Iterator[dict[str, object]]:
        for target, kinds in self.field_kinds().items():
            yield {"target": target, "sources": sorted(kinds), "kinds": kinds}

    def field_kinds(self) -> dict[str, dict[str, str]]:
        """By field, the kind of each source. Nothing if `sources` and `kind` say it all."""
        implied = IMPLIED_EFFECTS.get(self.kind, Effect.READABLE).kind
        if not any(s.target or s.path or s.effect.kind != implied for s in self.fields):
            return {}
        parts: dict[str, dict[str, str]] = defaultdict(dict)
        target, names = str(self.target), {source: str(source) for source in self.sources}
        for strand in self.fields:
            kinds = parts[paths.shown(target, strand.target)]
            source, kind = paths.shown(names[strand.source], strand.path), strand.effect.kind
            known = kinds.get(source)
            kinds[source] = min(kind, known, key=_SOURCE_KINDS.index) if known else kind
        plain = {target: dict.fromkeys(names.values(), implied)}
        return {} if parts == plain else parts  # a map's steps are not shown


class ReadOrder(NamedTuple):
    """The names that a reader gave to the columns of CSV files, which go by position."""

    folder: DatasetId
    stored: tuple[str, ...]
    partitions: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Lineage:
    """Where the data that one statement wrote to one dataset came from."""

    operation: Operation
    output: DatasetId
    inputs: tuple[DatasetId, ...]  # sorted
    columns: tuple[ColumnLineage, ...] = ()
    indirect: tuple[ColumnId, ...] = ()  # sorted; used to filter, join, group or sort
    gaps: tuple[Gap, ...] = ()
    replaces_all: bool = False  # for certain, nothing older is left in the output
    star_inputs: tuple[DatasetId, ...] = ()  # expanded by `*` into a view or a positional insert
    datasets: tuple[Dataset, ...] = ()  # what is known of the output and the inputs
    sql: str = ""  # masked
    file: str = ""
    line: int = 0
    # It would replace all, had it not read the old rows: only what it carried over is left.
    rewrites_all: bool = field(default=False, compare=False)
    # It reads rows that Spark kept in a checkpoint or a variable, which no overwrite renews.
    reads_a_checkpoint: bool = field(default=False, compare=False)
    read_orders: tuple[ReadOrder, ...] = field(default=(), compare=False)

    @property
    def key(self) -> str:
        """The process's identity: the output and the inputs, whatever the run or the reader."""
        return _digest(str(self.output), *sorted(map(str, self.inputs)))

    def bare(self) -> Lineage:
        """Without what differs between two runs of one statement, or two copies of it."""
        is_bare = not (self.datasets or self.file or self.line)
        return self if is_bare else replace(self, datasets=(), file="", line=0)

    def as_append(self) -> Lineage:
        """The same write, if it removed no rows."""
        return replace(self, replaces_all=False, rewrites_all=False)

    def as_json(self) -> dict[str, object]:
        """The public form, without the keys that say where it was seen."""
        return {
            "operation": self.operation.value,
            "inputs": [str(dataset) for dataset in self.inputs],
            "outputs": [str(self.output)],
            "columns": [
                {
                    "target": str(column.target),
                    "sources": [str(source) for source in column.sources],
                    "kind": column.kind.value,
                    "expression": column.expression,
                }
                for column in self.columns
            ],
            "fields": [
                each for column in self.columns if column.fields for each in column.fields_as_json()
            ],
            "indirect": [str(column) for column in self.indirect],
            "gaps": [{"column": gap.column or None, "reason": gap.reason} for gap in self.gaps],
        }


def implied_effect(kind: Kind, expression: str) -> Effect:
    """For lineage with no strands. A mask may be reversible, unless it is mask() itself."""
    effect = IMPLIED_EFFECTS.get(kind, Effect.OPENED)
    if effect is Effect.MASKED and not _ONLY_MASK.fullmatch(expression):
        return Effect.ENCRYPTED
    return Effect.OPENED if effect is Effect.READABLE and _DECRYPTION.search(expression) else effect


def _digest(*names: str) -> str:
    import hashlib  # which loads OpenSSL, a cost that `parse` need not pay

    return hashlib.sha256("\0".join(names).encode(errors="surrogatepass")).hexdigest()[:16]
