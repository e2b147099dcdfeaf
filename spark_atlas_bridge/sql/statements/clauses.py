"""The clauses that say how and where a table, view or directory is stored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from spark_atlas_bridge.lineage.model import Column
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql.catalog import FILE_FORMATS
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.data_types import read_column
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import NAMES, STRINGS, group_at, split_at, word_at

_CONSTRAINTS = ("PRIMARY KEY", "FOREIGN KEY")
_DELIMITERS = (
    "FIELDS TERMINATED BY",
    "ESCAPED BY",
    "COLLECTION ITEMS TERMINATED BY",
    "MAP KEYS TERMINATED BY",
    "LINES TERMINATED BY",
    "NULL DEFINED AS",
)

_OF_FILES = FILE_FORMATS | {"", "excel", "hive", "iceberg", "image", "libsvm", "paimon"}
_FILE_PATH = regex(r"(?i)/|(abfss?|adl|dbfs|file|gs|oss|s3[an]?|wasbs?|\w*fs):/|\$\{")


@dataclass(eq=False, repr=False)
class Clauses:
    """What the clauses of one statement have said."""

    provider: str = ""
    location: str = ""
    partitions: list[Column] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)  # may hold secrets

    @property
    def uri(self) -> str:
        """To a connector that is no file system, `path` may be a table's name or a URL."""
        path = self.options.get("path", "")
        of_files = self.provider.rpartition(".")[2] in _OF_FILES or _FILE_PATH.match(path)
        return self.location or (path if of_files else "")


def read_clauses(cursor: Cursor) -> Clauses:
    """Reads up to the first thing that is no such clause."""
    clauses = Clauses()
    while phrase := cursor.accept(*_READERS):
        _READERS[phrase](cursor, clauses)
    return clauses


def read_columns(cursor: Cursor) -> list[Column]:
    """Column definitions with commas between them; constraints are passed over."""
    return [read_column(entry) for entry in cursor.entries() if not _is_constraint(entry)]


def _is_constraint(entry: Cursor) -> bool:
    if entry.word in ("UNIQUE", "CHECK"):
        return group_at(entry.items, entry.index + 1) is not None
    if entry.word == "CONSTRAINT":
        return word_at(entry.items, entry.index + 2) in ("PRIMARY", "FOREIGN", "UNIQUE", "CHECK")
    return bool(entry.accept(*_CONSTRAINTS))


def _provider(cursor: Cursor, clauses: Clauses) -> None:
    clauses.provider = ".".join(cursor.name()).lower()


def _location(cursor: Cursor, clauses: Clauses) -> None:
    clauses.location = cursor.string()


def read_options(cursor: Cursor) -> dict[str, str]:
    """The text values in the parentheses that come next, by lower-case key."""
    options = {}
    for entry in cursor.group().entries():
        key = entry.take().text if entry.kind in STRINGS else ".".join(entry.name())
        entry.accept("=")
        if entry.kind in STRINGS:
            options[key.lower()] = entry.string()
    return options


def _options(cursor: Cursor, clauses: Clauses) -> None:
    clauses.options |= read_options(cursor)


def _partitions(cursor: Cursor, clauses: Clauses) -> None:
    for entry in cursor.group().entries():
        transform = group_at(entry.items, entry.index + 1)  # days(ts), bucket(8, id)
        if transform:
            firsts = [argument[0] for argument in split_at(transform.items) if argument]
            names = [item.text for item in firsts if item.token_type in NAMES]  # of s.ts, s
            clauses.partitions += [Column(name.lower()) for name in names]
        else:
            clauses.partitions.append(read_column(entry))


def _stored(cursor: Cursor, clauses: Clauses) -> None:
    clauses.provider = clauses.provider or "hive"
    if cursor.accept("INPUTFORMAT"):
        cursor.string()
        cursor.expect("OUTPUTFORMAT")
    cursor.take()


def _handler(cursor: Cursor, clauses: Clauses) -> None:
    clauses.provider = "iceberg" if "iceberg" in cursor.take().text.lower() else "hive"


def _delimited(cursor: Cursor, clauses: Clauses) -> None:
    while cursor.accept(*_DELIMITERS):
        cursor.string()


def _buckets(cursor: Cursor, clauses: Clauses) -> None:
    cursor.take()
    cursor.expect("BUCKETS")


def _skip_one(cursor: Cursor, clauses: Clauses) -> None:
    if cursor.kind in STRINGS:
        cursor.string()
    elif cursor.kind is T.L_PAREN:
        cursor.group()
    else:
        cursor.name()


def _skip_nothing(cursor: Cursor, clauses: Clauses) -> None:
    """The phrase is the whole clause."""


_READERS: dict[str, Callable[[Cursor, Clauses], None]] = {
    "USING": _provider,
    "LOCATION": _location,
    "OPTIONS": _options,
    "PARTITIONED BY SPEC": _partitions,
    "PARTITIONED BY": _partitions,
    "STORED AS": _stored,
    "STORED BY": _handler,
    "ROW FORMAT DELIMITED": _delimited,
    "INTO": _buckets,
    **dict.fromkeys(("COMMENT", "TBLPROPERTIES", "DEFAULT COLLATION", "PARTITIONED ON"), _skip_one),
    **dict.fromkeys(("CLUSTER BY", "CLUSTERED BY", "SORTED BY", "SKEWED BY", "ON"), _skip_one),
    **dict.fromkeys(("ROW FORMAT SERDE", "WITH SERDEPROPERTIES"), _skip_one),
    **dict.fromkeys(("WITH SCHEMA TYPE EVOLUTION", "DISABLE REWRITE"), _skip_nothing),
    **{f"WITH SCHEMA {mode}": _skip_nothing for mode in ("BINDING", "COMPENSATION", "EVOLUTION")},
}
