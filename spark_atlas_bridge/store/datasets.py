"""The datasets that the store knows, and their newest descriptions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields, replace
from functools import lru_cache

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System
from spark_atlas_bridge.store.database import Database

_IMPORTED = -1  # in place of the time of a description


class Datasets:
    def __init__(self, database: Database) -> None:
        self._db = database

    def row(self, dataset: DatasetId) -> int | None:
        row: int | None = self._db.value("SELECT id FROM datasets WHERE name = ?", str(dataset))
        return row

    def add(self, dataset: DatasetId) -> int:
        """The dataset's row, made if missing."""
        if (row := self.row(dataset)) is not None:
            return row
        add = "INSERT INTO datasets (name, identity) VALUES (?, ?)"
        return self._db.insert(add, str(dataset), codec.encode(dataset))

    def get(self, dataset: DatasetId) -> Dataset | None:
        text = self._db.value("SELECT description FROM datasets WHERE name = ?", str(dataset))
        return _description(text)

    def own(self, dataset: DatasetId) -> Dataset | None:
        """As `get`, without what was imported from a catalog, which is never sent on."""
        query = "SELECT description FROM datasets WHERE name = ? AND described_at != ?"
        return _description(self._db.value(query, str(dataset), _IMPORTED))

    def replace_imported(self, old: Iterable[DatasetId], new: Iterable[Dataset]) -> None:
        """A description of any other kind outranks these."""
        change = (
            "UPDATE datasets SET description = ?, owner = ?, described_at = ?"
            f" WHERE name = ? AND (description IS NULL OR described_at = {_IMPORTED})"
        )
        self._db.each(change, [(None, "", 0, str(each)) for each in old])
        for each in new:
            self.add(each.id)
            self._db.rows(change, codec.encode(each), each.owner, _IMPORTED, str(each.id))

    def tables_in(self, database: DatasetId) -> list[DatasetId]:
        """Those that lie directly in it, as a catalog may have the name of a database."""
        name, separator = str(database), "." if database.system is System.TABLE else "/"
        within = "SELECT identity FROM datasets WHERE name > ? AND name < ?"
        rows = self._db.rows(within, name + separator, name + chr(ord(separator) + 1))
        found = (identity(text) for (text,) in rows)
        return [each for each in found if each._replace(parts=each.parts[:-1]) == database]

    def describe(self, dataset: Dataset, at: int) -> None:
        """Keep the newer description, with what it does not know filled in from the older."""
        row = self.add(dataset.id)
        ((stored, stored_at),) = self._db.rows(
            "SELECT description, described_at FROM datasets WHERE id = ?", row
        )
        text = codec.encode(dataset)
        if stored != text and stored_at != _IMPORTED and (known := _description(stored)):
            older, newer = (known, dataset) if at >= stored_at else (dataset, known)
            dataset = _filled(newer, older)
            text = codec.encode(dataset)
        self._db.rows(
            "UPDATE datasets SET description = ?, owner = ?, described_at = ? WHERE id = ?",
            text,
            dataset.owner,
            max(at, stored_at),
            row,
        )

    def add_seen_columns(self, dataset: Dataset) -> None:
        """Add the columns that a job used, to what an import may have said of them all."""
        known = self.own(dataset.id) or dataset
        names = {column.name.lower() for column in known.columns}
        unseen = (column for column in dataset.columns if column.name.lower() not in names)
        at = self._db.value("SELECT described_at FROM datasets WHERE name = ?", str(dataset.id))
        self.describe(replace(known, columns=(*known.columns, *unseen)), max(at or 0, 0))

    def add_columns(self, partial: Dataset, at: int) -> None:
        """Merges new or commented columns in, unless they would pass for the whole table."""
        known = self.own(partial.id)
        if not (known and known.columns):
            return
        columns = {each.name.lower(): each for each in known.columns}
        for each in partial.columns:
            old = columns.get(each.name.lower(), each)
            columns[each.name.lower()] = old._replace(
                type=each.type or old.type, comment=each.comment or old.comment
            )
        in_order = sorted(columns.values(), key=lambda column: column.partition)
        self.describe(replace(known, columns=tuple(in_order)), at)

    def rename_column(self, dataset: DatasetId, old: str, new: str, at: int) -> None:
        """With no new name, it is dropped."""
        if known := self.own(dataset):
            renamed = (c._replace(name=new) if c.name.lower() == old else c for c in known.columns)
            self.describe(replace(known, columns=tuple(c for c in renamed if c.name)), at)

    def forget_if_unused(self, dataset: DatasetId) -> None:
        self._db.rows(
            "DELETE FROM datasets WHERE name = ?"
            " AND NOT EXISTS (SELECT 1 FROM timelines WHERE dataset = datasets.id)",
            str(dataset),
        )


@lru_cache(maxsize=4096)
def identity(text: str) -> DatasetId:
    """The value of a row's `identity` column."""
    return codec.decode(DatasetId, text, lenient=True)


def _description(text: str | None) -> Dataset | None:
    """A damaged one counts as unknown, so that the next write mends it and is not refused."""
    try:
        return codec.decode(Dataset, text, lenient=True) if text else None
    except codec.Undecodable:
        return None


def _filled(newer: Dataset, older: Dataset) -> Dataset:
    unknown = [each.name for each in fields(Dataset) if getattr(newer, each.name) == each.default]
    filled = replace(newer, **{name: getattr(older, name) for name in unknown})
    types = {column.name: column.type for column in older.columns}
    columns = (each._replace(type=each.type or types.get(each.name, "")) for each in filled.columns)
    return replace(filled, columns=tuple(columns))
