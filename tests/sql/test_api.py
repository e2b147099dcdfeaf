"""The reader as the other parts, and Python users, call it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import spark_atlas_bridge
from spark_atlas_bridge import sql
from spark_atlas_bridge.lineage import derivation, naming
from spark_atlas_bridge.lineage.derivation import DerivedColumn, DerivedTable
from spark_atlas_bridge.lineage.events import Describe, Drop, Rename
from spark_atlas_bridge.lineage.model import Column, ColumnId, Dataset, Kind, TableType
from spark_atlas_bridge.sql.result import NO_RUN
from tests.support.random_queries import statements
from tests.support.sql_cases import render


def table(name, *columns):
    return Dataset(naming.table(name.split(".")), tuple(map(Column, columns)))


def test_parse_takes_ddl_variables_and_a_database():
    text = "-- load\n\nINSERT INTO t\nSELECT * FROM ${source} WHERE a > 5; -- done"
    ddl = "CREATE TABLE t (x INT); CREATE TABLE s (a INT)"
    (found,) = spark_atlas_bridge.parse(text, ddl, {"source": "s"}, "dw", file="etl.sql")
    assert (found.file, found.line) == ("etl.sql", 3)
    assert found.sql == "INSERT INTO t\nSELECT * FROM s WHERE a > ?"
    assert [(str(c.target), *map(str, c.sources)) for c in found.columns] == [("dw.t.x", "dw.s.a")]
    assert [dataset.columns for dataset in found.datasets] == [
        (Column("a", "int"),),
        (Column("x", "int"),),
    ]


def test_parse_raises_unless_told_where_to_report():
    with pytest.raises(sql.SqlError, match=r"^etl.sql:2: expected a Spark SQL statement"):
        sql.parse("SELECT 1;\nSELEKT 2", file="etl.sql")


def test_a_statement_within_a_block_has_its_own_line_and_text():
    (found,) = sql.parse("BEGIN\n  IF 1 > 0 THEN\n    DELETE FROM t;\n  END IF;\nEND")
    assert (found.line, found.sql) == (3, "DELETE FROM t")


def test_a_session_tells_what_was_defined_renamed_and_dropped():
    session = sql.Session({table("dw.old").id: table("dw.old", "a")}.get)
    script = """
        CREATE TABLE dw.tmp USING orc PARTITIONED BY (p) AS
        SELECT a + 1 AS p, CAST(a AS LONG) AS b FROM dw.old;
        ALTER TABLE dw.old ADD COLUMN c DECIMAL(9, 2);
        DROP TABLE dw.old;
        ALTER TABLE dw.tmp RENAME TO dw.new
    """
    created, written, altered, dropped, renamed = session.read(script)
    old, tmp, new = (table(f"dw.{name}").id for name in ("old", "tmp", "new"))
    columns = (Column("b", "bigint"), Column("p", partition=True))
    assert created == Describe(
        NO_RUN, Dataset(tmp, columns, TableType.MANAGED, provider="orc"), True
    )
    assert written.datasets == (table("dw.old", "a"), created.dataset)
    assert altered == Describe(NO_RUN, Dataset(old, (Column("a"), Column("c", "decimal(9,2)"))))
    assert (dropped, renamed) == (Drop(NO_RUN, old), Rename(NO_RUN, tmp, new))
    assert {name for name, dataset in session.tables.items() if dataset} == {new}
    assert session.tables[new].columns == columns


def test_a_temporary_table_goes_with_its_script():
    session = sql.Session()
    *_, dropped = session.read("CREATE TEMPORARY TABLE t AS SELECT a FROM s; DELETE FROM t")
    assert dropped == Drop(NO_RUN, table("default.t").id)
    assert not any(session.tables.values())


def test_a_site_decides_the_names_of_catalogs_and_paths():
    site = sql.Site({"hive": "spark_catalog"}, {"nn:8020": "prod"}, "hdfs://nn:8020/user/etl")
    script = """
        INSERT OVERWRITE DIRECTORY 'out' SELECT a FROM hive.dw.t;
        INSERT OVERWRITE LOCAL DIRECTORY '/out' SELECT 1 AS a
    """
    shared, local = sql.Session(site=site).read(script)
    assert (str(shared.output), *map(str, shared.inputs)) == ("hdfs://prod/user/etl/out", "dw.t")
    assert str(local.output) == "file:/out"


def test_a_bound_statement_looks_through_derived_tables():
    users = table("ods.users", "email", "level")
    hashed = derivation.apply(Kind.HASH, [derivation.read(ColumnId(users.id, "email"))])
    view = DerivedTable(
        (DerivedColumn("H", hashed), DerivedColumn("concat(a, secret)", derivation.CONSTANT)),
        (users,),
        frozenset({ColumnId(users.id, "level")}),
    )
    sources = {("v",): view, ("shops",): table("dim.shops", "name")}
    targets = {("t",): table("dw.t", "h", "b", "(name + 1)")}
    text = "INSERT INTO T SELECT v.*, dim.shops.name + 1 FROM V, shops"
    assert render(sql.read_statement(text, sources.get, targets.get)).splitlines() == [
        "dw.t <- dim.shops, ods.users  (INSERT)",
        "  h <- ods.users.email  (hash H)",
        "  b <- nothing  (transform)",
        "  (name + 1) <- dim.shops.name  (transform dim.shops.name + ?)",
        "  indirect: ods.users.level",
    ]


def test_a_bound_target_names_the_columns_that_the_query_does_not():
    target = table("dw.t", "(a + 1)", "a")
    text = "CREATE TABLE t PARTITIONED BY (a) AS SELECT a, a + 1 FROM s"
    (found,) = sql.read_statement(text, lambda name: table("dw.s", "a"), lambda name: target)
    assert [column.target.name for column in found.columns] == ["a", "(a + 1)"]
    assert not found.gaps


def in_database(name):
    return Dataset(naming.database_table(naming.server("mysql", "db", "shop"), name))


@pytest.mark.parametrize(
    ("dialect", "text", "sources"),
    [
        ("mysql", "SELECT `shop`.`p`.`Mail` FROM `shop`.`People` `p`", ["People.mail"]),
        ("mysql", "SELECT MATCH `p`.`a`, `p`.`b` AGAINST ('x') FROM p", ["p.a", "p.b"]),
        ("mysql", "SELECT get_format(DATE, 'EUR') FROM DUAL", []),
        (
            "postgresql",
            'SELECT x::text || "Y" FROM (SELECT a AS x, b AS "Y" FROM p) q',
            ["p.a", "p.b"],
        ),
        ("postgresql", "SELECT u.x FROM p, unnest(p.a) AS u (x)", ["p.a"]),
        ("postgresql", "SELECT v.x || p.a FROM p, (VALUES (1), (2)) v (x)", ["p.a"]),
        ("sqlserver", "SELECT TOP 5 DATEADD(day, 1, [a]) FROM p WITH (NOLOCK)", ["p.a"]),
        ("oracle", "SELECT NVL(a, SYSDATE) FROM p WHERE ROWNUM < 9", ["p.a"]),
        (
            "derby",
            "WITH c AS (SELECT a FROM p) SELECT a FROM c UNION SELECT b FROM p",
            ["p.a", "p.b"],
        ),
    ],
)
def test_queries_in_other_dialects(dialect, text, sources):
    found = sql.read_query(text, dialect, in_database)
    ((_, value, _),) = found.columns
    assert sorted(str(source).rpartition("/")[2] for source in value.sources) == sources
    assert not value.gaps and not found.gaps
    assert all(column.name != "rownum" for column in found.indirect)


def test_in_other_dialects_a_dotted_name_is_no_struct():
    found = sql.read_query("SELECT nextval(shop.seq) FROM p", "mysql", in_database)
    assert not found.columns[0].value.sources


def test_the_result_of_a_query_expands_its_star():
    found = sql.read_query("SELECT a + 1, p.* FROM p", "mysql", in_database, ["sum", "a", "b"])
    assert [(c.name, *(s.name for s in c.value.sources)) for c in found.columns] == [
        ("sum", "a"),
        ("a", "a"),
        ("b", "b"),
    ]


@pytest.mark.parametrize(
    "text", ["", "DELETE FROM p", "SELECT 1; SELECT 2", "SELECT (", "(" * 9000]
)
@pytest.mark.parametrize("dialect", ["mysql", "hive"])
def test_what_is_no_query_is_refused(text, dialect):
    with pytest.raises(sql.SqlError):
        sql.read_query(text, dialect, in_database)


def test_a_stored_view_is_read_by_the_names_that_its_query_had():
    source = table("dw.s", "added", "a", "b")
    view = table("dw.v", "x", "y")
    found = sql.read_view(view, "SELECT * FROM s", "hive", lambda name: source, ["a", "b"])
    assert [(c.target.name, c.sources[0].name) for c in found.columns] == [("x", "a"), ("y", "b")]
    stale = sql.read_view(view, "SELECT * FROM s", "hive", lambda name: source)
    assert [gap.column for gap in stale.gaps] == ["x", "y"]


def test_threads_do_not_disturb_each_other(schema):
    texts = list(statements(seed=2, count=80))
    with ThreadPoolExecutor(4) as pool:
        at_once = list(pool.map(lambda text: sql.parse(text, schema), texts))
    assert at_once == [sql.parse(text, schema) for text in texts]


def test_a_merge_into_a_column_that_has_no_name_is_a_gap():
    *_, merge = sql.parse(
        "CREATE TABLE mid AS SELECT a, b + 1 FROM s;"
        "MERGE INTO mid USING t ON mid.a = t.x WHEN NOT MATCHED THEN INSERT VALUES (t.x, t.y)"
    )
    assert [column.target.name for column in merge.columns] == ["a"]
    assert [gap.reason for gap in merge.gaps] == [
        "a column of default.mid was made without an alias"
    ]
