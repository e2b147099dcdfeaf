"""Delivery through Kafka: the messages, the broker's faults, and what Atlas makes of them."""

import base64
import gzip
import json
import random
import sys
import time
from dataclasses import replace

import pytest

from spark_atlas_bridge import settings
from spark_atlas_bridge.destinations import atlas as rest
from spark_atlas_bridge.destinations import hook
from spark_atlas_bridge.destinations.atlas import notifications
from spark_atlas_bridge.errors import Denied, Unreachable
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe, Write
from spark_atlas_bridge.lineage.model import Column, Dataset, Lineage, Operation
from tests.support import atlas_server, hive_hook, loopback
from tests.support import kafka as broker
from tests.support.atlas_fixtures import proxied
from tests.support.values import dataset, rename, run, write

SMALL = [write("dw.t", {"x": "ods.a.x"})]


def connect(address, **more):
    return hook.connect(settings.load({"hook.url": f"kafka://{address}", **more}, environ={}))


def test_datasets_carry_only_what_is_mandatory_and_nothing_is_renamed():
    columns = (Column("x", "int", comment="c"), Column("untyped"))
    table = Dataset(dataset("ods.a"), columns, owner="me", location="file:/a")
    [request] = connect("never.dialled:9092").preview(
        [Describe(run(), table), rename("ods.a", "ods.b")]
    )
    assert [each["attributes"] for each in request.body["message"]["entities"]["entities"]] == [
        {"qualifiedName": "ods@primary", "name": "ods", "clusterName": "primary"},
        {"qualifiedName": "ods.a@primary", "name": "a"},
        {"qualifiedName": "ods.a.x@primary", "name": "x", "type": "int"},
    ]


@pytest.mark.parametrize(("repeats", "noise", "count"), [(2_000_000, 0, 1), (0, 1_500_000, 3)])
def test_a_long_message_is_compressed_and_then_split(repeats, noise, count):
    message = {"message": "x" * repeats + random.Random(1).randbytes(noise).hex()}
    records = notifications.records(message)
    parts = [json.loads(record) for record in records]
    assert [(p["msgSplitIdx"], p["msgSplitCount"]) for p in parts] == [
        (n, count) for n in range(count)
    ]
    assert max(map(len, records)) < 999_488
    packed = "".join(part["message"] for part in parts)
    assert json.loads(gzip.decompress(base64.b64decode(packed))) == message


def test_a_missing_client_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "spark_atlas_bridge.destinations.atlas.topic", None)
    with loopback.closed_port() as port, pytest.raises(Denied, match="`kafka` extra"):
        connect(f"127.0.0.1:{port}").deliver(SMALL)


def test_a_refused_connection_is_told_at_once():
    with loopback.closed_port() as port, pytest.raises(Unreachable):
        connect(f"127.0.0.1:{port}", requestTimeout="1h").deliver(SMALL)


@pytest.mark.parametrize("text", [None, b"\xff\xfe", b"sasl.jaas.config=password hunter2"])
def test_a_bad_client_file_is_named_and_never_quoted(tmp_path, text):
    if text:
        (tmp_path / "client").write_bytes(text)
    with loopback.closed_port() as port:
        [finding] = connect(f"127.0.0.1:{port}", hookClientFile=tmp_path / "client").check()
    assert not finding.ok
    assert "hook.clientFile" in finding.detail
    assert "hunter2" not in finding.detail


@pytest.mark.servers
def test_login_certificate_and_topic_each_have_their_message(kafka, tmp_path):
    kafka.create_topics("secured")

    def check(topic="secured", password=broker.PASSWORD, ca=kafka.certificates.ca):
        lines = ["# as an editor on Windows saves it", "security.protocol = SASL_SSL", ""]
        lines += [
            "sasl.mechanism=PLAIN",
            f"sasl.username={broker.USER}",
            f"sasl.password={password}",
        ]
        lines += [f"ssl.ca.location={ca}"] if ca else []
        (tmp_path / "client").write_text("\r\n".join(lines), encoding="utf-8-sig")
        [finding] = connect(
            f"{kafka.secure_address}/{topic}", hookClientFile=tmp_path / "client"
        ).check()
        return finding

    assert check().ok
    assert "did not accept the login" in check(password="wrong").detail
    assert "not trusted" in check(ca="").detail
    assert "Unknown topic" in check(topic="mistyped").detail


@pytest.mark.servers
def test_an_empty_atlas_consumes_the_same_graph_as_rest_gives(kafka, real_atlas, monkeypatch):
    wide = write("dw.wide", {f"c{n}": f"dw.t.x ods.a.c{n}" for n in range(40)})
    ends = (naming.kafka_topic("Clicks"), naming.path("s3a://b/x/y"))
    load = Write(run(), Lineage(Operation.INSERT, dataset("ods.a"), ends))
    changes = [load, *SMALL, replace(wide, rows=3)]
    kafka.create_topics("ATLAS_HOOK")
    by_rest = real_atlas
    rest.connect(by_rest.settings()).deliver(changes)
    with atlas_server.started(kafka=kafka.address) as (url, server), proxied(url) as by_kafka:
        hive_hook.create_table(by_kafka, "dw.t", ["x", "kept"], description="Gold", owner="ana")
        # The three changes then go whole, compressed and split.
        monkeypatch.setattr(notifications, "_LONGEST_RECORD", 3_000)
        destination = connect(kafka.address, cluster=by_kafka.cluster)
        for batch in changes, changes, [write("dw.last", {"x": ""})]:
            destination.deliver(batch)
        deadline = time.monotonic() + 180
        while not by_kafka.get("dw.last") and time.monotonic() < deadline:
            time.sleep(0.1)

        assert len(by_kafka.column_edges("dw.wide")) == 80
        assert by_kafka.column_edges("dw.t", "dw.wide") == by_rest.column_edges("dw.t", "dw.wide")
        assert by_kafka.table_edges("dw.wide") == by_rest.table_edges("dw.wide")
        assert set(by_kafka.names("DataSet")) == {
            *by_rest.names("DataSet"),
            "dw.t.kept",
            "dw.last",
            "dw.last.x",
        }
        attributes = by_kafka.get("dw.t")["attributes"]
        assert (attributes["description"], attributes["owner"]) == ("Gold", "ana")
        assert by_kafka.processes("dw.wide")[0]["customAttributes"]["rowsWritten"] == "3"

        by_kafka.requests.clear()
        rest.connect(by_kafka.settings()).deliver(changes)
        assert by_kafka.mutated("CREATE") == []
        server.kill()  # an orderly stop waits for its consumer
