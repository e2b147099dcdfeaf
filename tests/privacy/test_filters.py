"""Filters have the last word on all that is sent, whenever and by whomever it was queued."""

import json
import re
import threading

import pytest

from spark_atlas_bridge import codec
from spark_atlas_bridge.destinations.atlas import layout
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe, Skip, Write
from spark_atlas_bridge.lineage.model import Column, Dataset, Family, ForeignKey, Index
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.settings import load
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Parcel, Store
from spark_atlas_bridge.times import now
from tests.support.markers import requested
from tests.support.spark import wait_for
from tests.support.values import column, dataset, overwrite, queued, rename, run, write

SCRIPT = """
CREATE TABLE hr.secret (salary INT) LOCATION '/vault/secret';
CREATE TABLE raw.a (v INT);
CREATE TABLE raw.beside (v INT) LOCATION '/vault/secret/beside';
INSERT OVERWRITE DIRECTORY '/lake/x' USING parquet SELECT salary AS pay, v FROM hr.secret, raw.a;
CREATE TABLE dw.t AS SELECT pay, v FROM parquet.`/lake/x`;
CREATE TABLE dw.unknown AS SELECT * FROM hr.secret_too;
CREATE TABLE dw.unused AS WITH c AS (SELECT salary FROM hr.secret) SELECT v FROM raw.a;
CREATE VIEW dw.open AS SELECT v + v AS twice FROM raw.a;
USE hr;
CREATE VIEW dw.v AS SELECT salary AS pay FROM secret;
CREATE TABLE dw.of_view AS SELECT pay FROM dw.v;
"""
EXCLUDE = ("--exclude", "hr.*,file:/vault/*")


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "job.sql"
    path.write_text(SCRIPT)
    return path


def check(text):
    assert re.findall(r".{0,80}(?:secret|salary|vault).{0,80}", text) == []
    assert "raw.a.v@" in text and "dw.t.pay@" in text and "SELECT v + v AS twice" in text


def queue_for_atlas(cli, script, fake_atlas):
    cli.environ = {**fake_atlas.environ, "SPARK_ATLAS_FLUSH_TIMEOUT": "10ms"}
    with fake_atlas.front.down():
        cli("load", "--send", script, status=1)
        # A sender that is still starting would deliver once Atlas is back.
        wait_for(lambda: all(each.name != "atlas sender" for each in threading.enumerate()))
    cli.environ = fake_atlas.environ


@pytest.mark.parametrize("addressed", [False, True])
def test_flush_filters_what_was_queued_before(cli, script, fake_atlas, addressed):
    queue_for_atlas(cli, script, fake_atlas) if addressed else cli("load", script)
    cli.environ = fake_atlas.environ
    assert "hr.secret.salary@" in cli("flush", "--dry-run").stdout
    fake_atlas.requests.clear()  # even a dry run looks names up
    check(cli("flush", "--dry-run", *EXCLUDE).stdout)
    cli("flush", *EXCLUDE)
    check(requested(fake_atlas))
    assert ("raw.a.v", "dw.t.v") in fake_atlas.column_edges("dw.t")


@pytest.mark.parametrize("addressed", [False, True])
def test_why_names_the_filter_of_a_later_flush(cli, script, fake_atlas, addressed):
    queue_for_atlas(cli, script, fake_atlas) if addressed else cli("load", script)
    cli.environ = fake_atlas.environ
    cli("flush", "--exclude", "dw.unused")
    assert "it matches spark.atlas.exclude" in cli("why", "dw.unused").stdout


@pytest.mark.parametrize("addressed", [False, True])
def test_flush_keeps_what_its_include_does_not_match(cli, script, fake_atlas, addressed):
    queue_for_atlas(cli, script, fake_atlas) if addressed else cli("load", script)
    cli.environ = fake_atlas.environ
    (first,) = cli.json("flush", "--include", "dw.open,raw.a")
    assert fake_atlas.column_edges("dw.open") == {("raw.a.v", "dw.open.twice")}
    assert first["pending"] and "secret" not in requested(fake_atlas)
    assert cli.json("flush")[0]["pending"] == 0
    assert fake_atlas.column_edges("dw.v") == {("hr.secret.salary", "dw.v.pay")}


def test_load_filters_what_the_store_adds(cli, script, fake_atlas, tmp_path):
    cli("load", script, "--cluster", fake_atlas.cluster)
    cli.environ = fake_atlas.environ
    (tmp_path / "later.sql").write_text("CREATE TABLE dw.u AS SELECT pay, v FROM parquet.`/lake/x`")
    cli("load", "--send", tmp_path / "later.sql", "--include", "dw.*,raw.*,file:/lake/*")
    assert fake_atlas.column_edges("dw.u") == {("raw.a.v", "dw.u.v")}
    assert "secret" not in requested(fake_atlas)


def test_link_filters_the_backlog_that_it_delivers(cli, script, fake_atlas):
    queue_for_atlas(cli, script, fake_atlas)
    cli("link", "--from", "raw.a", "--to", "dw.unused", *EXCLUDE)
    check(requested(fake_atlas))


def test_a_job_applies_exclude_to_the_backlog_but_not_include(cli, script, fake_atlas):
    queue_for_atlas(cli, script, fake_atlas)
    given = {"store": cli.store, "exclude": EXCLUDE[1], "include": "mine.*"}
    pipeline = Pipeline(load(given, fake_atlas.environ), "app")
    pipeline.close(30)
    pipeline.store.close()
    check(requested(fake_atlas))


def test_a_write_that_is_filtered_late_is_not_retired_by_its_own_job(cli, fake_atlas):
    pipeline = Pipeline(load({"store": cli.store}, {}), "app")
    pipeline.accept([overwrite("dw.t", {"x": "hr.secret.salary raw.a.v"}, run(at=now()))])
    pipeline.close(0)
    pipeline.store.close()
    cli.environ = fake_atlas.environ
    cli("flush", *EXCLUDE)
    assert fake_atlas.column_edges("dw.t") == {("raw.a.v", "dw.t.x")}


def test_flush_filters_spooled_parcels(cli, fake_atlas, tmp_path):
    route = Route.of(load({}, fake_atlas.environ))
    changes = [
        write("hr.secret", {"salary": "raw.a.v"}),
        write("dw.t", {"x": "hr.secret.salary raw.a.v"}),
    ]
    application = {"id": "a", "name": "job", "user": "etl", "conf": {}, "environment": {}}
    header = {"format": 1, "kind": "changes", "lines": 2, "application": application}
    lines = [json.dumps(header), *(codec.encode(Parcel(each, route)) for each in changes)]
    (tmp_path / "1.jsonl").write_text("\n".join(lines))
    cli.environ = fake_atlas.environ
    assert cli.json("flush", "--spool", tmp_path, *EXCLUDE)[0]["delivered"] == 1
    assert fake_atlas.column_edges("dw.t") == {("raw.a.v", "dw.t.x")}
    assert "secret" not in requested(fake_atlas)


def test_a_rename_queues_earlier_writes_under_the_filters_of_now(tmp_path):
    route = Route.of(load({"exclude": "hr.*"}, {}))
    with Store(tmp_path / "store.db") as store:
        earlier = write(
            "dw.old", {"x": "hr.secret.salary raw.a.v"}, sql="SELECT salary FROM secret"
        )
        store.commit([earlier], Route((), route.cluster))
        store.commit([rename("dw.old", "dw.new", run(at=2))], route)
        (moved,) = (each for each in queued(store, route.targets[0]) if isinstance(each, Write))
    assert moved.lineage.inputs == (dataset("raw.a"),)
    assert "secret" not in repr(moved) and "salary" not in repr(moved)
    assert route.admit(moved) == moved


def test_a_foreign_key_does_not_name_a_hidden_table():
    keys = tuple(ForeignKey(to, ("id",), (column(f"{to}.id"),)) for to in ("hr.secret", "raw.a"))
    described = Describe(run(), Dataset(dataset("dw.t"), foreign_keys=keys))
    assert Route.of(load({"exclude": "hr.*"}, {})).admit(described).dataset.foreign_keys == keys[1:]


DATASETS = [
    naming.table(("hr", "pay")),
    naming.table(("ice", "hr", "pay")),
    naming.kafka_topic("Pay"),
    naming.hbase_table("hr:Pay"),
    naming.database_table(naming.jdbc_server("jdbc:postgresql://db/hr"), ["pay"]),
    *map(naming.path, ("file:/HR/pay", "hdfs://nn:8020/hr/pay", "s3a://b/hr/pay", "gs://b/hr/pay")),
    naming.path("abfss://c@acct.dfs.core.windows.net/hr/pay"),
]


def ignoring(name):
    pattern = "(?i)" + "".join(f"[{each}]" for each in name)
    return Route.of(load({"hookIgnoreEntity": pattern}, {}))


@pytest.mark.parametrize("s3_model", ["v1", "v2"])
@pytest.mark.parametrize("name", DATASETS, ids=str)
def test_the_entity_pattern_knows_the_names_that_atlas_is_sent(name, s3_model):
    described = Dataset(name, (Column("id"), Column("ssn")), indexes=(Index("i", ("ssn",)),))
    if name.scheme == "hbase":
        described = Dataset(name, families=(Family("id"), Family("ssn")))
    site = Site(load({"s3Model": s3_model}, {}))
    entities = layout.layout(described, site)
    for entity in (*entities.above, entities.entity):
        if entity.name.type != "adls_gen2_account":  # its containers name it: .*@acct.*
            assert isinstance(
                ignoring(entity.name.qualified).admit(Describe(run(), described)), Skip
            )
    for entity in entities.children:
        if entity.required["name"] == "ssn":
            left = ignoring(entity.name.qualified).admit(Describe(run(), described)).dataset
            assert [each.name for each in (*left.columns, *left.families, *left.indexes)] == ["id"]
    assert ignoring("other").admit(Describe(run(), described)).dataset == described


def test_an_ignored_column_leaves_the_rest_of_its_write():
    change = write("dw.t", {"x": "raw.a.ssn raw.a.v", "ssn": "raw.a.v"}, sql="SELECT ssn + v, v")
    left = Route.of(load({"hookIgnoreEntity": r".*\.ssn@.*"}, {})).admit(change).lineage
    assert [each[:2] for each in left.columns] == [(column("dw.t.x"), (column("raw.a.v"),))]
    assert "ssn" not in repr(left) and left.gaps


def test_the_hive_hook_s_own_pattern_is_for_tables_alone():
    change = write("/lake/ssn", {"ssn": "raw.a.ssn"}, sql="SELECT ssn FROM a")
    assert Route.of(load({"hookIgnore": ".*ssn.*"}, {})).admit(change) == change
