"""The search box of the served page. `matching.js` does the same within a file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain

from spark_atlas_bridge.answers import field_names, names
from spark_atlas_bridge.answers.names import Node, dataset_id
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.search import Search
from spark_atlas_bridge.viewer.content import reference

Match = dict[str, str]

_MOST_WORDS = 8


def matches(store: Store, cluster: str | None, text: str, limit: int) -> tuple[list[Match], bool]:
    """The best `limit`, and whether there are more. Each word must be somewhere in a full name."""
    found: dict[tuple[str, ...], Match] = {}
    for match in _best_first(store, cluster, names.checked(text)):
        found.setdefault(tuple(match.values()), match)
        if len(found) > limit:
            return list(found.values())[:limit], True
    return list(found.values()), False


def _best_first(store: Store, cluster: str | None, text: str) -> Iterator[Match]:
    """Lazily, as a short word is in most of a site's columns."""
    with suppress(UsageError):
        named = names.find_table(store, text) or names.find_column(store, text)
        if named and (not cluster or cluster in Names(store.database).clusters(named.row)):
            yield reference(named)
    if not (words := _plain(text).split()):
        return
    search = Search(store.database)
    tables = search.datasets(cluster)
    named_so = [
        (_rank(name, words), name, reference(Node(row, name)))
        for row, name in tables.items()
        if _holds(name, words)
    ]
    jobs = [(_rank(j, words), j, {"job": j}) for j in search.jobs(cluster) if _holds(j, words)]
    ranked = sorted(named_so + jobs, key=lambda each: each[:2])
    yield from (match for rank, _, match in ranked if not rank)
    columns = _Columns(store, tables, words)
    yield from columns.exact()
    yield from (match for _, _, match in ranked)
    yield from columns.all()


def _plain(name: str) -> str:
    return name.lower().replace("`", "")


def _holds(name: str, words: Sequence[str]) -> bool:
    plain = _plain(name)
    return all(word in plain for word in words)


def _rank(name: str, words: Sequence[str]) -> int:
    plain = _plain(name)
    label = re.split("[./]", plain)[-1]
    return 0 if words[-1] == label or " ".join(words) == plain else 1 if words[-1] in label else 2


class _Columns:
    """Reads the columns only of tables whose name, description or lineage has all the words."""

    def __init__(self, store: Store, tables: dict[int, str], words: Sequence[str]) -> None:
        self._store, self._tables, self._words = store, tables, words
        self._search = Search(store.database)
        pieces = (piece for word in words for piece in word.split(".") if piece)
        self._pieces = list(dict.fromkeys(pieces))[-_MOST_WORDS:]
        self._described = cache(self._search.described_with)
        self._within = cache(self._matches_within)

    def exact(self) -> Iterator[Match]:
        """Those whose own name is the last word."""
        rows = self._described(self._pieces[-1], True) if self._pieces else set()
        for row in self._holding_all(rows, in_lineage=False):
            yield from (match for rank, match in self._within(row) if not rank)

    def all(self) -> Iterator[Match]:
        """Descriptions are quicker to search than lineage, and have most columns."""
        rows = set(self._tables)
        for row in chain(*(self._holding_all(rows, each) for each in (False, True))):
            yield from (match for _, match in self._within(row))

    def _holding_all(self, rows: set[int], in_lineage: bool) -> Iterator[int]:
        rows = rows & self._tables.keys()
        for piece in self._pieces:
            lacking = {row for row in rows if piece not in _plain(self._tables[row])}
            if lacking:
                lacking -= self._described(piece)
            if lacking and in_lineage:
                lacking -= self._search.in_lineage_with(piece)
            rows = rows - lacking
        yield from sorted(rows, key=self._tables.__getitem__)

    def _matches_within(self, row: int) -> list[tuple[int, Match]]:
        table = Node(row, self._tables[row])
        described = self._store.datasets.get(dataset_id(self._store, table))
        types = {each.name.lower(): each.type for each in described.columns} if described else {}
        known = self._search.fields(row)
        found = []
        for column in sorted(Names(self._store.database).columns(row)):
            fields = field_names.fields_of(types.get(column, ""), known.get(column, ()))
            for field in ("", *fields):
                if _holds(name := f"{table.table}.{column}{field}", self._words):
                    match = {"table": table.table, "column": column, "field": field}
                    found.append((_rank(name, self._words), match))
        return sorted(found, key=lambda each: each[0])
