"""Names that change with each run are one dataset, and other names stay apart."""

import random

import pytest

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.settings.routing import Route

UUID = "3f2504e0-4f89-41d3-9a0c-0305e82c3301"
FOLDED = {
    "lake/clean": [
        "lake/clean/2031/03/04",
        "lake/clean/2031/3/4/23/part-00000-1f.snappy.parquet",
        "lake/clean/2031-03-04",
        "lake/clean/20310304/0930",
        "lake/clean/04-03-2031",
        "lake/clean/2031-03",
        "lake/clean/2031-W09",
        "lake/clean/2031-03-04T09:30:00.123Z",
        "lake/clean/2031-03-04 09%3A30%3A00",
        "lake/clean/2031-03-04_09-30-00",
        "lake/clean/2031-03-04/09:30",
        "lake/clean/20310304T093000",
        "lake/clean/20310304.csv",
        "lake/clean/scheduled__2031-03-04T00:00:00+00:00",
        "lake/clean/manual__2031-03-04T09:30:01.123456+00:00",
        "lake/clean/manual__2031-03-04T09:30:01.123456+00:00_Ab3dEf9x",
        f"lake/clean/{UUID}",
        f"lake/clean/run-{UUID.upper()}",
        f"lake/clean/run_id={UUID}",
        "lake/clean/9e107d9d372bb6826bd81d3542a419d6",
        "lake/clean/84a221a",
        "lake/clean/01ARZ3NDEKTSV4RRFFQ69G5FAV",
        "lake/clean/application_1930000000000_0042",
        "lake/clean/app-20310304093000-0007",
        "lake/clean/local-1930000000000",
        "lake/clean/1930000000",
        "lake/clean/1930000000123",
        "lake/clean/0",
        "lake/clean/batch_17",
        "lake/clean/batch17",
        "lake/clean/run_20310304_093000",
        "lake/clean/2031-03-04/country=NO/batch-3",
        "lake/clean/*/*/*",
        "lake/clean/2031-03-*",
        "lake/clean/2031/0[1-3]/*.parquet",
        "lake/clean/{a,b}",
        "lake/clean/part-*",
        "lake/clean/stages/0_StringIndexer_4f6b1c0a9d2e/data",
    ],
    "lake/*/orders": [
        "lake/2031-03-04/orders",
        f"lake/{UUID}/orders/dt=1",
        "lake/dt=2031-03-04/orders",
        "lake/dt=*/orders",
        "lake/batch_id=7/orders",
        "lake/batch_id=12345/orders",
        "lake/17/orders/2031",
        "lake/{eu,us}/orders/*",
        "lake/2031-03-0?/orders",
    ],
    "lake/*/*/*/orders": ["lake/2031/03/04/orders", "lake/year=2031/month=03/day=04/orders"],
    "in/orders_*.csv": [
        "in/orders_20310304.csv",
        "in/orders_2031-03-04.csv",
        "in/orders_20310304_093000.csv",
        "in/orders_2031*.csv",
        "in/orders_1930000000.csv",
        f"in/orders_{UUID}.csv",
    ],
    "in/orders*.csv": ["in/orders20310304.csv"],
    "in/*_orders/all": ["in/2031-03-04_orders/all"],
    "out/orders_batch_*": ["out/orders_batch_0", "out/orders_batch_112"],
    "env=prod/*/orders.csv": ["env=prod/20310304/orders.csv"],
    "env=prod/orders_*": ["env=prod/orders_20310304"],
}
KEPT = [
    "lake/v2",
    "lake/s3/2fa/orders",
    "lake/sha256",
    "lake/top_100",
    "lake/decade/facade",
    "lake/b2b/a1b2",
    "lake/iso_3166-1.csv",
    "lake/v1.2.3",
    "lake/census2020",
    "lake/runs/batch",
    "lake/v=2/orders",
    "lake/stages/first",
    "warehouse/dw.db/orders_20310304",
    "user/hive/warehouse/batch_1",
]
SPELLINGS = [(each, name) for name, spellings in FOLDED.items() for each in (name, *spellings)]


@pytest.mark.parametrize(("typed", "name"), SPELLINGS)
def test_what_changes_with_each_run_is_folded(typed, name):
    assert str(naming.path(f"hdfs://nn:8020/{typed}")) == f"hdfs://nn:8020/{name}"
    assert naming.is_whole(f"/{typed}") == (typed == "lake/clean")


@pytest.mark.parametrize("name", KEPT)
def test_other_names_stay(name):
    assert str(naming.path(f"s3a://20310304/{name}")) == f"s3a://20310304/{name}"
    assert naming.is_whole(f"/{name}/")


def test_a_folded_name_folds_to_itself():
    chance = random.Random(1)
    folders = sorted({part for typed in (*dict(SPELLINGS), *KEPT) for part in typed.split("/")})
    for _ in range(5000):
        parts = chance.choices(folders, k=chance.randint(1, 5))
        parts[0] += chance.choice(["", "_", "-"]) + chance.choice(["", *folders])
        name = naming.path("/" + "/".join(parts))
        assert naming.path(str(name)) == name, parts


def test_a_location_is_never_a_folder_that_other_tables_share():
    assert naming.location("s3://lake/snap/2031-03-04/") == "s3a://lake/snap/2031-03-04"
    assert naming.location("/lake/table=orders") == ""


@pytest.mark.parametrize(
    ("glob", "path", "is_left_out"),
    [
        ("hr/*", "hr/2031-03-04", True),
        ("in/pay_2031*", "in/pay_20310304.csv", True),
        ("2031/pay/*", "2031/pay/slips", True),
        ("hr/*", "hr2", False),
        ("2031/pay/*", "eu/pay/slips", False),
        ("2031/*", "orders", False),
    ],
)
def test_a_pattern_still_leaves_out_a_folder_that_is_folded(glob, path, is_left_out):
    route = Route((), "", exclude=(f"s3a://lake/{glob}",))
    assert bool(route.rule_against(naming.path(f"s3a://lake/{path}"))) == is_left_out
