"""Applications that run night after night against one store."""

from dataclasses import replace
from itertools import count

from spark_atlas_bridge import settings as settings_module
from spark_atlas_bridge.ingest.recording import Recording
from spark_atlas_bridge.lineage.events import Describe, Rename, Write
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from tests.support.values import (
    dataset,
    edges,
    queued,
    run,
    write,
)


class Site:
    """A store, and applications that run against it."""

    def __init__(self, path):
        self.store = Store(path)
        self._clock = count(1)
        self.configure()

    def configure(self, **chosen):
        self.settings = settings_module.load(chosen, {})
        self.route = Route.of(self.settings)

    def start(self, *events, application="app"):
        """Events that were given no run of their own follow each other, a millisecond apart."""
        recording = Recording(self.store, self.route, self.settings, application)
        for event in events:
            recording.accept(
                [replace(event, run=run(next(self._clock))) if event.run == run() else event]
            )
        return recording

    def run(self, *events, complete=True):
        application = events[0].run.application
        self.start(*events, application=application).end(complete)

    def sent(self, kind=Write | Describe | Rename):
        return [
            each for each in queued(self.store, self.route.targets[0]) if isinstance(each, kind)
        ]

    def sent_edges(self):
        return edges(each.lineage for each in self.sent(Write))


def night(number, job="nightly", certain=True):
    return run(number * 1000, job, f"{job}-{number}", certain)


OLD, NEW = {"r": "raw.rates.r"}, {"r": "raw.rates2.r"}


OLD_EDGE, NEW_EDGE = "mart.t.r <- raw.rates.r", "mart.t.r <- raw.rates2.r"


def in_order(number, *events):
    """The events as one night's application runs them, a millisecond apart."""
    by = night(number)
    return [replace(each, run=replace(by, at=by.at + n)) for n, each in enumerate(events)]


def like(table, template):
    made = write(table, {}, operation=Operation.CREATE_TABLE_LIKE)
    return replace(made, lineage=replace(made.lineage, inputs=(dataset(template),)))
