"""What an import commits to the store, from a catalog that is a list."""

from dataclasses import replace
from itertools import count

import pytest

from spark_atlas_bridge.importers import recording
from spark_atlas_bridge.importers.recording import Import
from spark_atlas_bridge.importers.source import Selection
from spark_atlas_bridge.lineage.events import Target
from spark_atlas_bridge.lineage.model import Column, Dataset, Operation, TableType
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from tests.support.values import dataset, queued, stored_edges, write

ATLAS = Target("atlas", "http://127.0.0.1:1", "primary")
PURVIEW = ATLAS._replace(kind="purview")
TABLE = Dataset(dataset("d.t"), (Column("x", "int"),), TableType.MANAGED)
VIEW = replace(TABLE, id=dataset("d.v"), type=TableType.VIEW)


class Listed:
    origin = "list"

    def __init__(self, findings):
        self.read = lambda: iter(findings)

    def is_gone(self, dataset):
        return True


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setattr(recording, "now", count(recording.now()).__next__)
    with Store(None) as opened:
        yield opened


def imported(store, *findings, targets=(ATLAS,), remove_missing=False):
    """Returns the report, and the kinds of change that each target is sent."""
    selection = Selection(Route(targets, "primary"))
    report = Import(Listed(findings), selection, store).run(remove_missing, lambda _: None)
    sent = [[type(each).__name__ for each in queued(store, target)] for target in targets]
    store.outbox.remove([q for t in targets for batch in store.outbox.batches(t) for q in batch])
    return report, sent


def view_on(source):
    return write("d.v", {"x": source}, operation=Operation.CREATE_VIEW, replaces_all=True).lineage


def test_a_table_is_sent_again_only_when_it_changed_or_to_a_new_target(store):
    changed = replace(TABLE, comment="new")
    assert [imported(store, each)[1] for each in (TABLE, TABLE, changed)] == [
        [["Describe"]],
        [[]],
        [["Describe"]],
    ]
    report, sent = imported(store, changed, targets=(ATLAS, PURVIEW))
    assert (report.changed, sent) == ({TABLE.id}, [[], ["Describe"]])


def test_a_redefined_view_ends_its_old_flow_and_allows_its_retirement(store):
    imported(store, VIEW, view_on("d.a.x"))
    assert imported(store, VIEW, view_on("d.b.x"))[1] == [["Write", "Retire"]]
    assert stored_edges(store) == {"d.v.x <- d.b.x"}


def test_a_view_that_is_gone_is_removed_and_can_come_back(store):
    imported(store, TABLE, VIEW, view_on("d.t.x"))
    report, sent = imported(store, TABLE, remove_missing=True)
    assert (report.removed, sent[0][-2:]) == ({VIEW.id}, ["Remove", "Remove"])
    assert stored_edges(store) == set()
    (sent,) = imported(store, TABLE, VIEW, view_on("d.t.x"))[1]
    assert sorted(sent) == ["Describe", "Retire", "Write"]
    assert stored_edges(store) == {"d.v.x <- d.t.x"}


def test_a_table_that_takes_a_views_name_loses_its_lineage(store):
    imported(store, VIEW, view_on("d.t.x"))
    table = replace(TABLE, id=VIEW.id)
    assert imported(store, table)[1][0][-2:] == ["Remove", "Describe"]
    assert (stored_edges(store), imported(store, table)[1]) == (set(), [[]])
