"""The worker, run from the jar as the listener runs it."""

import json
import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import sqlglot

from spark_atlas_bridge.store import Store
from tests.runtime.test_spool import EDGE, RECORDS
from tests.support.fake_http import HANG
from tests.support.spark import listener_jar
from tests.support.values import create, drop, overwrite, run, stored_edges

WRITE = RECORDS[-1]


class Conversation:
    def __init__(self, process):
        self.process = process
        self.warnings = []
        self.undelivered = []  # the lines of each file of the spool's copy

    def say(self, line):
        print(line, file=self.process.stdin, flush=True)

    def ask(self, line):
        self.say(line)
        while True:
            kind, _, text = self.process.stdout.readline()[1:-3].partition(" ")
            if kind == "warn":
                self.warnings.append(text)
            elif kind == "undelivered":
                kept_and_grace, *lines = text.split("\t")
                self.undelivered[int(kept_and_grace.split()[0]) :] = [lines] if lines else []
            else:
                return kind, text

    def close(self, seconds=60):
        _, answer = self.ask(f"close {int((time.time() + seconds) * 1000)} true")
        return json.loads(answer.split("\t")[0])


@contextmanager
def worker(folder, conf=(), flags=()):
    conf = {"spark.atlas.store": str(folder / "store.db"), **dict(conf)}
    application = {"id": "app", "name": "job", "user": "etl", "conf": conf, "environment": {}}
    command = [sys.executable, "-I", *flags, listener_jar() / "python"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            conversation = Conversation(child)
            assert conversation.ask(json.dumps(application)) == ("ready", "")
            yield conversation
        finally:
            child.kill()


def test_it_delivers_with_nothing_installed(tmp_path, fake_atlas):
    with worker(tmp_path, fake_atlas.conf, flags=["-S"]) as talk:
        assert talk.ask(f"record {WRITE}") == ("done", "")
        assert talk.close()["delivered"] == 1
        assert (talk.process.wait(30), talk.warnings, talk.undelivered) == (0, [], [])
    assert fake_atlas.table_edges("dw.daily_sales") == {("dw.order_lines", "dw.daily_sales")}


@pytest.mark.parametrize("mistyped", [True, False])
def test_with_no_destination_it_spools_only_if_a_setting_is_wrong(tmp_path, mistyped):
    with worker(tmp_path, {"spark.atlas.ulr": "http://a:1"} if mistyped else {}) as talk:
        talk.ask(f"record {WRITE}")
        talk.close()
    assert ("daily_sales" in str(talk.undelivered)) == mistyped


@pytest.mark.skipif(sys.platform != "linux", reason="reads a process's memory maps")
def test_it_takes_the_interpreters_compiled_sqlglot_of_the_same_release(tmp_path):
    with worker(tmp_path) as talk:
        mapped = [each.path for each in psutil.Process(talk.process.pid).memory_maps()]
    installed = any(Path(sqlglot.__file__).parent.glob("*.so"))
    assert any("/sqlglot/" in path for path in mapped) == installed


def test_a_python_that_is_too_old_says_so():
    code = (
        "import runpy, sys; sys.version_info = (3, 9); runpy.run_path(sys.argv[1], {}, '__main__')"
    )
    command = [sys.executable, "-c", code, listener_jar() / "python"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 1
    assert done.stderr.endswith("is too old\n")


def test_when_the_jvm_is_killed_it_stores_what_it_has_and_ends(tmp_path, fake_atlas):
    fake_atlas.front.inject(HANG, times=None)
    conf = {**fake_atlas.conf, "spark.atlas.flushTimeout": "4s", "spark.atlas.requestTimeout": "1h"}
    with worker(tmp_path, conf) as talk:
        talk.process.stdout.close()
        talk.process.stdin.write(f"record {WRITE}\nrecord {WRITE[:100]}")
        talk.process.stdin.close()
        talk.process.wait(30)
    with Store(tmp_path / "store.db") as store:
        assert EDGE in stored_edges(store)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_it_refuses_records_while_the_disk_is_full(tmp_path):
    with worker(tmp_path) as talk:
        talk.ask("status 0")
        before = resource.prlimit(talk.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(talk.process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
        assert talk.ask(f"record {WRITE}") == ("refused", "")
        resource.prlimit(talk.process.pid, resource.RLIMIT_FSIZE, before)
        assert talk.ask(f"record {WRITE}") == ("done", "")
        assert talk.close()["captured"] == 1
    (warning,) = talk.warnings
    assert "goes to the spool" in warning


def test_a_record_that_trips_the_reader_is_counted_and_not_quoted(tmp_path):
    with worker(tmp_path) as talk:
        assert talk.ask('record {"time": 1, "plan": "MARKER", "site": "MARKER"}') == ("done", "")
        talk.ask(f"record {WRITE}")
        counts = talk.close()
    assert (counts["captured"], counts["unread"]) == (1, 1)
    (warning,) = talk.warnings
    assert "our reader failed" in warning
    assert "MARKER" not in warning


@pytest.mark.parametrize("together", range(1, 7))
def test_a_refreshed_table_is_not_bridged_however_its_records_are_batched(site, together):
    events = []
    for at in 10, 20, 30:
        events += [
            drop("staging.orders", run(at)),
            create("staging.orders", {"x": "raw.orders.x"}, run(at + 1)),
            overwrite("dw.t", {"x": "staging.orders.x"}, run(at + 2)),
        ]
    recording = site.start()
    for start in range(0, len(events), together):
        recording.accept(events[start : start + together])
    recording.idle()
    assert site.sent_edges() == {"staging.orders.x <- raw.orders.x", "dw.t.x <- staging.orders.x"}
