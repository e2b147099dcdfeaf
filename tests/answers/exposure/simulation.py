"""Random histories, in which marked values move through simulated tables, files and views.

A cell is a `Leaf` or a dict of cells. Each statement both moves the rows and yields the events
that a listener would, so the rows are the oracle.
"""

import random
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from spark_atlas_bridge.lineage import derivation, functions
from spark_atlas_bridge.lineage.assembly import assembled
from spark_atlas_bridge.lineage.events import (
    Describe,
    Drop,
    Rename,
    RenameColumn,
    Run,
    Truncate,
    Write,
)
from spark_atlas_bridge.lineage.model import Column, ColumnId, Dataset, Kind, Operation, TableType
from tests.support.values import dataset

SOURCE = "d.source"
MARKERS = {"a": ("a",), "b.x": ("b", "x"), "b.y": ("b", "y")}
_TABLES = ("d.t1", "d.t2", "d.t3", "d.tmp_1", "d.stg_2")
_VIEWS = ("d.v1", "d.v2")
_FOLDERS = ("/lake/one", "/lake/two")
_RANKS = ("derived", "hashed", "encrypted", "readable")


class Leaf(NamedTuple):
    """Pairs of a marker and its state."""

    marks: frozenset = frozenset()


def _marks(cell):
    return cell.marks if isinstance(cell, Leaf) else frozenset().union(*map(_marks, cell.values()))


def _changed(cell, change):
    return Leaf(frozenset((marker, change(state)) for marker, state in _marks(cell)))


def _at_most(ceiling):
    return lambda state: min(state, ceiling, key=_RANKS.index)


_FUNCTIONS = {
    "upper": (Kind.TRANSFORM, _at_most("readable")),
    "md5": (Kind.HASH, _at_most("hashed")),
    "length": (Kind.TRANSFORM, _at_most("derived")),
    "aes_encrypt": (Kind.MASK, _at_most("encrypted")),
    "aes_decrypt": (Kind.TRANSFORM, lambda state: state.replace("encrypted", "readable")),
}


def _value(expression, row):
    match expression:
        case ("column", name):
            return row.get(name, Leaf())
        case ("field", inner, name):
            cell = _value(inner, row)
            return cell if isinstance(cell, Leaf) else cell.get(name, Leaf())
        case ("struct", x, y):
            return {"x": _value(x, row), "y": _value(y, row)}
        case (function, inner):
            return _changed(_value(inner, row), _FUNCTIONS[function][1])
    return Leaf()


def _derived(expression, source):
    match expression:
        case ("column", name):
            return derivation.read(ColumnId(source, name))
        case ("field", inner, name):
            return derivation.field(_derived(inner, source), name)
        case ("struct", x, y):
            return derivation.struct([("x", _derived(x, source)), ("y", _derived(y, source))])
        case (function, inner):
            return functions.call(function, _FUNCTIONS[function][0], [_derived(inner, source)])
    return derivation.CONSTANT


@dataclass
class _Table:
    folder: str
    is_managed: bool = True
    columns: list = field(default_factory=lambda: ["a", "b"])


class World:
    def __init__(self, seed, length=14):
        self.dice = random.Random(seed)
        self.events, self.told, self.views = [], [], {}
        self.at, self.application = 0, 0
        self.tables = {SOURCE: _Table("/wh/source")}
        leaves = {name: Leaf(frozenset({(name, "readable")})) for name in MARKERS}
        first = {"a": leaves["a"], "b": {"x": leaves["b.x"], "y": leaves["b.y"]}}
        self.files = {"/wh/source": [first]}
        self.by_path = set()  # managed folders that some job has read, or that a table has outlived
        moves = [self.create] * 4 + [self.insert] * 5 + [self.save] * 2 + [self.drop] * 2
        moves += [self.external, self.truncate, self.rename, self.rename, self.view, self.rewrite]
        moves += [self.rename_column, self.stage]
        self._write(Operation.INSERT, "/lake/first", SOURCE, self._copy(SOURCE), False)
        while len(self.events) < length:
            self.application += self.dice.random() < 0.2
            self.dice.choice(moves)()

    def holders(self, marker):
        """By the name of each place that holds the marker, the states that it has there."""
        found = {}

        def visit(name, cell):
            if isinstance(cell, dict):
                for step, inner in cell.items():
                    visit(f"{name}.{step}", inner)
            elif states := {state for each, state in cell.marks if each == marker}:
                found.setdefault(name, set()).update(states)

        folders = (each for each in self.files if each.startswith("/lake") or each in self.by_path)
        for name in (*self.tables, *self.views, *folders):
            for row in self.rows(name):
                visit(str(dataset(name)), row)
        return found

    def rows(self, name):
        if name in self.views:
            source, selected = self.views[name]
            return [{c: _value(e, row) for c, e in selected.items()} for row in self.rows(source)]
        return self.files.get(self._folder(name), [])

    def create(self, name=None):
        if name := name or self._free():
            source = self._source()
            self.tables[name] = _Table(f"/wh/{name[2:]}")
            self._write(Operation.CREATE_TABLE_AS, name, source, self._select(source, name), True)
        return name

    def external(self):
        if name := self._free():
            self.tables[name] = _Table(self.dice.choice(_FOLDERS), is_managed=False)
            self._note(Describe(self._run(), self._described(name), created=True), "external", name)

    def insert(self, source=None):
        if name := self._table():
            self._fill(name, source or self._source())

    def save(self):
        self._fill(self.dice.choice(_FOLDERS), self._source())

    def rewrite(self):
        if name := self._table():
            self._write(Operation.INSERT_OVERWRITE, name, name, self._select(name, name), True)

    def stage(self):
        if (name := self._free(_TABLES[3:])) and self.create(name):
            self.insert(name)
            self.drop(name)

    def truncate(self):
        if name := self._table():
            self.files[self._folder(name)] = []
            self._note(Truncate(self._run(), dataset(name)), "truncate", name)

    def drop(self, name=None):
        if name := name or self._table():
            if (table := self.tables.pop(name)).is_managed:
                self.files.pop(table.folder)
            self._note(Drop(self._run(), dataset(name)), "drop", name)

    def rename(self):
        if (old := self._table()) and (new := self._free()):
            self.tables[new] = table = self.tables.pop(old)
            if table.is_managed:
                rows, table.folder = self.files.pop(table.folder), f"/wh/{new[2:]}"
                self.files[table.folder] = rows
            self._note(Rename(self._run(), dataset(old), dataset(new)), "rename", old, new)

    def rename_column(self):
        name = self._table()
        is_viewed = any(source == name for source, _ in self.views.values())
        if name and not is_viewed and (table := self.tables[name]).is_managed:
            if table.folder in self.by_path or "a" not in table.columns:
                return
            table.columns = ["c", "b"]
            rows = self.files[table.folder]
            self.files[table.folder] = [{"c": row["a"], "b": row["b"]} for row in rows]
            self._note(RenameColumn(self._run(), dataset(name), "a", "c"), "rename a of", name)

    def view(self):
        name = self.dice.choice(_VIEWS)
        source = self.dice.choice([*self.tables, *(each for each in self.views if each < name)])
        self.views[name] = (source, selected := self._select(source, name))
        self._write(Operation.CREATE_VIEW, name, source, selected, True)

    def _fill(self, name, source):
        overwrites = self.dice.random() < 0.5
        operation = Operation.INSERT_OVERWRITE if overwrites else Operation.INSERT
        self._write(operation, name, source, self._select(source, name), overwrites)

    def _write(self, operation, name, source, selected, replaces):
        if name not in self.views:
            rows = [{c: _value(e, row) for c, e in selected.items()} for row in self.rows(source)]
            self.files[self._folder(name)] = rows if replaces else self.rows(name) + rows
        read = self._described(source)
        columns = [(c, _derived(each, read.id), "") for c, each in selected.items()]
        output = self._described(name)
        lineage = assembled(operation, output, {read.id: read}, columns, set(), (), replaces)
        self._note(Write(self._run(), lineage), operation.value, name, "<-", source, selected)

    def _copy(self, source):
        return {each: ("column", each) for each in self._columns(source)}

    def _select(self, source, target):
        return {each: self._expression(source) for each in self._columns(target)}

    def _expression(self, source, depth=0):
        roll = self.dice.random()
        if roll < 0.5 + depth * 0.25:
            return ("column", self.dice.choice(self._columns(source)))
        if roll < 0.62 + depth * 0.2:
            return ("field", ("column", "b"), self.dice.choice("xy"))
        if roll < 0.75:
            return ("struct", self._expression(source, 1), self._expression(source, 1))
        if roll < 0.97:
            return (self.dice.choice(list(_FUNCTIONS)), self._expression(source, depth + 1))
        return ("constant",)

    def _source(self):
        names = [SOURCE, *self.tables, *self.tables, *self.views, *_FOLDERS]
        plain = [each for each in self.tables.values() if each.columns[0] == "a"]
        if self.dice.random() < 0.1:
            self.by_path.add(folder := self.dice.choice(plain).folder)
            return folder
        return self.dice.choice([each for each in names if self.rows(each)])

    def _columns(self, name):
        return self.tables[name].columns if name in self.tables else ["a", "b"]

    def _folder(self, name):
        return self.tables[name].folder if name in self.tables else name

    def _described(self, name):
        described = Dataset(dataset(name), tuple(map(Column, self._columns(name))))
        if name not in self.tables:
            return described
        table = self.tables[name]
        kind = TableType.MANAGED if table.is_managed else TableType.EXTERNAL
        return replace(described, type=kind, provider="parquet", location=f"file:{table.folder}")

    def _table(self):
        names = [each for each in self.tables if each != SOURCE]
        return self.dice.choice(names) if names else None

    def _free(self, names=_TABLES):
        free = [each for each in names if each not in self.tables]
        return self.dice.choice(free) if free else None

    def _run(self):
        self.at += 1000
        return Run("job", self.at, True, "etl", f"app{self.application}")

    def _note(self, event, *words):
        self.events.append(event)
        self.told.append(" ".join(map(str, words)))
