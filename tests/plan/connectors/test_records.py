"""What the connectors' real records hold, and what they give under other settings."""

import json
from dataclasses import replace

import pytest

from spark_atlas_bridge import settings
from spark_atlas_bridge.lineage.events import Skip
from spark_atlas_bridge.plan.tracer import TOO_LARGE
from spark_atlas_bridge.runtime.pipeline import Pipeline
from tests.plan.connectors import runs
from tests.support import kafka, mariadb
from tests.support.connectors import SPARK_VERSIONS
from tests.support.recording.cases import writes

pytestmark = [pytest.mark.servers, pytest.mark.parametrize("version", SPARK_VERSIONS)]

MARKERS = (mariadb.PASSWORD, kafka.PASSWORD)
# Spark names an unaliased column after its expression, literals included.
SQL_KEYS = {"sql", "description", "query", "filter.query", "columns"}


def configured(**values):
    return settings.load(values, environ={})


def without_sql(value):
    """The worker is given SQL as it was typed, in memory, and masks it."""
    if isinstance(value, dict):
        return {k: without_sql(v) for k, v in value.items() if k not in SQL_KEYS or type(v) is int}
    return list(map(without_sql, value)) if isinstance(value, list) else value


def test_no_record_holds_a_password(version, ran):
    records = [record for job in ran(version).jobs.values() for record in job.records]
    assert mariadb.PASSWORD in json.dumps([record["worker"] for record in records])
    text = json.dumps([[record["spool"], without_sql(record["worker"])] for record in records])
    assert not [marker for marker in MARKERS if marker in text]


def test_no_password_reaches_the_store_the_spool_or_a_request(version, ran, fake_atlas, tmp_path):
    found = [event for case in runs.cases(version) for event in ran(version).events(case.job.id)]
    found = [replace(each, run=replace(each.run, application="application")) for each in found]
    pipeline = Pipeline(fake_atlas.settings(store=str(tmp_path / "store.db")), "application")
    with fake_atlas.front.down():
        pipeline.accept(found)
        pipeline.flush(0)
        spooled = "".join(pipeline.undelivered(exact=True).lines)
    summary = pipeline.close(60)
    assert (summary.pending, summary.disagreements) == (0, 0)
    assert summary.failed == sum(isinstance(each, Skip) and each.failed for each in found)
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.db*"))
    sent = b"".join(each.target.encode() + each.body for each in fake_atlas.requests)
    for text in (spooled.encode(), stored, sent):
        assert b"Parts" in text
        assert not [marker for marker in MARKERS if marker.encode() in text]


def test_a_lakehouse_s_own_files_are_no_datasets(version, ran):
    jobs = [job for job in ran(version).jobs.values() if not job.error]
    names = {str(d.id) for job in jobs for write in writes(job) for d in write.lineage.datasets}
    assert "dw.quotes" in names
    assert not [n for n in names if any(w in n for w in ("_delta_log", "metadata", "checkpoints"))]


def test_aliases_name_catalogs_and_servers(version, ran):
    aliased = configured(catalogAliases="hms=prod", hostAliases="127.0.0.1=shop-db")
    assert "<- prod.dw.rates" in ran(version).text(
        "iceberg-metadata-is-no-dataset-and-no-column", settings=aliased
    )
    assert "mysql://shop-db/shop/Parts" in ran(version).text("jdbc-catalog", settings=aliased)


@pytest.mark.parametrize("format_name", runs.FORMATS)
def test_a_merge_over_the_budget_keeps_its_tables(version, format_name, ran):
    (write,) = writes(ran(version).jobs[f"{format_name}: over the budget"], "spool")
    assert write.lineage.as_json() == {
        "operation": "MERGE",
        "inputs": ["default.fx", "dim.skus", "dw.kv"],
        "outputs": ["dw.kv"],
        "columns": [],
        "fields": [],
        "indirect": [],
        "gaps": [{"column": None, "reason": TOO_LARGE}],
    }
