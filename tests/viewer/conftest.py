from pathlib import Path

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.ingest.recording import Recording
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset, Gap, Kind
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.times import now
from tests.support import browser as browsers
from tests.support.pages import EVIL, EXPORTS
from tests.support.values import dataset, overwrite, read, run, write
from tests.support.warehouse import stored

FIXTURES = Path(__file__).parents[1] / "fixtures"
SQL = """
CREATE TABLE bare AS SELECT email FROM crm.customers;
INSERT OVERWRITE DIRECTORY 's3a://lake/2031-03-04/orders' USING parquet SELECT id FROM shop.orders;
CREATE TABLE `ünï`.`größe` AS SELECT amount AS `Maß` FROM shop.orders;
"""


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A store with fields, a cycle, a gap, a past, queries, odd names and a wide fan."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "more.sql").write_text(SQL, encoding="utf-8")
    store = folder / "store.db"
    bridge.load([FIXTURES / "warehouse", FIXTURES / "fields", folder / "more.sql"], store=store)
    start = now() - 3_600_000  # as a collector lets older facts expire

    def by(at, job="nightly"):
        return run(start + at, job)

    described = Dataset(dataset(f"d.{EVIL}"), (Column(EVIL, EVIL),), owner=EVIL, comment=EVIL)
    stored(
        store,
        write("loop.b", {"x": "loop.a.x"}, by(1), kind=Kind.HASH),
        write("loop.a", {"x": "loop.b.x"}, by(2)),
        write("gap.mid", {"x": "gap.a.x"}, by(3, "rdd_job"), gaps=(Gap("an RDD"),)),
        write("gap.out", {"x": "gap.mid.x"}, by(4)),
        overwrite("past.mid", {"x": "past.a.x"}, by(10_000)),
        overwrite("past.out", {"x": "past.mid.x"}, by(20_000)),
        overwrite("past.mid", {"x": "past.b.x"}, by(30_000)),
        *(write(f"{EXPORTS}_{end}", {"x": "gap.a.x"}, by(5)) for end in ("north", "south")),
        *(write(f"fan.t{number}", {"x": "fan.hub.x"}, by(6, "fanning")) for number in range(156)),
        write(f"d.{EVIL}", {EVIL: "d.a.x"}, by(7, EVIL), sql=EVIL, gaps=(Gap(EVIL, EVIL),)),
        Describe(by(8), described),
        write("d.a.x", {"y": "fan.t0.x"}, by(9)),  # a table with the name of a column
    )
    with Store(store) as opened:
        queries = [read("d.a.x", by(9, EVIL)), read("past.out.x", by(40_000, "dashboard"))]
        Recording(opened, Route.of(Settings()), Settings(), "app").accept(queries)
    return store


@pytest.fixture(scope="module")
def browser():
    assert browsers.program(), "Install Chromium: apt-get install chromium"
    with browsers.chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a file or an address. The test also fails on a console message or a foreign request."""
    opened = []

    def open_page(place, **options):
        opened.append(browsers.open_page(browser, place, reduced_motion="reduce", **options))
        return opened[-1][0]

    yield open_page
    for page, faults in opened:
        page.close()
        assert faults == []


@pytest.fixture
def show(visit, tmp_path):
    def open_html(html, **options):
        file = tmp_path / "page.html"
        file.write_text(html, encoding="utf-8")
        return visit(file, **options)

    return open_html
