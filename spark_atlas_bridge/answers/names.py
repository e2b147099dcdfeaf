"""Finds the table, column or field that a user's text names."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from spark_atlas_bridge.answers import field_names
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage import naming, paths
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.lineage.privacy import jdbc
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.names import Names

_MOST_SUGGESTIONS = 5
_LONGEST_NAME = 2000


class Node:
    """A dataset of the store, one of its columns, or a field within that."""

    __slots__ = ("column", "key", "name", "path", "place", "row", "table")

    def __init__(self, row: int, table: str, column: str = "", path: Path = ()) -> None:
        self.row = row
        self.table = table
        self.column = column
        self.name = f"{table}.{column}" if column else table
        self.path = path
        # Unique to the table or column, whereas a.b.c may be either. A field has its column's.
        self.key = self.place = f"{row} {column}"
        if path:
            self.name = paths.shown(self.name, path)
            self.place = "\0".join((self.key, *path))  # unique to the field

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.place == other.place

    def __hash__(self) -> int:
        return hash(self.place)

    def __repr__(self) -> str:
        return f"Node({self.name!r})"

    @property
    def whole_table(self) -> Node:
        return Node(self.row, self.table)

    @property
    def column_name(self) -> str:
        """`name`, without any field."""
        return f"{self.table}.{self.column}" if self.path else self.name

    def at(self, path: Path) -> Node:
        """That field of its column, or with no path the whole column."""
        return Node(self.row, self.table, self.column, path)

    def is_within(self, other: Node) -> bool:
        """Whether it is that column or field, or a part of it."""
        return self.key == other.key and self.path[: len(other.path)] == other.path


class UnknownName(UsageError):
    def __init__(self, problem: str, suggestions: Iterable[str], otherwise: str) -> None:
        self.suggestions = tuple(suggestions)
        advice = f"Did you mean {', '.join(self.suggestions)}?" if self.suggestions else otherwise
        super().__init__(f"{problem} {advice}")


def find(store: Store, text: str, cluster: str | None = None) -> Node:
    """Returns the dataset of that name, or else the column or field. Raises `UnknownName`."""
    text = checked(text)
    if found := find_table(store, text) or find_column(store, text):
        if cluster and cluster not in (known := Names(store.database).clusters(found.row)):
            problem = f"{found.table} is not known in the cluster {cluster}."
            raise UnknownName(problem, (), f"Give --cluster {' or '.join(known)}.")
        return found
    table, parts = next(_splits(store, text), (None, []))
    if not table:
        raise unknown(store, text)
    columns = _columns_of(store, table)
    similar = closest(".".join(parts), columns) if len(parts) > 1 else []
    similar = similar or [".".join((each, *parts[1:])) for each in closest(parts[0], columns)]
    raise UnknownName(
        f"No column {parts[0]!r} of {table.table} is known.",
        (f"{table.table}.{each}" for each in similar),
        "Check its spelling, or ask about the whole table.",
    )


def checked(text: str) -> str:
    if not 0 < len(text.strip()) <= _LONGEST_NAME:
        raise UsageError(f"Give a name of 1 to {_LONGEST_NAME} characters, such as db.table.")
    # Bytes that are not UTF-8 reach us from the command line as lone surrogates.
    return text.strip().encode(errors="replace").decode()


def find_table(store: Store, text: str) -> Node | None:
    for name in spellings(text):
        if row := Names(store.database).row(name):
            return Node(row, name)
    return None


def find_column(store: Store, text: str) -> Node | None:
    """The column or field. Raises `UnknownName` if the column is known, but has no such field."""
    for table, parts in _splits(store, text):
        if found := column_and_field(parts, _columns_of(store, table)):
            column = Node(table.row, table.table, found[0])
            return column.at(path_within(store, column, found[1])) if found[1] else column
    return None


def column_and_field(parts: list[str], columns: Collection[str]) -> tuple[str, list[str]] | None:
    """Takes the longest name of a column from the front, as one may hold dots."""
    ends = (end for end in range(len(parts), 0, -1) if ".".join(parts[:end]) in columns)
    return (".".join(parts[:end]), parts[end:]) if (end := next(ends, 0)) else None


def path_within(store: Store, column: Node, parts: Sequence[str]) -> Path:
    described = store.datasets.get(dataset_id(store, column))
    types = {each.name.lower(): each.type for each in described.columns} if described else {}
    known = Names(store.database).paths(column.row, column.column)
    return field_path(column.name, parts, types.get(column.column, ""), known)


def field_path(column: str, parts: Sequence[str], type_: str, known: Collection[Path] = ()) -> Path:
    """Raises `UnknownName` if the type has no such field, and it is not among the `known`."""
    try:
        return field_names.path_to(parts, type_, known)
    except field_names.NoSuchField as missing:
        parent, name = paths.shown(column, (*parts[: missing.position],)), parts[missing.position]
        similar = closest(name, missing.fields) or missing.fields[:_MOST_SUGGESTIONS]
        raise UnknownName(
            f"{parent} has no field {name!r}.",
            (paths.shown(parent, (each,)) for each in similar),
            f"Its type is {missing.type or 'not known'}. Ask about {parent}.",
        ) from None


def _splits(store: Store, text: str) -> Iterator[tuple[Node, list[str]]]:
    """Each dataset whose name `text` starts with, the longest first, and the names after it."""
    plain = without_cluster(text)
    for dot in reversed([index for index, character in enumerate(plain) if character == "."]):
        if table := find_table(store, plain[:dot]):
            yield table, field_names.split(plain[dot + 1 :])


def dataset_id(store: Store, table: Node) -> DatasetId:
    return Names(store.database).identity(table.row)


def spellings(text: str) -> Iterator[str]:
    """The names that `text` may stand for, the most literal first."""
    yield text
    text = without_cluster(text)
    if "/" in text:
        yield text
        yield str(naming.path(text))
    else:
        parts = text.replace("`", "").split(".")
        yield str(naming.table(parts if len(parts) > 1 else ["default", *parts]))


def _columns_of(store: Store, table: Node) -> set[str]:
    return Names(store.database).columns(table.row)


def unknown(store: Store, text: str) -> UnknownName:
    path = store.database.path
    if not Names(store.database).is_empty():
        otherwise = "`spark-atlas-bridge export` lists what it holds."
    else:
        otherwise = "It is empty: run a job under the listener, `load` scripts, or check --store."
    problem = f"{shown(text)} is not in the store {path}."
    return UnknownName(problem, suggest(store, text), otherwise)


def shown(text: str) -> str:
    """Returns the name for a message. An address loses its login and parameters."""
    if text.lower().startswith("jdbc:"):
        return "{}://{}/{}".format(*jdbc.read(text))
    return str(naming.path(text)) if "://" in text else text


def suggest(store: Store, text: str) -> list[str]:
    """Suggests datasets that end in the name, lie within it or look like it, and columns."""
    wanted = without_cluster(text).replace("`", "").lower()
    names = {name.lower(): name for name in Names(store.database).existing()}
    ending = sorted(name for name in names if name.endswith((f".{wanted}", f"/{wanted}")))
    within = sorted(name for name in names if name.startswith(f"{wanted.rstrip('.*')}."))
    found = [names[name] for name in ending or within or closest(wanted, names)]
    table, _, column = wanted.rpartition(".")
    columns = [f"{name}.{column}" for name in Names(store.database).with_column(column)]
    if table:
        columns = closest(wanted, columns)
    return (found + columns if ending else columns + found)[:_MOST_SUGGESTIONS]


def closest(wanted: str, names: Iterable[str]) -> list[str]:
    from difflib import get_close_matches

    return get_close_matches(wanted, list(names), n=_MOST_SUGGESTIONS, cutoff=0.7)


def without_cluster(text: str) -> str:
    """Names are often copied from Atlas, where they end in `@cluster`."""
    name, at, cluster = text.rpartition("@")
    return name if at and "/" not in cluster else text
