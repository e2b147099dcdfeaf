"""Markers planted in scripts and event logs, and looked for in all that we write, send or say."""

import json
import random
from pathlib import Path

import pytest

from spark_atlas_bridge import sql
from spark_atlas_bridge.sql.masking import mask
from tests.support import markers
from tests.support.markers import backquoted, quoted

LOG = Path(__file__).parents[1] / "fixtures/event_logs/cli-4.3"
SOURCE = "CREATE TABLE s (id INT, k STRING, n INT, m MAP<STRING, INT>)"


def statements(rng):
    secrets = markers.secrets(rng, more=10)
    yield SOURCE
    for number, secret in enumerate(secrets):
        url, path = rng.choice(markers.JDBC_URLS), rng.choice(markers.PATHS).format(secret)
        # A slash would end the folder, so Spark escapes it.
        folder = f"/exports/{rng.choice(['id', 'ssn'])}={secret.replace('/', '%2F')}/out"
        text, made_up = quoted(secret), backquoted(f"concat(k, {secret})")
        options = f"url {quoted(url.format(secret))}, dbtable 'a', password {text}"
        yield from (
            f"CREATE TEMPORARY VIEW j{number} USING jdbc OPTIONS ({options})",
            f"CREATE TABLE from_jdbc AS SELECT id FROM j{number}",
            f"CREATE VIEW from_path AS SELECT id FROM parquet.{backquoted(path)}",
            f"CREATE TABLE located (id INT) LOCATION {quoted(rng.choice([path, folder]))}",
            f"INSERT OVERWRITE DIRECTORY {quoted(folder)} USING json SELECT id, m[{text}] FROM s",
            f"CREATE TABLE from_folder AS SELECT * FROM json.{backquoted(folder)}",
            f"CREATE TABLE read_back AS SELECT upper({made_up}) AS a, {made_up} FROM earlier",
            f"CREATE TABLE stale AS SELECT {made_up}, x.{made_up}.* FROM s x",
            f"CREATE TABLE unsure AS SELECT {made_up} AS a FROM one JOIN other",
            f"INSERT INTO s (id, {made_up}) SELECT 1, 2",
            f"UPDATE s SET {made_up} = 1",
            f"CREATE TABLE broken AS SELECT {made_up} {text} (",
        )
    values = ", ".join(map(quoted, markers.unlike_names(secrets)))
    rows = "SELECT * FROM (SELECT id, k, n FROM s)"
    yield f"CREATE TABLE wide AS {rows} PIVOT (sum(n) FOR k IN ({values}))"
    yield f"CREATE TABLE wider AS {rows} PIVOT (sum(n), max(id) AS top FOR k IN ({values}))"
    yield "CREATE TABLE from_folder AS SELECT * FROM json.`/exports/ssn=123/out`"
    yield "CREATE TABLE packed AS SELECT struct(*) AS row FROM wide"
    yield "CREATE VIEW unpacked AS SELECT row.* FROM packed"
    yield "CREATE TABLE copied AS SELECT * FROM wide"


def as_event_log(texts):
    kind = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecution"
    lines = LOG.read_text().splitlines()[:3]
    for number, text in enumerate(texts):
        both = {"executionId": number, "time": 1_800_000_000_000 + number}
        start = {"description": text, "details": "SparkSQLCLIDriver.processLine(a)"}
        start["sparkPlanInfo"] = {"nodeName": "Execute Command"}
        lines.append(json.dumps({"Event": f"{kind}Start", **both, **start}, separators=(",", ":")))
        lines.append(json.dumps({"Event": f"{kind}End", **both}, separators=(",", ":")))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(("seed", "name"), [(1, "job.sql"), (2, "log")])
def test_no_marker_leaves(cli, fake_atlas, tmp_path, caplog, seed, name):
    texts, file = list(statements(random.Random(seed))), tmp_path / name
    file.write_text(as_event_log(texts) if name == "log" else ";\n".join(texts))
    cli.environ, page = fake_atlas.environ, tmp_path / "page.html"
    commands = [("load", "--send", file), ("graph", "-o", page), ("export",), ("why", "stale")]
    if name != "log":
        commands += [("parse", file), ("parse", file, "--format", "json")]
    seen = {
        str(each): cli(*each, status=int(each[0] in ("load", "parse"))).output for each in commands
    }
    seen |= {"requests": markers.requested(fake_atlas), "page": page.read_text()}
    assert markers.leaks({**seen, **markers.stored(tmp_path), "log": caplog.text}) == {}

    edges = cli.edges()
    wide = {edge.split()[0] for edge in edges if edge.startswith("default.wide.masked_")}
    assert len(wide) > len(markers.AWKWARD) - 7
    assert {f"{each.replace('wide', 'copied')} <- {each}" for each in wide} <= edges
    assert "default.from_path.id <- s3a://lake/shop.id" in edges
    assert "default.from_folder <- file:/exports/ssn=masked/out" in {
        f"{each['outputs'][0]} <- {source}"
        for each in cli.json("export")
        for source in each["inputs"]
    }


def load(cli, tmp_path, text):
    (tmp_path / "job.sql").write_text(text)
    cli("load", tmp_path / "job.sql")


def test_masked_columns_keep_their_own_sources_in_any_order(cli, tmp_path):
    load(
        cli,
        tmp_path,
        """CREATE TABLE a AS SELECT email AS `f(e, 1)`, phone AS `f(p, 1)`, id FROM s;
        CREATE TABLE b AS SELECT id, `f(p, 1)`, `f(e, 1)` FROM a;
        CREATE TABLE c AS SELECT `f(p, 1)` FROM b""",
    )
    assert {edge.replace("default.", "") for edge in cli.edges() if "masked" in edge} == {
        "a.masked_1_of_2 <- s.email",
        "a.masked_2_of_2 <- s.phone",
        "b.masked_1_of_2 <- a.masked_1_of_2",
        "b.masked_2_of_2 <- a.masked_2_of_2",
        "c.masked_1_of_1 <- b.masked_2_of_2",
    }


def test_a_later_script_reads_a_masked_column_that_has_no_rival(cli, tmp_path):
    load(cli, tmp_path, "CREATE TABLE a AS SELECT id, email AS `f(e, 1)` FROM s")
    load(cli, tmp_path, "CREATE TABLE b AS SELECT x.`f(e, 1)` AS e FROM a x")
    assert "default.b.e <- default.a.masked_1_of_1" in cli.edges()


@pytest.mark.parametrize(
    "reader",
    [
        "CREATE TABLE b AS SELECT `f(p, 1)` AS p FROM parquet.`/a`",
        "CREATE TEMP VIEW v (`f(p, 1)` INT) USING parquet OPTIONS (path '/a');"
        "CREATE TABLE b AS SELECT `f(p, 1)` AS p FROM v",
    ],
)
def test_a_reader_of_some_masked_columns_has_a_gap_and_no_wrong_edge(cli, tmp_path, reader):
    writer = "SELECT email AS `f(e, 1)`, phone AS `f(p, 1)` FROM s"
    load(cli, tmp_path, f"INSERT OVERWRITE DIRECTORY '/a' USING parquet {writer}")
    load(cli, tmp_path, reader)
    (process,) = [each for each in cli.json("export") if each["outputs"] == ["default.b"]]
    assert [gap["column"] for gap in process["gaps"]] == ["p"]
    assert "email" not in cli("upstream", "b.p").stdout


def test_an_overwrite_of_one_masked_folder_does_not_replace_the_others():
    text = "INSERT OVERWRITE DIRECTORY '/x/{}/out' USING json SELECT a FROM s"
    assert [sql.parse(text.format(e))[0].replaces_all for e in ("v=1", "id=123")] == [True, False]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("parquet.`s3a://lake/orders`", "parquet.`s3a://lake/orders`"),
        ("`my-db`.`Order Date`", "`my-db`.`Order Date`"),
        ("parquet.`s3a://ID:SECRET@bkt/x`", "parquet.`?`"),
        ("csv.`wasbs://h/x?sig=abc`", "csv.`?`"),
        ("parquet.`/t/name=ann`", "parquet.`?`"),
        ("`concat(k, ``SALT)`", "`?`"),
        ("t.`https://host/private`", "t.`?`"),
    ],
)
def test_backquoted_text(name, shown):
    assert mask(f"SELECT 1 FROM {name}") == f"SELECT ? FROM {shown}"


def test_quoted_names_in_other_dialects():
    assert mask("SELECT `f(a,'k')`, `a b`", "mysql") == "SELECT ?, `a b`"
    assert mask('SELECT "ann@corp.com", "a b"', "postgresql") == 'SELECT ?, "a b"'


def test_a_message_does_not_repeat_the_password_in_a_typed_name(cli, tmp_path):
    load(cli, tmp_path, SOURCE)
    for form in (*markers.JDBC_URLS, *markers.PATHS):
        said = cli("upstream", form.format("Zq1xJ?Zq2xJ@Zq3xJ/Zq4xJ"), status=2).output
        assert "is not in the store" in said and markers.leaks({form: said}) == {}
