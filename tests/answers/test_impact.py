from dataclasses import replace

import spark_atlas_bridge as bridge
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset, Gap, Operation
from spark_atlas_bridge.times import now
from tests.support.values import (
    column,
    create,
    dataset,
    drop,
    overwrite,
    rename,
    run,
    truncate,
    write,
)
from tests.support.warehouse import stored


def broken(cli, name, **options):
    found = bridge.impact(name, store=cli.store, **options)
    return {(each.name, each.reason.value, each.depth) for each in found}


def test_a_job_that_only_filters_on_a_column_breaks_with_all_that_reads_its_table(cli):
    stored(
        cli.store,
        write("mart.city", {"city": "raw.cust.city"}, indirect=(column("raw.cust.email"),)),
        write("mart.map", {"city": "mart.city.city"}),
        write("mart.ids", {"id": "raw.cust.id"}),
    )
    assert broken(cli, "raw.cust.email") == {("mart.city", "indirect", 1), ("mart.map", "reads", 2)}
    assert broken(cli, "raw.cust.email", depth=1) == {("mart.city", "indirect", 1)}
    assert not bridge.downstream("raw.cust.email", store=cli.store)


def test_a_derived_column_breaks_what_joins_on_it_and_spares_its_neighbours(cli):
    stored(
        cli.store,
        write("dw.a", {"key": "raw.t.id", "note": "raw.t.note"}),
        write("dw.joined", {"x": "raw.u.x"}, indirect=(column("dw.a.key"),)),
        write("dw.notes", {"note": "dw.a.note"}),
    )
    assert broken(cli, "raw.t.id") == {("dw.a.key", "value", 1), ("dw.joined", "indirect", 2)}
    assert broken(cli, "raw.t") == {
        ("dw.a", "reads", 1),
        ("dw.joined", "reads", 2),
        ("dw.notes", "reads", 2),
    }


def test_a_star_takes_even_a_column_that_was_added_since(cli):
    stored(
        cli.store,
        write("dw.copy", {"a": "raw.t.a"}, star_inputs=(dataset("raw.t"),)),
        Describe(run(2), Dataset(dataset("raw.t"), (Column("a"), Column("added")))),
    )
    assert broken(cli, "raw.t.added") == {("dw.copy", "star", 1)}


def test_a_view_breaks_for_the_readers_of_its_other_columns_too(cli):
    stored(
        cli.store,
        write("dw.v", {"a": "raw.t.a", "b": "raw.t.b"}, operation=Operation.CREATE_VIEW),
        write("mart.m", {"b": "dw.v.b"}),
    )
    assert broken(cli, "raw.t.a") == {
        ("dw.v.a", "value", 1),
        ("dw.v", "view", 1),
        ("mart.m", "reads", 2),
    }


def test_a_gap_counts_as_a_possible_use(cli):
    stored(
        cli.store,
        write("dw.known", {"b": "raw.t.b"}),
        write("dw.vague", {"a": "raw.t.a", "z": ""}, gaps=(Gap("mapInPandas", "z"),)),
        Describe(run(2), Dataset(dataset("raw.t"), tuple(map(Column, "abc")))),
    )
    assert broken(cli, "raw.t.c") == {("dw.vague.z", "gap", 1)}


def ago(days, job="nightly"):
    return run(now() - days * 86_400_000, job, f"{job} {days}")


def test_a_month_end_branch_counts_until_it_is_older_than_since(cli):
    stored(
        cli.store,
        overwrite("d.b", {"x": "d.old.x"}, ago(30), indirect=(column("d.old.flag"),)),
        overwrite("d.b", {"x": "d.a.x"}, ago(1)),
    )
    assert broken(cli, "d.old") == {("d.b", "reads", 1)}
    assert broken(cli, "d.old.flag") == {("d.b", "indirect", 1)}
    for name in ("d.old", "d.old.x", "d.old.flag"):
        assert (
            "Not counted: job nightly last wrote d.b" in cli("impact", name, "--since=20d").stderr
        )
    assert "--since" in cli("impact", "d.old", "--since", "20", status=2).stderr


def test_a_branch_counts_also_where_the_table_is_swapped_in(cli):
    for days, source in ((30, "d.old.x"), (1, "d.a.x")):
        at = ago(days)
        first, second, third, last = (replace(at, at=at.at + step) for step in range(4))
        stored(
            cli.store,
            create("d.next", {"x": source}, first),
            rename("d.b", "d.previous", second),
            rename("d.next", "d.b", third),
            drop("d.previous", last),
        )
    assert broken(cli, "d.old") == {("d.b", "reads", 1)}


def test_what_was_only_loaded_counts_at_any_age_and_a_dropped_table_never(cli):
    stored(
        cli.store,
        write("d.loaded", {"x": "d.a.x"}, replace(ago(300), application="", job_is_certain=False)),
        truncate("d.loaded", ago(200)),
        write("d.gone", {"x": "d.a.x"}, ago(2)),
        drop("d.gone", ago(1)),
    )
    assert broken(cli, "d.a") == {("d.loaded", "reads", 1)}


def test_a_job_breaks_that_drops_its_own_intermediate_table(cli):
    stored(
        cli.store,
        create("d.mid", {"x": "d.a.x"}, ago(3)),
        write("d.own", {"x": "d.mid.x"}, ago(2)),
        write("d.foreign", {"x": "d.mid.x"}, ago(2, "other")),
        drop("d.mid", ago(1)),
    )
    assert broken(cli, "d.a.x") == {("d.own.x", "value", 1)}
    assert "d.mid was made from it" in cli("impact", "d.a", status=1).stderr
    stored(cli.store, write("d.further", {"x": "d.own.x"}, ago(0)))
    assert "cut at depth 1" in cli("impact", "d.a", "--depth", 1, status=1).stderr


def test_every_job_of_one_process_is_named_once(cli):
    stored(
        cli.store,
        write("d.b", {"x": "d.a.x"}, ago(3, "first")),
        write("d.b", {"x": "d.a.x", "y": "d.a.y"}, ago(2, "first")),
        write("d.b", {"x": "d.a.x"}, ago(1, "second")),
    )
    assert [each.job for each in bridge.impact("d.a.x", store=cli.store)] == ["first", "second"]


def test_each_job_is_listed_with_owner_and_last_run_and_the_status_is_1(cli):
    stored(
        cli.store,
        write("dw.t", {"x": "raw.a.x"}, run(86_400_000, "first")),
        write("dw.t", {"x": "raw.a.x raw.b.x"}, replace(run(0, "second"), user="ann")),
        write("mart.m", {"x": "dw.t.x"}, run(0, "third")),
        Describe(run(), Dataset(dataset("mart.m"), owner="finance")),
    )
    found = cli.json("impact", "raw.a.x", status=1)
    assert [(e["name"], e["job"], e["owner"], e["last_run"]) for e in found] == [
        ("dw.t.x", "first", "etl", "1970-01-02T00:00:00Z"),
        ("dw.t.x", "second", "ann", "1970-01-01T00:00:00Z"),
        ("mart.m.x", "third", "finance", "1970-01-01T00:00:00Z"),
    ]
    result = cli("impact", "raw.b.x", status=1)
    assert result.stdout.splitlines() == [
        "DEPTH  BREAKS    BECAUSE IT            JOB     OWNER    LAST RUN",
        "1      dw.t.x    is made from raw.b.x  second  ann      1970-01-01T00:00:00Z",
        "2      mart.m.x  is made from dw.t.x   third   finance  1970-01-01T00:00:00Z",
    ]
    assert result.stderr.splitlines() == [
        "Removing raw.b.x affects 2 tables and 2 jobs.",
        "This rests on 2 jobs, last seen 1970-01-01T00:00:00Z.",
        "No queries were watched, so readers that write nothing are not known.",
    ]


def test_a_mistyped_column_does_not_pass_a_pull_requests_check(cli):
    stored(cli.store, write("d.b", {"x": "d.a.email"}), write("d.a", {"email": "d.b.x"}))
    assert "Did you mean d.a.email?" in cli("impact", "d.a.emial", status=2).stderr
    assert broken(cli, "d.a.email") == {("d.b.x", "value", 1), ("d.a.email", "value", 2)}
