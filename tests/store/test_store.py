import multiprocessing
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_atlas_bridge import codec
from spark_atlas_bridge.errors import StoreError
from spark_atlas_bridge.lineage.events import Change, Describe, Remove, Target
from spark_atlas_bridge.lineage.model import Column, Dataset, DatasetId, Gap, System
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Parcel, Store, database
from spark_atlas_bridge.store.processes import Scope
from tests.support.values import (
    column,
    dataset,
    overwrite,
    queued,
    rename,
    run,
    stored_edges,
    truncate,
    write,
)

TARGET = Target("atlas", "http://127.0.0.1:1", "primary")
ROUTE = Route((TARGET,), "primary")


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "new" / "store.db") as opened:
        yield opened


@settings(max_examples=40)
@given(st.from_type(Change))
def test_every_change_survives_encoding(change):
    assert codec.decode_change(codec.encode(change)) == change


def test_a_process_reads_back_whole(store):
    written = write(
        "d.t",
        {"b": "s.a.x s.b.y", "a": ""},
        run(),
        indirect=(column("s.c.k"),),
        gaps=(Gap("an RDD", "a"),),
        star_inputs=(dataset("s.a"),),
        sql="SELECT ?",
    )
    store.commit([replace(written, rows=7)], ROUTE)
    (process,) = store.processes.all()
    assert (process.lineage, process.rows, process.jobs) == (
        written.lineage.bare(),
        7,
        ("nightly",),
    )
    assert store.datasets.get(dataset("s.a")).columns == (Column("x", "string"),)


def test_the_file_is_private(store):
    assert store.database.path.stat().st_mode & 0o077 == 0


def test_reruns_are_one_process_and_one_outbox_record_with_the_newest_facts(store):
    for at in (1, 3, 2):
        store.commit([write("d.t", {"x": "s.t.x"}, run(at), sql=f"run {at}")], ROUTE)
    assert [each.lineage.sql for each in store.processes.all()] == ["run 3"]
    assert [each.lineage.sql for each in queued(store, TARGET)] == ["run 3"]


def test_a_description_keeps_what_a_newer_one_does_not_know(store):
    table = dataset("d.t")
    full = Dataset(table, (Column("a", "int"), Column("gone", "int")), owner="ana")
    bare = Dataset(table, (Column("a"),), comment="daily")
    store.commit([Describe(run(2), bare), Describe(run(1), full)], ROUTE)
    expected = Dataset(table, (Column("a", "int"),), owner="ana", comment="daily")
    assert store.datasets.get(table) == expected


def test_a_job_adds_to_an_imported_database_table_and_replaces_nothing(store):
    table = DatasetId(System.RDBMS, ("shop", "t"), "mysql", "db:3306")
    imported = (Column("a", "varchar(9)", comment="key"), Column("b", "int"))
    seen = Dataset(table, (Column("a", "string"), Column("c", "bigint")))
    job = write("d.t", {"x": ""}, run(2))
    job = replace(job, lineage=replace(job.lineage, inputs=(table,), datasets=(seen,)))
    store.commit([Describe(run(1), Dataset(table, imported)), job], ROUTE)
    assert store.datasets.get(table).columns == (*imported, Column("c", "bigint"))


def _drive(path, driver):
    with Store(path) as store:
        for number in range(25):
            store.commit([write(f"d.t{driver}_{number}", {"x": "s.t.x"})], ROUTE)


def test_eight_drivers_create_and_share_one_store_without_loss(tmp_path):
    path = tmp_path / "store.db"
    with multiprocessing.get_context("spawn").Pool(8) as pool:
        pool.starmap(_drive, [(path, driver) for driver in range(8)])
    with Store(path) as store:
        assert len(stored_edges(store)) == len(queued(store, TARGET)) == 200


def test_a_full_disk_is_reported_and_the_store_stays_usable(store):
    pages = store.database.value("PRAGMA page_count")
    store.database.rows(f"PRAGMA max_page_count = {pages}")
    large = write("d.t", {"x": "s.t.x"}, sql="x" * 100_000)
    with pytest.raises(StoreError, match="full"):
        store.commit([large], ROUTE)
    store.database.rows("PRAGMA max_page_count = 100000")
    assert stored_edges(store) == set()
    store.commit([large], ROUTE)
    assert stored_edges(store) == {"d.t.x <- s.t.x"}


def test_a_locked_store_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_TIMEOUT", 0.01)
    with Store(tmp_path / "s.db") as one, Store(tmp_path / "s.db") as other:
        with one.database.transaction(), pytest.raises(StoreError, match="locked"):
            other.commit([write("d.t", {"x": "s.t.x"})], ROUTE)
        other.commit([write("d.t", {"x": "s.t.x"})], ROUTE)
        assert stored_edges(one) == {"d.t.x <- s.t.x"}


@pytest.mark.parametrize(
    ("statement", "message"),
    [("CREATE TABLE theirs (a)", "another program"), ("PRAGMA user_version = 999", "newer")],
)
def test_a_file_that_is_not_ours_to_change_is_left_alone(tmp_path, statement, message):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(statement)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        Store(path)
    assert path.read_bytes() == before


def test_without_a_home_the_store_is_in_a_private_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = database.locate("").parent
    assert (folder.parent, folder.stat().st_mode & 0o777) == (tmp_path, 0o700)
    folder.chmod(0o777)
    with pytest.raises(StoreError, match="not private"):
        database.locate("")


def test_text_that_is_not_unicode_is_stored(store):
    odd = write("d.t\udcff", {"x\ud83d": "s.t.y\ud83d"}, run(job="j\udce9"), sql="a \ud83d")
    store.commit([odd, odd], ROUTE)
    assert len(stored_edges(store)) == 1
    assert [each.lineage.bare() for each in queued(store, TARGET)] == [odd.lineage.bare()]


def test_a_purged_process_is_not_sent_by_a_later_flush(store):
    written, nowhere = write("d.t", {"x": "s.t.x"}), Target.nowhere("primary")
    removal = Remove(run(2), dataset("d.t"), written.lineage.key)
    store.commit([written], ROUTE.to([nowhere]))
    store.commit([removal], ROUTE)
    store.outbox.readdress(ROUTE.targets, store.outbox.batch(nowhere, 100))
    assert queued(store, TARGET) == [removal]


def test_a_replayed_rename_leaves_the_next_table_of_that_name_alone(store):
    renamed = rename("d.a", "d.b", run(2))
    store.commit([write("d.a", {"x": "s.old.x"}), renamed], ROUTE)
    store.commit([write("d.a", {"x": "s.new.x"}, run(3))], ROUTE)
    store.adopt([Parcel(renamed, ROUTE)])
    assert stored_edges(store) == {"d.b.x <- s.old.x", "d.a.x <- s.new.x"}


def test_a_spooled_copy_does_not_undo_a_purge(store):
    written = write("d.t", {"x": "s.t.x"})
    removal = Remove(run(2), dataset("d.t"), written.lineage.key)
    store.commit([removal], ROUTE)
    store.adopt([Parcel(written, ROUTE)])
    assert (queued(store, TARGET), stored_edges(store, superseded=True)) == ([removal], set())
    store.commit([replace(written, run=run(3))], ROUTE)
    assert stored_edges(store) == {"d.t.x <- s.t.x"}


def test_a_run_in_one_cluster_changes_nothing_in_another(store):
    dev = Route((TARGET._replace(cluster="dev"),), "dev")
    store.commit([overwrite("d.t", {"x": "s.prod.x"}), write("/lake", {"x": "s.prod.x"})], ROUTE)
    store.commit([overwrite("d.t", {"x": "s.dev.x"}, run(2))], dev)
    store.commit([write("/lake", {"x": "s.dev.x"}, run(2))], dev)
    store.commit([write("d.u", {"x": "/lake.x"}, run(3))], ROUTE)
    in_prod = store.processes.writing(dataset("d.t"), Scope(cluster="primary"))
    assert [str(*each.lineage.inputs) for each in in_prod] == ["s.prod"]
    assert "dev" not in repr(queued(store, TARGET))


def test_a_new_dataset_does_not_inherit_the_past_of_a_forgotten_one(store):
    store.commit([truncate("d.gone", run(9)), Remove(run(9), dataset("d.gone"))], ROUTE)
    store.commit([Describe(run(1), Dataset(dataset("d.t"))), write("d.t", {"x": "s.t.x"})], ROUTE)
    assert stored_edges(store) == {"d.t.x <- s.t.x"}


def test_a_store_in_the_home_of_an_unknown_user_is_reported():
    with pytest.raises(StoreError, match="~nobody-here"):
        database.locate("~nobody-here/store.db")
