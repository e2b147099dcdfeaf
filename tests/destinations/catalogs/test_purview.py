import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from spark_atlas_bridge.errors import Denied, Unavailable
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe, Remove
from spark_atlas_bridge.lineage.model import Column
from tests.support.catalogs import CUSTOMERS, copy, in_database, retire
from tests.support.fake_http import Reply
from tests.support.fake_purview import CLIENT, COLLECTION, SECRET
from tests.support.values import dataset, drop, overwrite, run, write

PROCESS, PLACEHOLDER = "spark_bridge_process", "spark_bridge_dataset"
LAKE = naming.path("abfss://raw@acct.dfs.core.windows.net/sales/Orders")
LAKE_URL = "https://acct.dfs.core.windows.net/raw/sales/Orders"
FOLDER, SET = "azure_datalake_gen2_path", "azure_datalake_gen2_resource_set"
ONE = write("dw.t", {"x": "ods.a.x"}, sql="SELECT x FROM a")


@pytest.fixture
def fake(purview):
    return purview.fake


def source_of(purview, identity, **conf):
    purview.deliver(copy(identity, dataset("dw.t")), **conf)
    (process,) = purview.fake.live(PROCESS)
    (source,) = process.neighbours("inputs")
    return source


def wide(count, by=None):
    return overwrite("dw.t", {f"column_{n}": f"ods.s{n % 3}.column_{n}" for n in range(count)}, by)


@pytest.mark.parametrize(
    ("identity", "type_name", "qualified"),
    [
        (dataset("ods.a"), "hive_table", "ods.a@primary"),
        (dataset("ods.a"), "hive_view", "ods.a@primary"),
        (LAKE, FOLDER, f"{LAKE_URL}/"),
        (LAKE, "azure_blob_path", f"{LAKE_URL.replace('dfs', 'blob')}/"),
        (LAKE, SET, f"{LAKE_URL}/{{SparkPartitions}}"),
        (LAKE, SET, f"{LAKE_URL}/region=eu/{{Year}}/x{{N}}.csv"),
        (
            LAKE._replace(parts=()),
            "azure_datalake_gen2_filesystem",
            LAKE_URL.removesuffix("/sales/Orders"),
        ),
        (naming.path("s3a://b/in /Data.CSV"), "aws_s3_v2_object", "s3://b/in/Data.csv"),
        (naming.path("s3://b/x"), "aws_s3_v2_resource_set", "s3://b/x/{SparkPartitions}"),
        (CUSTOMERS.id, "azure_mysql_table", "mysql://db1/shop/Customers"),
        (
            in_database("postgresql://pg/shop", "t"),
            "postgresql_table",
            "postgresql://servers/pg:5432/dbs/shop/schemas/public/tables/t",
        ),
        (
            in_database("sqlserver://s.database.windows.net;database=Shop", "SalesLT", "Customer"),
            "azure_sql_table",
            "mssql://s.database.windows.net/Shop/SalesLT/Customer",
        ),
        (
            in_database("sqlserver://s;database=Shop", "Order Details"),
            "azure_sql_table",
            "mssql://s/Shop/dbo/Order%20Details",
        ),
    ],
)
def test_a_scanned_asset_is_linked_to_and_never_sent(purview, fake, identity, type_name, qualified):
    asset = fake.scanned(type_name, qualified, description="A steward's")
    before = dict(asset.attributes)
    assert source_of(purview, identity) is asset
    assert (asset.attributes, fake.collections[asset.guid]) == (before, "scans")
    assert fake.column_edges() == [(f"{qualified}.id", "dw.t@primary.id")]


@pytest.mark.parametrize(
    "others",
    [
        [f"{LAKE_URL}/archive/{{SparkPartitions}}"],
        [f"{LAKE_URL}2/{{SparkPartitions}}"],
        [f"{LAKE_URL.lower()}/{{SparkPartitions}}"],
        [f"{LAKE_URL}/a{{N}}.csv", f"{LAKE_URL}/b{{N}}.csv"],
    ],
    ids=["below", "longer", "another case", "two"],
)
def test_a_doubtful_resource_set_is_passed_over_for_the_folder(purview, fake, others):
    folder = fake.scanned(FOLDER, f"{LAKE_URL}/")
    for qualified in others:
        fake.scanned(SET, qualified)
    assert source_of(purview, LAKE) is folder


def test_a_resource_set_wins_over_its_folder_until_it_is_deleted(purview, fake):
    folder = fake.scanned(FOLDER, f"{LAKE_URL}/")
    files = fake.scanned(SET, f"{LAKE_URL}/{{SparkPartitions}}")
    assert source_of(purview, LAKE) is files
    fake.graph.delete([files])
    assert source_of(purview, LAKE) is folder


def test_a_rule_names_an_asset(purview, fake):
    asset = fake.scanned("hive_table", "ods.a@adb-1.azuredatabricks.net")
    rules = "ODS.*=no_such_type|hive_table:{0}.{1}@adb-1.azuredatabricks.net"
    assert source_of(purview, dataset("ods.a"), names=rules) is asset


def test_a_rule_without_a_type_stops_delivery(purview):
    with pytest.raises(Denied, match="needs a type"):
        purview.deliver(ONE, names="*=mysql://db1/{path}")
    assert not next(purview.connect(names="x=y").check()).ok


def test_columns_are_spelt_as_the_scanner_or_else_the_source_spells_them(purview, fake):
    fake.scanned("hive_table", "dw.t@primary", ["ID"])
    purview.deliver(copy(CUSTOMERS.id, dataset("dw.t"), spelt="Id"))
    assert fake.column_edges() == [("mysql://db1:3306/shop/Customers.Id", "dw.t@primary.ID")]


def test_lineage_moves_from_a_placeholder_to_what_a_later_scan_finds(purview, fake):
    assert source_of(purview, LAKE).type == PLACEHOLDER
    folder = fake.scanned(FOLDER, f"{LAKE_URL}/")
    table = fake.scanned("hive_table", "dw.t@primary", ["id"])
    assert source_of(purview, LAKE) is folder
    assert fake.live(PROCESS)[0].neighbours("outputs") == [table]
    assert fake.column_edges() == [(f"{LAKE_URL}/.id", "dw.t@primary.id")]


def test_a_statement_sits_under_its_job(purview, fake):
    purview.deliver(ONE, write("dw.u", {"x": "ods.a.x"}))
    (job,) = fake.live("spark_bridge_job")
    first, second = job.neighbours("subProcesses")
    assert [each.attributes["name"] for each in (job, first, second)] == [
        "nightly",
        "INSERT dw.t",
        "INSERT dw.u",
    ]
    assert first.attributes["queryText"] == "SELECT x FROM a"


def test_a_rerun_keeps_a_stewards_name_description_and_collection(purview, fake):
    purview.deliver(ONE)
    assert set(fake.collections.values()) == {COLLECTION}
    (process,) = fake.live(PROCESS)
    process.attributes |= {"name": "Daily load", "description": "Checked"}
    fake.collections[process.guid] = "moved"
    purview.deliver(replace(ONE, run=run(2000, application="next")))
    assert process.attributes["lastRunTime"] == 2000
    assert (process.attributes["name"], process.attributes["description"]) == (
        "Daily load",
        "Checked",
    )
    assert fake.collections[process.guid] == "moved"


def test_a_placeholder_is_marked_while_its_table_is_dropped(purview, fake):
    def marked():
        found = {each.attributes["name"]: each.custom for each in fake.live("spark_bridge_dataset")}
        return [name for name, facts in found.items() if facts.get("dropped") == "true"]

    fake.scanned("hive_table", "ods.a@primary")
    drops = drop("dw.t", run(5)), drop("ods.a", run(5))
    purview.deliver(ONE, *drops, ONE)
    assert marked() == ["t"]
    assert not fake.live("hive_table")[0].custom
    purview.deliver(write("dw.u", {"x": "dw.t.x"}, run(6)), *drops)
    assert marked() == []


def test_a_long_mapping_is_split_and_shrinks_again(purview, fake):
    for name in "ods.s0", "ods.s1", "ods.s2", "dw.t":
        fake.scanned("hive_table", f"{name}@primary")
    purview.deliver(wide(2000))
    assert len(fake.live(PROCESS)) == 4
    assert len(fake.column_edges()) == len(purview.columns()) == 2000
    assert purview.deliver(wide(2000)) == []
    narrow = wide(700, run(2000, application="2"))
    purview.deliver(narrow, retire(narrow))
    assert (len(fake.live(PROCESS)), len(fake.column_edges())) == (2, 700)
    purview.deliver(Remove(run(), dataset("dw.t"), narrow.lineage.key))
    assert fake.live(PROCESS) == []


def test_an_import_corrects_a_placeholder_and_a_job_only_adds_to_it(purview, fake):
    job = copy(CUSTOMERS.id, dataset("dw.t"), "mail")
    purview.deliver(job)
    table = fake.graph.find(PLACEHOLDER, str(CUSTOMERS.id))
    table.attributes["description"] = "A steward's"
    purview.deliver(Describe(run(), CUSTOMERS), job)
    assert {c.attributes["name"]: c.attributes["type"] for c in table.neighbours("columns")} == {
        "mail": "varchar(80)",
        "Id": "bigint",
    }
    assert table.attributes["comment"] == "People who buy"
    assert table.attributes["description"] == "A steward's"
    assert purview.deliver(job, Describe(run(), CUSTOMERS)) == []
    purview.deliver(Describe(run(), replace(CUSTOMERS, columns=(Column("mail", "text"),))))
    assert [c.attributes["type"] for c in table.neighbours("columns")] == ["text", "bigint"]


def test_a_column_keeps_a_stewards_name_and_collection(purview, fake):
    purview.deliver(Describe(run(), CUSTOMERS))
    mail = fake.graph.find("spark_bridge_column", f"{CUSTOMERS.id}#mail")
    mail.attributes["name"], fake.collections[mail.guid] = "Address", "moved"
    retyped = replace(CUSTOMERS, columns=(Column("mail", "text"),))
    purview.deliver(copy(CUSTOMERS.id, dataset("dw.t"), "mail"), Describe(run(), retyped))
    assert (mail.attributes["name"], mail.attributes["type"]) == ("Address", "text")
    assert fake.collections[mail.guid] == "moved"
    assert purview.columns() == {f"dw.t.mail <- {CUSTOMERS.id}.Address"}


def test_only_placeholders_are_removed(purview, fake):
    scanned = fake.scanned("hive_table", "ods.a@primary")
    purview.deliver(ONE)
    purview.deliver(Remove(run(), dataset("ods.a")), Remove(run(), dataset("dw.t")))
    assert scanned.live
    assert fake.live(PLACEHOLDER) == fake.live("spark_bridge_column") == []


def test_a_batch_takes_few_requests(purview, fake):
    def batch(by):
        return [write(f"dw.t{n}", {"x": "ods.a.x"}, by) for n in range(50)]

    purview.deliver(*batch(run()))
    purview.deliver(*batch(run(2, application="2")))
    # Our types, three types of table, the job, the processes, one write and the notes.
    assert len(purview.server.requests) == 8


@pytest.mark.parametrize("pasted", ["/", "/catalog", "/catalog/api", "/datamap/api/"])
def test_the_address_may_be_pasted_from_the_portal(purview, pasted):
    purview.deliver(ONE, url=purview.server.url + pasted)
    assert purview.tables() == {"dw.t <- ods.a"}


def test_the_check_names_the_scanners_suffix(purview, fake):
    fake.scanned("hive_table", "dw.t@metastore1")
    _, suffix = purview.connect().check()
    assert not suffix.ok
    assert "@metastore1" in suffix.detail
    assert list(purview.connect(names="*=hive_table:{name}@metastore1").check())[1].ok


def test_a_token_is_kept_until_it_nears_its_end_or_is_rejected(purview, fake):
    destination = purview.connect()
    destination.deliver([ONE])
    destination.deliver([ONE])
    assert len(fake.entra.server.requests) == 1
    fake.entra.tokens.clear()
    fake.entra.lifetime = 10
    destination.deliver([ONE])
    assert len(fake.entra.server.requests) > 2


def test_the_secret_file_is_read_as_saved(purview, tmp_path):
    (tmp_path / "secret").write_bytes(f"\ufeff{SECRET} \r\n\r\n".encode())
    assert purview.deliver(ONE, clientSecret="", clientSecretFile=tmp_path / "secret")


@pytest.mark.parametrize(
    ("conf", "said"),
    [
        ({"clientSecret": f"{SECRET}x"}, "the secret may have expired"),
        ({"clientSecret": CLIENT, "clientId": SECRET}, "AADSTS700016"),
        ({"tenantId": "a/b?c"}, "AADSTS90002"),
        ({"clientSecret": ""}, "Purview needs"),
        ({"clientSecret": "", "clientSecretFile": "/no/such/file"}, "Cannot read /no/such/file"),
    ],
)
def test_a_wrong_login_stops_delivery_without_showing_the_secret(purview, conf, said):
    with pytest.raises(Denied, match=said) as raised:
        purview.deliver(ONE, **conf)
    assert SECRET not in str(raised.value)
    assert purview.server.requests == []


@pytest.mark.parametrize(
    ("reply", "error"), [(Reply(500), Unavailable), (Reply(200, b"<html>"), Denied)]
)
def test_entras_trouble_is_never_the_batchs_fault(purview, fake, reply, error):
    fake.entra.server.inject(reply)
    with pytest.raises(error) as raised:
        purview.deliver(ONE)
    assert type(raised.value) is error


class Credential:
    """In place of azure-identity's chain, which would look for this machine's logins."""

    def __init__(self):
        self.fails = False

    def __call__(self, **options):
        self.options = options
        return self

    def get_token(self, scope):
        if self.fails or scope != "https://purview.azure.net/.default":
            raise RuntimeError(SECRET)
        return SimpleNamespace(token="from-the-chain", expires_on=time.time())


@pytest.fixture
def credential(monkeypatch, fake):
    module = SimpleNamespace(DefaultAzureCredential=Credential())
    monkeypatch.setitem(sys.modules, "azure.identity", module)
    fake.entra.tokens.append("from-the-chain")
    return module.DefaultAzureCredential


def test_azure_identity_logs_in_and_a_later_failure_is_an_outage(purview, fake, credential):
    destination = purview.connect(login="azure-identity")
    destination.deliver([ONE])
    assert credential.options["managed_identity_client_id"] == CLIENT
    assert fake.entra.server.requests == []
    credential.fails = True
    with pytest.raises(Unavailable):
        destination.deliver([ONE])
    with pytest.raises(Denied, match="RuntimeError") as raised:
        purview.deliver(ONE, login="azure-identity")
    assert SECRET not in str(raised.value)


def test_a_missing_extra_is_named(purview, monkeypatch):
    monkeypatch.setitem(sys.modules, "azure.identity", None)
    with pytest.raises(Denied, match="`azure` extra"):
        purview.deliver(ONE, login="azure-identity")
