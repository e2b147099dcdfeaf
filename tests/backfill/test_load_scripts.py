import itertools
import os
from pathlib import Path

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.repository.order import Order
from spark_atlas_bridge.repository.scripts import Piece, Script
from spark_atlas_bridge.sql.files import sourced_files
from tests.support.values import run, write
from tests.support.warehouse import stored

WAREHOUSE = Path(__file__).parents[1] / "fixtures/warehouse"


@pytest.fixture
def repository(tmp_path):
    def make(*scripts):
        folder = tmp_path / "sql"
        folder.mkdir(exist_ok=True)
        for number, text in enumerate(scripts):
            (folder / f"{number}.sql").write_text(text)
        return folder

    return make


@pytest.mark.parametrize(
    "scripts",
    list(
        itertools.permutations(
            [
                "USE ods; CREATE TABLE `Orders` (id INT);",
                "ALTER TABLE ods.orders ADD COLUMNS (amount INT)",
                "SET db=dwd; CREATE TABLE ${db}.orders AS SELECT * FROM spark_catalog.ods.orders",
                "-- create table dwd.orders\n"
                "CREATE VIEW m.v AS SELECT o.* FROM range(1), dwd.orders o",
            ]
        )
    ),
)
def test_tables_that_one_script_creates_serve_the_next_in_any_order(cli, repository, scripts):
    cli("load", repository(*scripts))
    assert cli.edges() == {
        f"{target}.{name} <- {source}.{name}"
        for target, source in (("dwd.orders", "ods.orders"), ("m.v", "dwd.orders"))
        for name in ("id", "amount")
    }


def test_scripts_that_need_each_other(cli, repository):
    folder = repository(
        "CREATE TABLE IF NOT EXISTS d.a (x INT) LOCATION '/a'; INSERT INTO d.a SELECT * FROM d.b",
        "CREATE TABLE d.b (y INT); INSERT INTO d.b SELECT * FROM d.a",
    )
    assert cli.json("load", folder)[0]["writes"] == 3
    assert cli.edges() == {"d.a.x <- d.b.y", "d.b.y <- d.a.x", "d.a.x <- file:/a.x"}


def test_a_long_chain_is_ordered_without_recursion():
    texts = [f"CREATE TABLE d.t{n} AS SELECT * FROM d.t{n + 1}" for n in range(5000)]
    scripts = [Script("", "", {}, [(Piece(text, ""),)]) for text in texts]
    ordered = Order(scripts, "default", sourced_files("utf-8")).turns()
    assert [turn.script for turn in ordered] == list(range(5000))[::-1]


def test_each_script_is_a_session_of_its_own_and_a_clean_up_hides_nothing(cli, repository):
    folder = repository(
        "USE a; CREATE TABLE t (x INT); CREATE TEMP VIEW v AS SELECT x FROM t",
        "DROP TABLE a.t",
        "CREATE TABLE one AS SELECT * FROM a.t; CREATE TABLE two AS SELECT x FROM v",
    )
    cli("load", folder, "--database", "b")
    assert cli.edges() == {"b.one.x <- a.t.x", "b.two.x <- b.v.x"}


def test_schemas_come_from_the_store_and_from_files(cli, repository, tmp_path):
    stored(cli.store, write("dw.known", {"k": "raw.a.x"}))
    (tmp_path / "schema.ddl").write_text("CREATE TABLE raw.given (g INT)")
    script = repository("CREATE TABLE ${db}.t AS SELECT * FROM dw.known, raw.given") / "0.sql"
    schemas = str(tmp_path / "schema.ddl")
    report = bridge.load([script], schemas=schemas, variables={"db": "m"}, store=cli.store)
    assert (report.writes, report.partial) == (1, 0)
    assert cli.edges() >= {"m.t.k <- dw.known.k", "m.t.g <- raw.given.g"}


def test_loading_again_changes_nothing(cli):
    def everything():
        status = cli.json("status")[0]
        return (
            cli.json("export"),
            status["captured"],
            status["pending"],
            cli.json("why", "dw.dim_customer"),
        )

    assert cli("load", WAREHOUSE).stdout == "Loaded 3 scripts: 6 writes, 6 new processes.\n"
    before = everything()
    assert cli("load", WAREHOUSE).stdout == "Loaded 3 scripts: 6 writes, 0 new processes.\n"
    assert everything() == before
    assert before[1] == 6


def test_a_script_adds_to_a_process_that_has_run_and_takes_nothing_from_it(cli, repository):
    stored(cli.store, write("d.b", {"x": "d.a.x"}, run(0), sql="as it ran"))
    cli("load", repository("CREATE TABLE d.a (x INT, y INT); INSERT INTO d.b SELECT y FROM d.a"))
    (process,) = cli.json("export")
    assert (process["job"], process["sql"]) == ("nightly", "as it ran")
    assert process["last_run"] == "1970-01-01T00:00:00Z"
    assert cli.edges() == {"d.b.x <- d.a.x", "d.b.x <- d.a.y"}


def test_a_script_is_its_own_job_as_of_its_last_edit(cli, repository):
    folder = repository("INSERT INTO d.b SELECT x FROM d.a")
    (folder / "nightly").mkdir()
    script = (folder / "0.sql").rename(folder / "nightly/B.HQL")
    os.utime(script, (86400, 86400))
    cli("load", folder)
    (process,) = cli.json("export")
    assert (process["job"], process["last_run"]) == ("nightly/B.HQL", "1970-01-02T00:00:00Z")


def test_staging_tables_and_renames_count_by_their_net_effect(cli, repository):
    folder = repository(
        """CREATE TABLE tmp.s AS SELECT x FROM raw.a; CREATE TABLE m.k_new AS SELECT x FROM tmp.s;
        DROP TABLE tmp.s; ALTER TABLE m.k RENAME TO m.k_old; ALTER TABLE m.k_new RENAME TO m.k""",
        "CREATE TABLE m.draft AS SELECT y FROM raw.a; ALTER TABLE m.draft RENAME TO m.final",
    )
    for _ in range(2):
        cli("load", folder)
        assert cli.edges() == {"m.k.x <- raw.a.x", "m.final.y <- raw.a.y"}


def test_an_old_migration_renames_nothing_that_lives(cli, repository):
    stored(cli.store, write("d.live", {"x": "d.a.x"}))
    cli("load", repository("ALTER TABLE d.live RENAME TO d.archive"))
    assert cli.edges() == {"d.live.x <- d.a.x"}


def test_an_unreadable_statement_is_reported_and_leaks_nothing(cli):
    text = "INSERT INTO d.b SELECT x FROM d.a WHERE x = 'hunter2';\n\nINSERT 'hunter2' WAT"
    result = cli("load", "-", stdin=text, status=1)
    assert result.stderr.startswith("-:3: ")
    assert [each["outputs"] for each in cli.json("export")] == [["d.b"]]
    assert b"hunter2" not in result.output.encode() + cli.store.read_bytes()


def test_wrong_usage_is_refused_before_anything_is_stored(cli, tmp_path):
    assert "does not exist" in cli("load", WAREHOUSE, tmp_path / "typo", status=2).stderr
    assert "no event log" in cli("load", tmp_path, status=2).stderr
    assert "No destination" in cli("load", WAREHOUSE, "--send", status=2).stderr
    assert "An empty path" in cli("load", "", status=2).stderr
    assert "Copy remote" in cli("load", "hdfs://prod/spark-logs", status=2).stderr
    assert not cli.store.exists()


def test_a_program_among_the_scripts_is_sent_to_the_listener(cli):
    result = cli("load", *(WAREHOUSE.parents[2] / "jobs").glob("*.*"), status=1)
    assert "customer_value.py:18: a DataFrame's write is not read" in result.stderr
    assert "Loaded 2 scripts: 4 writes, 4 new processes, 1 unreadable" in result.stdout
    assert "Left 1 write to the listener" in cli("load", WAREHOUSE.parents[2] / "jobs").stderr


def test_a_sourced_file_is_read_only_in_the_session_that_runs_it(cli, repository):
    folder = repository(
        "CREATE TABLE m.c AS SELECT * FROM d.b",
        "CREATE TABLE b AS SELECT * FROM a",
        "USE d; SET part=1; SOURCE ${part}.sql",
        "CREATE TABLE d.a (x INT)",
    )
    cli("load", folder)
    assert [each["job"] for each in cli.json("export")] == ["2.sql", "0.sql"]
    assert cli.edges() == {"d.b.x <- d.a.x", "m.c.x <- d.b.x"}


def test_scripts_that_source_each_other_are_reported(cli, repository):
    folder = repository("SOURCE 1.sql", "CREATE TABLE d.b AS SELECT x FROM d.a; SOURCE 0.sql")
    assert "leads back" in cli("load", folder, status=1).stderr
    assert cli.edges() == {"d.b.x <- d.a.x"}


def test_nothing_leaves_without_send_and_sending_again_creates_nothing(cli, atlas):
    cli.environ = atlas.environ
    cli("load", WAREHOUSE)
    assert cli.json("why", "dw.dim_customer")[0]["state"] == "stored"
    assert atlas.requests == []

    cli("load", WAREHOUSE, "--send", "--exclude", "s3a:*")
    assert atlas.column_edges("mart.newsletter") == {
        ("dw.dim_customer.email", "mart.newsletter.email"),
        ("dw.dim_customer.full_name", "mart.newsletter.full_name"),
    }
    created = atlas.mutated("CREATE")
    cli("load", WAREHOUSE, "--send", "--exclude", "s3a:*")
    assert atlas.mutated("CREATE") == created
    assert atlas.mutated("DELETE") == []
