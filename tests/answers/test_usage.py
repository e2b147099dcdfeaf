"""Queries that write nothing, in `usage`, `unused`, `impact` and `exposure`."""

import json
import random
from dataclasses import replace

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.ingest.application import Application
from spark_atlas_bridge.ingest.records import Records
from spark_atlas_bridge.lineage.events import Describe, RenameColumn, Run, Skip, Truncate
from spark_atlas_bridge.lineage.model import Column, Dataset, Gap, Kind, Operation, TableType
from spark_atlas_bridge.lineage.privacy.events import masked
from spark_atlas_bridge.lineage.uses import MAY_USE_ANY, Access
from spark_atlas_bridge.times import DAY, now
from tests.ingest.nights import Site
from tests.support.values import column, create, dataset, drop, overwrite, read, rename, write

NOW = now()
PEOPLE = {"id": "raw.p.id", "email": "raw.p.email", "fax": "raw.p.fax"}


@pytest.fixture
def site(cli):
    made = Site(cli.store)
    yield made
    made.store.close()


def by(user="ann", ago=0.0, job="bi"):
    return Run(job, NOW - int(ago * DAY), True, user, f"{job}-1")


def etl(ago, job="nightly"):
    return by("etl", ago, job)


def readers(cli, name, *options):
    return {(e["job"], e["user"]): e["reads"] for e in cli.json("usage", name, *options)}


def idle(cli, *options):
    return {(e["name"], e["reason"], e["certain"]) for e in cli.json("unused", *options)}


def watch(site, days):
    site.run(*(read("", etl(ago)) for ago in range(0, days, 5)))


def test_usage_is_by_table_column_field_job_and_user(cli, site):
    site.run(
        read("dw.p.email dw.p.home.zip", by("ann", 2)),
        read("dw.p.email", by("ann", 1)),
        read("dw.p.id", by("bob", 3), how="indirect"),
        read("dw.p", by("ann", 4, "count")),
    )
    assert readers(cli, "dw.p") == {("bi", "ann"): 2, ("bi", "bob"): 1, ("count", "ann"): 1}
    assert readers(cli, "dw.p.email") == {("bi", "ann"): 2}
    assert readers(cli, "dw.p.email", "--since", "36h") == {("bi", "ann"): 1}
    assert readers(cli, "dw.p.home") == readers(cli, "dw.p.home.zip") == {("bi", "ann"): 1}
    assert readers(cli, "dw.p.home.city") == {}
    assert [(e.last_read, e.how, e.columns) for e in bridge.usage("dw.p", store=cli.store)] == [
        (NOW - DAY, "readable", ("email", "home")),
        (NOW - 3 * DAY, "indirect", ("id",)),
        (NOW - 4 * DAY, "rows", ()),
    ]
    assert cli("usage", "dw.p.id").stdout.split()[-4:] == ["1", "bi", "bob", "indirect"]
    cli("usage", "dw.nothing", status=2)
    cli("usage", "dw.p", "--reads", "false", status=2)


def test_repeats_count_once_however_they_were_folded_or_ordered(cli, site):
    chance = random.Random(1)
    runs = [(number, NOW - chance.randrange(3 * DAY)) for number in range(-20, 200)]
    runs += [(number, NOW) for number in range(200, 300)]  # all in one millisecond
    batches = [chance.sample(runs, 30) for _ in range(10)] + [runs]
    site.run(*(read("dw.p.id", by(), executions=tuple(each)) for each in batches))
    assert readers(cli, "dw.p.id") == {("bi", "ann"): len(runs)}
    assert site.store.history.counts()["skipped"] == len(runs)
    assert site.store.database.value("SELECT count(*) FROM usage") <= 4
    site.run(read("dw.p.id", replace(by(), application="another"), executions=((200, NOW),)))
    assert readers(cli, "dw.p.id") == {("bi", "ann"): len(runs) + 1}


def test_a_read_adds_nothing_to_a_catalog(tmp_path):
    table = Dataset(dataset("dw.p"), (Column("id"),), TableType.MANAGED, location="file:/w/p")
    seen = Dataset(dataset("/w/p"), (Column("other"),))
    reads = [read("/w/p.id", by(ago=4), datasets=(seen,)), read("dw.q.id dw.p.id", by(ago=2))]
    writes = [Describe(etl(5), table, True), overwrite("dw.p", {"id": "raw.p.id"}, etl(3))]
    writes += [overwrite("dw.p", {"id": "raw.o.id"}, etl(1.5)), drop("dw.p", etl(1))]
    told = []
    for name, more in {"without": [], "with": reads}.items():
        site = Site(tmp_path / name)
        site.run(*sorted(writes + more, key=lambda each: each.run.at))
        # A folder that is known is emptied with its table, which makes no entity.
        sent = [each for each in site.sent(object) if not isinstance(each, Truncate)]
        told.append((sent, list(site.store.processes.all(ended=True))))
        site.store.close()
    assert told[0] == told[1]


def test_a_column_that_a_dashboard_selects_is_not_safe_to_drop(cli, site):
    site.run(create("dw.p", PEOPLE, etl(2)), read("dw.p.email", by(ago=1)))
    (row,) = cli.json("impact", "dw.p.email", status=1)
    assert [row[key] for key in ("reason", "job", "user", "reads")] == ["query", "bi", "ann", 1]
    said = cli("impact", "raw.p.email", status=1)
    assert "2 1 query reads dw.p.email bi ann" in " ".join(said.stdout.split())
    assert "affects 1 table, 1 reader and 2 jobs." in said.stderr
    near = cli("impact", "raw.p.email", "--depth", 1, status=1)
    assert "ann" not in near.stdout
    assert "It was cut at depth 1" in near.stderr
    assert "Queries were watched on 2 days" in cli("impact", "dw.p.fax").stderr
    older = cli("impact", "dw.p.email", "--since", "12h")
    assert "Not counted: ann last queried dw.p.email in job bi" in older.stderr


def test_a_query_with_a_gap_may_need_any_column(cli, site):
    unclear = replace(read("", by()), accesses=(Access(dataset("dw.p"), (MAY_USE_ANY,)),))
    site.run(create("dw.p", PEOPLE, etl(2)), unclear)
    assert [each["reason"] for each in cli.json("impact", "dw.p.fax", status=1)] == ["query gap"]
    assert [each["how"] for each in cli.json("usage", "dw.p.fax")] == ["unknown"]
    assert idle(cli) == set()


def test_exposure_names_who_saw_the_value_and_in_what_state(cli, site):
    site.run(
        create("dw.p", PEOPLE, etl(3)),
        create("dw.h", {"digest": "raw.p.email"}, etl(3), kind=Kind.HASH),
        read("dw.p.email dw.h.digest", by("ann", 1)),
        read("dw.p.email", by("bob", 2), how="hashed"),
        read("dw.p.email", by("cy", 0.1), how="indirect"),
        read("dw.p.email", by("di", 0.2), how="named"),
        read("dw.p.id", by("ed", 0.3)),
    )

    def seen(*options):
        found = cli.json("exposure", "raw.p.email", *options)
        return {e["name"]: {r["user"]: r["state"] for r in e["readers"]} for e in found}

    assert seen() == {
        "raw.p.email": {},
        "dw.p.email": {"ann": "readable", "bob": "concealed", "cy": "derived"},
        "dw.h.digest": {"ann": "concealed"},
    }
    assert seen("--as-of", "36h")["dw.p.email"] == {"bob": "concealed"}
    for form in ("text", "csv"):
        said = cli("exposure", "raw.p.email", "--format", form).stdout
        assert "ann [bi, readable, 1 query, last 20" in said


@pytest.mark.parametrize("seed", range(3))
def test_readers_follow_renames_in_any_order_of_arrival(cli, site, seed):
    events = [
        create("dw.a", PEOPLE, etl(9)),
        read("dw.a.email", by("ann", 8)),
        RenameColumn(etl(7), dataset("dw.a"), "email", "mail"),
        read("dw.a.mail", by("bob", 6)),
        rename("dw.a", "dw.b", etl(5)),
        rename("dw.b", "dw.c", etl(4)),
        RenameColumn(etl(3), dataset("dw.c"), "mail", "address"),
        read("dw.c.address", by("ann", 2)),
    ]
    for event in random.Random(seed).sample(events, len(events)):
        site.run(event)
    assert readers(cli, "dw.c.address") == {("bi", "ann"): 2, ("bi", "bob"): 1}
    assert cli.json("usage", "dw.c")[0]["through"] == ["dw.a"]
    assert {name for name, *_ in idle(cli)} == {"dw.c.id", "dw.c.fax"}


def test_readers_stay_with_a_name_that_is_filled_again(cli, site):
    site.run(create("dw.p", PEOPLE, etl(9)), read("dw.p.email", by(ago=8)))
    site.run(rename("dw.p", "dw.archive", etl(5)), create("dw.p", PEOPLE, etl(4)))
    assert (readers(cli, "dw.p.email"), readers(cli, "dw.archive")) == ({("bi", "ann"): 1}, {})


@pytest.mark.parametrize(("provider", "others"), [("parquet", {}), ("csv", {("bi", "bob"): 1})])
def test_a_table_and_its_folder_have_the_same_readers(cli, site, provider, others):
    columns = (Column("id"), Column("email"))
    table = Dataset(dataset("dw.p"), columns, provider=provider, location="file:/w/p")
    site.run(read("dw.p.email", by("ann", 1), datasets=(table,)), read("/w/p.email", by("bob")))
    both = {("bi", "ann"): 1, ("bi", "bob"): 1}
    assert readers(cli, "dw.p.email") == readers(cli, "file:/w/p.email") == both
    assert readers(cli, "dw.p.id") == others  # in text, a reader by path names columns itself


def test_what_is_left_out_or_may_be_a_value_is_not_stored(cli, site):
    site.configure(exclude="hr.*", hookPrune="dw.wide@.*", hookIgnoreEntity=r"dw\.p\.ssn@.*")
    pivot = Dataset(dataset("dw.v"), (Column("id"), Column("zq9@x")))
    names = "hr.pay.amount dw.wide.hush dw.p.ssn dw.p.id dw.v.zq9@x dw.w.zq9@y"
    site.run(masked(read(names, by(), datasets=(pivot, Dataset(dataset("hr.pay"))))))
    assert [each["columns"] for each in cli.json("usage", "dw.p")] == [["id"]]
    assert readers(cli, "dw.v.masked_1_of_1") == readers(cli, "dw.wide") == {("bi", "ann"): 1}
    stored = cli.store.read_bytes()
    assert [word for word in (b"hr.pay", b"hush", b"ssn", b"zq9") if word in stored] == []


def test_a_write_that_is_left_out_still_uses_its_inputs(cli, site):
    site.configure(exclude="hr.*")
    both = [write("hr.a", {"x": "dw.p.id"}, etl(1)), write("hr.b", {"x": "dw.p.email"}, etl(1))]
    site.run(create("dw.p", PEOPLE, etl(2)), *both, *both)
    assert readers(cli, "dw.p") == {("nightly", "etl"): 2}
    assert {name for name, *_ in idle(cli)} == {"dw.p.fax"}


def test_usage_expires_with_keep(cli, site):
    site.configure(keep="30d")
    site.run(read("dw.old.id dw.p.id", by(ago=40)), read("dw.p.id", by(ago=20)))
    assert readers(cli, "dw.p.id") == {("bi", "ann"): 2}
    site.run(read("dw.q", by()))
    assert readers(cli, "dw.p.id") == {("bi", "ann"): 1}
    cli("usage", "dw.old", status=2)
    assert site.store.database.value("SELECT count(*) FROM usage_marks") == 2


def test_unused_counts_queries_writes_and_views_as_use(cli, site):
    watch(site, 120)
    wide = {name: f"raw.p.{name}" for name in ("asked", "copied", "joined", "shown", "old", "fax")}
    for ago in (110, 1):
        site.run(
            overwrite("dw.p", wide, etl(ago)),
            write("dw.q", {"x": "dw.p.copied"}, etl(ago), indirect=(column("dw.p.joined"),)),
            write("dw.q", {"x": "dw.q.x"}, etl(ago), Operation.MERGE),
        )
    site.run(write("dw.v", {"x": "dw.p.shown"}, etl(105), Operation.CREATE_VIEW))
    site.run(write("dw.once", {"x": "dw.p.old"}, etl(100, "by hand")))
    site.run(create("dw.gone", {"x": "raw.p.id"}, etl(104)), drop("dw.gone", etl(103)))
    site.run(create("dw.young", {"x": "raw.p.id"}, etl(2)))
    site.run(read("dw.p.asked dw.v.x", by(ago=80)), read("dw.p.fax dw.once", by(ago=95.5)))
    site.run(overwrite("dw.p", wide, etl(0.5)))
    assert idle(cli) == {
        ("dw.p.old", "not read", True),
        ("dw.p.fax", "not read", True),
        ("dw.q", "not read", True),
        ("dw.once", "not read", True),
        ("dw.once", "stopped", True),
        ("dw.young", "not read", False),
    }
    last = {each.name: each.last_read for each in bridge.unused(store=cli.store)}
    assert (last["dw.p.fax"], last["dw.p.old"]) == (by(ago=95.5).at, None)
    assert {name for name, *_ in idle(cli, "--for", "101d")} == {"dw.q", "dw.once.x", "dw.young"}
    cli("unused", "--for", "90", status=2)


def test_a_write_with_a_gap_or_by_path_is_use(cli, site):
    table = Dataset(dataset("dw.f"), (Column("id"), Column("fax")), location="file:/w/f")
    site.run(create("dw.p", PEOPLE, etl(3)), write("dw.f", {"id": "raw.p.id"}, etl(3)))
    site.run(Describe(etl(2), table), write("dw.x", {"x": "/w/f.id"}, etl(1)))
    site.run(write("dw.y", {"y": "dw.p.id"}, etl(1), gaps=(Gap("code"),)))
    assert {name for name, *_ in idle(cli)} == {"dw.f.fax", "dw.x", "dw.y"}


@pytest.mark.parametrize(
    ("days", "events", "reads", "doubt"),
    [
        (0, [], "false", "queries were not watched"),
        (30, [], "true", "watched only since"),
        (30, [read("", etl(100))], "true", "no job was watched for 6"),
        (120, [read("", by(), unseen="why")], "true", "1 statement could not be analysed"),
        (120, [Skip(by(), "why", unread=True)], "true", "1 statement could not be analysed"),
        (120, [read("dw.p.id", by())], "false", "1 statement could not be analysed"),
    ],
)
def test_nothing_is_unused_for_certain_unless_all_was_watched(
    cli, site, days, events, reads, doubt
):
    site.configure(reads="false")
    site.run(create("dw.p", PEOPLE, etl(120)), write("dw.p", PEOPLE, etl(1)))
    site.configure()
    if days:
        watch(site, days)
    site.configure(reads=reads)
    site.start(*events)
    (row,) = cli.json("unused")
    assert (row["name"], row["certain"]) == ("dw.p", False)
    assert doubt in row["doubt"]
    said = cli("unused")
    assert doubt in said.stdout
    assert "may be in use all the same" in said.stderr
    assert ("of bi may have read anything" in cli("impact", "dw.p").stderr) == (days == 120)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({}, "1 statement of bi may have read anything"),  # as release 0.1.0 writes it
        ({"shedReads": 5000}, "5,000 statements of bi may have read anything"),
        ({"runs": [[1, NOW], [2, NOW]], "plan": {"nodes": 7}}, "2 statements of bi may have read"),
        ({"runs": [[1, 10**30]]}, "could not be read at all"),
        ({"shedReads": 10**30}, "could not be read at all"),
    ],
)
def test_a_record_that_tells_too_little_is_no_all_clear(cli, site, fields, said):
    records = Records(Application("app", "bi", "etl", {}, {}), site.settings)
    site.run(create("dw.p", PEOPLE, etl(1)), *records.read(json.dumps({"time": NOW, **fields})))
    assert said in cli("impact", "dw.p.fax").stderr
