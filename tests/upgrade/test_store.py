"""A store that release 0.1.0 wrote on real Spark, opened by today's commands and workers."""

import json
import os
import re
from contextlib import closing
from dataclasses import replace

import pytest

from spark_atlas_bridge import settings
from spark_atlas_bridge.lineage.events import Rename, Write, subject
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store, migration
from spark_atlas_bridge.store.migration import Migration
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.times import now
from tests.support.values import dataset, drop, overwrite, rename, run, stored_edges
from tests.upgrade.conftest import ANSWERS, FOLDER

PROD = settings.load({"cluster": "prod"}, {})
HELD = (["dw.tmp_rows"], ["dw.held"])  # which 0.1.0 showed only once they were released


def folded(name):
    return re.sub(r"/2031/03/\d\d", "", name)


def like(new, old):
    """`new` without the keys that `old` lacks, as an answer may gain some."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: like(new.get(key), value) for key, value in old.items()}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(like, new, old))
    return new


def by_ends(processes):
    """Of those that differ only in a date, the last."""
    return {tuple(map(folded, (*p["outputs"], *p["inputs"]))): p for p in processes}


def test_export_has_every_process_as_it_was(cli, old):
    before = by_ends(ANSWERS["export --all"])
    exported = [each for each in cli.json("export") if each["outputs"] not in HELD]
    assert len(exported) == len(before)
    for ends, process in by_ends(exported).items():
        # The rows that an edited job once appended are still there.
        expected = json.loads(folded(json.dumps(before[ends])))
        expected |= {"superseded": False, "sql": before[ends]["sql"]}
        assert like(process, expected) == expected


@pytest.mark.parametrize(
    "question", [each for each in ANSWERS if re.match("why|upstream|downstream raw.rates2", each)]
)
def test_a_question_gets_the_same_answer(cli, old, question):
    expected = ANSWERS[question]
    answer = like(cli.json(*question.split()), expected)
    for each in (*answer, *expected):
        if each.get("state") == "replaced":
            each["detail"] = None
    assert answer == expected


def test_a_column_walk_passes_through_the_folded_folder(cli, old):
    before = {folded(each["name"]) for each in ANSWERS["downstream raw.orders.amount"]}
    after = {each["name"] for each in cli.json("downstream", "raw.orders.amount")}
    assert after == before | {"dw.tmp_rows.amount", "dw.held.amount"}
    assert len(cli.json("why", FOLDER)) == 3


def test_the_counts_and_what_is_held_or_set_aside_survive(cli, old):
    old.sql("UPDATE held SET until = ?", now() + 60_000)
    (before,), (after,) = ANSWERS["status"], cli.json("status")
    same = ("captured", "partial", "skipped", "failed_statements", "held", "refused", "failed")
    assert [after[key] for key in same] == [before[key] for key in same]


def test_each_process_keeps_its_cluster_its_jobs_and_its_first_run(old):
    ((first_run,),) = old.sql("SELECT first_run FROM processes WHERE shared")
    with Store.open(replace(PROD, store=str(old.store))) as store:
        clusters = {str(each.lineage.output): each.cluster for each in store.processes.all()}
        (shared,) = store.processes.writing(dataset("dw.shared"))
        (outline,) = (e for e in store.processes.outlines(Scope()) if e.key == shared.lineage.key)
        assert store.database.old_tables() == []
    assert (clusters.pop("dw.trial"), set(clusters.values())) == ("dev", {"prod"})
    assert (shared.jobs, outline.first_run) == (("nightly", "other"), first_run)


def test_a_shared_process_is_not_one_jobs_when_the_history_has_lost_the_other(old):
    old.sql("DELETE FROM history")
    with Store.open(replace(PROD, store=str(old.store))) as store:
        assert store.processes.writing(dataset("dw.shared"))[0].jobs == ("another job", "nightly")


@pytest.mark.parametrize(("kept", "cluster"), [("dev", "dev"), ("%", "primary")])
def test_what_was_never_queued_is_of_the_one_cluster_or_else_the_default(old, kept, cluster):
    for table in "receipts", "outbox", "held", "holders":
        old.sql(f"DELETE FROM {table}")
    old.sql("DELETE FROM targets WHERE cluster NOT LIKE ?", kept)
    with Store.open(replace(PROD, store=str(old.store))) as store:
        assert {each.cluster for each in store.processes.all()} == {cluster}


def test_only_what_was_pending_or_has_a_new_name_is_queued(cli, old):
    cli("status")
    pending = old.pending()
    assert sorted((type(each).__name__, str(subject(each))) for each in pending) == [
        ("Rename", "dw.archive"),
        ("Retire", "dw.pending"),
        ("Truncate", "dw.pending"),
        *[("Withdraw", "dw.loaded")] * 2,
        ("Withdraw", f"{FOLDER}/2031/03/02"),
        ("Withdraw", f"{FOLDER}/2031/03/03"),
        ("Write", "dw.archive"),
        *[("Write", "dw.loaded")] * 2,  # one for each of its jobs
        ("Write", "dw.pending"),
        *[("Write", FOLDER)] * 2,
    ]
    writes = [(str(subject(each)), each) for each in pending if isinstance(each, Write)]
    assert [name for name, each in writes if each.lineage.replaces_all] == ["dw.pending"]
    through = [len(each.through_folders) for name, each in writes if name == "dw.loaded"]
    assert through == [2, 2]


def test_a_late_replay_does_not_bring_a_retired_flow_back(cli, old):
    cli("flush", "--spool", old.spooled("records"), status=1)
    assert list(old.spool.glob("*.jsonl")) == []
    daily = {edge for edge in cli.edges() if edge.startswith("dw.daily.amount")}
    assert daily == {f"dw.daily.amount <- raw.{name}.amount" for name in ("orders", "rates2")}


def test_nor_does_it_where_another_jobs_older_flow_is_still_shown(cli, old):
    (records,) = old.spooled("records").glob("*.jsonl")
    records.write_text(records.read_text().replace("daily", "mixed"))
    cli("flush", "--spool", old.spool, status=1)
    mixed = {edge for edge in cli.edges() if edge.startswith("dw.mixed.id")}
    assert mixed == {"dw.mixed.id <- raw.rates0.id", "dw.mixed.id <- raw.rates2.id"}


def test_a_held_table_is_bridged_if_its_job_goes_on_to_drop_it(cli, old):
    ((application,),) = old.sql("SELECT application FROM holders")
    ((at,),) = old.sql("SELECT max(entry ->> '$.change.run.at') FROM held")
    with Store.open(replace(PROD, store=str(old.store))) as store:
        store.commit([drop("dw.tmp_rows", run(at + 1, "staged", application))], Route.of(PROD))
    cli("flush", "--release-held", status=1)
    sent = {str(subject(each)): each for each in old.pending() if isinstance(each, Write)}
    assert "dw.tmp_rows" not in sent
    assert sent["dw.held"].lineage.inputs == (dataset("raw.orders"),)


def test_what_a_dead_worker_of_this_host_held_is_released(cli, old):
    old.sql("UPDATE holders SET host = ?, pid = ?", os.uname().nodename, 2**22 + 1)
    old.sql("UPDATE held SET until = ?", now() + 60_000)
    assert "Held" not in cli("flush", status=1).stderr
    assert {"dw.tmp_rows", "dw.held"} <= {str(subject(each)) for each in old.pending()}


def test_a_damaged_row_is_named_and_stops_no_other(cli, old, caplog):
    old.sql("UPDATE processes SET gaps = '{' WHERE job = 'trial'")
    old.sql("UPDATE held SET entry = '[' WHERE dataset = 'dw.held'")
    old.sql("UPDATE outbox SET change = '{' WHERE dataset = 'dw.pending'")
    outputs = {each["outputs"][0] for each in cli.json("export")}
    assert outputs == {folded(e["outputs"][0]) for e in ANSWERS["export"]} - {"dw.trial"} | {
        "dw.tmp_rows"
    }
    assert "job trial is left out" in caplog.text
    assert "dw.held is left out" in caplog.text
    assert old.sql("SELECT count(*) FROM outbox WHERE change = '{'") == [(2,)]


def contents(store):
    return sorted(map(repr, store.processes.all(ended=True)))


def test_a_job_may_run_at_any_point_of_the_upgrade(old, monkeypatch):
    for name in "_SHARE_SECONDS", "_PAUSE_SECONDS":  # a share is then one task
        monkeypatch.setattr(migration, name, 0)
    at, original = 2**42, old.store.read_bytes()
    events = [
        overwrite("dw.log", {"id": "raw.new.id"}, run(at)),
        rename("raw.orders", "raw.sales", run(at + 1)),
    ]

    def outcome(shares):
        old.store.write_bytes(original)
        pipeline = Pipeline(replace(PROD, store=str(old.store)), "app")
        with closing(pipeline.store) as store:
            upgrade = Migration(store)
            for _ in range(shares):
                upgrade.advance()
            pipeline.accept(events)
            pipeline.close(0)
            Migration(store).finish()
            renames = [c for c in old.pending() if isinstance(c, Rename) and c.run.at > at]
            return contents(store), renames, stored_edges(store)

    *early, last = map(outcome, (0, 25, 1000))
    assert early == [last] * 2
    assert "dw.shared.id <- raw.sales.id" in last[2]
    assert "dw.log.id <- raw.rates1.id" not in last[2]
    assert len(last[1][0].carried) == 1


def test_a_new_store_has_nothing_to_upgrade(tmp_path):
    with Store(tmp_path / "new.db") as store:
        assert store.database.old_tables() == []
