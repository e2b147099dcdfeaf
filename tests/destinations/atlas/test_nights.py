"""A month of a nightly pipeline, each night from a new driver with an empty store."""

from itertools import count

from spark_atlas_bridge.runtime.pipeline import Pipeline
from tests.support import hive_hook
from tests.support.values import create, drop, rename, run, write


def run_night(atlas, folder, day):
    clock, application = count(day * 86_400_000), f"application_{day}"

    def by():
        return run(next(clock), application=application)

    staging = f"stg.orders_203103{day:02}"
    events = [
        create(staging, {"shop": "raw.orders.shop", "amount": "raw.orders.amount"}, by()),
        write("mart.daily", {"total": f"{staging}.amount", "day": ""}, by(), sql=f"FROM {staging}"),
        drop(staging, by()),
        create("mart.top_tmp", {"best": "mart.daily.total"}, by()),
        rename("mart.top", "mart.top_old", by()),
        rename("mart.top_tmp", "mart.top", by()),
        drop("mart.top_old", by()),
        write("mart.report", {"best": "mart.top.best"}, by()),
    ]
    pipeline = Pipeline(atlas.settings(store=folder / f"{day}.db"), application)
    for event in events:
        pipeline.accept([event])
    summary = pipeline.close(timeout=300)
    assert (summary.pending, summary.failed) == (0, 0)


def test_thirty_nights_leave_the_entities_of_the_first(atlas, tmp_path):
    hive_hook.create_table(atlas, "mart.top", ["best"], description="A steward wrote this")
    guid = atlas.get("mart.top")["guid"]
    run_night(atlas, tmp_path, 1)
    after_first = atlas.names("Referenceable", deleted=True)
    for day in range(2, 31):
        run_night(atlas, tmp_path, day)

    assert atlas.names("Referenceable", deleted=True) == after_first
    assert atlas.names("hive_table") == ["mart.daily", "mart.report", "mart.top", "raw.orders"]
    assert atlas.column_edges("mart.daily", "mart.top", "mart.report") == {
        ("raw.orders.amount", "mart.daily.total"),
        ("mart.daily.total", "mart.top.best"),
        ("mart.top.best", "mart.report.best"),
    }
    top = atlas.get("mart.top")
    assert (top["guid"], top["attributes"]["description"]) == (guid, "A steward wrote this")
    assert atlas.processes("mart.top")[0]["customAttributes"]["lastRun"].startswith("1970-01-31")
