"""Folders between drivers that know nothing of each other, and folders with dates in them."""

import json
import uuid
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.lineage import naming, rewriting
from spark_atlas_bridge.lineage.events import Truncate, Write
from spark_atlas_bridge.lineage.model import Column, Dataset, Lineage, Operation
from tests.scenarios import views
from tests.support.atlas_fixtures import faked
from tests.support.fake_atlas import FakeAtlas
from tests.support.values import create, dataset, overwrite, run, write

DAY = 86_400_000
RELEASED = Path(__file__).parents[2] / "fixtures" / "atlas" / "released.json"


def at_folder(change, **folders):
    """The write with real folders for those that `values` names."""
    lineage = change.lineage
    for name, uri in folders.items():
        lineage = rewriting.renamed(lineage, dataset(f"/{name}"), naming.path(uri))
    return replace(change, lineage=lineage)


def active(atlas):
    return views.of_atlas(atlas)._edges()


def test_columns_pass_through_two_folders_in_any_order():
    changes = [
        overwrite("/one", {"a": "ods.old.email"}, run(1, "w", certain=False)),
        overwrite("/one", {"a": "ods.cust.email", "b": "ods.cust.id"}, run(2, "w", certain=False)),
        overwrite("/two", {"c": "/one.a"}, run(3, "copy")),
        write("dw.t", {"x": "/two.c"}, run(4, "r")),
    ]
    for order in list(permutations(changes))[::2]:
        with faked(FakeAtlas()) as atlas:
            for change in order:
                connect(atlas.settings()).deliver([change])
            assert active(atlas)[1] == {("ods.cust.email", "dw.t.x")}, [e.run.at for e in order]


def test_a_reader_keeps_what_the_folder_held_then(fake_atlas):
    for change in (
        overwrite("/f", {"a": "ods.cust.email"}, run(1, "w", certain=False)),
        overwrite("/f", {"a": "ods.prod.name"}, run(3, "w", certain=False)),
        write("dw.t", {"x": "/f.a"}, run(2, "r")),
    ):
        connect(fake_atlas.settings()).deliver([change])
    assert active(fake_atlas)[1] == {("ods.cust.email", "dw.t.x")}


def test_emptying_a_table_in_one_dated_folder_ends_no_flow_into_the_others(fake_atlas):
    table = Dataset(dataset("dw.day"), (Column("a", "string"),), location="file:/f/2031/03/04")
    over = Lineage(Operation.LOCATION, table.id, (dataset("/f"),), datasets=(table,))
    for change in (
        Write(run(1), over),
        write("/f", {"a": "ods.cust.email"}, run(2)),
        Truncate(run(3), table.id),
    ):
        connect(fake_atlas.settings()).deliver([change])
    assert active(fake_atlas) == ({("ods.cust", "file:/f"), ("file:/f", "dw.day")}, set())


def test_a_thousand_columns_pass_through_a_topic(fake_atlas):
    names = [f"attribute_{number}_of_customer" for number in range(1000)]
    for change in (
        write("/t", {name: f"ods.a.{name}" for name in names}, run(1)),
        write("dw.t", {"x": f"/t.{names[-1]}"}, run(2)),
    ):
        lineage = rewriting.renamed(change.lineage, dataset("/t"), naming.kafka_topic("events"))
        connect(fake_atlas.settings()).deliver([replace(change, lineage=lineage)])
    assert active(fake_atlas)[1] == {(f"ods.a.{names[-1]}", "dw.t.x")}


@pytest.mark.parametrize(
    "root", ["hdfs://nn:8020", "s3a://{}", "gs://{}", "abfss://c@{}.dfs.core.windows.net", "file:"]
)
def test_a_folder_with_a_star_is_made_once_and_found_again(atlas, deliver, root):
    uri = f"{root}/l{{}}x/2031-03-04/orders".replace("{}", f"z{uuid.uuid4().hex[:8]}")
    assert "*" in naming.path(uri).parts
    fill = at_folder(write("/f", {"a": "/g.a"}), f=uri, g=f"{uri}_in")
    deliver(fill)
    atlas.requests.clear()
    deliver(replace(fill, run=run(2)))
    assert atlas.mutated("CREATE") == []
    (own,) = connect(atlas.settings()).own_processes()
    assert own.output.parts == naming.path(uri).parts


def night(day):
    stamp = f"2031/{day // 28 % 12 + 1:02}/{day % 28 + 1:02}"
    run_id = uuid.UUID(int=day * 7919 + 2**127)
    runs = (run((20_000 + day) * DAY + step, application=f"app_{day:04}") for step in range(9))
    folders = {"raw": f"hdfs://nn/raw/{stamp}", "out": f"hdfs://nn/runs/{run_id}/features"}
    events = [
        write("dw.orders", {"id": "/raw.id"}, next(runs)),
        write("/out", {"f": "dw.orders.id"}, next(runs)),
        overwrite("dw.scores", {"s": "/out.f"}, next(runs)),
    ]
    return [at_folder(each, **folders) for each in events]


@pytest.mark.parametrize("nights", [12, pytest.param(365, marks=pytest.mark.servers)])
def test_the_last_night_costs_what_night_two_did_and_adds_nothing(fake_atlas, nights):
    atlas, view, seen = fake_atlas, views.of_atlas(fake_atlas), {}
    for day in range(1, nights + 1):
        atlas.requests.clear()
        view.deliver(view.changes([night(day)]))
        if day in (2, 8, nights):
            size = sum(len(r.target) + len(r.body) + len(r.reply.content) for r in atlas.requests)
            seen[day] = len(atlas.requests), size, atlas.names("Referenceable", deleted=True)
    # A process keeps the times of its last few runs, so its size settles a little later.
    (requests, _, names), (_, size, _), (last_requests, last_size, last_names) = seen.values()
    assert (last_requests, last_names) == (requests, names)
    assert last_size == pytest.approx(size, rel=0.005)  # compressed times differ by a few bytes
    assert active(atlas)[1] == {("dw.orders.id", "dw.scores.s")}


def filled_by_the_first_release(atlas):
    """Replays the requests that release 0.1.0 sent for two nights, in the cluster `prod`."""
    text = RELEASED.read_text().replace("@prod", f"@{atlas.cluster}")
    for body in json.loads(text)["requests"]:
        atlas.call("POST", "entity/bulk", json=body)
    return atlas


@pytest.fixture
def released(atlas):
    atlas.cluster = "prod"  # which is hashed into the names of processes
    return filled_by_the_first_release(atlas)


only_fake = pytest.mark.parametrize("atlas", ["fake"], indirect=True)


@only_fake
def test_an_atlas_that_the_first_release_filled_gains_no_duplicate(released, deliver):
    before = released.names("Referenceable")
    deliver(
        overwrite("dw.daily", {"x": "ods.a.x", "y": "ods.a.y"}, run(3 * DAY, application="third")),
        create("dw.adhoc", {"x": "ods.a.z"}, run(3 * DAY, "shell", "third", certain=False)),
    )
    assert released.names("Referenceable") == before
    columns = {edge for edge in active(released)[1] if edge[1].startswith(("dw.daily", "dw.adhoc"))}
    assert columns == {
        ("ods.a.x", "dw.daily.x"),
        ("ods.a.y", "dw.daily.y"),
        ("ods.a.z", "dw.adhoc.x"),
    }


@only_fake
def test_an_overwrite_by_the_first_release_ends_a_late_write(released, deliver):
    deliver(write("dw.daily", {"x": "ods.late.x"}, run(DAY, "other")))
    assert {source for source, target in active(released)[0] if target == "dw.daily"} == {"ods.a"}


def test_its_dated_processes_are_marked_when_the_folded_one_is_made(atlas, deliver):
    released = filled_by_the_first_release(atlas)
    folders = {
        "raw": "hdfs://nn/raw/2031/03/06",
        "out": "hdfs://nn/runs/2031-03-06/features",
        "lake": "hdfs://nn/lake/*/orders",
        "new": "hdfs://nn/new",
        "copy": "hdfs://nn/copy/20310306",
    }
    by, changes = run(3 * DAY, application="third"), []
    for output, source in (
        ("dw.orders", "/raw"),
        ("/out", "dw.orders"),
        ("dw.all", "/lake"),
        ("/copy", "/raw"),
        ("/new", "/raw"),
    ):
        changes.append(at_folder(write(output, {"id": f"{source}.id"}, by), **folders))
    deliver(*changes)
    assert {edge for edge in active(released)[0] if "hdfs:" in str(edge)} == {
        ("hdfs://nn/raw", "dw.orders"),
        ("dw.orders", "hdfs://nn/runs/*/features"),
        ("hdfs://nn/lake/*/orders", "dw.all"),
        ("hdfs://nn/raw", "hdfs://nn/copy"),
        ("hdfs://nn/raw", "hdfs://nn/new"),
        ("hdfs://nn/raw/2031/03/05", "dw.other"),
    }
