"""`import hbase`, against a fake REST gateway."""

import base64
import ssl

import pytest

from spark_atlas_bridge.lineage.model import Family
from tests.support import loopback
from tests.support.fake_hbase import FakeHBase
from tests.support.fake_http import FakeServer, Reply
from tests.support.importing import Importer

PASSWORD = "loopback-only-gateway"
TABLES = {
    "shop:Orders": {
        "ColumnSchema": [
            {"name": "d", "VERSIONS": "3", "TTL": "2147483647", "ENCRYPTION_KEY": "hunter1"},
            {"name": "a", "BLOOMFILTER": "ROW"},
        ],
        "READONLY": "true",
        "coprocessor$1": "|Audit|1|password=hunter2",
    },
    "default:namespaces": {"ColumnSchema": [{"name": "f"}]},
}


@pytest.fixture
def hbase():
    return FakeHBase(TABLES)


@pytest.fixture
def gateway(hbase):
    with FakeServer(hbase) as server:
        yield server


@pytest.fixture
def run(tmp_path):
    return Importer(tmp_path / "store.db", PASSWORD)


def test_tables_arrive_with_families_and_only_known_settings(gateway, run):
    assert run("hbase", gateway.url).changed == {"shop.Orders", "default.namespaces"}
    orders = run.datasets()["shop.Orders"]
    assert orders.families == (
        Family("a", (("BLOOMFILTER", "ROW"),)),
        Family("d", (("VERSIONS", "3"), ("TTL", "2147483647"))),
    )
    assert orders.properties == (("READONLY", "true"),)
    assert not run.holds("hunter")


def test_globs_are_spelled_as_hbase_spells_names(gateway, run):
    assert run("hbase", gateway.url, "--include", "shop:o*").changed == {"shop.Orders"}


def test_one_failing_table_or_namespace_costs_only_itself(gateway, run):
    gateway.inject(500, when=lambda request: request.path == "/namespaces/default/tables")
    assert run("hbase", gateway.url, status=1).changed == {"shop.Orders"}
    gateway.inject(503, when=lambda request: request.path == "/shop:Orders/schema")
    done = run("hbase", gateway.url, "--remove-missing", status=1)
    assert (done.changed, done.removed) == ({"default.namespaces"}, set())
    assert done.problems.keys() == {"shop.Orders"}


def test_only_hbases_own_not_found_removes_a_table(hbase, gateway, run):
    run("hbase", gateway.url)
    hbase.denied.add("shop:Orders")
    del hbase.tables["default:namespaces"]
    gateway.inject(Reply(404, b"no route"), when=lambda request: "default:" in request.path)
    assert run("hbase", gateway.url, "--remove-missing", status=1).removed == set()
    done = run("hbase", gateway.url, "--remove-missing", status=1)
    assert done.removed == {"default.namespaces"}
    assert "denied permission" in done.problems["shop.Orders"]


def test_the_gateway_gets_its_own_login_and_never_atlass(run, tmp_path, fake_atlas):
    files = loopback.certificates(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(files.certificate, files.key)
    login = f"Basic {base64.b64encode(f'etl:{PASSWORD}'.encode()).decode()}"
    run.environ |= fake_atlas.environ | {"SPARK_ATLAS_CA_FILE": files.ca}
    trusted = ("--source-ca-file", files.ca)
    with FakeServer(FakeHBase(TABLES, login), tls) as gateway:
        assert "--source-ca-file" in run("hbase", gateway.url, status=1).stderr
        assert "put a user in the address" in run("hbase", gateway.url, *trusted, status=1).stderr
        assert [request.headers["Authorization"] for request in gateway.requests] == [None]
        assert run("hbase", gateway.url.replace("//", "//etl@"), *trusted).changed
    assert login not in {request.headers["Authorization"] for request in fake_atlas.requests}


def test_another_service_or_none_is_named(gateway, run):
    gateway.inject(Reply(200, b"<html>Master</html>"))
    assert "does not answer as HBase's REST gateway" in run("hbase", gateway.url, status=1).stderr
    with gateway.down():
        assert "cannot be reached" in run("hbase", gateway.url, status=1).stderr


@pytest.mark.parametrize(
    ("scheme", "option"),
    [("http", "--source-ca-file=ca.pem"), ("https", "--source-tls=off")],
)
def test_a_tls_option_that_contradicts_the_address_is_refused(gateway, run, scheme, option):
    assert "https://" in run("hbase", gateway.url.replace("http", scheme), option, status=2).stderr
