from contextlib import closing
from dataclasses import replace

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.lineage.events import Skip
from spark_atlas_bridge.lineage.model import Gap
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.settings import load
from spark_atlas_bridge.times import now
from tests.support.fake_http import Reply
from tests.support.values import create, dataset, drop, overwrite, run, write


@pytest.fixture
def job(cli):
    def run_job(*events, **conf):
        pipeline = Pipeline(load({"store": cli.store, **conf}, {}), events[0].run.application)
        with closing(pipeline.store):
            pipeline.accept(events)
            pipeline.close(timeout=20)

    return run_job


def states(cli, table):
    return [each["state"] for each in cli.json("why", table)]


def test_a_delivered_write_has_its_name_and_a_link_and_needs_no_login(cli, job, fake_atlas):
    job(write("dw.t", {"x": "raw.a.x"}), **fake_atlas.conf)
    requests = len(fake_atlas.requests)
    (outcome,) = cli.json("why", "DW.T")
    assert outcome["state"] == "delivered"
    assert outcome["delivered_as"] == fake_atlas.get("dw.t")["attributes"]["qualifiedName"]
    assert outcome["link"].startswith(f"{fake_atlas.url}/index.html")
    assert outcome["link"] in cli("why", "dw.t").stdout
    assert len(fake_atlas.requests) == requests


def test_a_refusal_has_the_servers_message_until_a_flush_succeeds(cli, job, fake_atlas):
    job(write("dw.t", {"x": "raw.a.x"}, run(1, application="first")), **fake_atlas.conf)
    refusal = Reply(400, {"errorCode": "ATLAS-400-00-01A", "errorMessage": "no such luck"})
    fake_atlas.front.inject(refusal, 1, lambda request: request.method == "POST")
    job(write("dw.t", {"x": "raw.a.x"}, run(2, application="second")), **fake_atlas.conf)
    refused, earlier = cli.json("why", "dw.t")
    assert (refused["state"], earlier["state"]) == ("refused", "delivered")
    assert "no such luck" in refused["detail"]
    cli.environ = fake_atlas.environ
    cli("flush")
    assert states(cli, "dw.t") == ["delivered", "delivered"]


def test_a_pending_write_has_the_last_error(cli, job, fake_atlas):
    with fake_atlas.front.down():
        job(write("dw.t", {"x": "raw.a.x"}), **fake_atlas.conf)
    (outcome,) = bridge.why("dw.t", store=cli.store)
    assert (outcome.state, outcome.destination) == ("pending", f"atlas at {fake_atlas.url}")
    assert "cannot be reached" in outcome.detail


def test_each_write_is_listed_newest_first(cli, job):
    partial = write("dw.t", {"x": "raw.a.x"}, run(1000), gaps=(Gap("an RDD", "x"),))
    job(
        replace(partial, disagreement="x has other sources"),
        Skip(run(2000), "the statement failed: CAST_INVALID_INPUT", dataset("dw.t"), failed=True),
        drop("dw.t", run(3000)),
    )
    assert cli("why", "dw.t").stdout.splitlines() == [
        "dw.t",
        "  1970-01-01T00:00:03Z  nightly  skipped",
        "      DROP makes no lineage",
        "  1970-01-01T00:00:02Z  nightly  failed",
        "      the statement failed: CAST_INVALID_INPUT",
        "  1970-01-01T00:00:01Z  nightly  stored",
        "      No destination was set. `spark-atlas-bridge flush --url URL` sends it.",
        "      partly understood: an RDD",
        "      the plan was taken, as the SQL reader differed: x has other sources",
    ]


def test_a_table_that_a_rule_leaves_out_names_the_rule(cli, job):
    job(write("hr.pay", {"x": "raw.a.x"}), exclude="hr.*")
    (outcome,) = cli.json("why", "hr.pay")
    assert (outcome["state"], outcome["detail"]) == ("skipped", "it matches spark.atlas.exclude")


def test_a_staging_table_is_held_and_then_skipped(cli):
    pipeline = Pipeline(load({"store": cli.store}, {}), "app")
    with closing(pipeline.store):
        first, second, third = (run(now() + step) for step in (0, 100, 200))
        pipeline.accept(
            [create("tmp.s", {"x": "raw.a.x"}, first), write("dw.t", {"x": "tmp.s.x"}, second)]
        )
        assert states(cli, "tmp.s") == states(cli, "dw.t") == ["held"]
        pipeline.accept([drop("tmp.s", third)])
        pipeline.close(timeout=60)
    assert "staging table" in cli("why", "tmp.s").stdout
    assert states(cli, "dw.t") == ["stored"]


def test_a_purged_process_is_replaced_and_one_that_has_only_ended_is_not(cli, job):
    job(overwrite("dw.t", {"x": "raw.old.x"}, run(1, application="first")))
    job(overwrite("dw.t", {"x": "raw.new.x"}, run(2, application="second")))
    assert states(cli, "dw.t") == ["stored", "stored"]
    cli("purge", "--job", "nightly", "--yes")
    assert states(cli, "dw.t") == ["replaced", "replaced"]


def test_a_column_shares_its_tables_fate(cli, job):
    job(write("dw.orders", {"x": "raw.a.x"}))
    assert cli.json("why", "dw.orders.X") == cli.json("why", "dw.orders")
    assert states(cli, "dw.orders.other") == ["never seen"]


def test_never_seen(cli, job):
    job(write("dw.orders", {"x": "raw.a.x"}))
    (unknown,), (only_read,) = cli.json("why", "dw.ordres"), cli.json("why", "raw.a")
    assert unknown["state"] == only_read["state"] == "never seen"
    assert "Did you mean dw.orders?" in unknown["detail"]
    assert "has seen no write" in only_read["detail"]
