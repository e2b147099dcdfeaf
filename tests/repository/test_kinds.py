"""Each kind of file that holds SQL. A case of cases.txt has files, and then what `parse` says."""

import json
import random
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import spark_atlas_bridge as bridge
from spark_atlas_bridge.cli import main


def cases():
    for case in re.split("(?m)^== ", Path(__file__).with_name("cases.txt").read_text())[1:]:
        given, expected = case.split("-->\n")
        title, *parts = re.split("(?m)^--- (.*)\n", given)
        texts = dict(zip(parts[::2], parts[1::2], strict=True))
        yield pytest.param(texts, expected.strip().split("\n"), id=title.strip())


CASES = list(cases())


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def said():
    result = run("parse", ".", "--format", "json")
    writes = map(json.loads, result.stdout.splitlines())
    lines = [
        f"{w['file']}:{w['line']} {w['outputs'][0]} <- {', '.join(w['inputs'])}" for w in writes
    ]
    return lines + [each for each in result.stderr.splitlines()[:-1] if each[:4] != "Left"]


@pytest.mark.parametrize(("texts", "expected"), CASES)
@pytest.mark.parametrize("as_on_windows", [False, True])
def test_a_case(files, texts, expected, as_on_windows):
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in texts.items()}
    files(saved if as_on_windows else texts)
    assert [each.strip() for each in said()] == [each.strip() for each in expected]


@pytest.mark.parametrize(("texts", "_"), CASES)
def test_damage_gives_a_cause_and_never_a_fault_of_ours(files, texts, _):
    chance = random.Random(16)
    texts = {name: text for name, text in texts.items() if "99999" not in text}
    for _ in range(25):
        text = texts[name := chance.choice(sorted(texts))]
        for _ in range(chance.randint(1, 3)):
            start, other = chance.randrange(len(text)), chance.randrange(len(text))
            put = chance.choice(["", text[other : other + 12], *"\"'`$({[\n\\%\0é", "}}"])
            text = text[:start] + put + text[start + chance.choice([0, 1, 6]) :]
        files({**texts, name: text})
        assert "the reader failed" not in run("parse", ".").stderr, text


@pytest.mark.parametrize(
    ("name", "text", "source"),
    [
        ("a.sql", "{}", "x"),
        ("a.sql", "-- Databricks notebook source\n{}", "y"),
        ("a.sql", "SET spark.sql.sources.default = delta; {}", "y"),
        ("a.py", "spark.conf.set('spark.sql.sources.default', 'delta'); spark.sql('{}')", "y"),
    ],
)
def test_the_default_format_decides_where_partition_columns_stand(files, name, text, source):
    sql = "CREATE TABLE t (p INT, v INT) PARTITIONED BY (p); INSERT INTO t SELECT x, y FROM s"
    files({name: text.format(sql)})
    columns = json.loads(run("parse", name, "--format", "json").stdout)["columns"]
    assert {c["target"]: c["sources"] for c in columns}["default.t.v"] == [f"default.s.{source}"]


def test_nothing_is_run(files):
    files(
        {
            "a.sh": "touch ran; hive -e \"insert into a select '$(touch ran)' from s\" > ran",
            "b.py": "open('ran', 'w').write('x'); import c; spark.sql('insert into b table s')",
            "c.py": "__import__('os').system('touch ran')",
        }
    )
    assert len(said()) == 2
    assert not Path("ran").exists()


def test_the_summary_counts_every_file(files, cli):
    files(
        {
            "a.sql": "USE dw; INSERT INTO a TABLE s; INSERT nonsense",
            "b.sh": "hive -f a.sql",
            "c.sh": "ls",
            "README.md": "Hello",
            ".git/d.sql": "INSERT nonsense",
        }
    )
    assert cli("load", ".", status=1).stderr.splitlines()[1] == (
        "Read 3 statements in 2 files. Refused 1, for the causes above. Passed over 2 files: "
        "1 as it gives Spark no SQL; 1 as it is no SQL, shell, Python or notebook."
    )
    assert [each["job"] for each in cli.json("export")] == ["b.sh"]


def test_a_global_view_serves_other_scripts_if_only_one_makes_it(files, cli):
    view = "CREATE OR REPLACE GLOBAL TEMP VIEW {} AS SELECT k FROM {};"
    files(
        {
            "a.sql": "CREATE TABLE d.a AS SELECT k FROM global_temp.one;"
            "CREATE TABLE d.b AS SELECT k FROM global_temp.two",
            "b.sql": view.format("one", "d.s") + view.format("two", "d.s"),
            "c.sql": view.format("two", "d.t"),
        }
    )
    cli("load", ".")
    assert cli.edges() == {"d.a.k <- d.s.k"}


def test_the_draft_has_just_what_blocks_a_name_and_keeps_what_is_given(files):
    files(
        {
            "sql/a.hql": "-- hive -f a.hql -d target=dw.a -d year=2031\n"
            "INSERT INTO ${target} SELECT k FROM ${db}.s WHERE y = ${year} AND s = '${text}'",
            "b.sh": 'hive -e "INSERT INTO $db.b SELECT k FROM $1 LIMIT $n"',
        }
    )
    assert run("variables", "-o", "spark-atlas-bridge.ini").exit_code == 0
    draft = (path := Path("spark-atlas-bridge.ini")).read_text()
    assert draft.split("\n\n")[1:] == [
        "[*]\ndb =",
        "[b.sh]\n1 =",
        "[sql/a.hql]\ntarget =  # its comments say dw.a\n",
    ]
    path.write_text(draft.replace("db =", "db = ods").replace("1 =", "1 = ods.t"))
    path.write_text(bridge.variables(".", from_comments=True))
    assert said() == ["b.sh:1 ods.b <- ods.t", "sql/a.hql:2 dw.a <- ods.s"]
    assert "other.s" in run("parse", "sql/a.hql", "--var", "db=other").stdout


def test_a_mistake_in_the_file_of_variables_has_its_line(files):
    files({"a.sql": "SELECT 1", "own.ini": "[*]\n\ndb: dw\n"})
    result = run("parse", ".", "--var-file", "own.ini")
    assert (result.exit_code, result.stderr.split(" write")[0]) == (2, "Error: own.ini:3:")
