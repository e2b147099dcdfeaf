"""A pipeline's records go into a store, and its current graph comes out in short names."""

import random
from collections import Counter

from spark_atlas_bridge import destinations
from spark_atlas_bridge.ingest.application import Application
from spark_atlas_bridge.ingest.recording import Recording
from spark_atlas_bridge.ingest.statements import StatementReader
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route, targets
from spark_atlas_bridge.store import Store
from tests.dye.names import short_name
from tests.dye.oracle import WHOLE, Edge
from tests.dye.pipelines import COLUMNS
from tests.scenarios import views
from tests.support.values import queued

DEFAULTS = Settings()


def events_of(ran):
    """For each record, its application's id and its events."""
    applications = [Application(f"id{n}", f"app{n}", "owner", {}, {}) for n in (0, 1)]
    readers = [StatementReader(DEFAULTS, each.run(DEFAULTS.job)) for each in applications]
    return [(applications[n].id, readers[n].read(record)) for n, record in ran.records]


def take_in(store, events, settings=DEFAULTS):
    """As workers do: record by record, and each application ends after its last."""
    left = Counter(application for application, _ in events)
    recordings = {each: Recording(store, Route.of(settings), settings, each) for each in left}
    for application, of_record in events:
        recordings[application].accept(of_record)
        left[application] -= 1
        if not left[application]:
            recordings[application].end(complete=True)


def graph_of(events):
    with Store(None) as store:
        take_in(store, events)
        return current_graph(store)


def shuffled_twice(events, seed=1):
    return random.Random(seed).sample(events * 2, len(events) * 2)


def current_graph(store, database=""):
    return {
        edge
        for process in store.processes.all()
        if database in str(process.lineage.output)
        for edge in _edges(process.lineage)
    }


def _edges(lineage):
    target = short_name(str(lineage.output))
    for source in lineage.inputs:
        yield Edge(short_name(str(source)), WHOLE, target, WHOLE)
    for column in lineage.columns:
        for source in column.sources if column.target.name in COLUMNS else ():
            yield Edge(short_name(str(source.dataset)), source.name, target, column.target.name)


def deliver(atlas, events, one_store):
    """From one store, or from an empty one for each application, as in cluster mode."""
    settings = atlas.settings()
    (target,) = targets(settings)
    by_end = reversed(dict.fromkeys(application for application, _ in reversed(events)))
    shares = [events] if one_store else [[e for e in events if e[0] == one] for one in by_end]
    for share in shares:
        with Store(None) as store:
            take_in(store, share, settings)
            destinations.connect(target, settings).deliver(queued(store, target))


def active_graph(atlas):
    tables, columns = views.of_atlas(atlas)._edges()
    edges = {Edge(short_name(one), WHOLE, short_name(other), WHOLE) for one, other in tables}
    for ends in columns:
        (source, old), (target, new) = (each.rsplit(".", 1) for each in ends)
        if new in COLUMNS:
            edges.add(Edge(short_name(source), old, short_name(target), new))
    return edges
