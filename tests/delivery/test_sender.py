"""The sender's policy, against a destination that fails as it is told."""

import time

import pytest

from spark_atlas_bridge.delivery import sender as sender_module
from spark_atlas_bridge.delivery.sender import Sender, drain
from spark_atlas_bridge.errors import (
    Denied,
    Refused,
    ServerError,
    StoreError,
    Unavailable,
    Unreachable,
)
from spark_atlas_bridge.lineage.events import Target, subject
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.settings.routing import UNFILTERED, Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.outbox import Outbox
from tests.support.atlas_server import PASSWORD
from tests.support.spark import wait_for
from tests.support.values import dataset, queued, write

TARGET = Target("atlas", "http://127.0.0.1:1", "primary")
NAMES = [f"d.t{number}" for number in range(12)]


class Scripted:
    def __init__(self, fault=lambda names, call: None):
        self.fault = fault
        self.calls = 0
        self.arrived = []

    def deliver(self, changes):
        names = [str(subject(change)) for change in changes]
        self.calls += 1
        if error := self.fault(names, self.calls):
            raise error
        self.arrived += names


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(sender_module, "_FIRST_DELAY", 0.001)
    with Store(tmp_path / "store.db") as opened:
        opened.commit([write(name, {"x": "s.t.x"}) for name in NAMES], Route((TARGET,), "primary"))
        yield opened


def send(store, *destinations, timeout=30, target=TARGET, filters=UNFILTERED):
    senders = [Sender(store, target, lambda d=each: d, filters) for each in destinations]
    try:
        return drain(senders, store.outbox, timeout)
    finally:
        for sender in senders:
            sender.stop()


def test_an_outage_delays_but_keeps_the_order(store, caplog):
    destination = Scripted(lambda _, call: call < 5 and Unavailable("busy"))
    assert send(store, destination)
    assert destination.arrived == NAMES
    assert not caplog.records


@pytest.mark.parametrize(
    "error", [Refused("bad name"), ServerError("bad name"), KeyError("secret")]
)
def test_one_bad_record_is_set_aside_and_blocks_no_other(store, error, caplog):
    destination = Scripted(lambda names, _: "d.t5" in names and error)
    assert send(store, destination)
    assert destination.arrived == [name for name in NAMES if name != "d.t5"]
    (refusal,) = store.outbox.refusals()
    assert refusal.dataset == "d.t5"
    assert ("KeyError" if isinstance(error, KeyError) else "bad name") in refusal.reason
    assert "d.t5" in caplog.text
    assert "secret" not in caplog.text + refusal.reason


@pytest.mark.parametrize(
    ("error", "retried"), [(ServerError("500"), ["d.t5"]), (Refused("no"), [])]
)
def test_the_next_job_retries_only_what_may_have_been_the_servers_fault(store, error, retried):
    send(store, Scripted(lambda names, _: "d.t5" in names and error))
    healthy = Scripted()
    send(store, healthy)
    assert healthy.arrived == retried


@pytest.mark.parametrize("refused", ["", "d.t11"])
def test_what_include_does_not_match_waits_and_blocks_nothing(store, monkeypatch, refused):
    monkeypatch.setattr(sender_module, "_BATCH", 4)
    first = Scripted(lambda names, _: refused in names and Refused("no"))
    route = Route((TARGET,), "primary", include=("d.t1*", "d.t7", "s.*"), exclude=("d.t3",))
    assert send(store, first, filters=route)
    assert first.arrived == [name for name in ("d.t1", "d.t7", "d.t10", "d.t11") if name != refused]
    later = Scripted()
    assert send(store, later)
    assert later.arrived == [f"d.t{n}" for n in (0, 2, 4, 5, 6, 8, 9)]


def test_a_write_that_was_sent_without_an_input_waits_to_be_sent_whole(store):
    first, later = Scripted(), Scripted()
    assert send(store, first, filters=Route((TARGET,), "primary", include=("d.*",)))
    assert (first.arrived, first.calls) == (NAMES, 1)
    assert [each.lineage.inputs for each in queued(store, TARGET)] == [(dataset("s.t"),)] * 12
    assert send(store, later)
    assert (later.arrived, queued(store, TARGET)) == (NAMES, [])


def test_a_wrong_password_is_tried_once_and_warned_of_once(store, caplog):
    destination = Scripted(lambda *_: Denied("wrong password"))
    assert not send(store, destination)
    assert destination.calls == 1
    assert ["wrong password" in record.message for record in caplog.records] == [True]
    assert store.outbox.backlogs()[0].pending == len(NAMES)


def test_retry_after_is_waited_out(store):
    times = []

    def fault(_, call):
        times.append(time.monotonic())
        return call == 1 and Unavailable("slow down", retry_after=0.4)

    assert send(store, Scripted(fault))
    assert times[1] - times[0] >= 0.4


@pytest.mark.timeout(60)
@pytest.mark.parametrize("error", [Unreachable("refused"), Unavailable("later", retry_after=600)])
def test_a_futile_wait_is_cut_short(store, error, caplog):
    assert not send(store, Scripted(lambda *_: error), timeout=300)
    assert len(caplog.records) == 1


def test_a_busy_jobs_writes_share_a_batch(store, monkeypatch):
    monkeypatch.setattr(sender_module, "_LINGER", 600)
    monkeypatch.setattr(sender_module, "_LINGER_PER_CHANGE", 600)
    destination = Scripted()
    sender = Sender(store, TARGET, lambda: destination)
    sender.await_progress(30)
    for number in range(5):
        store.commit([write(f"d.late{number}", {"x": "s.t.x"})], Route((TARGET,), "primary"))
        sender.wake()
    assert drain([sender], store.outbox, 30)
    sender.stop()
    assert (destination.calls, len(destination.arrived)) == (2, len(NAMES) + 5)


@pytest.mark.timeout(60)
def test_a_small_batch_is_not_followed_by_the_whole_linger(store, monkeypatch):
    monkeypatch.setattr(sender_module, "_LINGER", 600)
    monkeypatch.setattr(sender_module, "_LINGER_PER_CHANGE", 0.001)
    destination = Scripted()
    sender = Sender(store, TARGET, lambda: destination)
    sender.await_progress(30)
    store.commit([write("d.late", {"x": "s.t.x"})], Route((TARGET,), "primary"))
    sender.wake()
    while "d.late" not in destination.arrived:
        sender.await_progress(0.05)
    sender.stop()
    assert destination.calls == 2


def test_senders_that_share_a_store_send_each_change_once(store):
    destinations = [Scripted(lambda *_: time.sleep(0.05)) for _ in range(4)]
    assert send(store, *destinations)
    assert [name for each in destinations for name in each.arrived] == NAMES


@pytest.mark.parametrize("other", [{"cluster": "test"}, {"address": "http://127.0.0.1:2"}])
def test_a_sender_leaves_another_targets_changes_alone(store, other):
    destination = Scripted()
    assert send(store, destination, target=TARGET._replace(**other))
    assert destination.arrived == []


def test_a_wrong_password_is_not_retried_when_the_disk_is_full(store, monkeypatch):
    def full(*_):
        raise StoreError("full")

    monkeypatch.setattr(Outbox, "note_error", full)
    destination = Scripted(lambda *_: Denied("wrong password"))
    assert not send(store, destination, timeout=2)
    assert destination.calls == 1


def test_a_refused_password_is_sent_once_and_a_new_one_is_picked_up(tmp_path, fake_atlas, caplog):
    file = tmp_path / "password"
    file.write_text("expired")
    settings = fake_atlas.settings(password="", passwordFile=file, store=tmp_path / "store.db")
    pipeline = Pipeline(settings, "app")
    pipeline.accept([write("d.t", {"x": "s.t.x"})])
    assert [pipeline.flush(30), pipeline.flush(30)] == [False, False]
    assert (len(fake_atlas.requests), len(caplog.records)) == (1, 1)
    file.write_text(PASSWORD)
    pipeline.flush(30)
    wait_for(lambda: pipeline.summary().delivered)
    assert pipeline.close(30).pending == 0
