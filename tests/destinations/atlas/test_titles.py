"""Atlas's lineage page shows the first 17 characters of a process's name."""

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.lineage.events import Truncate
from tests.support.atlas_view import title
from tests.support.values import create, dataset, run, write

SHOWN = 17
UNNAMED = run(job="SparkSQL::10.0.0.1", certain=False)


def titles(atlas):
    return [header["attributes"]["name"] for header in atlas.headers("Process")]


@pytest.mark.parametrize("by", [UNNAMED, run(job="model.warehouse.customer_orders_daily")])
def test_they_tell_processes_apart(fake_atlas, by):
    outputs = [f"marketing_mart.customer_{each}_by_region" for each in ("orders", "returns")]
    changes = [create(o, {"x": f"{source}.x"}, by) for o in outputs for source in ("s.a", "s.b")]
    connect(fake_atlas.settings()).deliver(changes)
    assert len({name[:SHOWN] for name in titles(fake_atlas)}) == 8


def test_they_tell_superseded_ones_apart(fake_atlas):
    changes = [write("dw.t", {"x": f"{source}.x"}) for source in ("s.a", "s.b")]
    connect(fake_atlas.settings()).deliver([*changes, Truncate(run(2), dataset("dw.t"))])
    shown = {name[:SHOWN] for name in titles(fake_atlas)}
    assert [name.split()[0] for name in shown] == ["(superseded)"] * 4


@pytest.mark.parametrize(
    ("by", "output", "expected"),
    [
        (UNNAMED, "mart.daily", "daily #: INSERT mart.daily"),
        (
            UNNAMED,
            "mart.customer_orders_weekly",
            "custo…weekly #: INSERT mart.customer_orders_weekly",
        ),
        (UNNAMED, "/lake/out.csv", "out.csv #: INSERT file:/lake/out.csv"),
        (run(job="nightly"), "mart.daily", "nightly #: INSERT mart.daily"),
        (run(job="model.shop.orders"), "mart.o", "orders #: INSERT mart.o (model.shop.orders)"),
    ],
)
def test_the_job_or_else_the_output_leads(fake_atlas, by, output, expected):
    connect(fake_atlas.settings()).deliver([write(output, {"x": "s.a.x"}, by)])
    [header] = fake_atlas.headers("spark_process")
    assert title(header) == expected
