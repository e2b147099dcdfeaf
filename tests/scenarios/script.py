"""Applications in a few words, as the events that the listener would give for them.

    JOB: statement; statement        a job whose name ends in ? is not named for certain

    insert|overwrite|create|view TARGET <- SOURCE ...
    replace TABLE <- SOURCE ...      with a managed table
    define TABLE [at FOLDER] | truncate TABLE | drop TABLE | rename OLD NEW

Tables are in the database d, and a name that starts with a slash is a folder.
"""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from spark_atlas_bridge.lineage.events import Describe, Drop, Rename, Run, Truncate, Write
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    ColumnLineage,
    Dataset,
    DatasetId,
    Kind,
    Lineage,
    Operation,
    System,
    TableType,
)

START = 1_930_000_000_000  # in 2031
_OPERATIONS = {
    "insert": Operation.INSERT,
    "overwrite": Operation.INSERT_OVERWRITE,
    "create": Operation.CREATE_TABLE_AS,
    "replace": Operation.CREATE_TABLE_AS,
    "view": Operation.CREATE_VIEW,
}
_SCENARIO = re.compile(r"^=== (.*?)\n(.*?)^---\n(.*?)(?=^=== |\Z)", re.M | re.S)
_BY_COLUMN = ", by its column"


class Scenario(NamedTuple):
    name: str
    applications: list[str]
    flows: set[str]
    through_folders: set[str]  # column edges that a catalog with no columns for folders shows


def load():
    text = Path(__file__).with_name("scenarios.txt").read_text()
    for name, applications, expected in _SCENARIO.findall(text):
        lines = expected.strip().splitlines()
        through = {line.removesuffix(_BY_COLUMN) for line in lines if line.endswith(_BY_COLUMN)}
        flows = {line for line in lines if not line.endswith(_BY_COLUMN)}
        yield Scenario(name, applications.splitlines(), flows, through)


class Warehouse:
    """`root` keeps the folders of one test apart from another's on a shared server."""

    def __init__(self, root="lake"):
        self._root = root
        self._clock = count(START, 1000)
        self._applications = count()
        self._external = {}
        self._views = set()

    def dataset(self, name):
        if name.startswith("/"):
            parts = name.replace("/warehouse/", "/warehouse/d.db/").split("/")[1:]  # as in Spark
            return DatasetId(System.PATH, (self._root, *parts), "file")
        return DatasetId(System.TABLE, ("d", name))

    def short(self, name):
        """Of a dataset's or a column's name, by us or by Atlas."""
        name = re.sub(r"^file:/*", "/", str(name)).removeprefix(f"/{self._root}")
        return name.replace("/d.db/", "/").removeprefix("d.").removesuffix(".x")

    def run(self, application):
        job, _, statements = application.partition(": ")
        name = f"application_{next(self._applications)}"
        return [
            event
            for statement in statements.split("; ")
            for event in self._events(
                Run(job.rstrip("?"), next(self._clock), not job.endswith("?"), "etl", name),
                *statement.replace("<- ", "").replace(" at ", " ").split(),
            )
        ]

    def _events(self, run, verb, name, *others):
        target = self.dataset(name)
        if verb == "truncate":
            yield Truncate(run, target)
        elif verb == "drop":
            self._external.pop(name, None)
            self._views.discard(name)
            yield Drop(run, target)
        elif verb == "rename":
            if name in self._external:
                self._external[others[0]] = self._external.pop(name)
            yield Rename(run, target, self.dataset(others[0]))
        elif verb == "define":
            self._external.update(dict.fromkeys([name] if others else [], *others))
            yield Describe(run, self._described(name), created=True)
            for folder in map(self.dataset, others):
                described = (Dataset(folder), self._described(name))
                yield Write(run, Lineage(Operation.LOCATION, target, (folder,), datasets=described))
        else:
            if verb == "replace":
                self._external.pop(name, None)
            self._views.update([name] if verb == "view" else [])
            yield Write(run, self._lineage(verb, name, others))

    def _lineage(self, verb, name, sources):
        target, inputs = self.dataset(name), tuple(sorted(map(self.dataset, set(sources))))
        read = tuple(ColumnId(each, "x") for each in inputs)
        return Lineage(
            _OPERATIONS[verb],
            target,
            inputs,
            (ColumnLineage(ColumnId(target, "x"), read, Kind.COPY),),
            replaces_all=verb != "insert" and target not in inputs,
            datasets=tuple(map(self._described, sorted({name, *sources}))),
        )

    def _described(self, name):
        described = Dataset(self.dataset(name), (Column("x", "string"),))
        if name in self._views:
            return replace(described, type=TableType.VIEW)
        if name.startswith("/"):
            return described
        kind = TableType.EXTERNAL if name in self._external else TableType.MANAGED
        folder = self.dataset(self._external.get(name, f"/warehouse/{name}"))
        return replace(described, type=kind, provider="parquet", location=str(folder))
