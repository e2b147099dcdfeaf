"""Takes applications into a store, and reads back all that it has concluded."""

from spark_atlas_bridge.ingest.recording import Recording
from spark_atlas_bridge.settings import load
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store.processes import Scope

SETTINGS = load({}, {})


def record(store, events, settings=SETTINGS):
    """As a worker would, a statement at a time."""
    recording = Recording(store, Route.of(settings), settings, events[0].run.application)
    for event in events:
        recording.accept([event])
    recording.end(complete=True)


def record_mixed(store, events, settings=SETTINGS):
    """As flushes would that meet the applications' records in any order, and some of them twice."""
    recordings = {}
    for event in events:
        application = event.run.application
        if application not in recordings:
            recordings[application] = Recording(store, Route.of(settings), settings, application)
        recordings[application].accept([event])
    for recording in recordings.values():
        recording.end(complete=False)


def flows(store, warehouse, ended=False):
    return {
        f"{warehouse.short(process.lineage.output)} <- {warehouse.short(source)}"
        for process in store.processes.all(ended=ended)
        for source in process.lineage.inputs
    }


def conclusions(store, times):
    """Every process, ended ones too, at each of the times."""
    return [sorted(map(repr, store.processes.all(Scope(at), ended=True))) for at in times]
