import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from spark_atlas_bridge.cli import main

DDL = """
CREATE TABLE ods.orders (amount DOUBLE, status STRING);
CREATE TABLE dw.daily (total DOUBLE);
"""
SCRIPT = """-- Totals

INSERT OVERWRITE dw.daily SELECT SUM(amount) FROM ods.orders WHERE status = 'paid';
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "schema.ddl").write_text(DDL)
    (tmp_path / "etl.sql").write_text(SCRIPT)
    return tmp_path


def parse(*arguments, status=0, stdin=None):
    done = CliRunner().invoke(main, ["parse", *arguments], input=stdin, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def objects(*arguments, **options):
    lines = parse("--format", "json", *arguments, **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def test_json():
    assert objects("--schema", "schema.ddl", "etl.sql") == [
        {
            "file": "etl.sql",
            "line": 3,
            "operation": "INSERT_OVERWRITE",
            "inputs": ["ods.orders"],
            "outputs": ["dw.daily"],
            "columns": [
                {
                    "target": "dw.daily.total",
                    "sources": ["ods.orders.amount"],
                    "kind": "aggregate",
                    "expression": "SUM(amount)",
                }
            ],
            "fields": [],
            "indirect": ["ods.orders.status"],
            "gaps": [],
        }
    ]


def test_the_tree():
    text = "CREATE TABLE t AS SELECT x.a, md5(x.b) AS `h\x1b`, c, 1 AS n FROM x JOIN y ON y.k"
    assert parse(stdin=text).stdout.splitlines() == [
        "default.t  CREATE TABLE AS  -:1",
        "├─ reads default.x, default.y",
        "├─ a  ← default.x.a",
        "├─ h\\x1b ← default.x.b  [hash] md5(x.b)",
        "├─ c  ← unknown",
        "├─ n  ← no source",
        "├─ filters, joins, groups or sorts by default.y.k",
        "└─ gap in c: c may come from more than one place; qualify it or give the tables' schemas",
        "",
    ]


def test_variables_database_and_file_system():
    text = "INSERT OVERWRITE DIRECTORY '${out}' SELECT a FROM t"
    options = ["--var", "out=/a=b/c", "--database", "dw", "--default-fs", "hdfs://nn"]
    (found,) = objects("-", *options, stdin=text)
    assert (found["inputs"], found["outputs"]) == (["dw.t"], ["hdfs://nn/a=b/c"])


def test_each_file_of_a_folder_is_a_script_of_its_own(folder):
    for name, text in {
        "jobs/a.sql": "USE dw; CREATE TEMP VIEW v AS SELECT 1 AS a; CREATE TABLE t AS TABLE v",
        "jobs/more/b.HQL": "CREATE TABLE t AS TABLE v",
        "jobs/notes.txt": "not SQL",
        "jobs/.git/c.sql": "not SQL",
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    assert [(each["file"], each["inputs"], each["outputs"]) for each in objects("jobs")] == [
        ("jobs/a.sql", [], ["dw.t"]),
        ("jobs/more/b.HQL", ["default.v"], ["default.t"]),
    ]


def test_unreadable_statements_are_reported_and_the_others_count(folder):
    (folder / "schema.ddl").write_text(f"{DDL}CREATE TABEL x;")
    (folder / "bad.sql").write_text(f"SELECT 1;\nINSERT INTO t\nSELECT 'secret' a b;\n{SCRIPT}")
    done = parse("--schema", "schema.ddl", "--format", "json", "bad.sql", "etl.sql", status=1)
    assert [json.loads(line)["line"] for line in done.stdout.splitlines()] == [6, 3]
    assert done.stderr.splitlines() == [
        "schema.ddl:4: expected TABLE or VIEW or MATERIALIZED VIEW or FUNCTION (line 4, column 8)",
        "bad.sql:2: syntax error (line 3, column 19)",
    ]


def test_a_script_without_writes_says_so():
    done = parse(stdin="SELECT 1")
    assert not done.stdout and "No statement writes" in done.stderr


def test_another_encoding_matters_only_in_names(folder):
    (folder / "a.sql").write_text("-- 订单\nCREATE TABLE t AS SELECT '单' AS a", encoding="gbk")
    (folder / "b.sql").write_text("CREATE TABLE t AS SELECT 1 AS `金额`", encoding="gbk")
    (folder / "c.sql").write_text(SCRIPT, encoding="utf-16")
    assert objects("a.sql")[0]["outputs"] == ["default.t"]
    assert "UTF-8" in parse("b.sql", status=1).stderr
    assert "UTF-8" in parse("c.sql", status=1).stderr
    assert objects("b.sql", "--encoding", "gbk")[0]["columns"][0]["target"] == "default.t.金额"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.sql"], "does not exist"),
        (["empty"], "holds no SQL"),
        (["etl.sql", "--var", "secret"], "NAME=VALUE"),
        (["etl.sql", "--encoding", "hex"], "text encoding"),
        (["etl.sql", "--database", ""], "database"),
    ],
)
def test_wrong_usage(arguments, message, folder):
    (folder / "empty").mkdir()
    stderr = parse(*arguments, status=2).stderr
    assert message in stderr and "secret" not in stderr


def test_several_processes_give_the_same_output_in_the_same_order(folder):
    (folder / "many").mkdir()
    for number in range(40):
        script = f"{SCRIPT} -- {'x' * 20_000}\n" if number != 7 else "nonsense"
        (folder / "many" / f"{number:02}.sql").write_text(script)
    command = [
        sys.executable,
        "-m",
        "spark_atlas_bridge",
        "parse",
        "--schema",
        "schema.ddl",
        "many",
    ]
    one, two = (subprocess.run([*command, "--jobs", n], capture_output=True) for n in "12")
    assert (one.returncode, one.stdout, one.stderr) == (two.returncode, two.stdout, two.stderr)
    assert (two.returncode, two.stdout.count(b"dw.daily")) == (1, 39)
