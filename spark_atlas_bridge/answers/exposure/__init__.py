"""Where a value lies now, along paths that respect time.

`reach` first finds where it could be at all. `contents` then replays the facts of those datasets
as they were stated, so a staging table or an old name is a dataset like any other.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from spark_atlas_bridge.answers.basis import Basis, at_most_ten, basis
from spark_atlas_bridge.answers.exposure import marks
from spark_atlas_bridge.answers.exposure.contents import Contents
from spark_atlas_bridge.answers.exposure.listing import Holder, Hop, Listing, Seen
from spark_atlas_bridge.answers.exposure.marks import Spot, Trace, Via
from spark_atlas_bridge.answers.exposure.origins import Origins
from spark_atlas_bridge.answers.exposure.places import Places
from spark_atlas_bridge.answers.exposure.reach import Reach
from spark_atlas_bridge.answers.exposure.readers import Readers
from spark_atlas_bridge.answers.exposure.seen import with_readers
from spark_atlas_bridge.answers.exposure.standing import Standing
from spark_atlas_bridge.answers.exposure.structs import MAY_BE_RENAMED, lacks
from spark_atlas_bridge.answers.exposure.tracks import Tracks
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.answers.watching import Watch
from spark_atlas_bridge.lineage.states import WORDS, State, behind_gap
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.entries import FOREVER
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.store.readings import Readings
from spark_atlas_bridge.store.values import earliest_kept
from spark_atlas_bridge.times import timestamp
from spark_atlas_bridge.words import counted

__all__ = ["Exposure", "Holder", "Hop", "Seen", "exposure"]

_ALL = -1
_MOST_NAMED = 10
_RANKS = {word: rank for rank, word in enumerate(WORDS)}


@dataclass(frozen=True, slots=True)
class Exposure:
    """Iterates over `holders`: the readable ones first, then by name."""

    holders: list[Holder]
    is_complete: bool  # not so if it ran out of its budget, and may then lack holders
    basis: Basis

    def __iter__(self) -> Iterator[Holder]:
        return iter(self.holders)

    def __len__(self) -> int:
        return len(self.holders)


def exposure(
    store: Store,
    scope: Scope,
    asked: Sequence[Node],
    concealers: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Exposure:
    with store.database.snapshot():
        question = _Question(store, scope, asked, concealers)
        holders = sorted(question.holders(), key=lambda each: (_RANKS[each.state], each.name))
        holders = with_readers(store, scope, holders, concealers)
        cuts = [*notes, *question.cuts(holders), *Watch(store, scope).notes()]
        start = asked[0] if len(asked) == 1 else None
        rests_on = basis(store, scope, question.listing.runs, cuts, start)
    return Exposure(holders, not question.reach.is_cut, rests_on)


class _Question:
    def __init__(
        self, store: Store, scope: Scope, asked: Sequence[Node], concealers: Sequence[str]
    ) -> None:
        self._names = Names(store.database)
        self._is_now = scope.at == FOREVER
        self._kept_since = earliest_kept(store.database)
        self._unread = store.history.unread(_ALL, scope.at)
        self._readings = readings = Readings(store.database, scope)
        self._places = places = Places(store, scope)
        self._readers = readers = Readers(readings, places, concealers)
        tracks = Tracks(places, self._unread)
        origins = Origins(places, tracks, asked)

        def reach(until: int) -> Reach:
            unread = (
                marks.unread(row, each)
                for each in self._unread
                if each.at <= until and (row := self._names.row(each.dataset))
            )
            return Reach(places, readers, readings, until).spread([*origins.traces(), *unread])

        self.reach = reach(scope.at)
        self.listing = Listing(places, readings)
        standing = Standing(readers, readings, self.reach, scope.at)
        expired = cache(lambda: reach(self._kept_since))
        self._contents = Contents(places, tracks, readers, origins, standing, self.reach, expired)

    def holders(self) -> Iterator[Holder]:
        self._places.load(self.reach.held)
        for dataset in self.reach.held:
            found = [self._contents.now(each) for each in self._places.timelines[dataset]]
            if any(found):
                traces = (trace for each in found for trace in each.values())
                yield from self.listing.holders(dataset, chain(*map(self._as_named_now, traces)))
        for name, (at, job, reason, _) in {e.dataset: e for e in reversed(self._unread)}.items():
            if name and not self._names.row(name):  # no other statement has named it
                word = State.UNKNOWN.word
                yield Holder(
                    name, word, (Hop(name, word, marks.UNREAD, job, at, gap=reason),), name
                )

    def _as_named_now(self, trace: Trace) -> list[Trace]:
        dataset, (column, path, state, _) = trace.dataset, trace.spot
        kind = self._places.types_now(dataset).get(column) if path and self._is_now else ""
        if not (kind and lacks(kind, path)):
            return [trace]
        others = self._readers.field_names(dataset, column).other_paths(path)
        spots = (Spot(column, e, behind_gap(state)) for e in others if not lacks(kind, e))
        return [Trace(dataset, e, Via(marks.RENAME), trace, MAY_BE_RENAMED) for e in spots] or [
            trace
        ]

    def cuts(self, holders: Sequence[Holder]) -> Iterator[str]:
        if self.reach.is_cut:
            yield (
                "THIS ANSWER IS NOT COMPLETE: it was cut at its budget, and more places may hold "
                "the value. Ask about fewer names at a time."
            )
        if self._contents.is_cut:
            yield (
                "The past was too long to replay whole, so some flows were followed without regard "
                "to time. That hides nothing, but a listed place may hold the value no more."
            )
        if untimed := sum(not all(hop.is_timed for hop in each.path) for each in holders):
            yield (
                f"For {counted(untimed, 'place')} the path has a flow whose runs are not known, as "
                "it was loaded, linked, imported or has expired. The value may be there."
            )
        if functions := sorted(self._readers.opening - {"aes_decrypt"}):
            yield (
                f"It takes the results of {_some(functions)} to be readable. "
                "--concealers names the functions that conceal."
            )
        if blind := self._blind():
            yield (
                f"Not all sources are known of the writes into {_some(blind)}, which may have "
                "read the value too. `why` shows their gaps."
            )
        yield from at_most_ten(
            f"A statement of {job} at {timestamp(at)} may have written anywhere: {reason}."
            for at, job, reason, dataset in self._unread
            if not dataset
        )
        if self._kept_since:
            yield (
                f"The store keeps the past only from {timestamp(self._kept_since)}. Earlier copies "
                "are found only as far as their flows are still known."
            )

    def _blind(self) -> list[str]:
        """A gap in a whole statement may hide an input."""
        rows = self._readings.with_statement_gaps()
        return sorted({output for lineage, output in rows if lineage not in self.reach.inputs})


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
