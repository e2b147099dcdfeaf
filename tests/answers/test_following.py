"""Walks along strands, on shapes that are easier to state than to write as SQL."""

from dataclasses import replace
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

import spark_atlas_bridge as bridge
from spark_atlas_bridge.answers import following
from spark_atlas_bridge.lineage import derivation, paths, strands
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import Kind, Strand
from tests.support.values import column, drop, run, write
from tests.support.warehouse import stored


def flow(target, *given, by=None):
    """Each strand is the target's field, the source with its field, and any effect."""
    found = []
    for field, source, *effect in given:
        db, table, name, *path = source.split(".")
        ends = tuple(field.split(".")) if field else (), column(f"{db}.{table}.{name}"), (*path,)
        found.append(Strand(*ends, *effect or [Effect.INTACT]))
    table, _, name = target.rpartition(".")
    event = write(table, {name: " ".join({str(s.source) for s in found})}, by, kind=Kind.TRANSFORM)
    columns = (event.lineage.columns[0]._replace(fields=tuple(sorted(set(found)))),)
    return replace(event, lineage=replace(event.lineage, columns=columns))


def reached(walk):
    return {name for s in walk for name in [f.name for f in s.fields] or [s.name]}


def test_a_field_that_arrives_later_is_followed_from_its_own_depth(cli):
    stored(
        cli.store,
        flow("d.hop.x", ("", "d.a.x")),
        flow("d.pack.s", ("near", "d.a.x"), ("far", "d.hop.x", Effect.HASHED), ("no", "d.a.y")),
        *(flow(f"d.{each}.x", ("", f"d.pack.s.{each}")) for each in ("near", "far", "no")),
    )
    steps = {step.name: step for step in bridge.downstream("d.a.x", store=cli.store)}
    assert {name: (step.depth, step.state) for name, step in steps.items()} == {
        "d.hop.x": (1, "readable"),
        "d.pack.s": (1, "readable"),
        "d.near.x": (2, "readable"),
        "d.far.x": (3, "concealed"),
    }
    assert steps["d.pack.s"].fields == (
        ("d.pack.s.far", "concealed"),
        ("d.pack.s.near", "readable"),
    )
    broken = {each.name: each for each in bridge.impact("d.a.x", store=cli.store)}
    assert {name: each.depth for name, each in broken.items()} == {
        name: step.depth for name, step in steps.items()
    }


def test_a_cycle_that_nests_ever_deeper_ends_and_loses_nothing(cli):
    stored(
        cli.store,
        flow("d.t.s", ("email", "d.a.email"), ("old", "d.t.s"), ("older", "d.t.s")),
        flow("d.deep.x", ("", "d.t.s.old.older.old.old.older.email")),
        flow("d.sibling.x", ("", "d.t.s.old.name")),
        flow("d.list.s", ("", "d.list.s.next"), ("", "d.list.s.last"), ("", "d.a.doc")),
    )
    down = reached(bridge.downstream("d.a.email", store=cli.store))
    assert "d.deep.x" in down and "d.sibling.x" not in down and len(down) < 10
    assert "d.deep.x" in {each.name for each in bridge.impact("d.a.email", store=cli.store)}
    up = reached(bridge.upstream("d.list.s.x", store=cli.store))
    assert {"d.a.doc.x", "d.a.doc.next.x"} <= up and len(up) < 20


def test_another_field_of_the_starts_column_is_listed(cli):
    stored(cli.store, flow("d.t.s", ("a", "d.t.s.a"), ("b", "d.t.s.a"), ("c", "d.t.s.c")))
    assert reached(bridge.downstream("d.t.s.a", store=cli.store)) == {"d.t.s.b"}
    assert [
        line[3:].split()[0] for line in cli("downstream", "d.t.s.a").stdout.splitlines()[1:]
    ] == [
        "d.t.s.b",
        "d.t.s.a",
    ]


def test_fields_that_double_in_each_table_stay_few(cli, monkeypatch):
    monkeypatch.setattr(following, "MOST_FIELDS", 16)
    chain = (flow(f"d.t{n + 1}.s", ("l", f"d.t{n}.s"), ("r", f"d.t{n}.s")) for n in range(40))
    stored(cli.store, *chain, flow("d.end.x", ("", "d.t40.s.r.l.r.r.l.l.r")))
    walk = bridge.downstream("d.t0.s", store=cli.store)
    assert walk.steps[-1].name == "d.end.x"
    assert max(len(step.fields) for step in walk) <= 18


def test_a_dropped_table_is_passed_only_if_that_field_was_copied_onward(cli):
    stored(
        cli.store,
        flow("d.mid.s", ("email", "d.a.email"), ("name", "d.a.name"), by=run(1)),
        flow("d.out.x", ("", "d.mid.s.name"), by=run(2, "reader", "second")),
        drop("d.mid", run(3, "cleaner", "third")),
    )
    assert reached(bridge.downstream("d.a.name", store=cli.store)) == {"d.mid.s.name", "d.out.x"}
    assert reached(bridge.downstream("d.a.email", store=cli.store)) == set()
    assert reached(bridge.upstream("d.out.x", store=cli.store)) == {"d.mid.s.name", "d.a.name"}


def test_export_keeps_the_fields_of_every_flow_between_two_columns(cli):
    stored(
        cli.store,
        flow("d.t.s", ("a", "d.a.s.email"), by=run(1, "one")),
        flow("d.t.s", ("b", "d.a.s.name", Effect.HASHED), by=run(2, "two")),
    )
    (process,) = cli.json("export")
    assert {each["target"]: each["kinds"] for each in process["fields"]} == {
        "d.t.s.a": {"d.a.s.email": "readable"},
        "d.t.s.b": {"d.a.s.name": "hash"},
    }
    assert "     s.b ← d.a.s.name (hash)" in cli("export").stdout.splitlines()


_PATHS = st.lists(st.sampled_from("ab"), max_size=2).map(".".join)
_EFFECTS = st.sampled_from([Effect.INTACT] * 4 + list(Effect))
_STATES = {"readable": "readable", "hash": "concealed", "mask": "concealed", "derived": "derived"}


@settings(max_examples=25)
@given(
    st.lists(
        st.lists(st.tuples(_PATHS, _PATHS, _EFFECTS), min_size=1, max_size=4),
        min_size=1,
        max_size=3,
    )
)
def test_a_chain_of_jobs_says_what_one_statement_that_does_it_all_would(tmp_path_factory, chain):
    events = [
        flow(f"d.t{n + 1}.s", *((to, f"d.t{n}.s.{at}".rstrip("."), e) for to, at, e in job))
        for n, job in enumerate(chain)
    ]
    store = stored(tmp_path_factory.mktemp("chain") / "store.db", *events)
    value, last = derivation.read(column("d.t0.s")), f"d.t{len(chain)}.s"
    for event in events:
        value = strands.replayed(event.lineage.columns[0], lambda _, value=value: value)
    for field in product("ab", repeat=2):
        uses = derivation.uses_of(derivation.at(value, field))
        up = bridge.upstream(paths.shown(last, field), store=store)
        assert _best(s.state for s in up if s.name == "d.t0.s") == _best(
            _STATES[use[2].kind] for use in uses
        )
        uses = [use for use in derivation.uses_of(value) if paths.overlap(use[1], field)]
        down = bridge.downstream(paths.shown("d.t0.s", field), store=store)
        assert _best(s.state for s in down if s.name == last) == _best(
            _STATES[use[2].kind] for use in uses
        )


def _best(states):
    return min(states, key=["readable", "concealed", "derived"].index, default=None)
