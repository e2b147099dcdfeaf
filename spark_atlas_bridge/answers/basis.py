"""What an answer rests on, so that an empty one is not taken for more than it says."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.entries import FOREVER
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.store.runs import Runs
from spark_atlas_bridge.times import timestamp
from spark_atlas_bridge.words import counted

_MOST_NOTES = 10


class Basis(NamedTuple):
    jobs: int  # whose flows the answer holds
    last_seen: int | None  # their latest run, in epoch milliseconds
    notes: tuple[str, ...]  # in sentences: those two, the clusters, and where the answer was cut


def basis(
    store: Store,
    scope: Scope,
    runs: Iterable[tuple[str, int]],
    cuts: Iterable[str] = (),
    start: Node | None = None,
) -> Basis:
    """`runs` has the job and time of all that the answer counts; `cuts` say what it leaves out."""
    latest = dict(sorted(set(runs)))
    last_seen = max(latest.values(), default=None)
    moment = "" if scope.at == FOREVER else f" as of {timestamp(scope.at)}"
    if last_seen is None:
        rests = _of_the_store(store, scope, moment)
    else:
        rests = (
            f"This rests on {counted(len(latest), 'job')}{moment}, "
            f"last seen {timestamp(last_seen)}."
        )
    notes = (rests, *_clusters(store, scope), *_gone(store, scope, start), *cuts)
    return Basis(len(latest), last_seen, notes)


def at_most_ten(notes: Iterable[object]) -> list[str]:
    found = list(map(str, notes))
    more = [f"There are {len(found) - _MOST_NOTES:,} more like that."]
    return found if len(found) <= _MOST_NOTES else found[:_MOST_NOTES] + more


def _of_the_store(store: Store, scope: Scope, moment: str) -> str:
    jobs, last_seen = Runs(store.database, scope.at).extent(scope.cluster)
    if not jobs:
        return f"The store has seen no job write anything{moment}."
    return (
        f"This rests on the {counted(jobs, 'job')} in the store{moment}, "
        f"last seen {timestamp(last_seen)}."
    )


def _clusters(store: Store, scope: Scope) -> Iterator[str]:
    if len(known := store.processes.clusters()) < 2:
        return
    if scope.cluster is None:
        yield f"It covers the clusters {', '.join(known)} together. --cluster picks one."
    else:
        others = ", ".join(each for each in known if each != scope.cluster)
        yield f"It covers the cluster {scope.cluster} only. The store also has {others}."


def _gone(store: Store, scope: Scope, start: Node | None) -> Iterator[str]:
    if start and (at := Runs(store.database, scope.at).dropped_at(start.row, scope.cluster)):
        yield f"{start.table} was dropped or renamed at {timestamp(at)}. `history` has its past."
