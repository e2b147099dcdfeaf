"""Retiring, renaming and removing. Every delivery is by a driver that remembers nothing."""

import random
from dataclasses import replace

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.errors import Unavailable
from spark_atlas_bridge.lineage.events import Remove, Retire
from tests.support import hive_hook
from tests.support.atlas_fixtures import faked
from tests.support.atlas_view import title
from tests.support.fake_atlas import FakeAtlas
from tests.support.values import column, dataset, overwrite, rename, run, write

OLD = {"x": "ods.a.x", "y": "ods.a.y"}
NEW = {"x": "ods.b.x"}
REWIRED = {"x": "ods.a.x", "y": "ods.a.z"}


def night(number, *flows, job="nightly", how=overwrite, certain=True):
    """All that one application delivers."""
    by = run(number * 1000, job, f"{job}-{number}", certain)
    first, *others = flows
    writes = [how("dw.t", first, by), *(write("dw.t", flow, by) for flow in others)]
    return [*writes, Retire(by, dataset("dw.t"))] if certain and how is overwrite else writes


def edges(*flows, table="dw.t"):
    return {(source, f"{table}.{name}") for flow in flows for name, source in flow.items()}


def marks(atlas, name):
    return ["superseded" in each["customAttributes"] for each in atlas.processes(name)]


def test_a_replaced_flow_is_retired_with_its_columns(atlas, deliver):
    deliver(*night(1, OLD))
    deliver(*night(2, NEW))
    assert atlas.table_edges("dw.t") == {("ods.b", "dw.t")}
    assert atlas.column_edges("dw.t") == edges(NEW)
    assert all(name.startswith("spark:") for name in atlas.mutated("DELETE"))


def test_replaced_column_lineage_is_retired_under_the_same_process(atlas, deliver):
    deliver(*night(1, OLD))
    deliver(*night(2, REWIRED))
    assert atlas.column_edges("dw.t") == edges(REWIRED)
    assert len(atlas.mutated("DELETE")) == 1


def test_flows_of_one_application_all_stay(atlas, deliver):
    for number in 1, 2:
        deliver(*night(number, OLD, REWIRED, NEW))
    assert atlas.column_edges("dw.t") == edges(OLD, REWIRED, NEW)
    assert atlas.mutated("DELETE") == []


def test_what_has_ended_is_marked_until_it_runs_again(atlas, deliver):
    deliver(*night(1, OLD, how=write))
    deliver(*night(2, REWIRED, how=write))
    assert marks(atlas, "dw.t.y") == [False, False]
    deliver(*night(3, NEW, job="other"))
    assert marks(atlas, "dw.t") == [True, False]
    assert marks(atlas, "dw.t.y") == [True, True]
    assert title(atlas.processes("dw.t")[0]) == "(superseded) # nightly: INSERT dw.t"
    deliver(*night(4, OLD, how=write))
    assert marks(atlas, "dw.t") == [False, False]
    assert marks(atlas, "dw.t.y") == [False, True]
    assert title(atlas.processes("dw.t")[0]) == "nightly #: INSERT dw.t"
    assert atlas.mutated("DELETE") == []


@pytest.mark.parametrize(
    "history",
    [
        night(1, OLD, job="other"),
        night(1, OLD, job="other") + night(2, OLD),
        night(2, OLD) + night(1, OLD, job="other"),
        night(1, OLD, certain=False),
    ],
)
def test_what_another_job_may_have_written_is_never_retired(atlas, deliver, history):
    for change in history:
        deliver(change)
    deliver(*night(3, NEW))
    assert atlas.column_edges("dw.t") == edges(OLD, NEW)
    assert marks(atlas, "dw.t") == [True, False]


def test_an_import_retires_what_it_imported_before_whatever_was_loaded_meanwhile(atlas, deliver):
    def imported(number, flow):
        return [replace(c, run=replace(c.run, application="")) for c in night(number, flow)]

    loaded = overwrite("dw.t", OLD, run(1500, "etl.sql", "", certain=False))
    for changes in imported(1, OLD), [loaded], imported(2, NEW):
        deliver(*changes)
    assert atlas.column_edges("dw.t") == edges(NEW)


def test_a_loaded_script_is_no_second_job(atlas, deliver):
    loaded = overwrite("dw.t", OLD, run(1500, "etl.sql", "", certain=False))
    for changes in [loaded], night(1, OLD), [loaded], night(2, NEW):
        deliver(*changes)
    assert atlas.column_edges("dw.t") == edges(NEW)


@pytest.mark.parametrize("newer", [NEW, REWIRED])
@pytest.mark.parametrize("together", [False, True])
def test_a_late_replay_undoes_nothing_and_revives_nothing(atlas, deliver, newer, together):
    deliver(*night(1, OLD))
    if together:
        deliver(*night(3, newer), *night(2, OLD))
    else:
        deliver(*night(3, newer))
        deliver(*night(2, OLD))
    assert atlas.column_edges("dw.t") == edges(newer)
    [process] = atlas.processes("dw.t")
    assert process["customAttributes"]["application"] == "nightly-3"


def test_a_late_append_arrives_superseded_and_stays_so(atlas, deliver):
    deliver(*night(3, NEW, job="other"))
    for number in 1, 2:
        deliver(*night(number, OLD, how=write))
        assert atlas.column_edges("dw.t") == edges(OLD, NEW)
        assert marks(atlas, "dw.t") == [False, True]


@pytest.mark.parametrize("seed", range(12))
def test_backlogs_in_any_order_end_as_if_they_had_come_in_time(seed):
    chance = random.Random(seed)
    flows, how = [OLD, NEW, REWIRED, {"x": "ods.b.z"}], chance.choice([overwrite, write])
    nights = [night(n, *chance.sample(flows, chance.randint(1, 2)), how=how) for n in range(1, 5)]
    with faked(FakeAtlas()) as calm, faked(FakeAtlas()) as late:
        for changes in nights:
            connect(calm.settings()).deliver(changes)
        while nights := [changes for changes in nights if changes]:
            connect(late.settings()).deliver([chance.choice(nights).pop(0)])
        assert late.graph() == calm.graph()


def test_plain_processes_are_retired_too():
    with faked(FakeAtlas(["spark_process", "spark_column_lineage"])) as atlas:
        for number, flow in enumerate([OLD, REWIRED, NEW], 1):
            connect(atlas.settings()).deliver(night(number, flow))
            assert atlas.column_edges("dw.t") == edges(flow)


def chain(middle, at):
    return [write(middle, OLD, run(at)), write("mart.m", {"x": f"{middle}.x"}, run(at))]


def test_a_rename_keeps_the_entities_and_the_next_run_adds_none(atlas, deliver):
    deliver(*chain("dw.t", 1))
    before = [atlas.get(name)["guid"] for name in ("dw.t", "dw.t.x")]
    deliver(rename("dw.t", "gold.u", run(2)))
    assert [atlas.get(name)["guid"] for name in ("gold.u", "gold.u.x")] == before
    assert (atlas.get("dw.t"), atlas.get("dw.t.x")) == (None, None)
    table = atlas.get("gold.u")
    assert (table["attributes"]["name"], table["attributes"]["aliases"]) == ("u", ["t"])
    assert table["relationshipAttributes"]["db"]["guid"] == atlas.get("gold")["guid"]
    assert title(atlas.processes("gold.u")[0]) == "nightly #: INSERT gold.u"
    atlas.requests.clear()
    deliver(*chain("gold.u", 3))
    assert atlas.mutated("CREATE") == atlas.mutated("DELETE") == []
    assert atlas.column_edges("gold.u", "mart.m") == edges(OLD, table="gold.u") | {
        ("gold.u.x", "mart.m.x")
    }


def test_a_rename_that_only_the_hook_saw_adds_no_process_either(atlas, deliver):
    deliver(*chain("dw.t", 1))
    hive_hook.rename_table(atlas, "dw.t", "dw.u")
    atlas.requests.clear()
    deliver(*chain("dw.u", 2))
    assert atlas.mutated("CREATE") == []


def test_a_new_table_under_the_old_name_does_not_take_the_renamed_ones_lineage(atlas, deliver):
    deliver(write("dw.t", OLD, run(1)))
    hive_hook.rename_table(atlas, "dw.t", "dw.archive")
    deliver(write("dw.t", OLD, run(2)))
    assert atlas.column_edges("dw.t", "dw.archive") == edges(OLD) | edges(OLD, table="dw.archive")
    assert atlas.processes("dw.t")[0]["guid"] != atlas.processes("dw.archive")[0]["guid"]


def test_a_rename_onto_a_table_or_from_none_copies_no_flow_that_the_store_carries(atlas, deliver):
    built = write("dw.t", OLD)
    deliver(built, write("dw.u", NEW))
    before = atlas.graph()
    deliver(replace(rename("dw.t", "dw.u"), carried=(built.lineage.key,)), rename("dw.no", "dw.v"))
    assert atlas.graph() - before == {"dw.u.y": 1, "dw.v": 1}
    assert not before - atlas.graph()


def test_a_table_that_another_driver_built_gives_its_flows_to_the_name_that_it_takes(
    atlas, deliver
):
    deliver(write("dw.t", NEW))
    guid = atlas.get("dw.t")["guid"]
    for number in 2, 4:
        deliver(overwrite("dw.t_new", OLD, run(number)))
        deliver(rename("dw.t_new", "dw.t", run(number + 1, "swap")))
    assert atlas.get("dw.t")["guid"] == guid
    assert atlas.column_edges("dw.t") == edges(NEW, OLD)
    assert marks(atlas, "dw.t") == [True, False]


def test_a_replayed_rename_does_not_undo_a_later_one(atlas, deliver):
    there, back = rename("dw.t", "dw.u", run(2)), rename("dw.u", "dw.t", run(3))
    for change in write("dw.t", OLD), there, back, there:
        deliver(change)
    assert atlas.column_edges("dw.t") == edges(OLD)


def test_a_rename_that_broke_off_is_finished(fake_atlas):
    atlas, change = fake_atlas, rename("dw.t", "dw.t2", run(2))
    connect(atlas.settings()).deliver([write("dw.t", OLD)])
    atlas.front.inject(413, when=lambda request: request.method == "POST")
    atlas.front.inject(503, when=lambda request: b'"aliases"' in request.body)
    with pytest.raises(Unavailable):
        connect(atlas.settings()).deliver([change])
    assert atlas.names("hive_column")[:2] == ["dw.t.y", "dw.t2.x"]
    connect(atlas.settings()).deliver([change])
    assert atlas.column_edges("dw.t2") == edges(OLD, table="dw.t2")


def test_repeating_a_batch_with_a_rename_does_not_revive_the_old_name(atlas, deliver):
    for _ in range(2):
        deliver(write("dw.t", OLD, run(1)), rename("dw.t", "dw.u", run(2)), write("dw.u", OLD))
    assert atlas.get("dw.t") is None
    assert len(atlas.processes("dw.u")) == 1


def test_our_processes_are_found_and_removed_also_from_a_dropped_table(atlas, deliver):
    deliver(
        *night(1, OLD), write("dw.gone", NEW, run(job="oops")), write("dw.t", NEW, run(job="oops"))
    )
    atlas.delete("dw.gone")
    found = connect(atlas.settings()).own_processes()
    assert sorted((each.job, str(each.output), *map(str, each.inputs)) for each in found) == [
        ("nightly", "dw.t", "ods.a"),
        ("oops", "dw.gone", "ods.b"),
        ("oops", "dw.t", "ods.b"),
    ]
    deliver(*(Remove(run(), each.output, each.key) for each in found if each.job == "oops"))
    assert atlas.column_edges("dw.t") == edges(OLD)
    assert len(atlas.names("Process")) == 3


@pytest.mark.servers
def test_a_tag_reaches_exactly_the_derived_columns(real_atlas):
    atlas, destination = real_atlas, connect(real_atlas.settings())
    hive_hook.create_table(atlas, "ods.a", ["x", "y", "z"])
    atlas.tag("ods.a.y", "PII")
    filtered = write("dw.filtered", {"x": "ods.a.x"}, indirect=(column("ods.a.y"),))
    onward = write("mart.m", {"x": "dw.t.x", "both": "dw.t.x dw.t.y"})
    destination.deliver([*night(1, OLD), filtered, onward])

    def tagged():
        return {name for name in atlas.names("DataSet") if atlas.tags(name)}

    assert tagged() == {"ods.a.y", "dw.t.y", "mart.m.both"}
    destination.deliver([rename("mart.m", "mart.n", run(2)), *night(2, REWIRED, how=write)])
    assert tagged() == {"ods.a.y", "dw.t.y", "mart.n.both"}
