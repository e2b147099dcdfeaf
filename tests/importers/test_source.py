"""Addresses and the choice of TLS. Nothing here connects."""

import pytest

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.importers import hbase, kafka
from spark_atlas_bridge.importers.source import ImportSource, Selection, Tls, parse_address
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route

PORTS = {"mysql": 3306, "mariadb": 3306}


def parse(url):
    return parse_address(url, PORTS, "mysql://user@host/db")


def source(**more):
    return ImportSource("", Selection(Route.of(Settings())), **more)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("mysql://etl@DB.test:3307/Shop", ("etl", "db.test:3307", "Shop")),
        (" jdbc:MariaDB://etl@db.test/shop/ ", ("etl", "db.test:3306", "shop")),
        ("mysql+pymysql://etl@db.test", ("etl", "db.test:3306", "")),
        ("etl@db.test", ("etl", "db.test:3306", "")),
        ("mysql://etl@corp@[::1]:1/a%20b", ("etl@corp", "[::1]:1", "a b")),
        (
            "mysql://password_reset@db.test/passwords",
            ("password_reset", "db.test:3306", "passwords"),
        ),
    ],
)
def test_addresses_are_read_as_people_write_them(url, expected):
    address = parse(url)
    assert (address.user, str(address.nodes[0]), address.path) == expected


@pytest.mark.parametrize(
    "url",
    [
        "mysql://etl:hunter2@db.test/shop",
        "etl:hunter2@db.test",
        "mysql://etl:hun/ter2@x@db.test/shop",
        "jdbc:mysql://db.test/shop?user=etl&password=hunter2",
    ],
)
def test_a_password_in_the_address_is_refused_unseen(url):
    with pytest.raises(UsageError, match="must not hold a password") as caught:
        parse(url)
    assert "ter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    ["", "postgres://etl@db.test", "etl@db.test:0", "etl@db.test:x", "etl@a,b", "etl@a/b?ssl=1"],
)
def test_other_addresses_are_refused_with_an_example(url):
    with pytest.raises(UsageError, match="such as mysql://user@host/db"):
        parse(url)


@pytest.mark.parametrize(
    ("host", "given", "expected"),
    [
        ("db.test", {}, Tls.VERIFY),
        ("127.0.0.1.db.test", {}, Tls.VERIFY),
        ("db.test", {"tls": Tls.OFF}, Tls.OFF),
        ("localhost", {}, None),
        ("[::1]", {}, None),
        ("127.0.0.1", {"ca_file": "ca.pem"}, Tls.VERIFY),
    ],
)
def test_tls_is_verified_unless_on_this_machine(host, given, expected):
    assert source(**given).tls_for(parse(host)) is expected


def test_no_password_leaves_this_machine_in_clear_text_unasked():
    broker = parse_address("etl@broker.test", {"kafka": 9092}, "")
    assert kafka.client_properties(broker, source(password="x"))["security.protocol"] == "SASL_SSL"
    with pytest.raises(UsageError, match="clear text"):
        hbase.login(parse_address("etl@gateway.test", {"http": 80}, ""), source(password="x"))
