"""The operations that only read the store.

`as_of` asks about an earlier moment, such as "2031-03-04T22:00" or "12h". `cluster=` picks one of
the store's clusters. Each answer has a `basis`, which says what it rests on and where it was cut.
With `collector=` and `collector_token_file=` in place of `store=`, a collector gives the answer.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from spark_atlas_bridge.answers import impact as breaking
from spark_atlas_bridge.answers import names, walks
from spark_atlas_bridge.answers.edges import Direction
from spark_atlas_bridge.api.arguments import (
    NOT_FOR_QUESTIONS,
    SELECTING,
    Age,
    Moment,
    age,
    chosen_cluster,
    moment,
    names_cluster,
    settings_without,
)
from spark_atlas_bridge.api.remote import question
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.settings import find
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.store.values import earliest_kept
from spark_atlas_bridge.times import now, timestamp

if TYPE_CHECKING:  # each of these is imported only by the function that needs it
    from spark_atlas_bridge.answers.export import Export
    from spark_atlas_bridge.answers.exposure import Exposure
    from spark_atlas_bridge.answers.history import History
    from spark_atlas_bridge.answers.unused import Unused
    from spark_atlas_bridge.answers.usage import Usage
    from spark_atlas_bridge.answers.why import Outcomes
    from spark_atlas_bridge.viewer import Page

SINCE = "100d"  # a quarter, and some days to spare
UNUSED_FOR = "90d"


@question("answers.walks.Walk")
def upstream(
    name: str, depth: int | None = None, *, as_of: Moment | None = None, **settings: object
) -> walks.Walk:
    """Lists where a table, column or field comes from, at most `depth` steps away.

    For example: `[step.name for step in upstream("dw.orders.total")]`.
    """
    return _walk(Direction.UPSTREAM, name, depth, as_of, settings)


@question("answers.walks.Walk")
def downstream(
    name: str, depth: int | None = None, *, as_of: Moment | None = None, **settings: object
) -> walks.Walk:
    """Lists where a table, column or field ends up, at most `depth` steps away.

    For example: `[step.name for step in downstream("crm.people.email") if not step.concealed]`.
    """
    return _walk(Direction.DOWNSTREAM, name, depth, as_of, settings)


@question("answers.impact.Impact")
def impact(
    name: str, depth: int | None = None, *, since: Moment = SINCE, **settings: object
) -> breaking.Impact:
    """Lists what breaks if a table, column or field goes. Ended flows and queries count `since`.

    For example: `{each.job for each in impact("shop.orders.status", since="400d")}`.
    """
    earliest = moment(since, "--since")
    with _asking(settings) as (store, scope):
        start = names.find(store, name, scope.cluster)
        return breaking.impact(store, scope, start, earliest, depth)


@question("answers.exposure.Exposure")
def exposure(
    *asked: str, tag: str | Sequence[str] = (), as_of: Moment | None = None, **settings: object
) -> Exposure:
    """Lists where the values of tables, columns or fields lie now, or of all that bears a `tag`.

    For example: `[each.name for each in exposure("crm.people.email") if each.state == "readable"]`.
    """
    from spark_atlas_bridge.answers import exposure as tracing
    from spark_atlas_bridge.answers.exposure.asking import starts

    concealers, others = _concealers_apart(settings)
    with _asking(others, as_of) as (store, scope):
        nodes, notes = starts(store, scope, asked, [tag] if isinstance(tag, str) else tag or ())
        return tracing.exposure(store, scope, nodes, concealers, notes)


@question("answers.history.History")
def history(name: str, **settings: object) -> History:
    """Lists what happened to a table, column or field, newest first.

    For example: `[each.detail for each in history("dw.orders") if each.event == "failure"]`.
    """
    from spark_atlas_bridge.answers import history as telling

    with _asking(settings) as (store, scope):
        return telling.history(store, scope, names.find(store, name, scope.cluster))


@question("answers.usage.Usage")
def usage(name: str, *, since: Moment | None = None, **settings: object) -> Usage:
    """Lists who reads a table, column or field in queries that write nothing, the latest first.

    For example: `{each.user for each in usage("crm.people.email", since="30d")}`.
    """
    from spark_atlas_bridge.answers import usage as listing

    earliest = 0 if since is None else moment(since, "--since")
    with _asking(settings) as (store, scope):
        return listing.usage(store, scope, names.find(store, name, scope.cluster), earliest)


@question("answers.unused.Unused")
def unused(*, for_: Age = UNUSED_FOR, **settings: object) -> Unused:
    """Lists the tables and columns that are written and not read, and the flows that have stopped.

    For example: `[each.name for each in unused(for_="180d") if each.certain]`.
    """
    from spark_atlas_bridge.answers import unused as listing

    since = max(now() - age(for_, "--for"), 0)
    with _asking(settings) as (store, scope):
        return listing.unused(store, scope, since)


@question("answers.export.Exported")
def export(*, all: bool = False, as_of: Moment | None = None, **settings: object) -> Export:
    """Gives the current processes, and with `all` the ended ones too, as they are iterated over.

    For example: `[process.lineage.as_json() for process in export()]`.
    """
    from spark_atlas_bridge.answers.export import Export

    with _asking(settings, as_of) as (store, scope):
        return Export(store.database.path, scope, all)


@question("viewer.Page")
def graph(
    name: str | None = None,
    depth: int | None = None,
    *,
    as_of: Moment | None = None,
    **settings: object,
) -> Page:
    """Makes the graph page, which shows inline in a notebook.

    For example: `graph("dw.orders", depth=2).save("lineage.html")`.
    """
    from spark_atlas_bridge import viewer

    concealers, others = _concealers_apart(settings)
    with _asking(others, as_of) as (store, scope):
        return viewer.page(store, scope, name, depth, concealers)


@question("answers.why.Outcomes")
def why(table: str, **settings: object) -> Outcomes:
    """Lists what became of the recent writes to a table, newest first.

    For example: `why("dw.orders")[0].state`.
    """
    from spark_atlas_bridge.answers import why as explaining

    loaded = settings_without(SELECTING, settings)
    with Store.open(loaded, create=False) as store:
        cluster = loaded.cluster if names_cluster(settings) else None
        return explaining.why(store, loaded, table, cluster)


def _walk(
    direction: Direction,
    name: str,
    depth: int | None,
    as_of: Moment | None,
    settings: Mapping[str, object],
) -> walks.Walk:
    concealers, others = _concealers_apart(settings)
    with _asking(others, as_of) as (store, scope):
        start = names.find(store, name, scope.cluster)
        return walks.walk(store, scope, start, direction, depth, concealers)


def _concealers_apart(given: Mapping[str, object]) -> tuple[Sequence[str], dict[str, object]]:
    """For the questions that tell what is concealed, and so can honour that setting."""
    concealers = settings_without(NOT_FOR_QUESTIONS - {"concealers"}, given).concealers
    return concealers, {k: v for k, v in given.items() if find(k) is not find("concealers")}


@contextmanager
def _asking(
    given: Mapping[str, object], as_of: Moment | None = None
) -> Iterator[tuple[Store, Scope]]:
    settings = settings_without(NOT_FOR_QUESTIONS, given)
    at = None if as_of is None else moment(as_of, "--as-of", inclusive=True)
    with Store.open(settings, create=False) as store:
        scope = Scope(cluster=chosen_cluster(store, settings, given))
        if at is not None and at < (kept := earliest_kept(store.database)):
            raise UsageError(
                f"The store keeps the past only from {timestamp(kept)}. Give a later --as-of."
            )
        yield store, scope if at is None else scope._replace(at=at)
