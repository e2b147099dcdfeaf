"""What a login may not touch holds up nothing else. `atlas_users` says what is forbidden."""

import re

import pytest

from spark_atlas_bridge.delivery.permissions import PartlyForbidden
from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe, Remove, Retire, subject
from spark_atlas_bridge.lineage.model import Column, ColumnId, Dataset, ForeignKey
from spark_atlas_bridge.runtime.pipeline import Pipeline
from tests.support import hive_hook
from tests.support.atlas_users import NOBODY, RESTRICTED, TABLES_ONLY
from tests.support.fake_http import Reply
from tests.support.values import dataset, overwrite, rename, run, write

CODED = Reply(403, {"errorCode": "ATLAS-403-00-001", "errorMessage": "not authorized"})
PROXYS = Reply(403, b"<html>Forbidden</html>")


def forbidden(atlas, *changes, user=RESTRICTED):
    """Delivers, and returns the reasons by dataset."""
    try:
        connect(atlas.settings(user=user)).deliver(changes)
    except PartlyForbidden as error:
        return {str(subject(change)): reason for change, reason in error.reasons.items()}
    return {}


def run_job(atlas, cli, changes, user=RESTRICTED, **settings):
    pipeline = Pipeline(atlas.settings(user=user, store=cli.store, **settings), "app")
    pipeline.accept(changes)
    summary = pipeline.close(120)
    return summary.delivered, summary.failed, summary.pending


def copies(names):
    return [write(name, {"x": "ods.a.x"}) for name in names]


def gaps(process):
    return process["customAttributes"].get("gaps", "")


def test_nine_tables_in_ten_arrive_and_the_tenth_once_it_is_permitted(atlas, cli, caplog):
    hive_hook.create_table(atlas, "dw.secret", ["x"])
    permitted = [f"dw.t{number}" for number in range(9)]
    assert run_job(atlas, cli, copies(["dw.secret", *permitted])) == (9, 1, 0)
    assert atlas.table_edges("ods.a") == {("ods.a", name) for name in permitted}
    assert sum("dw.secret" in record.message for record in caplog.records) == 1

    cli.environ = atlas.environ
    [outcome] = cli.json("why", "dw.secret")
    assert outcome["state"] == "refused"
    assert f"hive_table dw.secret@{atlas.cluster}" in outcome["detail"]
    assert "restricted is not authorized to perform read entity" in outcome["detail"]
    cli("flush", "--user", RESTRICTED, status=1)
    assert cli.json("flush") == [{"delivered": 1, "pending": 0, "failed": 0}]
    assert atlas.column_edges("dw.secret") == {("ods.a.x", "dw.secret.x")}


def test_each_kind_of_forbidden_output_is_named(atlas):
    hive_hook.create_table(atlas, "dw.frozen", ["x"])
    connect(atlas.settings()).deliver(copies(["dw.veiled"]))
    names = ["dw.a", "dw.frozen_new", "closed.t", "closed.u", "dw.frozen", "dw.veiled", "dw.z"]
    reasons = forbidden(atlas, *copies(names))
    assert {
        name: re.match(r"For the \w+ (spark:)?[\w.]+", reason)[0]
        for name, reason in reasons.items()
    } == {
        "dw.frozen_new": "For the hive_table dw.frozen_new",
        "closed.t": "For the hive_db closed",
        "closed.u": "For the hive_db closed",
        "dw.frozen": "For the spark_process spark:dw.frozen",
        "dw.veiled": "For the Process spark:dw.veiled",
    }
    assert atlas.column_edges("dw.a", "dw.z", "dw.frozen") == {
        ("ods.a.x", "dw.a.x"),
        ("ods.a.x", "dw.z.x"),
    }


def test_a_permitted_table_arrives_in_a_database_that_may_not_be_read(atlas):
    hive_hook.create_table(atlas, "closed.old", ["x"])
    assert forbidden(atlas, *copies(["closed.t"])) == {}
    assert atlas.table_edges("closed.t") == {("ods.a", "closed.t")}


@pytest.mark.parametrize("source", ["hr.secret", "hr.frozen_new"])
def test_a_forbidden_input_is_a_gap_until_it_is_permitted(atlas, deliver, source):
    hive_hook.create_table(atlas, "hr.secret", ["pay"])
    change = write(
        "dw.t", {"id": "ods.a.id", "pay": f"{source}.pay", "sum": f"{source}.pay ods.a.n"}
    )
    for _ in range(2):
        reason = forbidden(atlas, change)["dw.t"]
        assert reason.startswith(f"It arrived in part, with a gap. For the hive_table {source}@")
        assert atlas.table_edges("dw.t") == {("ods.a", "dw.t")}
        assert atlas.column_edges("dw.t") == {("ods.a.id", "dw.t.id"), ("ods.a.n", "dw.t.sum")}
    ends = ("dw.t", "dw.t.id", "dw.t.pay", "dw.t.sum")
    partial = [process for end in ends for process in atlas.processes(end)]
    assert ["forbidden" in gaps(each) for each in partial] == [True, False, True, True]

    deliver(change)
    assert atlas.table_edges("dw.t") == {("ods.a", "dw.t"), (source, "dw.t")}
    assert len(atlas.column_edges("dw.t")) == 4
    whole = [process for end in ends for process in atlas.processes(end)]
    assert [(each["guid"], gaps(each)) for each in whole] == [(p["guid"], "") for p in partial]
    inputs = whole[0]["relationshipAttributes"]["inputs"]
    assert [end["relationshipStatus"] for end in inputs] == ["ACTIVE"] * 2


def test_an_input_that_is_forbidden_later_stays_linked(atlas, deliver):
    columns = {"sum": "hr.secret.pay ods.a.n"}
    deliver(write("dw.t", columns))
    assert forbidden(atlas, write("dw.t", columns, run(at=2))) == {}
    [process] = atlas.processes("dw.t")
    inputs = process["relationshipAttributes"]["inputs"]
    assert [end["relationshipStatus"] for end in inputs] == ["ACTIVE"] * 2
    assert process["customAttributes"]["lastRun"].endswith(".002Z")


def test_forbidden_types_leave_the_table_lineage_at_little_cost(atlas, deliver):
    hive_hook.create_table(atlas, "ods.b", [f"c{n}" for n in range(20)])
    hive_hook.create_table(atlas, "dw.u", [f"c{n}" for n in range(20)])
    changes = [
        write("dw.t", {f"c{n}": f"ods.a.c{n}" for n in range(20)}),
        write("dw.u", {f"c{n}": f"ods.b.c{n}" for n in range(20)}),
    ]
    reasons = forbidden(atlas, *changes, user=TABLES_ONLY)
    assert len(atlas.requests) < 40
    assert "in part, with a gap. For the hive_column" in reasons["dw.t"]
    assert "in part, with a gap. For the spark_column_lineage" in reasons["dw.u"]
    for source, target in ("ods.a", "dw.t"), ("ods.b", "dw.u"):
        assert atlas.table_edges(target) == {(source, target)}
        assert ["forbidden" in gaps(each) for each in atlas.processes(target)] == [True]
    deliver(*changes)
    assert len(atlas.names("spark_column_lineage")) == 40
    assert [gaps(each) for each in atlas.processes("dw.u")] == [""]


def test_what_may_not_be_deleted_is_marked_and_deleted_once_it_may(atlas, deliver):
    names, later = ("dw.lasting", "dw.t"), run(at=2, application="later")
    deliver(*(overwrite(name, {"x": "ods.a.x"}) for name in names))
    new = [overwrite(name, {"x": "ods.b.x"}, later) for name in names]
    retirements = [Retire(later, dataset(name)) for name in names]
    [(name, reason)] = forbidden(atlas, *new, *retirements).items()
    assert (name, "delete entity" in reason) == ("dw.lasting", True)
    assert atlas.table_edges("dw.t") == {("ods.b", "dw.t")}
    marks = ["superseded" in each["customAttributes"] for each in atlas.processes("dw.lasting")]
    assert marks == [True, False]
    deliver(retirements[0])
    assert atlas.column_edges("dw.lasting") == {("ods.b.x", "dw.lasting.x")}


def test_forbidden_descriptions_renames_and_removals_hold_up_no_other(atlas, deliver):
    old = copies(["dw.secret", "dw.frozen", "dw.veiled", "dw.lasting", "dw.a", "dw.b"])
    deliver(*old)
    reasons = forbidden(
        atlas,
        Describe(run(), Dataset(dataset("dw.frozen"), comment="New")),
        Describe(run(), Dataset(dataset("dw.a"), comment="New")),
        rename("dw.secret", "dw.open"),
        rename("dw.a", "dw.c"),
        *(Remove(run(), old[n].lineage.output, old[n].lineage.key) for n in (2, 3, 5)),
    )
    assert sorted(reasons) == ["dw.frozen", "dw.lasting", "dw.open", "dw.veiled"]
    assert atlas.get("dw.c")["attributes"]["comment"] == "New"
    assert atlas.processes("dw.b") == []


def test_a_table_arrives_without_its_key_to_a_forbidden_one(atlas):
    server = naming.server("mysql", atlas.cluster, "shop")
    orders, secret = (naming.database_table(server, [name]) for name in ("orders", "secret"))
    key = ForeignKey("fk", ("user",), (ColumnId(secret, "id"),))
    change = Describe(run(), Dataset(orders, (Column("user", "int"),), foreign_keys=(key,)))
    assert "rdbms_table shop.secret" in forbidden(atlas, change)[str(orders)]
    assert atlas.get(f"shop.orders.user@{atlas.cluster}:3306@mysql")


def test_searches_pass_over_what_may_not_be_read(atlas, deliver, cli, caplog):
    deliver(write("secret.t", {"x": "closed.a.x"}))
    hive_hook.create_table(atlas, "ods.a", ["x"])
    deliver(*copies(["dw.t"]))
    [*_, cluster] = findings = list(connect(atlas.settings(user=RESTRICTED)).check())
    assert [each.ok for each in findings] == [True] * 4
    assert "The login may not read" in cluster.detail
    [*_, cluster] = connect(atlas.settings(user=NOBODY)).check()
    assert not cluster.ok

    cli.environ = atlas.environ
    purged = cli.json("purge", "--job", "nightly", "--yes", "--user", RESTRICTED)
    assert [each["outputs"] for each in purged] == [["dw.t"]]
    assert "Atlas hides 2 of the cluster's processes" in caplog.text
    assert (len(atlas.processes("dw.t")), len(atlas.processes("secret.t"))) == (0, 1)


def test_a_dry_run_names_what_would_be_set_aside(fake_atlas, caplog):
    hive_hook.create_table(fake_atlas, "dw.secret", ["x"])
    destination = connect(fake_atlas.settings(user=RESTRICTED))
    assert "spark:dw.t:" in str(destination.preview(copies(["dw.secret", "dw.t"])))
    assert "dw.secret would be set aside" in caplog.text


def test_a_login_that_may_do_nothing_loses_nothing(atlas, cli, caplog):
    hive_hook.create_table(atlas, "dw.t0", ["x"])
    names = [f"dw.t{number}" for number in range(25)]
    assert run_job(atlas, cli, copies(names), NOBODY) == (0, 25, 0)
    assert len(atlas.requests) < 2 * len(names)
    assert len(caplog.records) == 1
    cli.environ = atlas.environ
    assert len(cli("flush", "--user", NOBODY, status=1).stderr.splitlines()) < 15
    cli("flush")
    assert atlas.table_edges("ods.a") == {("ods.a", name) for name in names}


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("share", [1, 5, 9, 10])
def test_any_share_of_forbidden_tables_stays_cheap(fake_atlas, cli, share, exists):
    names = [f"dw.{'secret' if n % 10 < share else 't'}{n}" for n in range(100)]
    for name in names if exists else ():
        hive_hook.create_table(fake_atlas, name, ["x"])
    assert run_job(fake_atlas, cli, copies(names)) == (100 - 10 * share, 10 * share, 0)
    assert len(fake_atlas.names("spark_process")) == 100 - 10 * share
    assert len(fake_atlas.requests) < 2 * len(names)


@pytest.mark.parametrize(("reply", "requests"), [(PROXYS, 1), (CODED, 2)])
def test_a_403_for_every_request_leaves_all_pending(fake_atlas, cli, caplog, reply, requests):
    fake_atlas.front.inject(reply, times=None)
    assert run_job(fake_atlas, cli, copies(f"dw.t{n}" for n in range(30))) == (0, 0, 30)
    assert (len(fake_atlas.requests), len(caplog.records)) == (requests, 1)
    fake_atlas.front.heal()
    run_job(fake_atlas, cli, [])
    assert len(fake_atlas.names("spark_process")) == 30


def test_a_proxy_that_shuts_us_out_midway_leaves_all_pending(fake_atlas, cli):
    fake_atlas.front.inject(PROXYS, times=None, when=lambda _: len(fake_atlas.requests) > 2)
    assert run_job(fake_atlas, cli, copies(f"dw.t{n}" for n in range(30))) == (0, 0, 30)
    assert len(fake_atlas.requests) == 4


def test_a_firewall_that_dislikes_one_statement_holds_up_no_other(fake_atlas, cli):
    fake_atlas.front.inject(PROXYS, times=None, when=lambda request: b"UNION" in request.body)
    changes = [write("dw.u", {"x": "ods.a.x"}, sql="... UNION SELECT ..."), *copies(["dw.t"])]
    assert run_job(fake_atlas, cli, changes) == (1, 1, 0)


def test_a_wrong_password_is_sent_once(atlas, cli):
    assert run_job(atlas, cli, copies(["dw.t", "dw.u"]), password="wrong") == (0, 0, 2)
    assert len(atlas.requests) == 1
