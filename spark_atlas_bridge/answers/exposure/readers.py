"""What one run of a lineage does with the marks of a dataset that it reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from spark_atlas_bridge import codec
from spark_atlas_bridge.answers.edges import NO_COLUMNS, VIEWS
from spark_atlas_bridge.answers.exposure import files
from spark_atlas_bridge.answers.exposure.marks import ANY, RENAME, ROWS, Layout, Spot, Trace, Via
from spark_atlas_bridge.answers.exposure.places import Places
from spark_atlas_bridge.answers.exposure.structs import MAY_BE_RENAMED, FieldNames
from spark_atlas_bridge.answers.following import ByPath, beyond
from spark_atlas_bridge.lineage import concealers, paths
from spark_atlas_bridge.lineage.derivation import FROM_CODE, FROM_DRIVER
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import Gap, Operation, System
from spark_atlas_bridge.lineage.states import AFTER, State, behind_gap
from spark_atlas_bridge.store import strands
from spark_atlas_bridge.store.readings import Readings
from spark_atlas_bridge.store.strands import EdgeStrand

LOCATION = Operation.LOCATION.value
HOLDING_NO_ROWS = VIEWS | {LOCATION}
MOVING_NO_VALUES = frozenset({Operation.DELETE.value, Operation.CREATE_TABLE_LIKE.value})

_CHOOSING = (EdgeStrand((), (), Effect.DERIVED),)
_FEW = 8

_Way = tuple[str, EdgeStrand]  # with its target column


@dataclass(slots=True, eq=False)
class Reader:
    """One lineage."""

    id: int
    output: int
    operation: str
    gaps: tuple[Gap, ...]
    has_columns: bool
    first_run: int | None = 0  # the earliest that it may have been; None if it has not run
    lacks_history: bool = False


class Readers:
    def __init__(self, readings: Readings, places: Places, named: Sequence[str]) -> None:
        """`named` are the site's concealers."""
        self.by_id: dict[int, Reader] = {}
        self.opening: set[str] = set()  # the site's functions that the value went through
        self._readings = readings
        self._places = places
        self._concealers = named
        self._of_dataset: dict[int, list[Reader]] = {}
        self._unclear: dict[int, list[Reader]] = {}  # those that may read any column
        # By dataset, column and lineage.
        self._ways: dict[int, dict[str, dict[int, list[_Way]]]] = defaultdict(dict)
        self._reshown: dict[int, list[tuple[str, int, str, str]]] = defaultdict(list)
        self._reshown_readers: dict[int, list[Reader]] = defaultdict(list)
        self._strands = cache(self._decoded)
        self._index = cache(self._by_path)
        self._layout = cache(self._layout_of)
        self._read = cache(self._columns_by_reader)
        self.field_names = cache(self._field_names)
        self._written = cache(readings.columns_written)

    def load(self, traces: Collection[Trace]) -> None:
        """Reads what these need in few queries."""
        if fresh := {each.dataset for each in traces} - self._of_dataset.keys():
            self._load_datasets(fresh)
        self._load_columns({(each.dataset, each.spot.column) for each in traces})

    def of(self, trace: Trace) -> Iterable[Reader]:
        """Those that may carry it on."""
        dataset, (column, _, _, layout) = trace.dataset, trace.spot
        if column == ANY or layout:
            return self._of_dataset[dataset]
        found = [self.by_id[each] for each in self._ways[dataset][column]]
        return {*found, *self._unclear[dataset]} if self._unclear[dataset] else found

    def carry(self, reader: Reader, trace: Trace, via: Via) -> list[Trace]:
        """The marks that the reader's output gets from one mark of an input."""
        dataset, (column, path, state, layout) = trace.dataset, trace.spot
        if column == ROWS:
            return []
        if reader.operation == LOCATION and self._is_location(reader, dataset):
            return self._over_folder(reader, trace)
        found: list[Trace] = []
        for each in self._as_read(reader, trace) if layout or column == ANY else (trace,):
            self._follow(reader, each, via, found)
        for other in self.field_names(dataset, column).other_paths(path) if path else ():
            spot = Spot(column, other, behind_gap(state))
            self._follow(
                reader, Trace(dataset, spot, Via(RENAME), trace, MAY_BE_RENAMED), via, found
            )
        if column == ANY and reader.has_columns and not self._places.columns(dataset):
            found += self._behind((NO_COLUMNS,), reader, trace, via)  # as of a pruned table
        return found + self._behind(reader.gaps, reader, trace, via) if reader.gaps else found

    def _behind(self, gaps: Iterable[Gap], reader: Reader, trace: Trace, via: Via) -> list[Trace]:
        state, layout = behind_gap(trace.spot.state), self._layout(reader)
        spots = (
            (Spot(c, (), state, layout) if c else Spot(ANY, (), state), why) for why, c in gaps
        )
        return [Trace(reader.output, spot, via, trace, reason) for spot, reason in spots]

    def _is_location(self, reader: Reader, source: int) -> bool:
        places = self._places
        is_folder = places.system(source) == System.PATH
        return is_folder or not reader.has_columns or places.are_twins(source, reader.output)

    def _over_folder(self, reader: Reader, trace: Trace) -> list[Trace]:
        """A table's own folder needs no flow. This is a partition's, or another system's table."""
        if self._places.are_twins(trace.dataset, reader.output):
            return []
        found = list(files.in_table([trace], self._places.newest(reader.output), reader.output))
        if found or self._places.is_schemaless(trace.dataset):
            return found
        return self._behind((NO_COLUMNS,), reader, trace, files.LYING_THERE)

    def _follow(self, reader: Reader, trace: Trace, via: Via, found: list[Trace]) -> None:
        dataset, (column, path, state, _) = trace.dataset, trace.spot
        if column not in self._ways[dataset]:
            self._load_columns([(dataset, column)])
        ways: Iterable[_Way] = (every := self._ways[dataset][column].get(reader.id, ()))
        if path and len(every) > _FEW:
            ways = self._index(dataset, column, reader.id).overlapping(path)
        elif path:
            ways = (each for each in every if paths.overlap(each[1].path, path))
        after, layout = AFTER[state], self._layout(reader)
        for target, (within, near, effect, function) in ways:
            if path:
                within = (*within, *beyond(path, near, effect))[: paths.DEEPEST]
            if function and after[effect] is State.READABLE:
                self.opening.add(function)
            if target:
                spot = Spot(target, within, after[effect], layout)
            else:
                spot = Spot(ROWS, (), State.DERIVED)
            found.append(Trace(reader.output, spot, via, trace))

    def _as_read(self, reader: Reader, trace: Trace) -> Iterator[Trace]:
        """The mark under the names that the reader uses."""
        dataset, spot = trace.dataset, trace.spot
        read = self._read(dataset).get(reader.id, [])
        if spot.column == ANY:
            for column in read:
                named = spot._replace(column=column)
                yield Trace(dataset, named, trace.via, trace.before, trace.gap)
            return
        names, unplaced = self._by_order(reader, trace, read)
        for name in sorted(names):
            moved = Trace(dataset, spot._replace(column=name), files.LYING_THERE, trace)
            yield trace if name == spot.column else moved
        for other in files.misread(spot, unplaced, self._written(dataset)):
            yield Trace(dataset, other, files.LYING_THERE, trace, files.OTHER_NAMES)

    def _by_order(
        self, reader: Reader, trace: Trace, read: list[str]
    ) -> tuple[set[str], list[str]]:
        """The columns that have the mark, and those of `read` that no position has settled."""
        spot, names, placed = trace.spot, set(), set[str]()
        # Of a folder that was asked about, only the order of its last reader is known.
        if trace.before and spot.layout and spot.layout.format == "csv":
            for order in self._places.journal.lineage(reader.id).read_orders:
                if self._places.row(order.folder) == trace.dataset:
                    if (found := files.by_order(spot, order)) is None:
                        return {spot.column}, read
                    names |= found
                    placed.update(order.stored, order.partitions)
        unplaced = [each for each in read if each not in placed]
        return names | ({spot.column} - placed), unplaced

    def _columns_by_reader(self, dataset: int) -> dict[int, list[str]]:
        columns = {*self._readings.columns_read(dataset), *(e[0] for e in self._reshown[dataset])}
        self._load_columns([(dataset, each) for each in columns])
        found = defaultdict(list)
        for column in sorted(columns):
            for lineage in self._ways[dataset][column]:
                found[lineage].append(column)
        return found

    def _layout_of(self, reader: Reader) -> Layout | None:
        places = self._places
        if not places.is_schemaless(reader.output):
            return None
        return files.layout_of(
            places.journal.lineage(reader.id), places.descriptions(reader.output)
        )

    def _field_names(self, dataset: int, column: str) -> FieldNames:
        self._load_columns([(dataset, column)])
        read = {strand.path for ways in self._ways[dataset][column].values() for _, strand in ways}
        return FieldNames(self._places.types(dataset, column), read)

    def _by_path(self, dataset: int, column: str, lineage: int) -> ByPath[_Way]:
        index: ByPath[_Way] = ByPath()
        for way in self._ways[dataset][column][lineage]:
            index.add(way[1].path, way)
        return index

    def _load_datasets(self, datasets: set[int]) -> None:
        pairs = self._readings.of_datasets(datasets)
        for row, output, operation, gaps, *rest in self._readings.outlines(
            {lineage for _, lineage in pairs if lineage not in self.by_id}
        ):
            stated = () if gaps == "[]" else codec.decode(tuple[Gap, ...], gaps)
            self._add(Reader(row, output, operation, stated, *rest))
        for row in self._readings.reshown(datasets):
            if row not in self.by_id:
                self._load_reshown(row)
        self._of_dataset.update((each, self._reshown_readers.pop(each, [])) for each in datasets)
        for dataset, lineage in pairs:
            self._of_dataset[dataset].append(self.by_id[lineage])
        for dataset in datasets:
            readers = self._of_dataset[dataset]
            self._unclear[dataset] = [e for e in readers if e.gaps or e.operation == LOCATION]
        self._places.load([*datasets, *(self.by_id[lineage].output for _, lineage in pairs)])

    def _load_reshown(self, row: int) -> None:
        lineage, row_of = self._places.journal.lineage(row), self._places.row
        output, operation = row_of(lineage.output) or 0, lineage.operation.value
        is_traced = bool(lineage.columns or (operation == Operation.MERGE and lineage.indirect))
        self._add(reader := Reader(row, output, operation, lineage.gaps, is_traced))
        self._places.load([output])
        for each in lineage.inputs:
            self._reshown_readers[row_of(each) or 0].append(reader)
        edges = [(source, target, text) for target, source, *_, text in strands.edges_of(lineage)]
        for source, target, text in [*edges, *((each, ROWS, "") for each in lineage.indirect)]:
            self._reshown[row_of(source.dataset) or 0].append((source.name, row, target, text))

    def _add(self, reader: Reader) -> None:
        if not (reader.has_columns or reader.gaps) and reader.operation not in MOVING_NO_VALUES:
            reader.gaps = (NO_COLUMNS,)
        if reader.operation in MOVING_NO_VALUES:
            reader.gaps = ()
        self.by_id[reader.id] = reader
        if reader.gaps and not reader.lacks_history:
            reader.gaps = self._narrowed(reader)

    def _narrowed(self, reader: Reader) -> tuple[Gap, ...]:
        """An unknown input is a gap in the statement, and again in each column that it feeds.

        If all columns were traced, the others are exact.
        """
        placed = {FROM_CODE, FROM_DRIVER, *(gap.reason for gap in reader.gaps if gap.column)}
        kept = tuple(gap for gap in reader.gaps if gap.column or gap.reason not in placed)
        if kept == reader.gaps:
            return kept
        traced = {each.target.name for each in self._places.journal.lineage(reader.id).columns}
        described = {each.name.lower() for each in self._places.newest(reader.output).columns}
        return kept if described and described <= traced else reader.gaps

    def _load_columns(self, columns: Iterable[tuple[int, str]]) -> None:
        ways = self._ways
        wanted = [each for each in columns if each[1] not in ways[each[0]]]
        rows = self._readings.of_columns(wanted) if wanted else []
        for dataset, column in wanted:
            ways[dataset][column] = {}
            rows += [(dataset, *e) for e in self._reshown.get(dataset, ()) if e[0] == column]
        for dataset, column, lineage, target, text in rows:
            found = ways[dataset][column].setdefault(lineage, [])
            found += [(target, each) for each in self._strands(text)]

    def _decoded(self, text: str) -> tuple[EdgeStrand, ...]:
        return tuple(
            each._replace(effect=concealers.effect_of(each.effect, each.function, self._concealers))
            for each in (strands.decoded(text) if text else _CHOOSING)
        )
