"""Where Atlas carries a steward's tag, with and without `tagsStopAt`."""

from dataclasses import replace
from functools import partial

import pytest

from spark_atlas_bridge.errors import Forbidden, Refused, UsageError
from tests.support import hive_hook
from tests.support.atlas_fixtures import faked
from tests.support.fake_atlas import FakeAtlas
from tests.support.fake_http import Reply
from tests.support.sql_jobs import Jobs

ALL = {"tagsStopAt": "derived,hash,mask"}
FACTS = """INSERT INTO dw.t SELECT lower(email), sha2(email, 256), mask(email), length(email),
    concat(md5(email), name), aes_encrypt(email, 'key') FROM crm.people"""
TABLE = """CREATE TABLE dw.t (low STRING, hashed STRING, masked STRING, size INT, mixed STRING,
    sealed BINARY) USING parquet;"""
PACK = "CREATE TABLE dw.t AS SELECT to_json(struct(email, lang)) AS payload FROM crm.people"
UNPACK = """CREATE TABLE dw.u AS SELECT get_json_object(payload, '$.email') AS address,
    get_json_object(payload, '$.lang') AS language FROM {}"""

only_fake = pytest.mark.parametrize("atlas", ["fake"], indirect=True)


@pytest.fixture
def jobs(atlas, tmp_path):
    hive_hook.create_table(atlas, "crm.people", ["id", "email", "name", "lang"])
    return Jobs(atlas, tmp_path / "captured.db")


def tagged(atlas, tag="PII", type_name="hive_column"):
    """What bears the tag outside the sources' database."""
    names = (name for name in atlas.names(type_name) if name.startswith("dw."))
    return {name.removeprefix("dw.") for name in names if tag in atlas.tags(name)}


def test_a_tag_stops_at_each_source_of_those_kinds_and_the_edge_stays(atlas, jobs):
    atlas.tag("crm.people.email", "PII")
    jobs(TABLE + FACTS, **ALL)
    atlas.tag("crm.people.name", "Name")
    assert tagged(atlas) == {"t.low", "t.sealed"}
    assert tagged(atlas, "Name") == {"t.mixed"}
    assert len(atlas.column_edges("dw.t")) == 7

    # No process had both an output and an open edge from the address.
    sent = [r for r in atlas.requests if r.method == "PUT" or r.path.endswith("v2/entity/bulk")]
    last_closing = max(at for at, request in enumerate(sent) if request.method == "PUT")
    early = [e for r in sent[:last_closing] if r.method == "POST" for e in r.json["entities"]]
    linked = {
        e["attributes"]["name"] for e in early if "outputs" in e.get("relationshipAttributes", {})
    }
    assert [name for name in linked if "dw.t." in name] == []


def test_a_changed_setting_applies_from_the_next_run_and_a_rerun_costs_nothing_more(atlas, jobs):
    atlas.tag("crm.people.email", "PII")
    everywhere = {"t.low", "t.hashed", "t.masked", "t.size", "t.mixed", "t.sealed"}
    costs = []
    for setting, stopped in [
        ("", set()),
        ("hash", {"t.hashed", "t.mixed"}),
        ("mask, DERIVED", {"t.masked", "t.size"}),
        ("", set()),
    ]:
        jobs(TABLE + FACTS, tagsStopAt=setting)
        assert tagged(atlas) == everywhere - stopped
        atlas.requests.clear()
        jobs(TABLE + FACTS, tagsStopAt=setting)
        costs.append(len(atlas.requests))
    assert len(set(costs)) == 1


@only_fake
@pytest.mark.parametrize("order", [1, -1], ids=["in order", "late"])
def test_an_edge_that_has_carried_a_readable_value_stays_open(atlas, jobs, order):
    atlas.tag("crm.people.email", "PII")
    atlas.tag("crm.people", "Gold")
    text = "CREATE TABLE dw.t (v STRING) USING parquet; INSERT INTO dw.t SELECT {} FROM crm.people"
    runs = [jobs.writes(text.format(value)) for value in ("email", "md5(email)")]
    for writes in (*runs[::order], jobs.writes(text.format("md5(email)"))):
        jobs.deliver(writes, **ALL)
    assert (tagged(atlas), tagged(atlas, "Gold", "hive_table")) == ({"t.v"}, {"t"})


def test_a_tables_tag_stops_where_none_of_its_columns_arrives_readable(atlas, jobs):
    atlas.tag("crm.people", "Gold")
    jobs(
        """CREATE TABLE dw.counts AS SELECT count(email) AS n FROM crm.people;
        CREATE TABLE dw.pages AS SELECT page FROM crm.visits JOIN crm.people USING (id);
        CREATE TABLE dw.names AS SELECT name, md5(email) AS h FROM crm.people""",
        **ALL,
    )
    assert tagged(atlas, "Gold", "hive_table") == {"names"}


def test_a_tag_keeps_to_its_field_from_the_readers_next_run(atlas, jobs):
    copy = "CREATE TABLE dw.c AS SELECT payload FROM dw.t"
    atlas.tag("crm.people.email", "PII")
    for text in (PACK, copy, UNPACK.format("dw.c")):
        jobs(text, **ALL)
    assert tagged(atlas) == {"t.payload", "c.payload", "u.address"}

    atlas.tag("dw.t.payload", "Whole")
    atlas.tag("crm.people.lang", "Lang")
    both = {"t.payload", "c.payload", "u.address", "u.language"}
    assert tagged(atlas, "Whole") == tagged(atlas, "Lang") == both
    jobs(UNPACK.format("dw.c"), **ALL)
    assert (tagged(atlas, "Whole"), tagged(atlas, "Lang")) == (both, both - {"u.address"})
    assert tagged(atlas) == both - {"u.language"}

    jobs(UNPACK.format("dw.c"))
    assert tagged(atlas) == both


def test_a_late_write_into_the_field_lets_the_tag_through_at_once(atlas, jobs):
    atlas.tag("crm.people.email", "PII")
    jobs(PACK, **ALL)
    late = jobs.writes("INSERT INTO dw.t SELECT to_json(struct(email AS lang)) FROM crm.people")
    jobs(UNPACK.format("dw.t"), **ALL)
    assert "u.language" not in tagged(atlas)
    jobs.deliver(late, **ALL)
    assert "u.language" in tagged(atlas)


def test_through_a_folder_a_field_has_only_its_own_source_whatever_the_setting(atlas, jobs):
    jobs(
        """INSERT OVERWRITE DIRECTORY 'LAKE/events' USING parquet
        SELECT to_json(struct(email, lang)) AS payload FROM crm.people"""
    )
    jobs(UNPACK.format("parquet.`LAKE/events`"))
    atlas.tag("crm.people.email", "PII")
    assert tagged(atlas) == {"u.address"}
    assert atlas.column_edges("dw.u") == {
        ("crm.people.email", "dw.u.address"),
        ("crm.people.lang", "dw.u.language"),
    }


@only_fake
def test_fields_and_kinds_are_a_property(atlas, jobs):
    jobs("CREATE TABLE dw.t AS SELECT struct(md5(email) AS id, name) AS who FROM crm.people")
    (lineage,) = atlas.processes("dw.t.who")
    shown = "who.id <- crm.people.email (hash); who.name <- crm.people.name"
    assert lineage["customAttributes"]["fields"] == shown


@only_fake
def test_column_lineage_whose_sources_have_narrowed_is_superseded_and_not_doubled(atlas, jobs):
    text = "CREATE TABLE dw.t AS SELECT max(struct(email, lang)).lang AS v FROM crm.people"
    (write,) = jobs.writes(text)
    (column,) = write.lineage.columns
    wide = (column.sources[0]._replace(name="email"), *column.sources)
    old = replace(write.lineage, columns=(column._replace(sources=wide, fields=()),))
    jobs.deliver([replace(write, lineage=old)])
    (process,) = atlas.processes("dw.t")
    jobs(text)
    assert [each["guid"] for each in atlas.processes("dw.t")] == [process["guid"]]
    marks = {
        len(each["attributes"]["inputs"]): "superseded" in each["customAttributes"]
        for each in atlas.processes("dw.t.v")
    }
    assert marks == {2: True, 1: False}


@pytest.fixture
def faulty(tmp_path):
    """A job's delivery to a fake, in which `faults[0](request, fake)` may answer instead."""
    fake, faults = FakeAtlas(), []
    with faked(lambda r: (faults and faults[0](r, fake)) or fake(r)) as atlas:
        hive_hook.create_table(atlas, "crm.people", ["id", "email", "name", "lang"])
        atlas.tag("crm.people.email", "PII")
        jobs = Jobs(atlas, tmp_path / "captured.db")
        yield atlas, partial(jobs.deliver, jobs.writes(TABLE + FACTS), **ALL), faults


def test_lineage_arrives_if_edges_may_not_be_closed_and_they_are_closed_later(faulty):
    atlas, deliver, faults = faulty
    refusal = Reply(403, {"errorCode": "ATLAS-403-00-001", "errorMessage": "not authorized"})
    faults.append(lambda request, _: request.method == "PUT" and refusal)
    with pytest.raises(Forbidden, match="Tags still pass"):
        deliver()
    assert len(atlas.column_edges("dw.t")) == 7
    faults.clear()
    deliver()
    assert tagged(atlas) == {"t.low", "t.sealed"}


@pytest.mark.parametrize("allowed", range(2, 13))
def test_a_delivery_that_broke_off_is_finished_by_the_next(faulty, allowed):
    atlas, deliver, faults = faulty
    faults.append(lambda *_: len(atlas.requests) > allowed and Reply(400, {"errorCode": "ATLAS-1"}))
    with pytest.raises(Refused):
        deliver()
    faults.clear()
    assert tagged(atlas) <= {"t.low", "t.sealed"}
    deliver()
    assert tagged(atlas) == {"t.low", "t.sealed"}
    assert (len(atlas.column_edges("dw.t")), len(atlas.table_edges("dw.t"))) == (7, 1)


def test_an_atlas_that_closes_edges_in_the_background_is_waited_for(faulty):
    """Here the queued changes are made once somebody asks."""
    atlas, deliver, faults = faulty
    queued = []

    def deferring(request, fake):
        if request.method == "PUT":
            queued.append(request)
            return Reply(200, {"propagateTags": "TWO_TO_ONE"})
        while "/relationship/guid/" in request.path and queued:
            fake(queued.pop())
        return None

    faults.append(deferring)
    deliver()
    assert tagged(atlas) == {"t.low", "t.sealed"}


def test_an_unknown_word_is_an_error(fake_atlas):
    with pytest.raises(UsageError, match=r"tagsStopAt takes any of derived, hash, mask.*'hashed'"):
        fake_atlas.settings(tagsStopAt="derived,hashed")
