"""export, status, flush, purge and conf, on a store that jobs filled through the real pipeline."""

import json
from contextlib import closing

import javaproperties
import pytest
from click.testing import CliRunner

import spark_atlas_bridge as bridge
from spark_atlas_bridge.api import flushing
from spark_atlas_bridge.cli import main
from spark_atlas_bridge.lineage.events import Skip
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.settings import load
from spark_atlas_bridge.times import now
from tests.support.fake_http import Reply
from tests.support.values import create, drop, overwrite, run, write


@pytest.fixture
def cli(tmp_path):
    def invoke(*arguments, atlas=None, status=0):
        environ = {
            "SPARK_ATLAS_STORE": str(tmp_path / "store.db"),
            **(atlas.environ if atlas else {}),
        }
        result = CliRunner().invoke(main, arguments, env=environ, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def job(tmp_path):
    def run_job(*events, atlas=None, store="store.db", **more):
        given = {"store": tmp_path / store, **(atlas.conf if atlas else {}), **more}
        pipeline = Pipeline(load(given, {}), events[0].run.application)
        with closing(pipeline.store):
            pipeline.accept(events)
            return pipeline.close(timeout=60)

    return run_job


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def status_of(cli):
    return objects(cli("status", "--format", "json"))[0]


THREE = [write(f"mart.t{number}", {"x": "raw.orders.x"}) for number in range(3)]


def test_export_prints_one_object_for_each_process(cli, job):
    job(write("d.t", {"x": "s.t.a"}, run(0)), write("d.t", {"x": "s.t.b"}, run(60_000)))
    (exported,) = objects(cli("export", "--format", "json"))
    assert (exported["job"], exported["last_run"]) == ("nightly", "1970-01-01T00:01:00Z")
    assert [each["sources"] for each in exported["columns"]] == [["s.t.a", "s.t.b"]]
    assert "s.t.b" in cli("export").stdout


@pytest.mark.parametrize(
    "command", ["export", "status", "purge --job j", "link --from a.b --to c.d"]
)
def test_a_mistyped_store_is_not_taken_for_an_empty_one(cli, command, tmp_path):
    assert "no store at" in cli(*command.split(), status=2).stderr
    assert not (tmp_path / "store.db").exists()


def test_the_closing_summary_accounts_for_every_statement(job, fake_atlas):
    staged = [
        create("tmp.s", {"x": "raw.a.x"}),
        write("d.t", {"x": "tmp.s.x"}, run(2)),
        drop("tmp.s", run(3)),
    ]
    summary = job(*staged, Skip(run(), "a read"), Skip(run(2), "no", failed=True), atlas=fake_atlas)
    assert str(summary) == "captured 2, delivered 1, skipped 3, failed 1, pending 0."


def test_after_an_outage_flush_delivers_everything_once(cli, job, atlas, caplog):
    with atlas.front.down():
        summary = job(*THREE, atlas=atlas)
        assert (summary.pending, len(caplog.records)) == (3, 1)
        cli("flush", atlas=atlas, status=1)
    assert "cannot be reached" in status_of(cli)["destinations"][0]["last_error"]
    assert objects(cli("flush", "--format", "json", atlas=atlas))[0]["pending"] == 0
    assert len(atlas.table_edges("raw.orders")) == 3
    requests = len(atlas.requests)
    cli("flush", atlas=atlas)
    assert (len(atlas.requests), status_of(cli)["pending"]) == (requests, 0)


def test_the_next_job_delivers_a_backlog(job, fake_atlas):
    with fake_atlas.front.down():
        job(*THREE, atlas=fake_atlas)
    job(Skip(run(application="next"), "a read"), atlas=fake_atlas)
    assert len(fake_atlas.table_edges("raw.orders")) == 3


def test_a_refused_write_is_named_and_flush_retries_it(cli, job, fake_atlas):
    refusal = Reply(400, {"errorCode": "ATLAS-400-00-01A", "errorMessage": "not that one"})
    fake_atlas.front.inject(refusal, None, lambda request: b"mart.t1" in request.body)
    summary = job(*THREE, atlas=fake_atlas)
    assert (summary.delivered, summary.failed) == (2, 1)
    assert "mart.t1" in str(summary)
    assert "not that one" in str(summary)
    assert "not that one" in cli("flush", atlas=fake_atlas, status=1).stderr
    fake_atlas.front.heal()
    cli("flush", atlas=fake_atlas)
    assert (len(fake_atlas.table_edges("raw.orders")), status_of(cli)["failed"]) == (3, 0)


def test_what_had_no_destination_leaves_only_by_flush(cli, job, fake_atlas):
    assert "url is not set" in str(job(*THREE))
    job(write("other.t", {"x": "other.s.x"}, run(application="next")), atlas=fake_atlas)
    before = status_of(cli)
    preview = objects(cli("flush", "--dry-run", "--format", "json", atlas=fake_atlas))
    assert "mart.t2" in json.dumps([each["body"] for each in preview if each["method"] == "POST"])
    assert (fake_atlas.get("raw.orders"), status_of(cli)) == (None, before)
    cli("flush", "--exclude", "mart.t0", atlas=fake_atlas)
    assert {target for _, target in fake_atlas.table_edges("raw.orders")} == {"mart.t1", "mart.t2"}


def test_flush_keeps_to_its_own_cluster_and_names_the_rest(cli, job, fake_atlas):
    job(*THREE, cluster="elsewhere")
    assert "cluster elsewhere" in cli("flush", atlas=fake_atlas).stderr
    assert fake_atlas.requests == []


def test_what_waits_for_a_wrong_address_is_redirected_only_on_request(cli, job, fake_atlas):
    wrong = f"{fake_atlas.url}/typo"
    with fake_atlas.front.down():
        job(*THREE, atlas=fake_atlas, **{"spark.atlas.url": wrong})
    assert f"--instead-of {wrong}" in cli("flush", atlas=fake_atlas).stderr
    redirect = ("flush", "--instead-of", wrong)
    assert "mart.t2" in cli(*redirect, "--dry-run", atlas=fake_atlas).stdout
    assert "Nothing of" in cli(*redirect, "--cluster", "other", atlas=fake_atlas, status=2).stderr
    assert fake_atlas.get("raw.orders") is None
    assert cli(*redirect, atlas=fake_atlas).stdout == "Delivered 3, pending 0, failed 0.\n"
    assert (len(fake_atlas.table_edges("raw.orders")), status_of(cli)["pending"]) == (3, 0)


def test_prometheus_metrics(cli, job):
    job(*THREE, cluster='a"b')
    lines = cli("status", "--format", "prometheus").stdout.splitlines()
    assert "spark_atlas_bridge_captured_total 3" in lines
    assert r'spark_atlas_bridge_pending{kind="",address="",cluster="a\"b"} 3' in lines


def test_purge_previews_then_removes_one_jobs_processes_from_any_store(cli, job, atlas):
    job(write("d.kept", {"x": "s.t.x"}, run(now(), "good")), atlas=atlas)
    job(write("d.here", {"x": "s.t.x"}, run(now(), "bad")), atlas=atlas)
    job(write("d.there", {"x": "s.t.x"}, run(now(), "bad")), atlas=atlas, store="lost.db")
    listed = objects(cli("purge", "--job", "bad", "--format", "json", atlas=atlas))
    assert sorted(each["outputs"] for each in listed) == [["d.here"], ["d.there"]]
    assert atlas.mutated("DELETE") == []
    cli("purge", "--job", "bad", "--yes", atlas=atlas)
    assert atlas.column_edges("d.kept", "d.here", "d.there") == {("s.t.x", "d.kept.x")}
    assert [each["outputs"] for each in objects(cli("export", "--format", "json"))] == [["d.kept"]]


def test_purge_since_spares_what_older_jobs_still_run(cli, job):
    job(write("d.old", {"x": "s.t.x"}, run(1)))
    job(*(write(name, {"x": "s.t.x"}, run(now())) for name in ("d.old", "d.new")))
    for since in ("1h", "2001-01-01", "2001-01-01T10:00Z"):
        listed = objects(cli("purge", "--since", since, "--format", "json"))
        assert [each["outputs"] for each in listed] == [["d.new"]]
    assert "--since" in cli("purge", "--since", "20010101", status=2).stderr
    assert "--job" in cli("purge", "--yes", status=2).stderr


def test_purge_suggests_a_job(cli, job):
    job(*THREE)
    assert "Did you mean --job nightly?" in cli("purge", "--job", "nightyl", "--yes").stderr
    assert len(objects(cli("export", "--format", "json"))) == 3


def test_conf_prints_what_spark_reads_back_and_no_secret(cli, fake_atlas):
    printed = cli("conf", "--hook-ignore", r"a\.b=c", "--flush-timeout", "1.5", atlas=fake_atlas)
    lines = javaproperties.loads(printed.stdout)
    assert lines.pop("spark.extraListeners") == "sparkatlasbridge.AtlasListener"
    settings = load(lines, {})
    assert (settings.url, settings.password) == ((fake_atlas.url,), "")
    assert (settings.hook_ignore, settings.flush_timeout) == ((r"a\.b=c",), 1.5)


def test_purge_prints_a_name_as_text(cli, job):
    job(write("d.t\x1b[2J\n", {"x": "s.t.x"}))
    assert cli("purge", "--job", "nightly").stdout.startswith(r"d.t\x1b[2J\n <- s.t")


def test_purge_not_run_for_spares_what_runs_and_views_which_never_do(cli, job, atlas):
    old, view = run(now() - 86_400_000, application="old"), Operation.CREATE_VIEW
    job(
        write("d.stopped", {"x": "s.t.x"}, old),
        write("d.view", {"x": "s.t.x"}, old, view),
        write("d.elsewhere", {"x": "s.t.x"}, old),
        atlas=atlas,
    )
    job(write("d.elsewhere", {"x": "s.t.x"}, run(now())), atlas=atlas, store="lost.db")
    removed = objects(cli("purge", "--not-run-for=12h", "--yes", "--format=json", atlas=atlas))
    assert [each["outputs"] for each in removed] == [["d.stopped"]]
    assert {target for _, target in atlas.table_edges("s.t")} == {"d.view", "d.elsewhere"}
    assert "with its unit" in cli("purge", "--not-run-for", "90", status=2).stderr


def test_purge_removes_each_process_in_its_own_cluster(cli, job):
    for cluster in ("dev", "prod", "test"):
        job(overwrite("d.t", {"x": "s.t.x"}, run(now() + 60_000)), cluster=cluster)
    cli("purge", "--job", "nightly", "--cluster", "dev", "--yes")
    assert [each["cluster"] for each in objects(cli("export", "--format=json"))] == ["prod", "test"]
    assert {each["state"] for each in objects(cli("why", "d.t", "--format=json"))} == {"stored"}
    assert "clusters prod, test" in cli("purge", "--job", "nightly", "--yes").stderr
    assert cli("export", "--all").stdout == ""


def test_a_dry_run_leaves_the_store_to_the_jobs_while_it_prints(job, fake_atlas, tmp_path):
    job(*THREE)
    requests = iter(bridge.flush_preview(store=tmp_path / "store.db", **fake_atlas.conf))
    assert next(requests).method == "POST"
    assert job(write("d.more", {"x": "s.t.x"}, run(application="next"))).captured == 1
    requests.close()


def test_with_atlas_down_a_long_backlog_is_left_as_it_is(job, fake_atlas, tmp_path, monkeypatch):
    monkeypatch.setattr(flushing, "_FEW", 1)
    job(*THREE)
    settings = {"store": tmp_path / "store.db", **fake_atlas.conf}
    with fake_atlas.front.down():
        flushed = bridge.flush(**settings)
    assert (flushed.delivered, flushed.pending, flushed.finished) == (0, 3, False)
    assert [each.pending for each in bridge.status(**settings).destinations] == [2, 1]
    assert bridge.flush(**settings)[:3] == (3, 0, 0)
