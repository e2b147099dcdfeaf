"""Running `import` as a user does, and reading back what it stored."""

import json
from typing import NamedTuple

from click.testing import CliRunner

from spark_atlas_bridge.cli import main
from spark_atlas_bridge.importers.source import PASSWORD_VARIABLE
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.datasets import identity
from tests.support.values import stored_edges


class Imported(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def summary(self):
        return json.loads(self.stdout)

    @property
    def changed(self):
        return {short(name) for name in self.summary["changed"]}

    @property
    def removed(self):
        return {short(name) for name in self.summary["removed"]}

    @property
    def problems(self):
        return {short(each["subject"]): each["message"] for each in self.summary["problems"]}


def short(name):
    """mysql://host:1/shop/orders is shop.orders, and hbase:/shop/orders the same."""
    return ".".join(name.split("/")[3 if "://" in name else 1 :]) or name


class Importer:
    """Imports that share one store. `environ` may be changed between them."""

    def __init__(self, store, password="", environ=()):
        self.store = store
        self.environ = {PASSWORD_VARIABLE: password, **dict(environ)}

    def __call__(self, *arguments, status=0, output="json"):
        words = ["import", *map(str, arguments), "--store", str(self.store), "--format", output]
        done = CliRunner().invoke(main, words, env=self.environ, catch_exceptions=False)
        assert done.exit_code == status, done.output
        password = self.environ[PASSWORD_VARIABLE]
        assert not password or password not in done.output
        return Imported(done.exit_code, done.stdout, done.stderr)

    def datasets(self):
        with Store(self.store) as store:
            described = "SELECT identity FROM datasets WHERE description IS NOT NULL"
            known = [identity(text) for (text,) in store.database.rows(described)]
            return {short(str(each)): store.datasets.get(each) for each in known}

    def lineages(self):
        with Store(self.store) as store:
            found = [process.lineage for process in store.processes.all()]
        return {short(str(lineage.output)): lineage for lineage in found}

    def edges(self):
        with Store(self.store) as store:
            return {" <- ".join(map(short, edge.split(" <- "))) for edge in stored_edges(store)}

    def holds(self, text):
        return text.encode() in self.store.read_bytes()
