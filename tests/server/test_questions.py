"""`--collector` beside `--store`, on the collector's own store."""

import re
import subprocess
import sys
import time
from datetime import datetime, timedelta

import pytest
from click.testing import CliRunner

import spark_atlas_bridge as bridge
from spark_atlas_bridge.answers.names import UnknownName
from spark_atlas_bridge.api import shapes
from spark_atlas_bridge.api.remote import QUESTIONS
from spark_atlas_bridge.cli import main
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.times import now
from tests.runtime.test_spool import RECORDS
from tests.support.collector import WRITE_TOKEN, insert, until
from tests.support.loopback import closed_port

ASKED = [
    "upstream dw.daily_sales.revenue",
    "upstream dw.daily_sales --depth 1 --format json",
    "downstream ods.orders.price --format json --concealers sum",
    "downstream ods.orders --as-of 2027-01-04T11:38:32Z",
    "downstream ods.orders --as-of never",
    "downstream ods.orders --cluster nowhere",
    "impact ods.orders.status --since 9999d",
    "impact dw.daily_sales --format json",
    "impact ods.ordrs",
    "impact ods.orders --concealers sum",
    "exposure ods.customers.city ods.orders --format csv",
    "exposure --tag PII",
    "history dw.daily_sales --format json",
    "export --all --format json",
    "export --cluster dr",
    "graph dw.order_lines -o -",
    "why dw.daily_sales",
    "why no.such",
    "status --format json",
    "usage ods.orders.price",
    "usage ods.orders --since 9999d --format json",
    "unused --for 1s --format json",
    "fleet --format json",
    "fleet --cluster dr --quiet-for 9999d",
]


@pytest.fixture(scope="module")
def filled(collector):
    collector.take(RECORDS, "questions", "questions", end=len(RECORDS))
    conf = {"spark.atlas.cluster": "dr"}
    collector.take([insert("dr.copy", "dr.source", now())], "dr", "dr", conf, end=1)
    until(lambda: not collector.ask("status")["counts"]["pending"])
    return collector


def run(*arguments, **environ):
    result = CliRunner().invoke(
        main, list(map(str, arguments)), env=environ, catch_exceptions=False
    )
    return result.exit_code, result.stdout, result.stderr


@pytest.mark.parametrize("asked", ASKED)
def test_the_output_and_status_are_those_of_the_store(filled, asked):
    assert run(*asked.split(), *filled.asking) == run(*asked.split(), "--store", filled.store)


def test_every_question_is_compared_and_every_command_that_reads_is_one(filled):
    assert {each.split()[0] for each in ASKED} == set(QUESTIONS)
    offering = {name for name in main.commands if "--collector " in run(name, "--help")[1]}
    assert set(QUESTIONS) | {"link"} <= offering


def test_the_askers_environment_counts_and_the_collectors_does_not(filled):
    everything = run("export", *filled.asking)[1]
    assert "dr.copy" in everything
    assert "dw.daily_sales" in everything
    environ = {
        "SPARK_ATLAS_CLUSTER": "dr",
        "SPARK_ATLAS_COLLECTOR": filled.url,
        "SPARK_ATLAS_COLLECTOR_TOKEN_FILE": str(filled.read_token_file),
    }
    assert run("export", **environ) == run("export", "--store", filled.store, **environ)
    assert "dw.daily_sales" not in run("export", **environ)[1]


def test_python_gets_the_same_values_in_its_own_time_zone(filled, monkeypatch):
    there = {"collector": filled.url, "collector_token_file": filled.read_token_file}
    encode = shapes.encoder(QUESTIONS["downstream"].answer)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XXX-9")
        time.tzset()
        between = datetime.fromtimestamp(1799062712)  # the two inserts
        try:
            for as_of in (between, between.isoformat(), 1799062712000):
                remote = bridge.downstream("ods.orders", as_of=as_of, **there)
                local = bridge.downstream("ods.orders", as_of=as_of, store=filled.store)
                assert [step.name for step in remote] == ["dw.order_lines"]
                assert encode(remote) == encode(local)
        finally:
            patch.undo()
            time.tzset()
    asked = {"name": "ods.orders", "since": timedelta(days=9999)}
    assert bridge.impact(**asked, **there) == bridge.impact(**asked, store=filled.store) != []
    assert list(bridge.export(**there)) == list(bridge.export(store=filled.store))
    with pytest.raises(UnknownName) as unknown:
        bridge.history("ods.ordrs", **there)
    assert "ods.orders" in unknown.value.suggestions
    with pytest.raises(UsageError, match="not a setting"):
        bridge.history("ods.orders", clutser="dr", **there)


def test_asking_needs_no_server_extra(filled):
    code = (
        "import sys; sys.modules.update(starlette=None, uvicorn=None);"
        "from spark_atlas_bridge.cli import main; main()"
    )
    command = [sys.executable, "-c", code, "impact", "ods.orders", *filled.asking]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "dw.order_lines" in done.stdout) == (1, True)


def test_what_cannot_be_honoured_is_an_error(filled):
    for arguments in (
        ["status", *filled.asking, "--store", filled.store],
        ["export", *filled.asking, "--job", "a"],
        ["purge", "--job", "a", *filled.asking],
        ["flush", *filled.asking],
        ["load", __file__, *filled.asking],
    ):
        status, _, error = run(*arguments)
        assert (status, "cannot be honoured" in error) == (2, True), error
    assert "Give --collector" in run("status", *filled.asking[2:])[2]


def test_no_failure_passes_for_an_all_clear(filled, site_atlas):
    with closed_port() as port:
        failures = {
            "cannot be reached": (1, f"http://127.0.0.1:{port}"),
            "no such operation": (2, f"{filled.url}/wrong"),
            "as no collector does": (1, site_atlas.front.url),
            "needs its read token": (2, filled.url),
        }
        for cause, (expected, url) in failures.items():
            status, output, error = run("impact", "dw.daily_sales", "--collector", url)
            assert (status, output, cause in error) == (expected, "", True), error


def test_a_link_takes_the_write_token_and_reveals_nothing(filled, site_atlas, own):
    filled.take([insert(f"{own}.a", f"{own}.b", now())], own, own)
    link = ["link", "--from", f"{own}.a", "--to", f"{own}.b", "--job", own]
    writing = ["--collector", filled.url, "--collector-token-file", filled.write_token_file]
    assert run(*link, *filled.asking)[0] == 2
    assert run(*link, "--column", "c1=c2", *writing)[:2] == (
        0,
        f"Linked {own}.a to {own}.b, with 1 column.\n",
    )
    assert (f"{own}.a.c2", f"{own}.b.c1") in site_atlas.column_edges(f"{own}.b")
    assert filled.ask("history", name=f"{own}.b")["items"][0]["job"] == own
    for asked in (
        {"sources": [f"{own}.a"], "target": f"{own}.b"},
        {"sources": [f"{own}.aa"], "target": "ods.ordrs"},
        {"sources": [f"{own}.a"], "target": "ods.orders", "columns": {"prise": ["c1"]}},
        {"sources": [f"{own}.a"], "target": "ods.orders", "columns": {"price.x": ["c1"]}},
    ):
        text = filled.request("POST", "/api/v1/link", WRITE_TOKEN, json=asked).text
        assert not re.search(r"string|\borders|price|decimal|\.db", text), text
