"""Who reads a table, column or field in queries that write nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spark_atlas_bridge.answers.basis import Basis, basis
from spark_atlas_bridge.answers.edges import VIEWS, Direction, Edges, reading
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.answers.queries import HOWS, Found, Queries
from spark_atlas_bridge.answers.watching import Watch
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.lineage.uses import UNKNOWN
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.words import counted


class Reader(NamedTuple):
    """One user's queries in one job."""

    name: str
    job: str
    user: str
    last_read: int  # epoch milliseconds
    reads: int
    how: str  # one of `HOWS`, by the query that shows most
    columns: tuple[str, ...] = ()  # of a table, those that were used; `*` may be any
    through: tuple[str, ...] = ()  # the other names under which it was read


class Usage(list[Reader]):
    """The latest reader first."""

    name: str
    basis: Basis

    def __init__(self, readers: Iterable[Reader], name: str, rests_on: Basis) -> None:
        super().__init__(readers)
        self.name = name
        self.basis = rests_on


def usage(store: Store, scope: Scope, start: Node, since: int = 0) -> Usage:
    with reading(store, scope) as edges:
        queries = Queries(store, scope, since)
        found = queries.of([start])
        in_views = queries.of(list(_views_over(edges, start)))
        found += {e.tally: e for e in in_views if not e.shape.sees_into_views}.values()
        names = Names(store.database).of({each.shape.dataset for each in found})
        groups = defaultdict(list)
        for each in found:
            groups[each.tally.job, each.tally.user].append(each)
        readers = [_reader(start, group, names) for group in groups.values()]
        readers.sort(key=lambda each: (-each.last_read, each.job, each.user))
        notes = [*Watch(store, scope, since).notes(), *_writers(edges, start)]
        runs = ((each.job, each.last_read) for each in readers)
        return Usage(readers, start.name, basis(store, scope, runs, notes, start))


def _reader(start: Node, found: Sequence[Found], names: dict[int, str]) -> Reader:
    own = [use for each in found if each.node is start for use in each.uses]
    columns = {use.column or "*" for use in own} if not start.column else ()
    # Behind a view that was not looked into, the view's own expressions are not accounted for.
    hows = [each.how if each.node is start else UNKNOWN for each in found]
    return Reader(
        start.name,
        found[0].tally.job,
        found[0].tally.user,
        max(each.tally.last for each in found),
        sum(each.tally.reads for each in found),
        min(hows, key=HOWS.index),
        tuple(sorted(columns)),
        tuple(sorted({names[each.shape.dataset] for each in found} - {start.table})),
    )


def _views_over(edges: Edges, start: Node) -> Iterator[Node]:
    """An event log shows only the view that a query named."""
    seen, level = {start}, [start]
    while level:
        columns = [node for node in level if node.column]
        ways = edges.across(columns, Direction.DOWNSTREAM) + edges.filtering_on(columns)
        ways += edges.next_to([node for node in level if not node.column], Direction.DOWNSTREAM)
        views = {e.far for e in ways if e.process.operation in VIEWS and e.process.is_current}
        level = list(views - seen)
        seen |= views
        yield from level


def _writers(edges: Edges, start: Node) -> Iterator[str]:
    ways = edges.across([start], Direction.DOWNSTREAM)
    ways += edges.filtering_on([start]) if start.column else []
    flows = (each.process for each in ways)
    if jobs := {f.job for f in flows if f.is_current and f.operation != Operation.LOCATION}:
        yield f"Writes and views of {counted(len(jobs), 'job')} read it too. `impact` lists those."
