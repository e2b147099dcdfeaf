"""Reading processes back from the store."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.events import Run, Write
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    ColumnLineage,
    DatasetId,
    Gap,
    Kind,
    Lineage,
    Operation,
)
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import identity

_PAGE = 200


class Process(NamedTuple):
    """A process as of its last run. A column may appear once for each set of sources seen."""

    write: Write
    shared: bool
    superseded: bool
    first_run: int


class Outline(NamedTuple):
    """A process without its columns, and so much quicker to read."""

    key: str
    output: DatasetId
    inputs: tuple[DatasetId, ...]
    job: str
    first_run: int


def stored_gaps(text: str) -> tuple[Gap, ...]:
    """The value of a row's `gaps` column."""
    return codec.decode(tuple[Gap, ...], text)


class Processes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self, superseded: bool = False) -> Iterator[Process]:
        """In the order first seen; with `superseded`, also the flows that their job has left."""
        return self.where("1" if superseded else "NOT p.superseded", superseded=superseded)

    def outlines(self) -> list[Outline]:
        """In the order first seen, superseded ones included."""
        rows = self._db.rows(
            "SELECT key, identity, job, first_run, (SELECT json_group_array(i.identity)"
            "  FROM inputs JOIN datasets i ON i.id = dataset WHERE process = p.id)"
            " FROM processes p JOIN datasets d ON d.id = output ORDER BY p.id"
        )
        return [
            Outline(
                key, identity(output), tuple(sorted(map(identity, json.loads(inputs)))), job, at
            )
            for key, output, job, at, inputs in rows
        ]

    def writing(self, dataset: DatasetId) -> list[Process]:
        return list(self.where("d.name = ?", str(dataset)))

    def reading(self, dataset: DatasetId) -> list[Process]:
        readers = "SELECT process FROM inputs JOIN datasets i ON i.id = dataset WHERE i.name = ?"
        return list(self.where(f"p.id IN ({readers})", str(dataset)))

    def where(
        self, condition: str, *parameters: object, superseded: bool = True
    ) -> Iterator[Process]:
        """`condition` is SQL of ours over the process `p` and its output `d`.

        Read in pages, so that a slow consumer does not keep writers waiting.
        """
        last = 0
        while True:
            with self._db.snapshot():
                rows = self._db.rows(
                    "SELECT p.id, d.identity, operation, sql, gaps, job, user, application,"
                    " last_run, rows_written, shared, superseded, first_run, job_is_certain"
                    " FROM processes p JOIN datasets d ON d.id = output"
                    f" WHERE p.id > ? AND ({condition}) ORDER BY p.id LIMIT {_PAGE}",
                    last,
                    *parameters,
                )
                page = [self._process(row, superseded) for row in rows]
            yield from page
            if len(rows) < _PAGE:
                return
            last = rows[-1][0]

    def _process(self, row: Any, with_superseded: bool) -> Process:
        process, output, operation, sql, gaps, job, user, application, at, written = row[:10]
        shared, superseded, first_run, certain = row[10:]
        inputs = self._db.rows(
            "SELECT id, identity, star FROM inputs JOIN datasets ON id = dataset"
            " WHERE process = ? ORDER BY name",
            process,
        )
        by_row = {dataset: identity(text) for dataset, text, _ in inputs}
        indirect = self._db.rows("SELECT dataset, name FROM indirect WHERE process = ?", process)
        lineage = Lineage(
            codec.member(Operation, operation),
            identity(output),
            inputs=tuple(by_row.values()),
            columns=self._columns(process, identity(output), by_row, with_superseded),
            indirect=tuple(sorted(ColumnId(by_row[dataset], name) for dataset, name in indirect)),
            gaps=stored_gaps(gaps),
            star_inputs=tuple(by_row[dataset] for dataset, _, star in inputs if star),
            sql=sql,
        )
        run = Run(job, at, bool(certain), user, application)
        return Process(Write(run, lineage, written), bool(shared), bool(superseded), first_run)

    def _columns(
        self, process: int, output: DatasetId, inputs: dict[int, DatasetId], superseded: bool
    ) -> tuple[ColumnLineage, ...]:
        sources = defaultdict(list)
        for flow, dataset, name in self._db.rows(
            "SELECT flow, dataset, name FROM sources WHERE process = ?", process
        ):
            sources[flow].append(ColumnId(inputs[dataset], name))
        flows = self._db.rows(
            "SELECT key, target, kind, expression FROM flows"
            " WHERE process = ? AND superseded <= ? ORDER BY position, last_run",
            process,
            superseded,
        )
        return tuple(
            ColumnLineage(
                ColumnId(output, target),
                tuple(sorted(sources[key])),
                codec.member(Kind, kind),
                text,
            )
            for key, target, kind, text in flows
        )
