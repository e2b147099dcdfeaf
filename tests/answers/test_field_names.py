from dataclasses import replace

import pytest

from spark_atlas_bridge.answers.names import UnknownName, find
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset, DatasetId, Strand, System
from spark_atlas_bridge.store import Store
from tests.support.values import column, dataset, run, write
from tests.support.warehouse import stored

PEOPLE = {
    "Profile": "struct<Address:struct<zip:string,city:string>,age:int,notes:string>",
    "phones": "array<array<struct<number:string>>>",
    "homes": "map<string,array<struct<zip:string>>>",
    "labels": "map<string,string>",
    "doc": "variant",
    "total": "decimal(10,2)",
    "a.b": "struct<c:int>",
    "untyped": "",
}
TOPIC = DatasetId(System.KAFKA, ("topic",), "kafka", "broker")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    read = write("dw.out", {"x": "crm.people.profile crm.people.untyped"})
    fields = (
        Strand((), column("crm.people.profile"), ("former",), Effect.INTACT),
        Strand((), column("crm.people.untyped"), ("*", "address", "zip"), Effect.INTACT),
    )
    columns = (read.lineage.columns[0]._replace(fields=fields),)
    path = stored(
        tmp_path_factory.mktemp("names") / "store.db",
        replace(read, lineage=replace(read.lineage, columns=columns, datasets=())),
        Describe(run(), Dataset(dataset("crm.people"), tuple(Column(*c) for c in PEOPLE.items()))),
        Describe(run(), Dataset(TOPIC, (Column("value", "binary"),))),
    )
    with Store(path) as opened:
        yield opened


@pytest.mark.parametrize(
    ("typed", "column", "path"),
    [
        ("crm.people.profile.address.zip", "profile", "address zip"),
        ("CRM.`People`.`PROFILE`.`Address`.ZIP@primary", "profile", "address zip"),
        ("crm.people.profile.notes.any.key", "profile", "notes any key"),
        ("crm.people.profile.former", "profile", "former"),
        ("crm.people.phones.number", "phones", "number"),
        ("crm.people.homes.zip", "homes", "* zip"),
        ("crm.people.homes.work.zip", "homes", "work zip"),
        ("crm.people.labels.colour", "labels", "colour"),
        ("crm.people.labels.`ann@x.org`.x@primary", "labels", "?"),
        ("crm.people.doc.a.b", "doc", "a b"),
        ("crm.people.a.b.c", "a.b", "c"),
        ("crm.people.`a.b`.c", "a.b", "c"),
        ("crm.people.untyped.address.zip", "untyped", "* address zip"),
        ("kafka://broker/topic.value.Email", "value", "email"),
    ],
)
def test_spellings(store, typed, column, path):
    found = find(store, typed)
    assert (found.column, found.path) == (column, tuple(path.split()))
    assert find(store, found.name) == found


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("profile.adress.zip", "no field 'adress'. Did you mean crm.people.profile.address?"),
        ("profile.address.street", "profile.address.zip, crm.people.profile.address.city?"),
        ("profile.age.years", "profile.age has no field 'years'. Its type is int."),
        ("homes.work.zap", "Did you mean crm.people.homes.work.zip?"),
        ("total.cents", "Its type is decimal(10,2)."),
        ("doc.", "has no field ''"),
        ("profil.age", "No column 'profil' of crm.people is known. Did you mean crm.people.profi"),
    ],
)
def test_a_field_that_does_not_exist(store, typed, said):
    with pytest.raises(UnknownName) as raised:
        find(store, f"crm.people.{typed}")
    assert said in str(raised.value)
