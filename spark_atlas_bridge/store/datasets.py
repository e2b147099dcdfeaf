"""The datasets that the store knows, and their newest descriptions."""

from __future__ import annotations

from dataclasses import fields, replace
from functools import lru_cache

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.model import Dataset, DatasetId
from spark_atlas_bridge.store.database import Database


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
        self._db.rows(
            "INSERT INTO datasets (name, identity) VALUES (?, ?)",
            str(dataset),
            codec.encode(dataset),
        )
        return int(self._db.value("SELECT last_insert_rowid()"))

    def get(self, dataset: DatasetId) -> Dataset | None:
        text = self._db.value("SELECT description FROM datasets WHERE name = ?", str(dataset))
        return _description(text)

    def describe(self, dataset: Dataset, at: int) -> None:
        """Keep the newer description, with what it does not know filled in from the older."""
        row = self.add(dataset.id)
        ((stored, stored_at),) = self._db.rows(
            "SELECT description, described_at FROM datasets WHERE id = ?", row
        )
        text = codec.encode(dataset)
        if stored != text and (known := _description(stored)):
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

    def glimpse(self, dataset: Dataset) -> None:
        """Add the columns that a job used, to what an import may have said of them all."""
        known = self.get(dataset.id) or dataset
        names = {column.name.lower() for column in known.columns}
        unseen = (column for column in dataset.columns if column.name.lower() not in names)
        at = self._db.value("SELECT described_at FROM datasets WHERE name = ?", str(dataset.id))
        self.describe(replace(known, columns=(*known.columns, *unseen)), at or 0)

    def forget(self, dataset: DatasetId) -> None:
        """Remove a dataset, unless a process still refers to it."""
        row = self.row(dataset)
        self._db.rows(
            "DELETE FROM datasets WHERE name = ?"
            " AND NOT EXISTS (SELECT 1 FROM processes WHERE output = datasets.id)"
            " AND NOT EXISTS (SELECT 1 FROM inputs WHERE dataset = datasets.id)",
            str(dataset),
        )
        # The next dataset may be given the same row number.
        self._db.rows(
            "DELETE FROM overwrites WHERE output = ?1"
            " AND NOT EXISTS (SELECT 1 FROM datasets WHERE id = ?1)",
            row,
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
