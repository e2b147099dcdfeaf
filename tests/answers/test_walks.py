import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_atlas_bridge as bridge
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.model import Gap, Kind, Lineage, Operation
from tests.support.values import column, dataset, run, write
from tests.support.warehouse import stored


@pytest.fixture
def shop(cli):
    stored(
        cli.store,
        write("dw.people", {"mail": "raw.users.email", "town": "raw.users.city"}),
        write("dw.keys", {"key": "dw.people.mail"}, kind=Kind.HASH),
        write("mart.ads", {"key": "dw.keys.key"}),
        write("mart.counts", {"n": "dw.people.mail"}, kind=Kind.AGGREGATE),
        write("mart.towns", {"town": "dw.people.town"}, indirect=(column("dw.people.mail"),)),
    )
    return cli


def depths(steps):
    return {step["name"]: step["depth"] for step in steps}


def test_downstream_of_a_column_is_a_tree_that_says_what_each_step_did(shop):
    assert shop("downstream", "raw.users.email").stdout.splitlines() == [
        "raw.users.email",
        "└─ dw.people.mail  copied  [nightly]",
        "   ├─ dw.keys.key  hashed  [nightly]",
        "   │  └─ mart.ads.key  copied  [nightly] (hashed or masked on the way)",
        "   └─ mart.counts.n  aggregated  [nightly]",
    ]


def test_upstream_of_a_column(shop):
    steps = shop.json("upstream", "mart.ads.key")
    assert [(s["name"], s["depth"], s["kind"], s["concealed"]) for s in steps] == [
        ("dw.keys.key", 1, "copy", False),
        ("dw.people.mail", 2, "hash", True),
        ("raw.users.email", 3, "copy", True),
    ]


def test_tables_lead_to_tables(shop):
    assert depths(shop.json("downstream", "dw.people")) == {
        "dw.keys": 1,
        "mart.counts": 1,
        "mart.towns": 1,
        "mart.ads": 2,
    }
    assert depths(shop.json("upstream", "mart.towns")) == {"dw.people": 1, "raw.users": 2}


def test_the_depth_limit_shows_where_it_cuts(shop):
    steps = shop.json("downstream", "raw.users.email", "--depth", 2)
    assert {step["name"]: step["cut"] for step in steps} == {
        "dw.people.mail": False,
        "dw.keys.key": True,
        "mart.counts.n": False,
    }
    assert "more beyond" in shop("downstream", "raw.users.email", "--depth", 2).stdout
    with pytest.raises(UsageError, match="1 or more"):
        bridge.upstream("dw.keys", depth=0, store=shop.store)


def test_one_way_in_the_clear_exposes_a_value_however_long_it_is(shop):
    stored(
        shop.store,
        write("dw.hop", {"x": "dw.people.mail"}),
        write("dw.keys", {"key": "dw.hop.x"}, by=run(job="other")),
    )
    steps = {step.name: step for step in bridge.downstream("raw.users.email", store=shop.store)}
    assert not steps["mart.ads.key"].concealed
    assert [edge.near.name for edge in steps["dw.keys.key"].via] == ["dw.people.mail", "dw.hop.x"]
    assert "(unfolded elsewhere)" in shop("downstream", "raw.users.email").stdout


def test_cycles_end(cli):
    stored(cli.store, write("d.a", {"x": "d.b.x d.a.x"}), write("d.b", {"x": "d.a.x"}))
    assert cli("upstream", "d.a.x").stdout.splitlines() == [
        "d.a.x",
        "├─ d.b.x  copied  [nightly]",
        "│  └─ d.a.x  copied  [nightly] (cycle)",
        "└─ d.a.x  copied  [nightly] (cycle)",
    ]
    assert depths(cli.json("downstream", "d.a")) == {"d.b": 1}


def test_a_chain_deeper_than_pythons_stack_prints_in_linear_space(cli):
    stored(cli.store, *(write(f"d.t{n + 1}", {"x": f"d.t{n}.x"}) for n in range(1200)))
    lines = cli("downstream", "d.t0.x").stdout.splitlines()
    assert len(lines) == 1201
    assert "d.t1200.x" in lines[-1]
    assert max(map(len, lines)) < 200


def test_gaps_show_in_both_directions_but_not_on_other_columns(cli):
    gap = Gap("it comes from an RDD", "y")
    stored(cli.store, write("d.b", {"x": "d.a.x", "y": ""}, gaps=(gap,)))
    assert "? gap: it comes from an RDD" in cli("upstream", "d.b.y").stdout
    assert "gap" not in cli("upstream", "d.b.x").stdout
    assert "? gap: may reach d.b.y: it comes from an RDD" in cli("downstream", "d.a.x").stdout
    assert "? gap: in d.b.y" in cli("upstream", "d.b").stdout
    (start,) = cli.json("upstream", "d.b.y")
    assert (start["depth"], start["gaps"]) == (0, [{"name": "d.b.y", "reason": gap.reason}])


def test_data_that_moved_with_no_column_edges_is_a_gap_and_not_an_end(cli):
    location = Lineage(Operation.LOCATION, dataset("d.external"), (dataset("/lake/out"),))
    stored(cli.store, write("/lake/out", {"mail": "d.a.email"}), Write(run(), location))
    assert "may reach d.external" in cli("downstream", "d.a.email").stdout
    assert "gap" not in cli("downstream", "d.a").stdout


def test_a_dead_end_says_so_on_stderr(shop):
    result = shop("upstream", "raw.users", "--format", "json")
    assert result.stdout == ""
    assert result.stderr.splitlines() == [
        "No other table is upstream.",
        "This rests on the 1 job in the store, last seen 1970-01-01T00:00:00Z.",
    ]


def test_a_name_cannot_command_the_terminal(cli):
    stored(cli.store, write("d.b", {"x\x1b[2j\nfake": "d.a.x"}))
    assert r"d.b.x\x1b[2j\nfake  copied" in cli("downstream", "d.a.x").stdout


@given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=16))
def test_depths_are_the_shortest_distances_on_any_graph(tmp_path_factory, pairs):
    pairs |= {(0, 1)}
    store = tmp_path_factory.mktemp("graph") / "store.db"
    stored(store, *(write(f"d.t{b}", {"x": f"d.t{a}.x"}) for a, b in sorted(pairs)))
    distance = {0: 0}
    for depth in range(1, 9):
        distance |= {b: depth for a, b in pairs if a in distance and b not in distance}
    found = [(step.name, step.depth) for step in bridge.downstream("d.t0.x", store=store)]
    assert sorted(found) == sorted((f"d.t{n}.x", d) for n, d in distance.items() if n)
    for n, depth in list(distance.items())[1:]:
        back = {step.name: step.depth for step in bridge.upstream(f"d.t{n}", store=store)}
        assert back["d.t0"] == depth
