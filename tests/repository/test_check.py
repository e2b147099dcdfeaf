"""`check`, as a pull request's job runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import spark_atlas_bridge as bridge
from spark_atlas_bridge.cli import main
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.ingest.recording import Recording
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.tags import Tagged
from spark_atlas_bridge.times import now
from tests.support import driver, judge
from tests.support.collector import collecting
from tests.support.spark import Spark
from tests.support.values import dataset, read, run, write
from tests.support.warehouse import stored

PEOPLE = "CREATE TABLE ods.people (id INT, email STRING, city STRING, home STRUCT<zip: STRING>)"
OLD = {
    "ddl.sql": f"{PEOPLE};\nCREATE TABLE dw.copy LIKE ods.people",
    "view.sql": "CREATE VIEW dw.seen AS SELECT id, md5(email) digest FROM ods.people",
    "report.sh": '\nhive -e "CREATE TABLE dw.report AS SELECT id FROM dw.seen"',
    "zips.py": 'spark.sql("CREATE TABLE dw.zips AS SELECT home.zip FROM ods.people")',
    "known.sql": "SELECT never_there FROM ods.people",
}


def edited(file, old, new, texts=OLD):
    assert old in texts[file]
    return {**texts, file: texts[file].replace(old, new)}


@pytest.fixture
def check(files):
    def run_check(new, *options, old=OLD, status=1):
        files(old, "old")
        files(new, "new")
        arguments = ["check", "old", "new", *map(str, options)]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout.splitlines() if status < 2 else result.stderr

    return run_check


@pytest.mark.parametrize(
    ("query", "old", "new", "now"),
    [
        ("SELECT x + 1 AS y, y AS z FROM b", "x INT", "x INT, y INT", "its own table's column"),
        ("SELECT y FROM a WHERE y IN (SELECT y FROM b)", "x INT, y INT", "x INT", "an alias or"),
    ],
)
def test_a_name_that_silently_comes_to_mean_something_else_breaks(check, query, old, new, now):
    texts = {
        "ddl.sql": f"CREATE TABLE a (y INT); CREATE TABLE b ({old})",
        "job.sql": f"CREATE TABLE c AS {query}",
    }
    [line] = check(edited("ddl.sql", f"b ({old})", f"b ({new})", texts), old=texts)
    assert line.startswith("job.sql:1: breaks: default.c: y meant ")
    assert f"now means {now}" in line


def test_a_column_that_is_gone_breaks_its_view_and_the_views_readers(check):
    assert check(edited("ddl.sql", "email STRING, ", "")) == [
        "report.sh:2: breaks: dw.report: it reads the view dw.seen, which breaks",
        "view.sql:1: breaks: dw.seen: no table in scope has a column email",
    ]


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (edited("ddl.sql", "zip:", "code:"), "zips.py:1: breaks: dw.zips: a struct has no field"),
        (edited("view.sql", "dw.seen", "dw.other"), "report.sh:2: breaks: dw.report: it needs dw."),
        ({**OLD, "drop.sql": "DROP VIEW dw.seen"}, "it needs dw.seen, which is gone"),
        (edited("view.sql", "SELECT id,", "SELECT (id,"), "view.sql:1: breaks: "),
        (edited("view.sql", "people", "people WHERE no > 1"), "has a column no"),
        (edited("view.sql", "people", "people, dw.copy"), "more than one table in scope"),
        ({**OLD, "z.sql": "ALTER TABLE ods.people RENAME COLUMN email TO mail"}, "a column email"),
    ],
)
def test_other_breaks(check, new, expected):
    assert expected in "\n".join(check(new))


@pytest.mark.parametrize(
    "new",
    [
        OLD,
        edited("ddl.sql", "city STRING, ", "town STRING, added INT, "),
        {f"moved/{name}": f"\n\n{text}" for name, text in OLD.items()},
        {name: text.replace("email", "mail") for name, text in OLD.items()},
        {name: text for name, text in OLD.items() if name not in ("view.sql", "report.sh")},
    ],
)
def test_what_breaks_nothing_or_was_broken_before_passes(check, new):
    assert check(new, status=0) == []


def test_values_that_change_places(check):
    old = {
        "a.sql": "CREATE TABLE a (x STRING, y STRING)",
        "b.sql": "CREATE TABLE b (p STRING, q STRING); INSERT INTO b SELECT * FROM a",
        "c.sql": "CREATE TABLE c AS SELECT * FROM a; INSERT INTO b SELECT x, y FROM a",
    }
    assert check(edited("a.sql", "x STRING, y", "y STRING, x", old), old=old) == [
        "b.sql:1: breaks: default.b: by position, x now goes into q, and not p",
        "b.sql:1: breaks: default.b: by position, y now goes into p, and not q",
    ]
    assert check(edited("a.sql", "x STRING", "x STRING, z INT", old), old=old) == [
        "b.sql:1: breaks: default.b: the query has 3 columns but default.b takes 2"
    ]


def test_each_turn_of_a_loop_is_judged_alone(check):
    old = {
        "a.sql": "CREATE TABLE a (x INT); CREATE TABLE b (x INT)",
        "job.py": "for t in ['a', 'b']: spark.sql(f'CREATE TABLE to_{t} AS SELECT x FROM {t}')",
    }
    (line,) = check(edited("a.sql", "a (x", "a (y", old), old=old)
    assert line.startswith("job.py:1: breaks: default.to_a:")


def test_what_cannot_be_judged_is_named(check):
    new = edited("ddl.sql", "city STRING", "city ARRAY<STRING>") | {
        "a.py": "spark.table('ods.people').write.saveAsTable('dw.a')",
        "b.sql": "INSERT INTO ${target} SELECT 1",
    }
    said = "\n".join(check(new, status=0))
    assert "a.py:1: note: a.py: not checked: a DataFrame's write" in said
    assert "b.sql:1: note: b.sql: not checked: ${target} has no value" in said
    assert "view.sql:1: note: dw.seen: not checked: ods.people.city was text, and is array" in said


def site(path):
    job = run(now(), "segments")
    with Store(path) as store:
        queries = [read("ods.people.city", run(now(), "dashboard"), executions=((1, now()),))]
        Recording(store, Route.of(Settings()), Settings(), "app").accept(queries)
    return stored(
        path,
        write("ml.segments", {"place": "ods.people.city"}, job),
        write("dw.zips", {"zip": "ods.people.city"}, job),  # as the repository's job once was
    )


def test_the_site_adds_other_teams_jobs_and_readers(check, tmp_path):
    new = edited("ddl.sql", "city STRING, ", "")
    expected = [
        "site: breaks: ml.segments: it needs ods.people.city, which is gone [segments, etl]",
        "site: breaks: ods.people: queries of etl need ods.people.city, which is gone"
        " [dashboard, etl]",
    ]
    assert check(new, "--store", site(tmp_path / "collector.db")) == expected
    with collecting(tmp_path) as collector:
        assert check(new, *collector.asking) == expected
        collector.read_token_file = tmp_path / "wrong"
        collector.read_token_file.write_text("wrong")
        assert "token" in check(OLD, *collector.asking, status=2)


def test_a_store_that_is_not_there_is_no_all_clear(check, tmp_path):
    assert "typo.db" in check(OLD, "--store", tmp_path / "typo.db", status=2)


def test_a_value_that_becomes_readable(check):
    new, watch = edited("view.sql", "md5(email)", "lower(email)"), ["--column", "ods.people.email"]
    way = "dw.seen.digest: it becomes readable: ods.people.email → dw.seen.digest"
    assert check(new, *watch, status=0) == [f"view.sql:1: note: {way}"]
    assert check(new, *watch, "--fail-on-exposure") == [f"view.sql:1: breaks: {way}"]
    assert check(new, *watch, "--fail-on-exposure", old=new, status=0) == []
    assert "Nothing knows" in check(new, "--column", "ods.people.mail", status=2)


def test_a_value_that_another_job_carried_here_is_watched_too(check, tmp_path):
    store = stored(tmp_path / "site.db", write("ods.people", {"city": "crm.all.secret"}))
    new = edited("view.sql", "id,", "id, city,")
    with Store(store) as opened:
        opened.tags.define("atlas", {"PII": ()})
        opened.tags.put("atlas", {"guid": [Tagged(dataset("crm.all"), "secret", "PII")]})
    for watch in (["--column", "crm.all.secret"], ["--tag", "PII"]):
        (line,) = check(new, *watch, "--store", store, "--fail-on-exposure")
        assert "dw.seen.city: it becomes readable" in line


def test_markdown_has_owners_and_keeps_names_as_text(check):
    name = "`a|b [x](y) @all <b>`"
    new = {**OLD, "view.sql": f"CREATE VIEW dw.seen AS SELECT id, {name} FROM ods.people"}
    new |= {"@x ``|.sql": "SELECT no FROM ods.people", "CODEOWNERS": "* @all\n/view.* @views"}
    rows = [each for each in check(new, "--format", "markdown") if each.startswith("| **")]
    assert [len(row.replace("\\|", "").split("|")) for row in rows] == [8, 8, 8]
    assert "``` @x ``\\|.sql:1 ```" in rows[0]
    assert rows[2].endswith("| ` view.sql:1 ` | ` view.sql ` | ` @views ` |")
    assert json.loads(check(new, "--format", "json")[2])["owner"] == "@views"


def git(*arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.run(
        ["git", *who, *arguments], env=environment, capture_output=True, text=True
    )


def test_the_manuals_hook_stops_a_commit(files):
    manual = (Path(__file__).parents[2] / "docs/check.md").read_text()
    hook = "#!/bin/sh" + manual.split("#!/bin/sh")[1].split("```")[0]
    files(OLD, "sql")
    for each in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        assert git(*each).returncode == 0
    files({".git/hooks/pre-commit": hook})
    Path(".git/hooks/pre-commit").chmod(0o755)
    files(edited("ddl.sql", "city", "town"), "sql")
    assert git("commit", "-am", "Rename a column that nothing uses").returncode == 0
    files(edited("ddl.sql", "email", "mail"), "sql")
    assert "sql/view.sql:1: breaks: dw.seen" in git("commit", "-am", "Break the view").stderr
    assert git("status", "--short").stdout == " M sql/ddl.sql\n"
    assert [each.file for each in bridge.check("sql", base="HEAD")] == ["report.sh", "view.sql"]
    with pytest.raises(BridgeError, match="Fetch it first"):
        bridge.check(base="--output=x")


@pytest.mark.spark
@pytest.mark.extended
def test_sparks_analyzer_finds_the_same_breaks(tmp_path):
    with driver.started(Spark(tmp_path, listener=False)) as started:
        trials = list(judge.trials(started, tmp_path, range(2), 20))
    assert [each for each in trials if each.broken.keys() != each.found.keys()] == []
    assert 10 < sum(bool(each.broken) for each in trials) < 30
