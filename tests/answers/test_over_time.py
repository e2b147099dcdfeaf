"""The questions, where rows have been removed, copied onward, or written in several clusters."""

from datetime import datetime, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_atlas_bridge as bridge
from spark_atlas_bridge.answers import trails
from spark_atlas_bridge.ingest.recording import Recording
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset, Gap, Kind, Operation, TableType
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.expiry import expire
from tests.support.values import create, dataset, drop, overwrite, rename, run, truncate, write
from tests.support.warehouse import stored


def at(seconds, job="nightly"):
    return run(seconds * 1000, job)


def reached(cli, *question):
    return {step["name"] for step in cli.json(*question)}


def copy(source, target, seconds, how=write, **more):
    return how(f"d.{target}", {"x": f"d.{source}.x"}, at(seconds), **more)


def test_only_current_flows_count_unless_as_of_or_all_says_otherwise(cli):
    stored(cli.store, copy("old", "t", 10, overwrite), copy("new", "t", 20, overwrite))
    assert reached(cli, "upstream", "d.t.x") == {"d.new.x"}
    assert reached(cli, "upstream", "d.t.x", "--as-of", "1970-01-01T00:00:10Z") == {"d.old.x"}
    assert "leaves out 1 ended flow" in cli("downstream", "d.old").stderr
    assert [e["inputs"] for e in cli.json("export", "--as-of", "1970-01-01T00:00:19Z")] == [
        ["d.old"]
    ]
    assert [each["superseded"] for each in cli.json("export", "--all")] == [True, False]
    moment = datetime.fromtimestamp(15, timezone.utc)
    assert [step.name for step in bridge.upstream("d.t", as_of=moment, store=cli.store)] == [
        "d.old"
    ]


def test_a_time_that_has_expired_or_is_none_is_an_error(cli):
    stored(cli.store, copy("old", "t", 10, overwrite), copy("new", "t", 90, overwrite))
    with Store(cli.store) as store:
        expire(store.database, store.datasets, 100_000, 50_000)
    for text, message in (("1970-01-01T00:00:20Z", "only from"), ("last week", "neither a time")):
        for question in (["export"], ["graph"], ["upstream", "d.t"]):
            assert message in cli(*question, "--as-of", text, status=2).stderr


def test_the_least_concealing_flow_counts_and_every_job_is_shown(cli):
    hashed = write("d.b", {"x": "d.a.x"}, at(2, "hashing"), kind=Kind.HASH)
    stored(cli.store, hashed, write("d.b", {"x": "d.a.x"}, at(1, "plain")))
    (step,), (process,) = cli.json("downstream", "d.a.x"), cli.json("export")
    assert (step["kind"], step["concealed"]) == ("copy", False)
    assert [edge["job"] for edge in step["via"]] == ["plain", "hashing"]
    assert (process["columns"][0]["kind"], process["jobs"]) == ("copy", ["hashing", "plain"])


@pytest.mark.parametrize(("remove", "said"), [(drop, "dropped"), (truncate, "emptied")])
def test_a_walk_passes_an_emptied_table_only_to_those_who_read_its_rows(cli, remove, said):
    stored(cli.store, copy("mid", "early", 1), copy("a", "mid", 2), remove("d.mid", at(4)))
    assert reached(cli, "downstream", "d.a") == set()
    stored(cli.store, copy("mid", "b", 3), copy("b", "c", 5))
    assert reached(cli, "downstream", "d.a.x") == {"d.mid.x", "d.b.x", "d.c.x"}
    assert reached(cli, "upstream", "d.c") == {"d.b", "d.mid", "d.a"}
    assert reached(cli, "upstream", "d.early") == {"d.mid"}
    assert [step["emptied"] for step in cli.json("downstream", "d.a")] == [True, False, False]
    assert f"d.mid was {said} since" in cli("upstream", "d.b.x").stdout


def test_each_filling_of_an_emptied_table_leads_to_its_own_readers(cli):
    stored(
        cli.store,
        *(copy("a", "mid", 1), copy("mid", "b", 2), truncate("d.mid", at(3))),
        *(copy("a", "far", 4), copy("far", "further", 5), copy("further", "mid", 6)),
        *(copy("mid", "c", 7), drop("d.mid", at(8))),
    )
    found = bridge.downstream("d.a", store=cli.store)
    assert {step.name for step in found} == {"d.far", "d.further", "d.mid", "d.c"}
    assert [each.table for each in found.overwritten] == ["d.mid"]


@pytest.mark.parametrize("kind", [TableType.MANAGED, TableType.EXTERNAL])
def test_rows_read_by_path_are_followed_after_their_table_is_renamed(cli, kind):
    table = Dataset(dataset("d.t"), (Column("x"),), kind, location="file:/lake/t")
    stored(
        cli.store,
        Describe(at(1), table, created=True),
        copy("a", "t", 2),
        write("d.b", {"x": "/lake/t.x"}, at(3)),
        rename("d.t", "d.u", at(4)),
        drop("d.u", run(5000, application="later")),
    )
    holding = {step["name"] for step in cli.json("downstream", "d.a.x") if not step["emptied"]}
    assert holding == {"d.b.x", *["file:/lake/t.x"] * (kind is TableType.EXTERNAL)}


@pytest.mark.parametrize("removal", [copy("c", "t", 3, overwrite), truncate("d.t", at(3))])
def test_rows_that_left_a_table_before_its_rename_are_not_lost_sight_of(cli, removal):
    stored(cli.store, copy("a", "t", 1), copy("t", "b", 2), removal, rename("d.t", "d.u", at(4)))
    ((table, as_of),) = bridge.downstream("d.a.x", store=cli.store).overwritten
    then = bridge.downstream("d.a", as_of=as_of, store=cli.store)
    assert (table, [step.name for step in then]) == ("d.t", ["d.t", "d.b"])


def test_a_plain_rename_leaves_no_old_name_in_a_walk(cli):
    stored(cli.store, copy("a", "t", 1), copy("t", "b", 2), rename("d.t", "d.u", at(3)))
    assert reached(cli, "downstream", "d.a") == {"d.u", "d.b"}
    assert len(cli("downstream", "d.a").stderr.splitlines()) == 1


def test_rows_are_followed_through_a_view_a_rename_and_a_gap(cli):
    stored(
        cli.store,
        copy("mid", "view", 1, operation=Operation.CREATE_VIEW),
        copy("a", "mid", 2),
        write("d.mid", {"x": "", "y": "d.vague.y"}, at(2), gaps=(Gap("an RDD", "x"),)),
        copy("view", "b", 3),
        truncate("d.mid", at(4)),
        copy("a", "first", 5),
        copy("first", "c", 6),
        rename("d.first", "d.second", at(7)),
        drop("d.second", run(8000, application="later")),
    )
    assert reached(cli, "downstream", "d.a") == {"d.mid", "d.view", "d.b", "d.second", "d.c"}
    assert "may reach d.mid.x" in cli("downstream", "d.vague.y").stdout


@pytest.mark.parametrize("question", [("downstream", "d.a.x"), ("upstream", "d.b.x")])
@pytest.mark.parametrize("step", [1, 5000])
def test_an_overwritten_table_is_named_with_a_time_that_shows_the_way(cli, question, step):
    moves = [("d.mid", "d.a.x"), ("d.b", "d.mid.x"), ("d.mid", "d.c.x")]
    stored(cli.store, *(overwrite(t, {"x": s}, run(n * step)) for n, (t, s) in enumerate(moves, 1)))
    (other,) = {"d.a.x", "d.b.x"} - set(question)
    assert other not in reached(cli, *question)
    (said,) = [line for line in cli(*question).stderr.splitlines() if "overwritten" in line]
    assert said.startswith("d.mid ")
    assert other in reached(cli, *question, "--as-of", said.split()[-1])
    stored(cli.store, copy("mid", "b", 60, overwrite))
    assert "overwritten" not in cli(*question).stderr


def test_past_its_budget_a_trail_errs_towards_a_warning(cli, monkeypatch):
    moves = [("a", "mid"), ("mid", "b"), ("c", "mid"), ("mid", "b")]
    stored(cli.store, *(copy(*move, n, overwrite) for n, move in enumerate(moves, 1)))
    monkeypatch.setattr(trails, "_MOST_HOPS", 0)
    assert "d.mid has been overwritten" in cli("downstream", "d.a").stderr


STATEMENTS = st.tuples(
    st.sampled_from([write, write, overwrite, truncate, drop]), st.integers(0, 3), st.integers(1, 4)
)


@given(st.lists(STATEMENTS, min_size=4, max_size=12))
def test_every_copy_is_listed_or_else_the_answer_says_where_it_stopped(tmp_path_factory, steps):
    """The oracle moves a marker from table to table, as the statements would move rows."""
    events, marked = [], {0}
    for second, (how, source, target) in enumerate([(write, 0, 1), *steps], 1):
        is_copy = how in (write, overwrite)
        if is_copy and source == target:
            continue
        keeps, gains = how is write and target in marked, is_copy and source in marked
        marked = marked | {target} if keeps or gains else marked - {target}
        name = f"t{target}"
        events.append(
            copy(f"t{source}", name, second, how) if is_copy else how(f"d.{name}", at(second))
        )
    store = stored(tmp_path_factory.mktemp("marks") / "store.db", *events)
    down = bridge.downstream("d.t0.x", store=store)
    for table in marked - {0}:
        assert down.overwritten or f"d.t{table}.x" in {step.name for step in down}
        up = bridge.upstream(f"d.t{table}.x", store=store)
        assert up.overwritten or "d.t0.x" in {step.name for step in up}


def test_rows_that_went_onward_before_their_source_was_renamed_are_followed(cli):
    events = [copy("s", "a", 1), copy("a", "mid", 2), copy("mid", "end", 3)]
    stored(cli.store, *events, rename("d.a", "d.b", at(4)), truncate("d.mid", at(5)))
    assert {"d.b.x", "d.end.x"} <= reached(cli, "downstream", "d.s.x")


def test_staging_tables_and_passing_names_clutter_nothing(cli):
    events = [
        create("d.tmp_rows", {"x": "d.a.x"}, at(1)),
        create("d.rows_tmp", {"x": "d.tmp_rows.x"}, at(2)),
        rename("d.rows_tmp", "d.rows", at(3)),
        drop("d.tmp_rows", at(4)),
    ]
    with Store(cli.store) as store:
        Recording(store, Route.of(Settings()), Settings(), "app").accept(events)
    assert [(e["inputs"], e["outputs"]) for e in cli.json("export", "--all")] == [
        (["d.a"], ["d.rows"])
    ]
    assert "Did you mean d.rows?" in cli("upstream", "d.rows_t", status=2).stderr
    assert "tmp" not in cli("upstream", "x", status=2).stderr.partition("Did you mean")[2]
    assert bridge.graph(store=cli.store).tables == 2
    assert "d.tmp_rows was dropped or renamed" in cli("downstream", "d.tmp_rows").stderr


def test_a_question_covers_all_clusters_unless_one_is_picked(cli):
    stored(cli.store, copy("real", "t", 1, overwrite), settings=Settings(cluster="prod"))
    stored(cli.store, copy("fake", "t", 2, overwrite), settings=Settings(cluster="dev"))
    assert reached(cli, "upstream", "d.t") == {"d.real", "d.fake"}
    assert "covers the clusters dev, prod" in cli("export").stderr
    assert reached(cli, "upstream", "d.t", "--cluster", "prod") == {"d.real"}
    assert "no cluster prd" in cli("export", "--cluster", "prd", status=2).stderr
    assert "--cluster prod" in cli("impact", "d.real", "--cluster", "dev", status=2).stderr
    cli.environ = {"SPARK_ATLAS_CLUSTER": "dev"}
    assert reached(cli, "upstream", "d.t") == {"d.fake"}
    assert "cluster dev only" in cli("history", "d.t").stderr
    cli.environ = {"SPARK_ATLAS_CLUSTER": "unheard of"}
    assert reached(cli, "upstream", "d.t") == {"d.real", "d.fake"}


@pytest.mark.parametrize(
    "words",
    [
        "export --job nightly",
        "downstream d.a --exclude d.b",
        "impact d.a --url http://localhost:1",
        "status --job nightly",
        "purge --job nightly --include d.other --yes",
    ],
)
def test_an_option_that_cannot_be_honoured_is_an_error(cli, words):
    stored(cli.store, copy("a", "b", 1))
    assert "cannot be honoured" in cli(*words.split(), status=2).stderr
