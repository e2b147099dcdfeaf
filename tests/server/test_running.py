"""Starting and stopping."""

import configparser
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import click
import psutil
import pytest
import yaml

from spark_atlas_bridge.cli import main
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.server.gate import Gate
from spark_atlas_bridge.times import now
from tests.support import loopback
from tests.support.collector import READ_TOKEN, WRITE_TOKEN, body, collecting, insert, until
from tests.support.fake_http import HANG, Reply

CONF = Path(__file__).parents[2] / "conf"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--allow-host a.test", "Give both"),
        ("--read-token-file read", "Give both"),
        ("--read-token-file read --write-token-file read", "must not be the one that jobs have"),
        ("--read-token-file read --write-token-file empty", "must hold a token"),
        ("--read-token-file read --write-token-file absent", "Cannot read absent"),
        ("--read-token-file read --write-token-file short --allow-host a.test", "under 16"),
        ("--allow-host https://a.test", "takes a host's name"),
        ("--spool-every soon", "must be a time"),
        ("--collector http://127.0.0.1:1", "cannot be honoured"),
    ],
)
def test_an_unsafe_or_wrong_start_is_refused(cli, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    for name, token in {"read": READ_TOKEN, "empty": "\n", "short": "abc"}.items():
        Path(name).write_text(token)
    assert cause in cli("serve", "--port", 0, *options.split(), status=2).stderr


def test_only_loopback_may_go_without_tokens():
    for host in ("0.0.0.0", "::", "", "lineage.test"):
        with pytest.raises(UsageError, match="Give both"):
            Gate(host, "", "", ())


def test_the_unit_and_the_manifest_give_options_that_exist():
    unit = configparser.ConfigParser(interpolation=None, strict=False)
    unit.read(CONF / "spark-atlas-bridge.service")
    documents = yaml.safe_load_all((CONF / "kubernetes.yaml").read_text())
    (pod,) = (e["spec"]["template"]["spec"] for e in documents if e["kind"] == "StatefulSet")
    started = shlex.split(unit["Service"]["ExecStart"].replace("\\\n", " "))
    for _, name, *arguments in (started, pod["containers"][0]["command"]):
        with main.get_command(click.Context(main), name).make_context(name, arguments) as context:
            assert context.params["write_token_file"] != context.params["read_token_file"]


def test_a_kill_loses_nothing_and_a_stop_delivers(tmp_path, fake_atlas):
    records = [insert("dw.a", "ods.a", now()), insert("dw.b", "ods.a", now())]
    with collecting(tmp_path) as collector:  # with no destination as yet
        children = psutil.Process(collector.process.pid).children()
        collector.take(records[:1])
        collector.stop(signal.SIGKILL)
        collector.environ = fake_atlas.environ
        collector.start()
        assert collector.take(records)["repeated"] == 1
        assert collector.stop() == 0
    assert fake_atlas.table_edges("ods.a") >= {("ods.a", "dw.a"), ("ods.a", "dw.b")}
    assert not [e for e in children if e.is_running() and e.status() != psutil.STATUS_ZOMBIE]
    assert collector.store.read_bytes()[18] == 1  # it no longer logs ahead


@pytest.mark.servers
def test_it_serves_tls_and_has_its_store_and_port_to_itself(tmp_path, cli):
    files = loopback.certificates(tmp_path)
    tls = ["--tls-cert-file", files.certificate, "--tls-key-file", files.key]
    with collecting(tmp_path, *tls) as collector:
        collector.session.verify = files.ca
        collector.take([insert("dw.a", "ods.a", now())])
        assert (
            "dw.a"
            in cli("impact", "ods.a", *collector.asking, "--ca-file", files.ca, status=1).stdout
        )
        assert "verified by TLS" in cli("status", *collector.asking, status=1).stderr
        assert (
            "Secure"
            in collector.request("POST", "/api/v1/session", READ_TOKEN).headers["Set-Cookie"]
        )
        for options, cause in [
            (["--port", "0", "--store", collector.store], "Another collector has"),
            (["--port", collector.port], "Cannot listen"),
            (["--port", "0", "--tls-cert-file", files.key], "Cannot serve TLS"),
        ]:
            command = [sys.executable, "-m", "spark_atlas_bridge", "serve", *options]
            assert (
                cause in subprocess.run(command, capture_output=True, text=True, timeout=60).stderr
            )


@pytest.mark.servers
def test_with_no_tokens_it_is_open_to_this_machine_but_not_to_a_page(tmp_path, cli):
    with collecting(tmp_path, tokens=False) as collector:
        assert collector.post(body([insert("dw.a", "ods.a", now())]), None).ok
        assert "ods.a" in cli("upstream", "dw.a", "--collector", collector.url).stdout
        rebound = {"Host": "rebound.test", "Authorization": "Bearer any"}
        assert collector.request("GET", "/api/v1/export", headers=rebound).status_code == 421
        assert collector.post(body([]), None, {"Origin": "https://other.test"}).status_code == 403


@pytest.mark.servers
def test_a_silent_catalog_and_a_stalled_post_hold_up_neither_records_nor_a_stop(
    tmp_path, fake_atlas
):
    fake_atlas.front.inject(HANG, times=None)
    with collecting(tmp_path, "--flush-timeout", "1s", environ=fake_atlas.environ) as collector:
        with socket.create_connection((loopback.HOST, int(collector.port))) as stalled:
            stalled.sendall(
                "POST /api/v1/records HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
                f"Content-Type: application/x-ndjson\r\n"
                f"Authorization: Bearer {WRITE_TOKEN}\r\n\r\n".encode()
            )
            collector.take([insert("dw.a", "ods.a", now())])
            until(lambda: fake_atlas.requests)
        assert collector.stop() == 0
        assert "stays in the store" in collector.log
        fake_atlas.front.heal()
        collector.start()
        until(lambda: fake_atlas.get("dw.a"))


@pytest.mark.servers
def test_health_tells_of_a_failing_catalog_and_of_its_return(tmp_path, fake_atlas):
    def health():
        return collector.request("GET", "/health").json()

    fake_atlas.front.inject(Reply(503), times=None)
    with collecting(tmp_path, environ=fake_atlas.environ) as collector:
        collector.take([insert("dw.a", "ods.a", now())])
        until(lambda: health() == {"status": "degraded", "failing": ["atlas"]})
        fake_atlas.front.heal()
        until(lambda: health()["status"] == "ok")
    assert fake_atlas.get("dw.a")
