"""What records hold and leave out, and what besides lineage is read from them."""

import copy
import json

import pytest

from spark_atlas_bridge.lineage.events import Skip
from spark_atlas_bridge.lineage.model import Column, TableType
from spark_atlas_bridge.settings import load
from tests.plan.jobs import JOBS, MARKER, URLS
from tests.support.recording import FORMS
from tests.support.recording.cases import events, writes
from tests.support.spark import spark_version

pytestmark = pytest.mark.spark


def size(job, form="spool"):
    return sum(len(json.dumps(each[form])) for each in job.records)


def output_of(write):
    return next(each for each in write.lineage.datasets if each.id == write.lineage.output)


def test_the_jobs_ran(recorded):
    assert [recorded[job.id].error for job in JOBS] == [""] * len(JOBS)


def test_no_literal_or_secret_reaches_the_spool_or_an_event(recorded):
    job = recorded["secrets"]
    assert MARKER in json.dumps([each["worker"] for each in job.records])
    assert MARKER not in json.dumps([each["spool"] for each in job.records])
    for form in FORMS:
        assert len(writes(job, form)) == 7
        assert MARKER not in repr(events(job, form))


def test_urls_lose_their_logins_and_parameters(recorded):
    roots = [
        each["worker"]["plan"]["nodes"][0] for each in recorded["secrets"].records[: len(URLS)]
    ]
    assert [root["options"] for root in roots] == [
        {"url": url, "path": "conf"} for url in URLS.values()
    ]


def test_2000_columns(recorded):
    (write,) = writes(recorded["wide"])
    assert [column.target.name for column in write.lineage.columns] == [
        f"c{i}" for i in range(2000)
    ]
    assert {column.sources[0].name for column in write.lineage.columns} == {"rate"}


def test_300_chained_columns(recorded):
    (write,) = writes(recorded["chain"])
    assert [[source.name for source in column.sources] for column in write.lineage.columns] == [
        ["rate"],
        ["currency"],
    ]
    assert size(recorded["chain"]) < 100_000


def test_rows_are_counted_and_never_copied(recorded):
    assert [write.rows for write in writes(recorded["rows"])] == [5000]
    assert size(recorded["rows"]) < 2000


def test_long_text_is_cut_and_its_edges_arrive(recorded):
    (write,) = writes(recorded["long-text"])
    assert write.lineage.sql.startswith("INSERT INTO dw.kv SELECT name, city FROM dim.shops")
    assert write.lineage.sql.endswith("-- cut")
    assert "value number" not in write.lineage.sql
    assert [column.sources[0].name for column in write.lineage.columns] == ["name", "city"]
    assert size(recorded["long-text"]) < 10_000


def test_concurrent_statements_stay_apart(recorded):
    found = [
        str(c.target) + " " + str(c.sources[0])
        for w in writes(recorded["threads"])
        for c in w.lineage.columns
    ]
    assert sorted(found) == [f"dw.thread{i}.q dim.targets.q{i % 4 + 1}" for i in range(8)]


def test_tables_are_described(recorded, live_folder):
    insert, view, summed = writes(recorded["described"])
    table = output_of(insert)
    assert table.columns == (
        Column("id", "bigint", comment="the key"),
        Column("code", "varchar(3)"),
        Column("dt", "string", partition=True),
    )
    assert (table.type, table.provider, table.comment) == (TableType.MANAGED, "parquet", "a table")
    assert (table.storage.buckets, table.storage.bucket_columns) == (4, ("id",))
    assert table.owner
    assert table.created_at <= insert.run.at
    assert table.location == f"file:{live_folder}/warehouse/dw.db/described"
    if spark_version() >= (3, 4):  # before that, a new table's location is not in any plan
        assert output_of(summed).location == f"file:{live_folder}/warehouse/dw.db/summed"
    assert output_of(view).type is TableType.VIEW
    assert output_of(view).view_sql == "SELECT id + ? AS next FROM dw.described"
    assert (insert.rows, summed.rows) == (3, 1)


def test_expressions_are_the_users_own_where_there_is_text(recorded):
    _, view, summed = writes(recorded["described"])
    assert [column.expression for column in view.lineage.columns] == ["id + ?"]
    assert [column.expression for column in summed.lineage.columns] == ["dt", "(SUM(id) * ?)"]


def test_a_window_is_written_as_in_sql(recorded):
    (write,) = writes(recorded["window-cube-and-generator"])
    assert write.lineage.columns[0].expression == "RANK() OVER (PARTITION BY city ORDER BY level)"


def test_a_stale_description_is_not_shown(recorded):
    assert [write.lineage.sql for write in writes(recorded["stale-description"])] == ["", ""]


def test_where_the_readers_differ_the_plan_wins_and_says_so(recorded):
    job = copy.deepcopy(recorded["field-1-generator-in-a-union"])
    (honest,) = writes(job)
    text = job.records[0]["worker"]["sql"]
    text["text"] = text["text"].replace("SELECT name, tag", "SELECT email, tag")
    (write,) = writes(job)
    assert [c.sources for c in write.lineage.columns] == [c.sources for c in honest.lineage.columns]
    assert write.disagreement == (
        "k comes from dim.shops.name, ods.users.name in the plan, "
        "from dim.shops.name, ods.users.email in the text"
    )


def test_the_text_fills_the_gaps_of_an_unknown_operator(recorded):
    job = copy.deepcopy(recorded["field-1-generator-in-a-union"])
    (honest,) = writes(job)
    for form in FORMS:
        for node in job.records[0][form]["plan"]["nodes"]:
            node["_"] = node["_"].replace("Generate", "VendorsOwn")
    assert writes(job) == [honest]
    (alone,) = writes(job, "spool")
    assert [gap.column for gap in alone.lineage.gaps] == ["v", ""]
    assert [str(source) for source in alone.lineage.columns[1].sources] == ["dim.shops.city"]


def test_a_failure_is_named_without_its_message(recorded):
    (skip,) = events(recorded["failed-write"])
    assert isinstance(skip, Skip)
    assert skip.reason.startswith("the statement failed: ")
    assert "marker" not in skip.reason


def test_host_aliases_reach_paths(recorded):
    job = copy.deepcopy(recorded["field-1-filter-is-indirect"])
    job.records[0]["spool"]["plan"]["nodes"][0]["outputPath"] = "hdfs://nn2:8020/out/dt=1"
    (write,) = writes(job, "spool", load({"hostAliases": "nn2=prod"}))
    assert str(write.lineage.output) == "hdfs://prod/out"
