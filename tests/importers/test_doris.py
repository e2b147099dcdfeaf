"""`import doris`, against a fake frontend."""

import pytest

from spark_atlas_bridge.importers.source import PASSWORD_VARIABLE
from spark_atlas_bridge.lineage.model import Index, TableType
from tests.support import fake_doris
from tests.support.fake_doris import PASSWORD, Table
from tests.support.importing import Importer

TYPES = {
    "largeint": "largeint",
    "tinyint(1)": "boolean",
    "tinyint(4)": "tinyint",
    "string": "string",
    "decimalv3(10, 2)": "decimal(10,2)",
    "datev2": "date",
    "datetimev2(3)": "datetime(3)",
    "hll": "hll",
    "bitmap": "bitmap",
    "varchar(*)": "varchar",
    "map<string,array<int(11)>>": "map<string,array<int>>",
    ("struct<int(11),string>", "STRUCT<datev2:int(11), b:text>"): "struct<datev2:int,b:text>",
    ("unknown", "variant"): "variant",
}


@pytest.fixture(params=[False, True], ids=["MySQL's codes", "one code"])
def doris(request):
    tables = {
        "dw.users": Table({"id": "bigint(20)", "email": "varchar(80)"}, ("UNI", "id"), "People"),
        "dw.visits": Table(
            {"day": "date", "user_id": "bigint(20)", "page": "string"},
            ("DUP", "day"),
            partitions=("RANGE", "day", 3),
            indexes=[("by_page", "page,day", "INVERTED")],
            constraints=[
                ("who", "FOREIGN KEY", "FOREIGN KEY (user_id) REFERENCES internal.dw.users (id)"),
                ("once", "UNIQUE", "UNIQUE (day, user_id)"),
            ],
        ),
    }
    with fake_doris.serving(tables) as server:
        server.one_code = request.param
        yield server


@pytest.fixture
def run(tmp_path):
    return Importer(tmp_path / "store.db", PASSWORD)


def test_tables_arrive_with_keys_indexes_and_partitions(doris, run):
    assert run("doris", doris.url()).changed == {"dw.users", "dw.visits"}
    users, visits = run.datasets()["dw.users"], run.datasets()["dw.visits"]
    assert (str(users.id), users.comment) == ("doris://127.0.0.1/dw/users", "People")
    assert users.indexes == (Index("PRIMARY", ("id",), unique=True, primary=True),)
    assert [(c.type, c.nullable, c.length) for c in users.columns] == [
        ("bigint", False, None),
        ("varchar(80)", True, 80),
    ]
    assert visits.indexes == (
        Index("by_page", ("page", "day"), type="INVERTED"),
        Index("once", ("day", "user_id"), unique=True),
    )
    assert visits.foreign_keys == (("who", ("user_id",), ((users.id, "id"),)),)
    assert [column.name for column in visits.columns if column.partition] == ["day"]
    assert dict(users.properties) == {"keyModel": "UNIQUE"}
    assert dict(visits.properties) == {
        "keyModel": "DUPLICATE",
        "partitionMethod": "RANGE",
        "partitionKey": "day",
        "partitionCount": "3",
    }


def test_types_are_doriss_own_also_after_a_view_has_read_them(doris, run):
    doris.tables["dw.all"] = Table({f"c{n}": kind for n, kind in enumerate(TYPES)})
    doris.tables["dw.view"] = Table({"c0": "largeint"}, view="select c0 from `all`")
    run("doris", doris.url("dw"))
    assert [column.type for column in run.datasets()["dw.all"].columns] == list(TYPES.values())
    assert [each for each in doris.statements if "FULL" in each] == [
        "SHOW FULL COLUMNS FROM `dw`.`all`"
    ]


def test_views_and_materialized_views_have_column_lineage(doris, run):
    doris.tables["app.emails"] = Table(
        {"address": "varchar(*)"},
        view="select lower(`internal`.`dw`.`users`.`email`) AS `address`"
        " from `internal`.`dw`.`users` where `internal`.`dw`.`users`.`email` != 'hunter2'",
    )
    doris.tables["dw.daily"] = Table(
        {"day": "date", "people": "bitmap"},
        materialized="SELECT day, bitmap_union(to_bitmap(user_id)) FROM visits GROUP BY day",
    )
    run("doris", doris.url())
    assert run.edges() == {
        "app.emails.address <- dw.users.email",
        "dw.daily.day <- dw.visits.day",
        "dw.daily.people <- dw.visits.user_id",
    }
    assert run.datasets()["dw.daily"].type is TableType.MATERIALIZED_VIEW
    assert run.datasets()["app.emails"].type is TableType.VIEW
    assert not run.holds("hunter2")


def test_views_that_cannot_be_traced_are_imported_and_reported(doris, run):
    doris.tables["dw.broken"] = Table({"a": "int(11)"}, view="select a from dw.dropped")
    doris.tables["dw.odd"] = Table({"a": "int(11)"}, view="select 'hunter2' from from")
    done = run("doris", doris.url(), status=1)
    assert done.changed == {"dw.users", "dw.visits", "dw.broken", "dw.odd"}
    assert "it reads dw.dropped, which does not exist" in done.problems["dw.broken"]
    assert "imported without lineage" in done.problems["dw.odd"]
    assert "hunter2" not in done.stderr
    assert not run.holds("hunter2")


def test_a_version_without_some_statements_still_gives_its_tables(doris, run):
    doris.unknown = ("SELECT Name", "SHOW CONSTRAINTS")
    done = run("doris", doris.url(), status=1)
    assert done.changed == {"dw.users", "dw.visits"}
    assert done.problems.keys() == {"dw", "dw.users", "dw.visits"}


def test_only_a_table_that_doris_calls_unknown_is_removed(doris, run):
    run("doris", doris.url())
    doris.tables["dw.users"].granted = False
    del doris.tables["dw.visits"]
    done = run("doris", doris.url(), "--remove-missing", status=1)
    assert done.removed == {"dw.visits"}
    assert "Grant SELECT_PRIV" in done.problems["dw.users"]


def test_a_dropped_database_is_removed_and_a_denied_one_is_named(doris, run):
    doris.tables["old.t"] = Table({"a": "int(11)"})
    doris.tables["hr.Unknown table 'x"] = hidden = Table({"a": "int(11)"})
    run("doris", doris.url())
    del doris.tables["old.t"]
    hidden.granted = False
    assert run("doris", doris.url(), "--remove-missing", status=1).removed == {"old.t"}
    assert "Grant SELECT_PRIV" in run("doris", doris.url("hr"), status=1).stderr


def test_a_failure_of_another_kind_removes_nothing(doris, run):
    run("doris", doris.url())
    del doris.tables["dw.visits"]
    doris.unknown = ("SHOW INDEX",)
    done = run("doris", doris.url(), "--remove-missing", status=1)
    assert done.removed == set()
    assert "answered: Syntax error" in done.problems["dw.visits"]


def test_the_name_of_a_tables_type_is_no_comment(doris, run):
    columns = {"id": "bigint(20)"}
    doris.tables |= {
        "dw.plain": Table(columns, comment="OLAP"),
        "dw.cube": Table(columns, comment="OLAP cube"),
        "dw.v": Table(columns, comment="VIEW", view="select id from users"),
        "dw.m": Table(columns, comment="MATERIALIZED_VIEW", materialized="select id from users"),
    }
    run("doris", doris.url())
    comments = {name: each.comment for name, each in run.datasets().items() if each.comment}
    assert comments == {"dw.users": "People", "dw.cube": "OLAP cube"}


def test_failures_to_get_in_are_named(doris, run):
    assert "has no database DW2" in run("doris", doris.url("DW2"), status=1).stderr
    assert "Use `import doris`" in run("mysql", doris.url(scheme="mysql"), status=2).stderr
    run.environ[PASSWORD_VARIABLE] = "wrong"
    assert "did not accept the login" in run("doris", doris.url(), status=1).stderr


def test_a_password_is_not_sent_in_clear_text_where_tls_is_off(doris, run):
    doris.clear_text_login = True
    assert "in clear text" in run("doris", doris.url(), "--source-tls", "off", status=1).stderr
    assert PASSWORD.encode() not in doris.received
    assert run("doris", doris.url()).changed  # on this machine, no one can listen in


def test_a_server_without_tls_is_never_taken_for_verified(doris, run):
    assert "not offer TLS" in run("doris", doris.url(), "--source-tls", "verify", status=1).stderr
    assert doris.received == b""
