"""The rules that every import follows, with the fake Doris as the source."""

import sys

import pytest

from spark_atlas_bridge.api import importing
from spark_atlas_bridge.importers import recording
from spark_atlas_bridge.importers.source import PASSWORD_VARIABLE
from tests.support import fake_doris
from tests.support.fake_doris import PASSWORD, Table
from tests.support.importing import Importer

INT = "int(11)"


def view(query):
    return Table({"a": INT}, view=query)


@pytest.fixture
def doris():
    key = ("fk", "FOREIGN KEY", "FOREIGN KEY (id) REFERENCES hr.pay (salary)")
    tables = {
        "hr.pay": Table({"salary": INT}),
        "ods.orders": Table({"id": INT, "amount": INT}, constraints=[key]),
        "ods.tmp_1": Table({"id": INT}),
        "dw.v": view("select amount + salary from ods.orders, hr.pay"),
    }
    with fake_doris.serving(tables) as server:
        yield server


@pytest.fixture
def run(tmp_path):
    return Importer(tmp_path / "store.db", PASSWORD)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--include", "ods"], "ods.orders ods.tmp_1"),
        (["--include", "ODS.*", "--exclude", "tmp_*"], "ods.orders"),
        (["--include", "orders, pay", "--include", "dw.v"], "ods.orders hr.pay dw.v"),
        (["--exclude", "doris://*/ods/*"], "hr.pay dw.v"),
    ],
)
def test_globs_match_the_database_the_table_or_both(doris, run, arguments, expected):
    assert run("doris", doris.url(), *arguments).changed == set(expected.split())


def test_globs_that_match_nothing_are_a_finding(doris, run):
    assert "Nothing was found" in run("doris", doris.url(), "--include", "x", status=1).stderr
    said = run("doris", doris.url(), "--include", "hr,tmp%").stderr
    assert ("tmp% took nothing" in said, "hr took nothing" in said) == (True, False)


def test_a_view_keeps_inputs_that_are_merely_not_included(doris, run):
    run("doris", doris.url(), "--include", "dw")
    assert run.edges() == {"dw.v.a <- ods.orders.amount", "dw.v.a <- hr.pay.salary"}


@pytest.mark.parametrize("by_site", [False, True])
def test_what_is_excluded_is_named_nowhere_until_it_is_let_in(doris, run, by_site):
    if by_site:
        run.environ["SPARK_ATLAS_EXCLUDE"] = "*/hr/*"
    run("doris", doris.url(), "--exclude", "tmp_*" if by_site else "hr")
    assert run.edges() == {"dw.v.a <- ods.orders.amount"}
    assert not run.holds("salary")
    assert not run.holds("pay")
    run.environ["SPARK_ATLAS_EXCLUDE"] = None
    assert run("doris", doris.url()).changed >= {"hr.pay", "ods.orders", "dw.v"}
    assert run.edges() == {"dw.v.a <- ods.orders.amount", "dw.v.a <- hr.pay.salary"}
    assert len(run.lineages()) == 1


def test_a_redefined_view_has_only_its_current_lineage(doris, run):
    for table, column in [("hr.pay", "salary"), ("ods.orders", "id"), ("hr.pay", "salary")]:
        doris.tables["dw.v"] = view(f"select {column} from {table}")
        assert "dw.v" in run("doris", doris.url()).changed
        assert run.edges() == {f"dw.v.a <- {table}.{column}"}


def test_a_table_that_replaces_a_view_has_none_of_its_lineage(doris, run):
    run("doris", doris.url())
    edges, definition = run.edges(), doris.tables["dw.v"]
    doris.tables["dw.v"] = Table({"a": INT})
    assert (run("doris", doris.url()).changed, run.edges()) == ({"dw.v"}, set())
    assert run("doris", doris.url()).changed == set()
    doris.tables["dw.v"] = definition
    assert (run("doris", doris.url()).changed, run.edges()) == ({"dw.v"}, edges)


def test_a_name_in_a_problem_sends_the_terminal_no_command(doris, run):
    doris.tables["dw.a\x1bc"] = view("select a from dropped")
    assert "dw/a\\x1bc: The view is broken" in run("doris", doris.url(), status=1).stderr


def test_a_dry_run_tells_what_a_real_one_does_and_changes_nothing(doris, run, fake_atlas):
    run.environ |= fake_atlas.environ
    run("doris", doris.url())
    del doris.tables["ods.tmp_1"]
    doris.tables["ods.new"] = Table({"id": INT})
    before, requests = run.datasets(), len(fake_atlas.requests)
    rehearsal = run("doris", doris.url(), "--remove-missing", "--dry-run", output="text")
    assert rehearsal.stdout.splitlines() == [
        "would send doris://127.0.0.1/ods/new",
        "would remove doris://127.0.0.1/ods/tmp_1",
        "Read 4 datasets (1 with lineage): 1 changed, 3 unchanged, 1 removed, 0 problems."
        " Nothing was stored or sent.",
    ]
    assert (run.datasets(), len(fake_atlas.requests)) == (before, requests)
    done = run("doris", doris.url(), "--remove-missing")
    assert (done.changed, done.removed) == ({"ods.new"}, {"ods.tmp_1"})


def test_nothing_is_removed_unasked_or_outside_the_globs(doris, run):
    run("doris", doris.url())
    del doris.tables["dw.v"], doris.tables["ods.tmp_1"]
    assert run("doris", doris.url()).removed == set()
    assert run("doris", doris.url(), "--remove-missing", "--exclude", "tmp_*").removed == {"dw.v"}
    assert (run.edges(), "ods.tmp_1" in run.datasets()) == (set(), True)


def test_a_lost_connection_keeps_what_was_read_and_removes_nothing(doris, run, monkeypatch):
    monkeypatch.setattr(recording, "_BATCH", 2)
    doris.tables["dw.old"] = Table({"id": INT})
    assert "Read 2 so far." in run("doris", doris.url()).stderr
    del doris.tables["dw.old"]
    doris.tables["hr.pay"].comment = "Monthly"
    doris.hangs_up_at = "SHOW INDEX FROM `ods`"
    done = run("doris", doris.url(), "--remove-missing", status=1)
    assert (done.changed, done.removed) == ({"hr.pay"}, set())
    assert "stopped early" in done.stderr
    assert "closed the connection" in done.stderr


def test_what_atlas_missed_is_sent_by_the_next_import(doris, run, fake_atlas):
    run.environ |= fake_atlas.environ
    with fake_atlas.front.down():
        assert "waits in the store" in run("doris", doris.url(), status=1).stderr
    assert run("doris", doris.url()).changed == set()
    assert fake_atlas.get("ods.orders@127.0.0.1@doris", "rdbms_table")


def test_a_new_destination_is_told_everything(doris, run, fake_atlas):
    assert "stays in the store" in run("doris", doris.url()).stderr
    run.environ |= fake_atlas.environ
    assert len(run("doris", doris.url()).changed) == 4


def test_atlass_password_is_never_tried_at_the_source(doris, run):
    run.environ |= {PASSWORD_VARIABLE: "", "SPARK_ATLAS_PASSWORD": PASSWORD}
    assert "wants a password for etl" in run("doris", doris.url(), status=1).stderr


def test_an_address_in_place_of_the_system_is_not_echoed(run):
    said = run("mysql://etl:hunter2@127.0.0.1/shop", status=2).stderr
    assert ("Name one of hive, mysql" in said, "hunter2" in said) == (True, False)


def test_a_long_delivery_tells_what_is_left(doris, run, fake_atlas, monkeypatch):
    monkeypatch.setattr(importing, "_PROGRESS_SECONDS", 0.01)
    fake_atlas.front.inject(503, times=2)
    run.environ |= fake_atlas.environ
    assert "4 still to send to atlas" in run("doris", doris.url()).stderr


@pytest.mark.parametrize(
    "pair",
    [
        "sasl.password=hunter2",
        "fs.azure.account.key.lake.dfs.core.windows.net=hunter2",
        "spark.hadoop.x=jdbc:mysql://h/d?password=hunter2",
        "hunter2",
    ],
)
def test_conf_takes_no_secret(run, pair):
    assert "hunter2" not in run("hive", "--conf", pair, status=2).stderr


@pytest.mark.parametrize(
    ("system", "package", "extra"),
    [
        ("mysql", "pymysql", "mysql"),
        ("doris", "pymysql", "mysql"),
        ("kafka", "confluent_kafka", "kafka"),
    ],
)
def test_a_missing_extra_is_named(run, monkeypatch, system, package, extra):
    for name in list(sys.modules):
        if name.endswith((f"importers.{system}", "._session", "._relational")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, package, None)
    assert f'pip install ".[{extra}]"' in run(system, "etl@127.0.0.1", status=1).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["hive", "--source-tls", "verify"],
        ["mysql", "--conf", "ssl=true"],
        ["doris", "--source-kerberos"],
        ["mysql", "--source-key-file", "key.pem"],
        ["mysql", "--source-tls", "off", "--source-ca-file", "ca.pem"],
    ],
)
def test_an_option_that_would_do_nothing_is_refused(run, arguments):
    assert f"Error: {arguments[1]} " in run(*arguments, status=2).stderr
