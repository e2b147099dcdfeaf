"""Every job of runs.py's .txt files, on each Spark that has the connector's jars."""

import pytest

from spark_atlas_bridge.lineage.events import Read
from tests.plan.connectors import runs
from tests.support.connectors import SPARK_VERSIONS
from tests.support.recording.cases import render_fields

pytestmark = pytest.mark.servers

CASES = [
    pytest.param(version, case, id=f"{version}-{case.job.id}")
    for version in SPARK_VERSIONS
    for case in runs.cases(version)
]
# The spool holds no SQL, so it cannot tell what a query that a database runs has read.
SPOOLED = {
    "jdbc-query-in-its-own-dialect": "INSERT ~/lake/query <- (all)\n  h gap\n  all gap\n  gap",
    "jdbc-subquery-as-a-table": "INSERT ~/lake/subquery <- (all)\n  name gap\n  gap",
    "doris-by-options": """INSERT doris://127.0.0.1/dw/notes <- doris://127.0.0.1/ods/Notes
  id transform
  note transform Notes.note
  gap""",
}


@pytest.mark.parametrize(("version", "case"), CASES)
def test_a_job_gives_exactly_its_events(version, case, ran):
    name = case.job.id
    assert ran(version).text(name) == case.expected
    assert ran(version).text(name, "spool") == SPOOLED.get(name, case.expected)


@pytest.mark.parametrize("version", SPARK_VERSIONS)
def test_a_procedure_that_brings_in_files_is_unread(version, ran):
    reasons = {e.reason for e in ran(version).events("add_files") if getattr(e, "unread", False)}
    assert reasons == {"Spark does not show which rows the procedure add_files moved"}


@pytest.mark.parametrize("version", SPARK_VERSIONS)
def test_the_fields_of_a_kafka_message_are_followed(version, ran):
    packed = ran(version).events("kafka-batch-write-keeps-only-what-a-record-holds")
    assert render_fields(packed) == "key <- fx.currency\nvalue.rate <- fx.rate"
    streamed = ran(version).events("kafka-stream-to-a-topic")
    assert render_fields(streamed) == "value <- Quotes.value.rate"


@pytest.mark.extended
def test_a_python_source_goes_by_its_own_name(ran):
    events = ran("4.1").events("python-source-that-is-no-file-system")
    write, skip = (each for each in events if not isinstance(each, Read))
    reasons = {skip.reason, *[gap.reason for gap in write.lineage.gaps]}
    assert reasons == {"the data source tickets is not supported"}
