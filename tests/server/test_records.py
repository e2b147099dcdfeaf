"""What drivers post and spool, through a running collector."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.events import Remove, Run
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Parcel
from spark_atlas_bridge.times import now
from tests.support.collector import READ_TOKEN, WRITE_TOKEN, body, insert, until
from tests.support.fake_atlas import FakeAtlas
from tests.support.fake_http import FakeServer
from tests.support.values import dataset

GZIP = {"Content-Encoding": "gzip"}


def job_of(collector, name):
    return next((each for each in collector.ask("fleet")["items"] if each["job"] == name), None)


def spool(collector, name, data):
    (partial := collector.spool / f"{name}.partial").write_bytes(data)
    return partial.rename(collector.spool / f"{name}.jsonl")


def test_a_post_reaches_atlas_with_its_sql_masked_everywhere(collector, site_atlas, own):
    record = insert(f"{own}.out", f"{own}.src", now(), note="4111-secret")
    reply = collector.post(gzip.compress(body([record], own, own, end=1)), headers=GZIP)
    assert reply.json()["taken"] == reply.json()["counts"]["captured"] == 1
    until(lambda: collector.take([], own, own, status=True)["counts"]["delivered"])
    assert (f"{own}.src.c3", f"{own}.out.c3") in site_atlas.column_edges(f"{own}.out")
    sent = json.dumps(site_atlas.processes(f"{own}.out"))
    assert "concat(p.c1, " in sent
    kept = b"".join(each.read_bytes() for each in collector.store.parent.glob("collector.*"))
    assert b"concat(p.c1, " in kept
    for secret in ("4111-secret", WRITE_TOKEN, READ_TOKEN):
        assert secret.encode() not in kept + sent.encode()


def test_a_job_may_name_its_cluster_but_not_its_destination(collector, site_atlas, own):
    with FakeServer(FakeAtlas()) as elsewhere:
        conf = {f"spark.atlas.{key}": elsewhere.url for key in ("url", "openmetadata.url")}
        conf |= {"spark.atlas.cluster": own, "spark.atlas.store": "/x", "spark.atlas.jbo": "a"}
        records = [insert(name, f"{own}.src", now()) for name in (f"{own}.out", f"hr.{own}")]
        receipt = collector.take(records, own, own, conf)
        until(lambda: not collector.take([], own, own, conf, status=True)["counts"]["pending"])
        assert elsewhere.requests == []
    assert "Did you mean spark.atlas.job?" in receipt["warnings"][0]
    sent = str([each.body for each in site_atlas.requests])
    assert f"{own}.out@{own}" in sent
    assert f"hr.{own}" not in sent


def test_the_spool_is_drained_and_its_copies_of_posts_change_nothing(collector, own):
    records = [insert(f"{own}.t{n}", f"{own}.src", now() + n) for n in range(2)]
    collector.take(records[:1], own, own)
    plain = [json.dumps(json.loads(each) | {"sql": None}) for each in records]
    broken = spool(collector, f"0{own}", b"not a spool file")
    file = spool(collector, own, body(plain, own, own, end=2))
    until(lambda: not file.exists())
    assert collector.take([], own, own, status=True)["counts"]["captured"] == 2
    assert len(collector.ask("history", name=f"{own}.t0")["items"]) == 1
    until(lambda: "spool_unreadable_files 1" in collector.request("GET", "/metrics").text)
    assert f"{broken} is kept" in collector.log
    broken.unlink()


def test_a_job_cannot_purge_by_a_post_or_by_the_spool(collector, site_atlas, own):
    collector.take([insert(f"{own}.out", f"{own}.src", now())], own, own)
    removal = Remove(Run("purge", now()), dataset(f"{own}.out"), "")
    header = body(["{}"], kind="changes").split(b"\n")[0]
    data = header + b"\n" + codec.encode(Parcel(removal, Route.of(site_atlas.settings()))).encode()
    assert collector.post(data).status_code == 400
    file = spool(collector, own, data)
    until(lambda: not file.exists())
    assert collector.ask("upstream", name=f"{own}.out")["steps"]


def test_a_probe_is_checked_and_not_kept(collector, own):
    conf = {"spark.atlas.job": own}
    assert collector.take([], own, own, conf, probe=True)["taken"] == 0
    assert collector.post(body([], own, own, conf, probe=True), "wrong").status_code == 401
    assert job_of(collector, own) is None


DEEP = '{"a":' + "[" * 300 + "]" * 300 + "}"
REFUSED = {
    "empty": (b"", {}, 400, "does not start as a spool file"),
    "short": (body(["{}", "{}"]).rsplit(b"{", 1)[0], {}, 400, "1 of its 2 lines"),
    "newer": (body([], format=3), {}, 400, "Upgrade"),
    "deep": (body([DEEP]), {}, 400, "nested 200 deep"),
    "deep gzip": (gzip.compress(body([DEEP])), GZIP, 400, "nested 200 deep"),
    "no gzip": (body([]), GZIP, 400, "not whole gzip"),
    "cut gzip": (gzip.compress(body([]))[:-4], GZIP, 400, "not whole gzip"),
    "guard": (body([], conf={"spark.atlas.exclude": '"a.*"'}), {}, 400, "exclude has quotes"),
    "bomb": (gzip.compress(b" " * (17 << 20), 1), GZIP, 413, "16 MiB"),
    "large": (b" " * (17 << 20), {}, 413, "16 MiB"),
    "many": (body(["{}"] * 20_001), {}, 413, "20,000 records"),
    "long header": (body([], jar="9" * 70_000), {}, 413, "64 KiB"),
    "form": (body([]), {"Content-Type": "text/plain"}, 415, "application/x-ndjson"),
    "brotli": (body([]), {"Content-Encoding": "br"}, 415, "gzip"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_post_is_refused_with_its_cause(collector, case):
    data, headers, status, cause = REFUSED[case]
    reply = collector.post(data, headers=headers)
    assert (reply.status_code, cause in reply.json()["error"]) == (status, True), reply.text


def test_a_body_of_no_stated_length_is_limited_too(collector):
    assert collector.post(iter([b" " * (1 << 20)] * 17)).status_code == 413


def test_brackets_in_text_and_windows_line_ends_are_no_fault(collector, own):
    record = insert(f"{own}.out", f"{own}.src", now(), note='\\"[{' * 300)
    data = b"\xef\xbb\xbf" + body([record], own, own).replace(b"\n", b"\r\n\r\n")
    assert collector.post(data).json()["taken"] == 1


def test_a_noisy_job_is_slowed_and_holds_up_no_other(collector, own):
    conf, skips = {"spark.atlas.job": own}, [f'{{"time":{now()},"command":"Set"}}'] * 9000
    before = collector.ask("status")["counts"]["skipped"]

    def skipped():
        return collector.ask("status")["counts"]["skipped"] - before

    with ThreadPoolExecutor() as pool:
        flood = pool.submit(collector.take, skips, own, own, conf)
        until(skipped)
        assert collector.take([insert(f"{own}.a", f"{own}.b", now())], f"{own}2")["taken"] == 1
        assert skipped() < len(skips)
        refused = collector.post(body(skips[:1], own, own, conf, first=9001))
        assert flood.result()["taken"] == len(skips)
    assert refused.status_code == 429
    assert int(refused.headers["Retry-After"]) >= 1
    assert "1,000 records a second" in until(lambda: job_of(collector, own)["refusal"])


@pytest.mark.servers
def test_its_own_processes_are_replaced_when_they_die(collector, site_atlas, own):
    children = psutil.Process(collector.process.pid).children()
    for child in children:
        child.kill()
    until(lambda: not any(each.is_running() for each in children))
    assert collector.take([insert(f"{own}.out", f"{own}.src", now())], own, own)["taken"] == 1
    until(lambda: site_atlas.get(f"{own}.out"))
