"""Whatever befalls the collector, the job goes on and each record is posted or spooled."""

import json
import re
import ssl
import time
from pathlib import Path

import pytest

from spark_atlas_bridge import settings as known
from spark_atlas_bridge.answers import collector_check
from tests.support import loopback
from tests.support.collected import delivering_to, posting_to
from tests.support.collector import collecting
from tests.support.fake_collector import TOKEN, FakeCollector, lines_of
from tests.support.fake_http import CUT, HANG, RESET, FakeServer, Reply
from tests.support.spark import cli, wait_for

pytestmark = pytest.mark.spark


def view(name="v", literal="x"):
    """The cheapest statement that is recorded with its text."""
    return (
        f"CREATE OR REPLACE VIEW raw.{name} AS SELECT id FROM raw.orders WHERE email = '{literal}'"
    )


@pytest.fixture
def collector():
    return FakeCollector()


@pytest.fixture
def front(collector):
    with FakeServer(collector) as server:
        yield server


def attach(job, url, /, **settings):
    job.attach({"collector": url, "collector_token": TOKEN, **settings})


def run(job, *statements):
    job.driver.run("for each in statements: spark.sql(each)", statements=statements)


def spooled(job):
    """The headers and the records of the spool's files."""
    texts = [path.read_text() for path in sorted(job.spool.glob("*.jsonl"))]
    assert "MARKER" not in "".join(texts)
    files = [list(map(json.loads, text.splitlines())) for text in texts]
    return [file[0] for file in files], [record for file in files for record in file[1:]]


def the_warning(job):
    said = job.driver.said()
    assert "MARKER" not in "".join(said.warnings + said.closing_lines)
    (warning,) = said.warnings
    return warning


def test_a_real_collector_has_writes_and_reads_once_flush_returns(job, fake_atlas):
    manual = (Path(__file__).parents[2] / "docs/records.md").read_text("utf-8")
    with collecting(job.folder, *delivering_to(fake_atlas, job.folder)) as real:
        job.attach(posting_to(real))
        job.driver.sql(f"{job.COPY} WHERE email <> 'MARKER'", "SELECT email FROM raw.orders")
        counts = job.call("flush")

        assert [counts[key] for key in ("captured", "delivered", "pending")] == [1, 1, 0]
        assert fake_atlas.column_edges("raw.copy") == {("raw.orders.id", "raw.copy.id")}
        text = fake_atlas.processes("raw.copy")[0]["attributes"]["queryText"]
        assert text.startswith(job.COPY) and "MARKER" not in text
        assert "driver" in cli("usage", "raw.orders.email", *real.asking, environment={}).stdout
        job.call("detach")
        said = job.driver.said()
        assert said.closing_lines[0].startswith("captured 1, delivered 1, ")
        assert not said.warnings

        receipt = real.post(re.search("(?s)```json\n(.*?)```", manual)[1]).json()
        assert (receipt["taken"], receipt["unreadable"]) == (1, 0)
        (finding,) = collector_check.check(known.load(posting_to(real), {}))
        assert finding.ok


def test_a_healthy_collector_gets_numbered_records_and_no_secret(job, front, collector):
    attach(job, front.url + "/", password="MARKER1", job="nightly")
    run(job, view("a"), view("b"), view("wide", "x" * 150_000))
    assert job.call("flush")["posted"] == 3
    assert job.workers() == []
    job.call("detach")

    assert collector.texts[:2] == [view("a"), view("b")]
    assert [number for _, number in collector.records] == [1, 2, 3]
    assert "gzip" in {each.headers.get("Content-Encoding") for each in front.requests}
    assert "MARKER" not in json.dumps(collector.headers)
    last = collector.headers[-1]
    assert (last["end"], last["lost"], last["jar"][0].isdigit()) == (0, 0, True)
    assert last["application"]["conf"]["spark.atlas.job"] == "nightly"
    said = job.driver.said()
    assert (said.warnings, said.closing_lines) == ([], ["the collector took 3 records."])
    assert list(job.folder.iterdir()) == []


def test_the_spooled_copy_is_withdrawn_once_the_collector_is_back(job, front, collector):
    with front.down():
        attach(job, front.url)
        run(job, view(literal="MARKER"))
        counts = job.call("flush")
        assert [counts[key] for key in ("posted", "pending", "spooled", "lost")] == [0, 1, 1, 0]
        ((header,), (record,)) = spooled(job)
    wait_for(lambda: not list(job.spool.iterdir()))  # with no flush to hurry it

    assert list(collector.records) == [(header["sender"], record["seq"])]
    assert collector.texts == [view(literal="MARKER")]
    counts = job.call("detach")
    assert [counts[key] for key in ("posted", "pending", "spooled", "lost")] == [1, 0, 0, 0]
    assert "cannot be reached" in the_warning(job)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Reply(401, {"error": f"No “{TOKEN}”\nhere."}), "(HTTP 401: No “***” here). Set spark."),
        (403, "its write token"),
        (Reply(200, b"<html>Sign in</html>"), "did not answer as a collector does"),
        (Reply(307, headers={"Location": "/elsewhere"}), "not followed"),
        (Reply(400, {"error": "Upgrade me."}), "Upgrade me"),
        (Reply(503, headers={"Retry-After": "10"}), "not ready"),
        (HANG, "flushTimeout"),
    ],
)
def test_what_is_not_acknowledged_is_spooled_within_the_timeout(job, front, fault, words):
    front.inject(fault, times=None)
    attach(job, front.url, flush_timeout="1500ms" if fault == HANG else "20s", request_timeout="1h")
    run(job, view(literal="MARKER"))
    counts = job.call("detach")

    assert [counts[key] for key in ("posted", "spooled", "lost")] == [0, 1, 0]
    assert [record["command"] for record in spooled(job)[1]] == ["CreateViewCommand"]
    assert words.encode("ascii", "replace") in the_warning(job).encode("ascii", "replace")
    assert {each.path for each in front.requests} == {"/api/v1/records"}


@pytest.mark.parametrize("fault", [400, 413, RESET])
def test_one_refused_record_holds_up_no_other(job, front, collector, fault):
    front.inject(fault, times=None, when=lambda request: b"unwanted" in request.body)
    with front.down():  # so that they make one batch
        attach(job, front.url)
        run(job, view("a"), view("unwanted"), view("b"))
        job.call("status")
    wait_for(lambda: job.call("flush")["posted"] == 2)
    job.call("detach")

    assert collector.texts == [view("a"), view("b")]
    assert 2 in [record["seq"] for record in spooled(job)[1]]
    (line,) = job.driver.said().closing_lines
    assert line.startswith("the collector took 2 records. 1 statement was saved to the spool")


def test_a_busy_collector_is_left_alone_for_as_long_as_it_asks(job, front, collector):
    times = []

    def has_records(request):
        times.append(time.monotonic())
        return len(lines_of(request)) > 1

    front.inject(Reply(429, headers={"Retry-After": "1"}), when=has_records)
    front.inject(CUT, when=has_records)  # and then an acknowledgement is lost
    attach(job, front.url)
    run(job, view())
    wait_for(lambda: job.call("flush")["posted"])

    assert times[-1] - times[-2] >= 1
    assert job.call("detach")["spooled"] == 0
    assert collector.texts == [view()]


def test_an_end_that_the_collector_missed_is_spooled(job, front):
    attach(job, front.url)
    run(job, view())
    job.call("flush")
    with front.down():
        job.call("detach")
    (header,), records = spooled(job)
    assert (header["end"], records) == (0, [])


def test_a_token_file_is_read_as_users_save_it_and_as_it_rotates(job, front, collector):
    file = job.folder / "token"
    attach(job, front.url, collector_token="", collector_token_file=file)
    run(job, view())
    job.call("flush")
    assert "--files" in the_warning(job)
    file.write_text("MARKER\nsecond line")
    job.call("flush")
    assert "one word" in the_warning(job)
    for earlier, collector.token in ("", "first"), ("first\r\n", "second"):
        file.write_bytes(f"\ufeff{earlier}{collector.token}\r\n\r\n".encode())
        run(job, view())
        assert job.call("flush")["pending"] == 0
    assert len(collector.records) == 3


def test_no_sql_goes_in_the_clear_to_what_may_be_another_host(job, front, collector):
    # Loopback in a spelling that the listener does not take for it.
    attach(job, front.url.replace(loopback.HOST, f"[::ffff:{loopback.HOST}]"))
    run(job, view(literal="MARKER"))
    job.call("detach")
    assert collector.texts == [None]
    assert b"MARKER" not in b"".join(each.body for each in front.requests)


def test_tls_is_verified_and_may_ask_for_a_certificate(job, collector):
    files = loopback.certificates(job.folder)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=files.ca)
    context.load_cert_chain(files.certificate, files.key)
    context.verify_mode = ssl.CERT_REQUIRED
    identity = {"cert_file": files.certificate, "key_file": files.key}
    with FakeServer(collector, context) as front:
        for url, ca_file, words in [
            (front.url, "", "not trusted"),
            (front.url.replace(loopback.HOST, "localhost"), files.ca, "names another host"),
            (front.url, files.key, "not a readable PEM file"),
        ]:
            attach(job, url, ca_file=ca_file, **identity)
            job.call("detach")
            assert words in the_warning(job)
        assert front.requests == []

        attach(job, front.url, ca_file=files.ca, **identity)
        run(job, view())
        job.call("detach")
    assert collector.texts == [view()]


def test_mistakes_in_the_sites_settings_are_named_but_not_echoed(job):
    code = """
        conf = spark.sparkContext._jsc.sc().conf()
        conf.setAll(spark._jvm.PythonUtils.toScalaMap(mistakes))
        try:
            handle = attach(spark, spool=spool)
        finally:
            [conf.remove(key) for key in mistakes]
    """
    mistakes = {"spark.atlas.collector": "https://u:MARKER@127.0.0.1", "spark.atlas.exlude": "a"}
    job.driver.run(code, mistakes=mistakes, spool=job.spool)
    run(job, view())
    assert job.call("detach")["spooled"] == len(spooled(job)[1]) == 1
    typo, address = job.driver.said().warnings
    assert typo.startswith("spark.atlas.exlude is not a setting")
    assert "must be an address" in address
    assert "MARKER" not in address


def test_what_found_no_room_in_memory_is_posted_from_the_spool(job, front, collector):
    with front.down():
        attach(job, front.url)
        run(job, *[view(literal="x" * 2**22)] * 3)
        assert job.call("flush")["spooled"] == 3
    wait_for(lambda: len(collector.records) == 3 and not list(job.spool.iterdir()))
    assert [text is None for text in collector.texts] == [False, False, True]


def test_the_next_job_posts_what_was_left_for_the_same_collector(job, front, collector):
    with front.down():
        for url in front.url + "/another", front.url:
            attach(job, url)
            run(job, view())
            job.call("detach")
    attach(job, front.url)
    wait_for(lambda: len(list(job.spool.iterdir())) == 1)

    assert collector.texts == [None]
    assert spooled(job)[0][0]["collector"] == front.url + "/another"
