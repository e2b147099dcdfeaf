"""SQL text as jobs that ran, each on a driver of its own with an empty store."""

import uuid
from dataclasses import replace
from itertools import count

from spark_atlas_bridge import sql
from spark_atlas_bridge.lineage.events import Run, Write
from spark_atlas_bridge.store import Store
from tests.scenarios import script, stores, views

SCHEMA = """
CREATE TABLE crm.people (id INT, email STRING, name STRING, lang STRING) USING parquet;
CREATE TABLE crm.visits (id INT, page STRING) USING parquet;
"""


class Jobs:
    """`captured` is a store that sees them all. LAKE in a statement is a folder of this test's."""

    def __init__(self, atlas, captured):
        self.captured = captured
        self.lake = f"/lake{uuid.uuid4().hex[:6]}x"
        self._atlas = atlas
        self._clock = count(script.START, 1000)
        self._tables = sql.read_schema(SCHEMA)

    def __call__(self, text, job="nightly", **settings):
        self.deliver(self.writes(text, job), **settings)

    def writes(self, text, job="nightly"):
        lineages = sql.parse(text.replace("LAKE", self.lake), self._tables)
        self._tables |= {d.id: d for each in lineages for d in each.datasets if d.columns}
        run = Run(job, 0, False, "etl", f"application_{next(self._clock)}")
        return [Write(replace(run, at=next(self._clock)), each) for each in lineages]

    def deliver(self, writes, **settings):
        with Store(self.captured) as store:
            stores.record(store, writes, self._atlas.settings())
        view = views.View(self._atlas.settings(**settings), None, False)
        view.deliver(view.changes([writes]))
