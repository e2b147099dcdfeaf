"""MERGE, UPDATE, DELETE and REPLACE: the plan reader against the SQL reader, on every format."""

from dataclasses import replace

import pytest

from spark_atlas_bridge import sql
from spark_atlas_bridge.ingest.comparing import field_differences
from spark_atlas_bridge.lineage.model import Kind, Operation
from tests.plan import live
from tests.plan.connectors import runs
from tests.support.connectors import SPARK_VERSIONS
from tests.support.recording import FORMS
from tests.support.recording.cases import events, render, writes

pytestmark = pytest.mark.servers

SCHEMA = sql.read_schema(live.SCHEMA)
LABELS = {case["id"]: case for case in live.corpus(live.CORPUS / "etl.jsonl")}
# Copy-on-write runs all of these.
REFUSED_SUBQUERIES = {
    ("delta", "changes: delete"),
    ("delta", "changes: update with a correlated subquery"),
    ("delta", "etl-update-delete-1"),
    ("delta", "etl-update-delete-2"),
    ("merge-on-read", "changes: update with a correlated subquery"),
}
CASES = [
    pytest.param(version, format_name, name, script, id=f"{version}-{format_name}-{name}")
    for version in SPARK_VERSIONS
    for format_name in runs.FORMATS
    for name, script in runs.scripts(format_name).items()
]


def refusal_of(version, format_name, name):
    """How Spark or the format turns a script down, if it does."""
    if version == "3.5" and "schema evolution" in name:
        return "PARSE_SYNTAX_ERROR"
    if format_name != "delta" and name == "changes.sql: 9":  # Delta's rules see it first
        return "DELTA_MERGE_UNEXPECTED_ASSIGNMENT_KEY"
    return "UNSUPPORTED_SUBQUERY" if (format_name, name) in REFUSED_SUBQUERIES else None


def edges(lineages):
    """Without text, an inserted constant and `SET x = x` look like columns that were left out."""

    def moves(column):
        return column.sources and (column.sources, column.kind) != ((column.target,), Kind.COPY)

    return live.answer(
        replace(each, columns=tuple(filter(moves, each.columns))) for each in lineages
    )


@pytest.mark.parametrize(("version", "format_name", "name", "script"), CASES)
def test_the_readers_agree(version, format_name, name, script, ran):
    job = ran(version).jobs[f"{format_name}: {name}"]
    if refusal := refusal_of(version, format_name, name):
        assert refusal in job.error
        assert writes(job) == []
        return
    assert job.error == ""
    expected = sql.parse(script, SCHEMA)
    if expected[0].operation is Operation.DELETE and expected[0].replaces_all:
        for form in FORMS:
            assert render(events(job, form), "/none") == f"truncate {expected[0].output}"
        return
    both = writes(job)
    assert [write.disagreement for write in both] == [""]
    assert live.answer(write.lineage for write in both) == live.answer(expected)
    spooled = [write.lineage for write in writes(job, "spool")]
    assert edges(spooled) == edges(expected)
    assert list(field_differences(spooled[0], expected[0])) == []
    assert {c.target for c in spooled[0].columns} <= {c.target for c in expected[0].columns}
    if name in LABELS:
        (lineage,) = spooled
        labelled = {k: set(sources) for k, sources in LABELS[name]["columns"].items() if sources}
        found = {str(c.target): set(map(str, c.sources)) for c in lineage.columns if c.sources}
        assert found == labelled
        assert list(map(str, lineage.inputs)) == sorted(LABELS[name]["inputs"])
