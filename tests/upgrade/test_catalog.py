"""What release 0.1.0 left undelivered arrives, and an Atlas that it filled gains no duplicate."""

from collections import Counter

import pytest

from spark_atlas_bridge.api import purging
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from tests.support.values import run, write
from tests.upgrade.conftest import FOLDER
from tests.upgrade.make_fixtures import FIXTURES

DAY = 86_400_000
LAST_NIGHT = max(int(path.name.split("-")[0]) for path in (FIXTURES / "spool").glob("*.jsonl"))

# Sends with release 0.1.0 what the store has a receipt for, and the table of a pending rename.
FILL = """
import os
from dataclasses import replace
from spark_atlas_bridge import naming, rewriting, settings
from spark_atlas_bridge.destinations import atlas
from spark_atlas_bridge.store import Store

ours = settings.load({}, os.environ)
with Store.open(ours) as store:
    query = "SELECT process_key FROM receipts JOIN targets ON id = target WHERE cluster != 'dev'"
    delivered = {key for (key,) in store.database.rows(query)}
    names = naming.table(["dw", "archive"]), naming.table(["dw", "live"])
    writes = [store._graph._with_datasets(each.write) for each in store.processes.all(True)]
    writes = [rewriting.renamed_write(each, *names) for each in writes]
    atlas.connect(ours).deliver([each for each in writes if each.lineage.key in delivered])
"""
PENDING = {
    ("raw.orders.id", "dw.pending.id"),
    ("raw.orders.id", "dw.refused.id"),
    ("raw.rates0.id", "dw.archive.id"),
    ("raw.orders.id", "dw.loaded.id"),
}


def id_edges(atlas, *tables):
    return {edge for edge in atlas.column_edges(*tables) if edge[1].endswith(".id")}


def test_an_atlas_that_the_first_release_filled(cli, old, released, atlas, monkeypatch):
    old.point_at(atlas)
    cli.environ = atlas.environ
    released.python("-c", FILL, environ={**atlas.environ, "SPARK_ATLAS_STORE": str(old.store)})
    live = atlas.get("dw.live")["guid"]
    untouched = [each["guid"] for each in atlas.processes("dw.daily")]

    cli("flush", "--release-held", "--spool", old.spooled())

    assert list(old.spool.glob("*.jsonl")) == []
    assert id_edges(atlas, "dw.pending", "dw.refused", "dw.archive", "dw.loaded") >= PENDING
    assert id_edges(atlas, "dw.held") == {("dw.tmp_rows.id", "dw.held.id")}
    assert atlas.get("dw.archive")["guid"] == live
    assert [each["guid"] for each in atlas.processes("dw.daily")] == untouched
    ends = Counter(key[1:] for key in atlas.graph().elements() if isinstance(key, tuple))
    assert [each for each, count in ends.items() if count > 1 and "?" not in str(each)] == []
    assert [is_superseded(each) for each in atlas.processes("dw.archive")] == [False]
    assert [is_superseded(each) for each in atlas.processes("dw.loaded")] == [True, True, False]

    # As the docs say: the job runs once more, and then what has not run is purged.
    later = LAST_NIGHT + 10 * DAY
    monkeypatch.setattr(purging, "now", lambda: later)
    night = write("dw.loaded", {"id": "/tmp/site/exports.id"}, run(later))
    with Store(old.store) as store:
        store.commit([night], Route.of(atlas.settings()))
    cli("flush")
    *_, folded = atlas.processes("dw.loaded")
    listed = cli.json("purge", "--job", "nightly", "--not-run-for", "2d", "--yes")

    assert [each["guid"] for each in atlas.processes("dw.loaded")] == [folded["guid"]]
    assert [f"{FOLDER}/2031/03/02"] in [each["outputs"] for each in listed]
    assert "2031" not in cli("purge", "--since", "2001-01-01").stdout


def is_superseded(process):
    return process["attributes"]["name"].startswith("(superseded)")


@pytest.mark.parametrize("times", [1, 2])
def test_a_spool_whose_store_is_lost(cli, old, fake_atlas, times):
    old.point_at(fake_atlas)
    old.store.unlink()
    cli.environ = fake_atlas.environ
    for _ in range(times):
        cli("flush", "--spool", old.spooled())
    tables = "dw.pending", "dw.refused", "dw.loaded"
    assert id_edges(fake_atlas, *tables) == PENDING - {("raw.rates0.id", "dw.archive.id")}
    assert {e["outputs"][0] for e in cli.json("export")} == {*tables, "dw.daily", FOLDER}
    assert [name for name in fake_atlas.names("DataSet") if "2031" in name] == []


def test_a_spooled_copy_of_what_the_first_release_has_delivered_since_ends_no_flow(cli, old):
    old.sql("DELETE FROM outbox")
    before = cli.edges()
    cli("flush", "--spool", old.spooled("changes"), status=1)
    assert list(old.spool.glob("*.jsonl")) == []
    assert before - cli.edges() == {f"dw.pending.{n} <- raw.rates0.{n}" for n in ("id", "amount")}
