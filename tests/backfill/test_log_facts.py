"""An event log's statements ran, so they end flows as a job's do. A script's never did."""

import json
from itertools import count

import pytest

MODE = "spark.sql.sources.partitionOverwriteMode"
FILLED = [
    "CREATE TABLE d.t (a INT, k INT) USING parquet PARTITIONED BY (k)",
    "INSERT INTO d.t SELECT a, 1 FROM d.old",
]
OLD, NEW = "d.t.a <- d.old.a", "d.t.a <- d.new.a"
OVERWRITE = "INSERT OVERWRITE d.t SELECT a, 2 FROM d.new"


@pytest.fixture
def load_log(cli, tmp_path):
    """Each statement is its text, or that and more fields of its start."""
    clock = count(1_800_000_000_000, 1000)

    def load(*statements, conf=()):
        name = f"app-{next(clock)}"
        events = [
            {"Event": "SparkListenerLogStart", "Spark Version": "3.5.6"},
            {"Event": "SparkListenerEnvironmentUpdate", "Spark Properties": dict(conf)},
            {"Event": "SparkListenerApplicationStart", "App ID": name, "Timestamp": next(clock)},
        ]
        for number, statement in enumerate(statements):
            text, more = (statement, {}) if isinstance(statement, str) else statement
            start = {"executionId": number, "description": text, "modifiedConfigs": {}, **more}
            end = {"executionId": number, "time": next(clock)}
            events.append({"Event": "SparkListenerSQLExecutionStart", **start})
            events.append({"Event": "SparkListenerSQLExecutionEnd", **end})
        (tmp_path / name).write_text("".join(json.dumps(each) + "\n" for each in events))
        cli("load", tmp_path / name)

    return load


@pytest.mark.parametrize(
    ("statement", "edges"),
    [
        ("TRUNCATE TABLE d.t", set()),
        ("DELETE FROM d.t", set()),
        ("DROP DATABASE d CASCADE", set()),
        (OVERWRITE, {NEW}),
        ("ALTER TABLE d.t RENAME COLUMN a TO b", {"d.t.b <- d.old.a"}),
        ("TRUNCATE TABLE d.t PARTITION (k = 2)", {OLD}),
        ("CREATE TABLE IF NOT EXISTS d.t (a INT)", {OLD}),
        ((OVERWRITE, {"modifiedConfigs": {MODE: "dynamic"}}), {OLD, NEW}),
        ((OVERWRITE, {"physicalPlanDescription": "[partitionOverwriteMode=DYNAMIC]"}), {OLD, NEW}),
    ],
)
def test_what_a_later_application_leaves(cli, load_log, statement, edges):
    load_log(*FILLED)
    load_log(statement)
    assert cli.edges() == edges


def test_the_applications_own_setting_makes_an_overwrite_dynamic(cli, load_log):
    load_log(*FILLED, OVERWRITE, conf={MODE: "dynamic"})
    assert cli.edges() == {OLD, NEW}


def test_if_not_exists_ends_no_flow_of_a_table_whose_columns_were_not_known(cli, load_log):
    load_log("INSERT INTO d.t (a) SELECT a FROM d.old")
    load_log("CREATE TABLE IF NOT EXISTS d.t LIKE d.new")
    assert cli.edges() == {OLD}


def test_a_script_ends_no_flow_that_ran(cli, load_log, tmp_path):
    load_log(*FILLED)
    (tmp_path / "job.sql").write_text(f"TRUNCATE TABLE d.t; {OVERWRITE}; DROP DATABASE e CASCADE")
    cli("load", tmp_path / "job.sql")
    assert OLD in cli.edges()


def test_a_scripts_staging_table_forgets_what_was_truncated(cli, tmp_path):
    (tmp_path / "job.sql").write_text("""
        CREATE TABLE d.tmp_buf AS SELECT a FROM d.old; TRUNCATE TABLE d.tmp_buf;
        INSERT INTO d.tmp_buf SELECT a FROM d.new;
        CREATE TABLE d.t AS SELECT a FROM d.tmp_buf; DROP TABLE d.tmp_buf""")
    cli("load", tmp_path / "job.sql")
    assert cli.edges() == {NEW}


def test_a_script_shows_a_column_under_its_last_name(cli, tmp_path):
    script = "CREATE TABLE d.t AS SELECT a FROM d.old; ALTER TABLE d.t RENAME COLUMN a TO b"
    (tmp_path / "job.sql").write_text(script)
    cli("load", tmp_path / "job.sql")
    assert cli.edges() == {"d.t.b <- d.old.a"}


def test_a_query_is_followed_through_a_view_and_a_star(cli, load_log):
    load_log(
        *FILLED,
        "CREATE VIEW d.v AS SELECT a AS b FROM d.t",
        "BEGIN SELECT k FROM d.t; SELECT b FROM d.v; END",
        "SELECT * FROM d.old o JOIN d.t ON o.id = t.k WHERE o.note = 'zq9'",
    )
    (reader,) = cli.json("usage", "d.t.a")
    assert (reader["reads"], reader["through"]) == (2, ["d.v"])
    assert [each["how"] for each in cli.json("usage", "d.old.a")] == ["readable"]
    assert b"zq9" not in cli.store.read_bytes()
