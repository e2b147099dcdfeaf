"""A statement that we could not read is counted, warned of and named wherever users look."""

from contextlib import closing

import pytest

from spark_atlas_bridge.lineage.events import Retire, Skip
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.settings import load
from tests.ingest.nights import NEW, OLD, night
from tests.support.values import dataset, overwrite, run, write

COMMAND, SINK = "the command Frobnicate is not known", "the sink acme is not known"


def unread(reason, at, table=None, job="nightly"):
    return Skip(run(at, job, f"{job} app"), reason, table and dataset(table), unread=True)


@pytest.fixture
def job(cli):
    def run_job(*events, **conf):
        pipeline = Pipeline(load({"store": cli.store, **conf}, {}), events[0].run.application)
        with closing(pipeline.store):
            for event in events:
                pipeline.accept([event])
            return pipeline.close(timeout=20)

    return run_job


def test_each_is_counted_apart_and_each_cause_is_warned_of_once(job, fake_atlas, caplog):
    events = [unread(COMMAND, 1, "dw.t"), unread(COMMAND, 2), unread(SINK, 2)]
    summary = job(*events, Skip(events[0].run, "a read"), **fake_atlas.conf)
    assert str(summary) == (
        "captured 0, delivered 0, skipped 1, failed 0, pending 0. "
        f"Unread statements, whose lineage is missing: 3 ({COMMAND}; {SINK})."
    )
    command, sink = caplog.messages
    assert f"on dw.t is missing: {COMMAND}." in command
    assert SINK in sink


def test_status_counts_and_names_them_in_every_format(cli, job):
    job(unread(COMMAND, 1000, "dw.t"), unread(SINK, 2000), unread(SINK, 3000))
    (status,) = cli.json("status")
    assert (status["unread"], status["skipped"], status["failed"]) == (3, 0, 0)
    assert status["latest_unread"] == [
        {"at": "1970-01-01T00:00:03Z", "job": "nightly", "reason": SINK, "dataset": None},
        {"at": "1970-01-01T00:00:01Z", "job": "nightly", "reason": COMMAND, "dataset": "dw.t"},
    ]
    assert f"  1970-01-01T00:00:01Z  nightly  dw.t: {COMMAND}\n" in cli("status").stdout
    assert "spark_atlas_bridge_unread_total 3\n" in cli("status", "--format", "prometheus").stdout


def test_why_lists_one_whose_table_is_known(cli, job):
    job(unread(COMMAND, 1000, "dw.t"))
    (outcome,) = cli.json("why", "dw.t")
    assert (outcome["state"], outcome["detail"]) == ("unread", COMMAND)
    assert COMMAND not in cli("why", "dw.other").stdout


def test_why_of_a_table_never_seen_names_those_with_no_table(cli, job):
    job(unread(COMMAND, 1000, job="rare"))
    job(unread(SINK, 1000, job="as rare"))
    job(*(unread(SINK, 1000 * second) for second in range(2, 40)))
    (outcome,) = cli.json("why", "dw.t")
    assert outcome["state"] == "never seen"
    assert outcome["detail"].endswith(
        "failed in parsing or analysis, which Spark 3 does not show to listeners. A statement that "
        f"could not be read may have written it: {SINK} (job nightly, 1970-01-01T00:00:39Z); "
        f"{SINK} (job as rare, 1970-01-01T00:00:01Z); {COMMAND} (job rare, 1970-01-01T00:00:01Z)."
    )


def test_why_of_a_written_table_notes_only_those_since_its_last_write(cli, job):
    job(unread(SINK, 1000), write("dw.t", {"x": "raw.a.x"}, run(2000)), unread(COMMAND, 3000))
    said = cli("why", "dw.t").stderr
    assert (COMMAND in said, SINK in said) == (True, False)


def test_an_application_with_one_retires_nothing(site):
    site.run(overwrite("mart.t", OLD, night(1)))
    site.run(overwrite("mart.t", NEW, night(2)), Skip(night(2), COMMAND, unread=True))
    assert [each.run.at for each in site.sent(Retire)] == [night(1).at]


def test_load_leaves_what_it_could_not_read_for_status_and_why(cli, tmp_path):
    script = tmp_path / "etl.sql"
    script.write_text("SELECT 1;\nINSERT INTO dw.t SELEC 'MARKER' FROM FROM;")
    for _ in range(2):
        assert "1 unreadable" in cli("load", script, status=1).stdout
    assert cli.json("status")[0]["unread"] == 1
    assert f"{script}:2" in cli("why", "dw.t").stdout
    assert b"MARKER" not in cli.store.read_bytes()
