"""Who has queried the places that hold a value, and what they got of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from spark_atlas_bridge.answers import field_names
from spark_atlas_bridge.answers.exposure.listing import Holder, Seen
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.answers.queries import Found, Queries, how_of
from spark_atlas_bridge.lineage.concealers import in_use
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.states import WORDS
from spark_atlas_bridge.lineage.uses import INDIRECT, NAMED, Use
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import Scope

_, _UNKNOWN, _CONCEALED, _DERIVED = WORDS


def with_readers(
    store: Store, scope: Scope, holders: list[Holder], concealers: Sequence[str]
) -> list[Holder]:
    queries = Queries(store, scope)
    if queries.usage.is_empty():
        return holders
    names = Names(store.database)
    rows = {name: names.row(name) or 0 for name in {each.dataset for each in holders}}
    nodes = [
        Node(
            rows[e.dataset], e.dataset, e.column, (*field_names.split(e.field),) if e.field else ()
        )
        for e in holders
    ]
    found: dict[Node, list[Found]] = defaultdict(list)
    for each in queries.of(nodes):
        found[each.node].append(each)
    return [
        holder._replace(readers=_seen(holder, found[node], concealers)) if node in found else holder
        for holder, node in zip(holders, nodes, strict=True)
    ]


def _seen(holder: Holder, found: Sequence[Found], concealers: Sequence[str]) -> tuple[Seen, ...]:
    readers: dict[tuple[str, str], Seen] = {}
    for _, _, (_, job, user, reads, last), uses in found:
        states = [_state(holder.state, in_use(use, concealers)) for use in uses if use.how != NAMED]
        if states:
            known = readers.get((job, user), Seen(job, user, 0, 0, _DERIVED))
            state = min(known.state, *states, key=WORDS.index)
            last, reads = max(last, known.last_read), reads + known.reads
            readers[job, user] = Seen(job, user, last, reads, state)
    return tuple(sorted(readers.values(), key=lambda e: (WORDS.index(e.state), e.user, e.job)))


def _state(held: str, use: Use) -> str:
    """What is concealed where it lies may be opened by a query that decrypts."""
    how = _DERIVED if use.how == INDIRECT else how_of(use)
    if held == _CONCEALED and (use.how == Effect.OPENED or how == _UNKNOWN):
        return _UNKNOWN
    return max(held, how, key=WORDS.index)
