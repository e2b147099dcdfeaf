"""From marks to the names that users are shown, each with one way there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from spark_atlas_bridge.answers.exposure.marks import ANY, ROWS, Trace
from spark_atlas_bridge.answers.exposure.places import Places
from spark_atlas_bridge.answers.exposure.structs import is_map, member
from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.lineage.states import WORDS, State
from spark_atlas_bridge.store.readings import Readings

# Of a longer path the middle is left out, or a chain's output would grow with its square.
_MOST_HOPS = 60
_UNSHOWN = (paths.VALUES, paths.KEYS)
_RANKS = {state: -WORDS.index(state.word) for state in State}


@dataclass(slots=True, eq=False)
class Hop:
    """A name that the value reached, and what brought it there. The first of a path has no job."""

    name: str
    state: str
    operation: str = ""
    job: str = ""
    at: int | None = None  # in epoch milliseconds
    cluster: str = ""
    gap: str = ""  # why it is not known what this step did
    is_timed: bool = True  # if not, `at` is only when the flow was last seen or stated


class Seen(NamedTuple):
    """One user's queries, in one job, of a place that holds the value."""

    job: str
    user: str
    last_read: int  # in epoch milliseconds
    reads: int
    state: str  # of the value in their results, by the query that shows most


class Holder(NamedTuple):
    """A column or field that holds the value, or a whole dataset if no column can be named."""

    name: str
    state: str  # readable, unknown, concealed or derived
    path: tuple[Hop, ...]
    dataset: str
    column: str = ""
    field: str = ""
    readers: tuple[Seen, ...] = ()


class Listing:
    def __init__(self, places: Places, readings: Readings) -> None:
        self.runs: set[tuple[str, int]] = set()  # the jobs and times of all paths
        self._places = places
        self._last_run = cache(readings.last_run)
        self._paths: dict[Trace | None, tuple[Hop, ...]] = {None: ()}

    def holders(self, dataset: int, traces: Iterable[Trace]) -> Iterator[Holder]:
        """No name is shown as safer than a field within it, and no field that adds nothing."""
        best: dict[Path, Trace] = {}
        for trace in traces:
            column, path, state, _ = trace.spot
            for name in self._places.columns(dataset) or [ROWS] if column == ANY else (column,):
                known = best.get(
                    place := (name, *self._shown(dataset, name, path)) if path else (name,)
                )
                if not known or (state, not trace.before) > (known.spot.state, not known.before):
                    best[place] = trace
        if len(best) > 1 and (rows := best.get((ROWS,))) and rows.spot.state is State.DERIVED:
            del best[(ROWS,)]
        table = self._places.name(dataset)
        for (column, *field), trace in _telling(best).items():
            name = _name(table, column, tuple(field))
            hops, word = self._path(trace), trace.spot.state.word
            if hops[-1].name != name:
                hops = (*hops[:-1], replace(hops[-1], name=name))
            yield Holder(name, word, hops, table, column, name[len(table) + len(column) + 2 :])

    def _path(self, last: Trace) -> tuple[Hop, ...]:
        known, waiting = self._paths, []
        trace: Trace | None = last
        while trace and trace not in known:
            waiting.append(trace)
            trace = trace.before
        path = known[trace]
        for trace in reversed(waiting):
            known[trace] = path = _extended(path, self._hop(trace))
        return path

    def _hop(self, trace: Trace) -> Hop:
        column, path, state, _ = trace.spot
        field = self._shown(trace.dataset, column, path) if path else ()
        name = _name(self._places.name(trace.dataset), column, field)
        if trace.via is None:
            return Hop(name, state.word, gap=trace.gap)
        operation, job, at, cluster, lineage = trace.via
        if lineage and (run := self._last_run(lineage)):
            job, at, cluster = run
        if at is not None:
            self.runs.add((job, at))
        return Hop(name, state.word, operation, job, at, cluster, trace.gap, not lineage)

    def _shown(self, dataset: int, column: str, path: Path) -> Path:
        """A field with no name stands under the one around it. In JSON, a map's keys are names."""
        kind, shown = self._places.types_now(dataset).get(column, ""), []
        for step in path:
            if step == paths.UNNAMED or (step in _UNSHOWN and not is_map(kind)):
                break
            shown += [step] * (step not in _UNSHOWN)
            kind = member(kind, step)
        return tuple(shown)


def _name(table: str, column: str, field: Path) -> str:
    if column in (ANY, ROWS):
        return table
    return paths.shown(f"{table}.{column}", field) if field else f"{table}.{column}"


def _telling(best: dict[Path, Trace]) -> dict[Path, Trace]:
    nested = [
        (place, outer, _RANKS[best[place].spot.state] - _RANKS[best[outer].spot.state])
        for place in best
        for outer in (place[:end] for end in range(1, len(place)))
        if outer in best
    ]
    outdone = {o for _, o, excess in nested if excess > 0 and best[o].spot.state < State.UNKNOWN}
    covered = {p for p, o, excess in nested if excess < 0 or (excess == 0 and o not in outdone)}
    return {place: best[place] for place in best.keys() - outdone - covered} if nested else best


def _extended(path: tuple[Hop, ...], hop: Hop) -> tuple[Hop, ...]:
    """A round that leads back to the same name, as each night's rewrite does, is left out."""
    name = hop.name
    for index, earlier in enumerate(path):
        if earlier.name == name and earlier.state == hop.state:
            return path[: index + 1]
    if len(path) < _MOST_HOPS:
        return (*path, hop)
    half = _MOST_HOPS // 2
    return (*path[:half], Hop("…", path[half].state), *path[half + 2 :], hop)
