"""The `cli` fixture."""

import json

import pytest
from click.testing import CliRunner

from spark_atlas_bridge.cli import main


class Commands:
    """The command line, on a store of this test's own."""

    def __init__(self, store):
        self.store = store
        self.environ = {}

    def __call__(self, *arguments, status=0, stdin=None):
        environ = {"SPARK_ATLAS_STORE": str(self.store), **self.environ}
        arguments = list(map(str, arguments))
        result = CliRunner().invoke(main, arguments, stdin, environ, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, **options):
        lines = self(*arguments, "--format", "json", **options).stdout.splitlines()
        return list(map(json.loads, lines))

    def edges(self):
        return {
            f"{column['target']} <- {source}"
            for process in self.json("export")
            for column in process["columns"]
            for source in column["sources"]
        }


@pytest.fixture
def cli(tmp_path):
    return Commands(tmp_path / "store.db")
