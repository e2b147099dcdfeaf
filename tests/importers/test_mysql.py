"""`import mysql`, against real MariaDB and real MySQL."""

import itertools

import pytest

from spark_atlas_bridge.importers import mysql as importer
from spark_atlas_bridge.importers.source import PASSWORD_VARIABLE
from spark_atlas_bridge.lineage.model import Index, Kind, TableType
from tests.support import loopback
from tests.support.importing import Importer
from tests.support.mariadb import PASSWORD

pytestmark = pytest.mark.servers

SHOP = """
CREATE TABLE customers (
    id BIGINT PRIMARY KEY COMMENT 'the "key", café',
    Email VARCHAR(80) NOT NULL DEFAULT 'hunter2',
    tier ENUM('hunter3', 'gold'),
    notes LONGTEXT,
    seen TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP,
    token VARCHAR(40) DEFAULT (concat('hunter4', 'x')),
    UNIQUE KEY by_email (Email),
    FULLTEXT KEY by_notes (notes)
) COMMENT 'People';
CREATE TABLE orders (
    id BIGINT, line INT, customer BIGINT, amount DECIMAL(12, 2),
    PRIMARY KEY (line, id),
    CONSTRAINT buyer FOREIGN KEY (customer) REFERENCES customers (id)
);
CREATE VIEW totals (who, total) AS
    SELECT upper(c.Email), sum(o.amount) FROM orders o JOIN customers c ON c.id = o.customer
    WHERE c.notes <> 'hunter5' GROUP BY c.Email;
"""
_numbers = itertools.count()


@pytest.fixture(params=["mariadb", "mysql"])
def server(request):
    return request.getfixturevalue(request.param)


class Shop:
    """A database of this test's own."""

    def __init__(self, server):
        self.server = server
        self.name = f"shop{next(_numbers)}"
        self.url = server.url(self.name)
        server.execute(f"CREATE DATABASE {self.name} CHARACTER SET utf8mb4")
        self.execute(SHOP)

    def execute(self, script):
        self.server.execute(f"USE {self.name}; {script}")

    def names(self, *tables):
        return {f"{self.name}.{table}" for table in tables}

    def edges(self, *edges):
        return {f"{self.name}.{edge}".replace(" <- ", f" <- {self.name}.") for edge in edges}

    def user(self, *grants):
        """The address for a new user, whose grants name this database as {0}."""
        user = f"user{next(_numbers)}"
        self.server.add_user(user, *(grant.format(self.name) for grant in grants))
        return self.server.url(self.name, user)


def account(url):
    return f"{url.removeprefix('mysql://').partition('@')[0]}@'%'"


@pytest.fixture
def shop(server):
    return Shop(server)


@pytest.fixture
def run(tmp_path):
    return Importer(tmp_path / "store.db", PASSWORD)


def test_tables_arrive_with_columns_keys_and_comments(shop, run):
    assert run("mysql", shop.url).changed == shop.names("customers", "orders", "totals")
    stored = run.datasets()
    customers, orders = stored[f"{shop.name}.customers"], stored[f"{shop.name}.orders"]
    assert str(customers.id) == f"mysql://{shop.server.address}/{shop.name}/customers"
    assert (customers.type, customers.comment) == (TableType.MANAGED, "People")
    key, email, tier, notes, seen, token = customers.columns
    assert (key.comment, key.nullable, key.default) == ('the "key", café', False, "")
    assert email[:2] + email[4:] == ("Email", "varchar(80)", False, 80, "?")
    assert (tier.type, tier.default, notes.type, notes.length) == ("enum", "", "longtext", None)
    assert seen.default.lower().startswith("current_timestamp")
    assert "?" in token.default
    assert set(customers.indexes) == {
        Index("PRIMARY", ("id",), True, True, "BTREE"),
        Index("by_email", ("Email",), True, False, "BTREE"),
        Index("by_notes", ("notes",), False, False, "FULLTEXT"),
    }
    assert orders.indexes[0].columns == ("line", "id")
    assert orders.foreign_keys == (("buyer", ("customer",), ((customers.id, "id"),)),)
    assert not run.holds("hunter")
    assert not run.holds(PASSWORD)


def test_a_view_has_column_lineage_and_masked_text(shop, run):
    run("mysql", shop.url)
    assert run.edges() == shop.edges(
        "totals.who <- customers.email", "totals.total <- orders.amount"
    )
    lineage = run.lineages()[f"{shop.name}.totals"]
    assert [column.kind for column in lineage.columns] == [Kind.TRANSFORM, Kind.AGGREGATE]
    assert {column.name for column in lineage.indirect} == {"id", "customer", "notes"}
    view = run.datasets()[f"{shop.name}.totals"]
    assert (view.type, view.comment, lineage.gaps) == (TableType.VIEW, "", ())
    assert "<> ?" in view.view_sql


VIEWS = {
    "SELECT * FROM (SELECT id AS a FROM orders) d": "orders.id",
    "SELECT id AS a FROM orders UNION ALL SELECT id FROM customers": "orders.id customers.id",
    "WITH w AS (SELECT amount FROM orders) SELECT max(amount) AS a FROM w": "orders.amount",
    "SELECT (SELECT max(amount) FROM orders WHERE customer = c.id) AS a FROM customers c": (
        "orders.amount"
    ),
    "SELECT rank() OVER (PARTITION BY line ORDER BY id) AS a FROM orders": "orders.line orders.id",
    "SELECT convert(Email USING latin1) AS a FROM customers": "customers.email",
    "SELECT cast(amount AS CHAR) AS a FROM orders": "orders.amount",
    "SELECT cast(amount AS SIGNED) DIV 2 AS a FROM orders": "orders.amount",
    "SELECT group_concat(DISTINCT Email SEPARATOR 'hunter') AS a FROM customers": "customers.email",
    "SELECT json_unquote(json_extract(notes, '$.hunter')) AS a FROM customers": "customers.notes",
    "SELECT seen + INTERVAL 1 DAY AS a FROM customers": "customers.seen",
    "SELECT timestampdiff(DAY, seen, now()) AS a FROM customers": "customers.seen",
    "SELECT if(tier = 'it''s hunter', Email, NULL) AS a FROM customers": (
        "customers.tier customers.email"
    ),
    "SELECT trim(BOTH 'hunter' FROM notes) AS a FROM customers WHERE notes REGEXP 'hunter'": (
        "customers.notes"
    ),
    "SELECT c.notes AS a FROM orders o LEFT JOIN (customers c JOIN orders p ON p.id = c.id)"
    " ON o.customer = c.id WHERE o.id IN (SELECT id FROM customers) ORDER BY 1 LIMIT 3": (
        "customers.notes"
    ),
    "SELECT line AS a FROM orders GROUP BY line WITH ROLLUP": "orders.line",
    "SELECT o.id AS a FROM orders o FORCE INDEX (PRIMARY) STRAIGHT_JOIN customers c": "orders.id",
    "SELECT t.total AS a FROM totals t": "totals.total",
    "SELECT id AS a FROM orders UNION SELECT 'hunter' FROM DUAL WHERE 1": "orders.id",
    "SELECT id AS a FROM orders UNION SELECT concat(Email, 'hunter') FROM customers": (
        "orders.id customers.email"
    ),
    "SELECT d.id AS a FROM (SELECT id, 'hunter', id + 0x68756e746572 FROM orders) d": "orders.id",
    "SELECT j.x AS a FROM customers c,"
    " JSON_TABLE(c.notes, '$[*]' COLUMNS (x INT PATH '$.hunter')) j": "customers.notes",
    "WITH RECURSIVE r AS (SELECT id FROM orders UNION SELECT id + 1 FROM r WHERE id < 3)"
    " SELECT id AS a FROM r": "orders.id",
    "SELECT MATCH (notes) AGAINST ('hunter' IN BOOLEAN MODE) AS a FROM customers": (
        "customers.notes"
    ),
    "SELECT Email COLLATE utf8mb4_bin AS a FROM customers WHERE NOT EXISTS (SELECT 1 FROM orders)"
    " AND Email SOUNDS LIKE 'hunter' AND id <=> 1 XOR id BETWEEN 1 AND 2": "customers.email",
    "SELECT id AS a FROM orders NATURAL JOIN customers": "orders.id",
    "SELECT extract(YEAR_MONTH FROM seen) AS a FROM customers": "customers.seen",
    "SELECT cast(Email AS CHAR(9) CHARACTER SET latin1) AS a FROM customers": "customers.email",
    "SELECT id AS a FROM orders WHERE amount > ALL (SELECT id FROM customers)": "orders.id",
}


def test_views_are_read_as_the_server_rewrites_them(shop, run):
    shop.execute("".join(f"CREATE VIEW v{n} AS {query};" for n, query in enumerate(VIEWS)))
    run("mysql", shop.url, "--include", "v*")
    expected = (
        f"v{n}.a <- {source}"
        for n, sources in enumerate(VIEWS.values())
        for source in sources.split()
    )
    assert run.edges() == shop.edges(*expected)
    assert {name: each.gaps for name, each in run.lineages().items() if each.gaps} == {}
    assert not run.holds("68756e746572")
    assert not run.holds("hunter")


def test_names_that_differ_in_case_or_need_quoting_stay_apart(shop, run):
    shop.execute(
        "CREATE TABLE Orders (other INT); CREATE TABLE `it's a ``50%``` (`naïve é` INT);"
        "CREATE VIEW v AS SELECT other, `naïve é` AS b FROM Orders, `it's a ``50%```"
    )
    run("mysql", shop.url)
    assert [each.name for each in run.datasets()[f"{shop.name}.Orders"].columns] == ["other"]
    assert run.edges() >= shop.edges("v.other <- Orders.other", "v.b <- it's a `50%`.naïve é")
    shop.execute("DROP VIEW v; DROP TABLE `it's a ``50%```")
    assert run("mysql", shop.url, "--remove-missing").removed == shop.names("v", "it's a `50%`")


def test_odd_comments_defaults_and_indexes_are_read(shop, run):
    shop.execute(
        r"""CREATE TABLE odd (
            a INT COMMENT 'line\nbreak\ttab \\ ["x"] 注释 \Z\0', b VARBINARY(8) DEFAULT 0xFFFE00,
            c BIT(3) DEFAULT b'101', d DOUBLE DEFAULT -98765.5e3, e JSON, f POINT NOT NULL,
            g VARCHAR(20) DEFAULT 'it''s \\ hunter', h SET('hunter'), i INT AS (a + 98765) VIRTUAL,
            j VARCHAR(9) DEFAULT 'NULL', SPATIAL KEY (f), KEY prefix (g(3) DESC, a))"""
    )
    run("mysql", shop.url)
    odd = run.datasets()[f"{shop.name}.odd"]
    assert odd.columns[0].comment == 'line\nbreak\ttab \\ ["x"] 注释 \x1a'
    assert [column.name for column in odd.columns if "?" in column.default] == list("bcdgj")
    assert {index.columns for index in odd.indexes} == {("f",), ("g", "a")}
    assert not run.holds("hunter")
    assert not run.holds("98765")


def test_partition_columns_are_marked_without_their_bounds(shop, run):
    shop.execute(
        "CREATE TABLE events (year INT, day DATE) PARTITION BY RANGE (year(day))"
        " (PARTITION a VALUES LESS THAN (1987), PARTITION b VALUES LESS THAN MAXVALUE)"
    )
    run("mysql", shop.url)
    events = run.datasets()[f"{shop.name}.events"]
    assert [column.partition for column in events.columns] == [False, True]
    facts = {"partitionMethod": "RANGE", "partitionKey": "day", "partitionCount": "2"}
    assert dict(events.properties) == facts


def test_without_a_database_all_but_the_servers_own_are_read(server, run):
    first, second = Shop(server), Shop(server)
    second.execute(f"CREATE VIEW far AS SELECT Email FROM {first.name}.customers")
    url = first.user("SELECT, SHOW VIEW ON *.*").removesuffix(first.name)
    globs = f"{second.name}.far,mysql.*,sys.*,*_schema.*"
    assert run("mysql", url, "--include", globs).changed == second.names("far")
    assert run.edges() == {f"{second.name}.far.email <- {first.name}.customers.email"}


def test_only_what_changed_is_sent_again(shop, run):
    shop.execute("CREATE TABLE log (id INT)")
    run("mysql", shop.url)
    shop.execute("INSERT INTO customers (id) VALUES (1); TRUNCATE log")
    assert run("mysql", shop.url).changed == set()
    shop.execute("ALTER TABLE log COMMENT 'Daily'")
    assert run("mysql", shop.url).changed == shop.names("log")


def test_a_broken_view_is_reported_and_never_removed(shop, run):
    run("mysql", shop.url)
    shop.execute("ALTER TABLE orders DROP COLUMN amount")
    done = run("mysql", shop.url, "--remove-missing", status=1)
    assert "The view is broken" in done.problems[f"{shop.name}.totals"]
    assert (done.changed, done.removed) == (shop.names("orders"), set())
    assert len(run.datasets()[f"{shop.name}.totals"].columns) == 2


def test_a_view_whose_query_is_hidden_is_imported_without_lineage(shop, run):
    done = run("mysql", shop.user("SELECT ON {}.*"), status=1)
    assert done.changed == shop.names("customers", "orders", "totals")
    assert "Grant SELECT and SHOW VIEW" in done.problems[f"{shop.name}.totals"]
    assert run.edges() == set()


def test_what_a_grant_hides_is_kept_and_what_was_dropped_is_removed(shop, run):
    shop.execute("CREATE TABLE old (id INT)")
    run("mysql", shop.url)
    narrow = shop.user("SELECT ON {}.orders", "SELECT ON {}.old")
    shop.execute("DROP TABLE old")
    assert run("mysql", narrow).removed == set()
    done = run("mysql", narrow, "--remove-missing", status=1)
    assert done.removed == shop.names("old")
    assert done.problems.keys() == shop.names("customers", "totals")
    assert "has no access" in done.problems[f"{shop.name}.customers"]
    assert run.datasets().keys() == shop.names("customers", "orders", "totals")


def test_removal_keeps_to_the_database_that_was_asked_for(server, run):
    first, second = Shop(server), Shop(server)
    run("mysql", first.url)
    server.execute(f"DROP DATABASE {first.name}")
    assert run("mysql", second.url, "--remove-missing").removed == set()
    everything = run("mysql", server.url(), "--remove-missing", "--include", first.name)
    assert everything.removed == first.names("customers", "orders", "totals")


def test_each_failure_to_get_in_has_its_own_message(shop, run):
    assert "has no database nope" in run("mysql", shop.server.url("nope"), status=1).stderr
    assert "has no access to it. Grant" in run("mysql", shop.user(), status=1).stderr
    assert "Use `import mysql`" in run("doris", shop.url, status=2).stderr
    with loopback.closed_port() as port:
        assert "cannot be reached" in run("mysql", f"etl@127.0.0.1:{port}", status=1).stderr
    run.environ[PASSWORD_VARIABLE] = "wrong-pässword"
    assert "did not accept the login of etl" in run("mysql", shop.url, status=1).stderr


def test_the_password_file_wins_and_may_hold_any_text(shop, run, tmp_path):
    url = shop.user("SELECT, SHOW VIEW ON {}.*")
    shop.execute(f"ALTER USER {account(url)} IDENTIFIED BY 'pä$$ 密码'")
    (tmp_path / "password").write_text("pä$$ 密码\r\n", encoding="utf-8-sig")
    assert run("mysql", url, "--source-password-file", tmp_path / "password").changed


def test_tls_is_verified(shop, run, tmp_path):
    url = shop.user("SELECT, SHOW VIEW ON {}.*")
    shop.execute(f"ALTER USER {account(url)} REQUIRE SSL")
    trusted = ("--source-ca-file", shop.server.certificates.ca)
    assert run("mysql", url, *trusted).changed
    run("mysql", url, "--source-tls", "off", status=1)
    other_ca = ("--source-ca-file", loopback.certificates(tmp_path).ca)
    other_name = url.replace("127.0.0.1", "localhost")
    for arguments in ([url, *other_ca], [url, "--source-tls", "verify"], [other_name, *trusted]):
        assert "certificate that is not trusted" in run("mysql", *arguments, status=1).stderr
    assert run("mysql", other_name, *trusted, "--source-tls", "verify-ca").changed


def test_an_account_with_one_connection_on_a_server_with_odd_defaults(shop, run):
    url = shop.user("SELECT, SHOW VIEW ON {}.*")
    shop.execute(f"ALTER USER {account(url)} WITH MAX_USER_CONNECTIONS 1")
    odd = {"sql_mode": "'ANSI,NO_BACKSLASH_ESCAPES'", "sql_select_limit": 1, "max_join_size": 1}
    shop.execute("".join(f"SET GLOBAL {name} = {value};" for name, value in odd.items()))
    try:
        assert run("mysql", url).changed == shop.names("customers", "orders", "totals")
    finally:
        shop.execute("".join(f"SET GLOBAL {name} = DEFAULT;" for name in odd))
    assert run("mysql", shop.url).changed == set()


def test_a_listing_that_the_server_cuts_short_is_never_taken_for_whole(shop, run, monkeypatch):
    monkeypatch.setattr(importer, "_SETTINGS", "SET SESSION group_concat_max_len = 100")
    done = run("mysql", shop.url, status=1)
    assert (done.changed, "max_allowed_packet" in done.stderr) == (set(), True)


def test_a_unique_index_with_an_expression_claims_no_column(mysql, run):
    shop = Shop(mysql)
    shop.execute("CREATE TABLE t (a INT, b INT, UNIQUE once (a, (b + 1)), KEY k (a, (b + 2)))")
    run("mysql", shop.url)
    assert [each.columns for each in run.datasets()[f"{shop.name}.t"].indexes] == [("a",), ()]
