import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from spark_atlas_bridge.store import Store
from tests.support.values import queued
from tests.upgrade.make_fixtures import FIXTURES
from tests.upgrade.released import Released

ANSWERS = json.loads((FIXTURES / "answers.json").read_text())
ADDRESS = ANSWERS["status"][0]["destinations"][0]["address"]
FOLDER = "file:/tmp/site/exports"


class OldSite:
    """The store and the spool that release 0.1.0 left. `make_fixtures` tells what its jobs did."""

    def __init__(self, store):
        self.store, self.spool = store, store.parent / "old-spool"
        self._replaced = {}
        store.write_bytes(gzip.decompress((FIXTURES / "store.db.gz").read_bytes()))

    def sql(self, statement, *parameters):
        """Without the product, so that the store stays in its format."""
        with closing(sqlite3.connect(self.store)) as connection, connection:
            return connection.execute(statement, parameters).fetchall()

    def point_at(self, atlas):
        self._replaced = {ADDRESS: atlas.url, '"prod"': f'"{atlas.cluster}"'}
        query = "UPDATE targets SET address = ?, cluster = ? WHERE cluster = 'prod'"
        self.sql(query, atlas.url, atlas.cluster)
        for old, new in self._replaced.items():
            self.sql("UPDATE holders SET route = replace(route, ?, ?)", old, new)

    def spooled(self, kind=""):
        self.spool.mkdir(exist_ok=True)
        for path in (FIXTURES / "spool").glob("*.jsonl"):
            text = path.read_text()
            for old, new in self._replaced.items():
                text = text.replace(old, new)
            if f'"kind":"{kind}' in text:
                (self.spool / path.name).write_text(text)
        return self.spool

    def pending(self):
        with Store(self.store) as store:
            return [c for each in store.outbox.backlogs() for c in queued(store, each.target)]


@pytest.fixture
def old(cli):
    return OldSite(cli.store)


@pytest.fixture(scope="package")
def released(tmp_path_factory):
    return Released(tmp_path_factory.mktemp("released"))
