"""Immutable values: datasets, and the lineage of one write."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple


class System(str, Enum):
    """Where a dataset lives, which decides its type and name in a catalog."""

    TABLE = "table"
    PATH = "path"
    RDBMS = "rdbms"
    KAFKA = "kafka"
    HBASE = "hbase"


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
        if self.system is System.TABLE:
            return ".".join(self.parts)
        host = f"//{self.authority}" if self.authority else ""
        return f"{self.scheme}:{host}/{'/'.join(self.parts)}"


class ColumnId(NamedTuple):
    """A top-level column of a dataset; `name` is lower case."""

    dataset: DatasetId
    name: str

    def __str__(self) -> str:
        return f"{self.dataset}.{self.name}"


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


class ColumnLineage(NamedTuple):
    target: ColumnId
    sources: tuple[ColumnId, ...]  # sorted
    kind: Kind
    expression: str = ""  # masked

    @property
    def key(self) -> str:
        """Identity within its process: the target and the sources."""
        return _digest(self.target.name, *sorted(map(str, self.sources)))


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

    @property
    def key(self) -> str:
        """The process's identity: the output and the inputs, whatever the run or the reader."""
        return _digest(str(self.output), *sorted(map(str, self.inputs)))

    def bare(self) -> Lineage:
        """Without what differs between two runs of one statement, or two copies of it."""
        is_bare = not (self.datasets or self.file or self.line)
        return self if is_bare else replace(self, datasets=(), file="", line=0)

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
            "indirect": [str(column) for column in self.indirect],
            "gaps": [{"column": gap.column or None, "reason": gap.reason} for gap in self.gaps],
        }


def _digest(*names: str) -> str:
    import hashlib  # which loads OpenSSL, a cost that `parse` need not pay

    return hashlib.sha256("\0".join(names).encode(errors="surrogatepass")).hexdigest()[:16]
