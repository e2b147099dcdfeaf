"""An upgrade that is killed, or that a job's exit cannot wait for."""

import shutil
import signal
import subprocess
import sys
from contextlib import closing

from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.store import Store, migration
from tests.support.values import run, write
from tests.upgrade.filling import fill

# It dies inside a transaction, after others were committed and with pages spilled to the file.
KILLED = """
import os, signal, sys
from spark_atlas_bridge.cli import main
from spark_atlas_bridge.store import migration

done, do = [], migration.Migration._do
def counted(self, *task):
    self._db.rows("PRAGMA cache_size = 1")
    done.append(do(self, *task))
    migration._SHARE_SECONDS = 0 if len(done) < 20 else 60
    if len(done) == 40:
        os.kill(os.getpid(), signal.SIGKILL)
    return done[-1]
migration._SHARE_SECONDS, migration._PAUSE_SECONDS, migration.Migration._do = 0, 0, counted
main(["status", "--store", sys.argv[1]])
"""


def contents(path):
    with Store(path) as store:
        return list(store.processes.all(ended=True)), store.outbox.backlogs()


def test_it_goes_on_after_each_kill(cli, released, tmp_path):
    fill(released, cli.store, 30, "pending")
    whole = shutil.copy(cli.store, tmp_path / "whole.db")
    for _ in range(3):
        assert subprocess.call([sys.executable, "-c", KILLED, cli.store]) == -signal.SIGKILL
    assert cli.json("export") == cli.json("export", "--store", whole)
    assert contents(cli.store) == contents(whole)
    assert len(contents(whole)[0]) == 30


def test_a_job_delivers_and_ends_without_waiting_for_all_of_it(old, fake_atlas, monkeypatch):
    monkeypatch.setattr(migration, "_SHARE_SECONDS", 0)
    old.point_at(fake_atlas)
    pipeline = Pipeline(fake_atlas.settings(store=old.store), "app")
    with closing(pipeline.store) as store:
        pipeline.accept([write("dw.new", {"id": "raw.orders.id"}, run(2**42))])
        pipeline.tick()
        assert not pipeline.flush(0)
        assert fake_atlas.requests == []  # no sender has seen a change of format 1
        assert len(pipeline.undelivered(exact=True).lines) == 1
        assert pipeline.close(60).delivered == 1
        assert store.database.old_tables()
    assert ("raw.orders.id", "dw.pending.id") in fake_atlas.column_edges("dw.pending")
