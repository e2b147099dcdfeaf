"""Finds the table or column that a user's text names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.lineage.privacy import jdbc
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.names import Names

_MOST_SUGGESTIONS = 5
_LONGEST_NAME = 2000


class Node:
    """A dataset of the store, or one of its columns."""

    __slots__ = ("column", "key", "name", "row", "table")

    def __init__(self, row: int, table: str, column: str = "") -> None:
        self.row = row
        self.table = table
        self.column = column
        self.name = f"{table}.{column}" if column else table
        self.key = f"{row} {column}"  # unique, whereas a.b.c may be a table and a column

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"Node({self.name!r})"

    @property
    def whole_table(self) -> Node:
        return Node(self.row, self.table)


class UnknownName(UsageError):
    def __init__(self, problem: str, suggestions: Iterable[str], otherwise: str) -> None:
        self.suggestions = tuple(suggestions)
        advice = f"Did you mean {', '.join(self.suggestions)}?" if self.suggestions else otherwise
        super().__init__(f"{problem} {advice}")


def find(store: Store, text: str, cluster: str | None = None) -> Node:
    """Returns the dataset of that name, or else the column. Raises `UnknownName`."""
    text = checked(text)
    if found := find_table(store, text) or find_column(store, text):
        if cluster and cluster not in (known := Names(store.database).clusters(found.row)):
            problem = f"{found.table} is not known in the cluster {cluster}."
            raise UnknownName(problem, (), f"Give --cluster {' or '.join(known)}.")
        return found
    if not (named := _as_column(store, text)):
        raise unknown(store, text)
    raise UnknownName(
        f"No column {named.column!r} of {named.table} is known.",
        (f"{named.table}.{each}" for each in closest(named.column, _columns_of(store, named))),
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
    named = _as_column(store, text)
    return named if named and named.column in _columns_of(store, named) else None


def _as_column(store: Store, text: str) -> Node | None:
    """Splits `text` into the longest dataset name and a column, which the dataset may lack."""
    plain = without_cluster(text)
    for dot in reversed([index for index, character in enumerate(plain) if character == "."]):
        if table := find_table(store, plain[:dot]):
            return Node(table.row, table.table, plain[dot + 1 :].strip("`").lower())
    return None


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
