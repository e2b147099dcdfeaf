"""Where the value would be if every flow had run at every time, and no row were ever removed.

That says which datasets and facts are worth a replay. It is also all that can be said of flows
whose runs are not known.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations

from spark_atlas_bridge.answers.edges import VIEWS
from spark_atlas_bridge.answers.exposure import files, marks, structs
from spark_atlas_bridge.answers.exposure.marks import ANY, ROWS, Marks, Spot, Trace, Via
from spark_atlas_bridge.answers.exposure.places import Places
from spark_atlas_bridge.answers.exposure.readers import Reader, Readers
from spark_atlas_bridge.answers.following import MOST_ROUNDS
from spark_atlas_bridge.lineage.states import behind_gap
from spark_atlas_bridge.store.readings import Readings

MOST_MARKS = 2_000_000
_RENAMED = Via(marks.RENAME)

_FORGOTTEN = "the lineage of that write has expired"


class Reach:
    def __init__(self, places: Places, readers: Readers, readings: Readings, until: int) -> None:
        """It counts the flows that may have run up to that time."""
        self.held: dict[int, Marks] = defaultdict(dict)  # by dataset, the nearest first
        self.given: dict[int, Marks] = defaultdict(dict)  # by lineage, to its output
        self.inputs: dict[int, set[int]] = defaultdict(set)  # by lineage: those that give it any
        self.views: dict[int, set[Reader]] = defaultdict(set)  # the definitions, by their output
        self.is_cut = False
        self._places = places
        self._readers = readers
        self._readings = readings
        self._until = until
        self._forgotten: dict[int, list[int]] = {}

    def spread(self, start: Iterable[Trace]) -> Reach:
        level, count = self._new(start), 0
        while level and not self.is_cut:
            self._readers.load(level)
            self._load_forgotten({each.dataset for each in level} - self._forgotten.keys())
            found = []
            for trace in level:
                for reader in self._readers.of(trace):
                    if reader.first_run is not None and reader.first_run <= self._until:
                        found += self._carried(reader, trace)
                found += self._under_other_names(trace)
            level = self._new(found)
            count += len(found)
            self.is_cut = bool(level) and count > MOST_MARKS
        return self

    def _new(self, traces: Iterable[Trace]) -> list[Trace]:
        held = self.held
        return [each for each in traces if marks.add(held[each.dataset], each)]

    def _carried(self, reader: Reader, trace: Trace) -> list[Trace]:
        via = Via(reader.operation, lineage=reader.id)
        found = self._readers.carry(reader, trace, via)
        if trace.spot.path and reader.operation in VIEWS:
            for kinds in permutations(self._places.types(trace.dataset, trace.spot.column), 2):
                for cast in structs.as_cast(trace, *kinds):
                    found += self._readers.carry(reader, cast, via)
        if found:
            self.inputs[reader.id].add(trace.dataset)
            if reader.operation in VIEWS:
                self.views[reader.output].add(reader)
            given = self.given[reader.id]
            for each in found:
                if len(each.spot.path) > max(len(trace.spot.path), MOST_ROUNDS):
                    _end_cycle(each)
                marks.add(given, each)
        return found

    def _under_other_names(self, trace: Trace) -> Iterator[Trace]:
        places, dataset = self._places, trace.dataset
        for other in places.later_names.get(dataset, ()):
            yield from marks.moved([trace], other, _RENAMED)
        for old, new in places.later_columns.get(dataset, ()):
            yield from marks.with_column_renamed([trace], old, new, _RENAMED)
        for folder in places.folders.get(dataset, ()):
            for table in places.descriptions(dataset) or [places.newest(dataset)]:
                yield from files.in_folder([trace], table, folder)
        for row in places.tables.get(dataset, ()):
            for table in [*places.descriptions(row), places.newest(row)]:
                yield from files.in_table([trace], table, row)
        for row in places.seeing(dataset) if trace.gap != files.NESTED else ():
            yield from files.in_nested([trace], row)
        for row in self._forgotten[dataset] if trace.spot.column != ROWS else ():
            spot = Spot(ANY, (), behind_gap(trace.spot.state))
            yield Trace(row, spot, Via("INSERT"), trace, _FORGOTTEN)

    def _load_forgotten(self, datasets: set[int]) -> None:
        self._forgotten.update((each, []) for each in datasets)
        for source, reader in self._readings.forgotten(datasets) if datasets else ():
            self._forgotten[source].append(reader)


def _end_cycle(trace: Trace) -> None:
    """A cycle that leads ever deeper into a column is widened to the field around all of it."""
    spot, earlier, depths = trace.spot, trace.before, set()
    while earlier:
        is_here = earlier.dataset == trace.dataset and earlier.spot.column == spot.column
        if is_here and len(earlier.spot.path) < len(spot.path):
            depths.add(len(earlier.spot.path))
        earlier = earlier.before
    if len(depths) >= MOST_ROUNDS:
        trace.spot = spot._replace(path=spot.path[: max(depths)])
