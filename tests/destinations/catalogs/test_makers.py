"""Our requests against the makers' own packages, which pip installs into the cache."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from spark_atlas_bridge.destinations.openmetadata import columns
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset, TableType
from tests.support.catalogs import everything
from tests.support.pip import installed
from tests.support.values import dataset, run

pytestmark = pytest.mark.servers

_SET_BY_THE_SERVER = {"id", "fullyQualifiedName", "deleted", "updatedAt"}


def faults(script, folders, requests):
    command = [sys.executable, Path(__file__).with_name("makers") / script, *folders]
    done = subprocess.run(command, input=json.dumps(requests), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return [line for line in done.stdout.splitlines() if line.startswith("FAULT")]


@pytest.mark.parametrize("version", ["1.5.15.2", "2.0.7.0"])
def test_openmetadatas_models_take_our_requests(openmetadata, version):
    folders = (
        installed(f"openmetadata-ingestion=={version}", "--no-deps"),
        installed("pydantic==2.*", "email-validator"),
    )
    of_every_type = tuple(Column(name, f"{name}(5)") for name in columns.TYPES)
    more = [Dataset(dataset(f"dw.{kind.value}"), of_every_type, kind) for kind in TableType]
    more += (
        Dataset(naming.database_table(naming.server(kind, "host"), ["t"]))
        for kind in ("redshift", "db2", "clickhouse", "snowflake", "trino")
    )
    changes = [*everything(), *(Describe(run(), each) for each in more), *everything()]
    sent = [(r.method, r.path[len("/api/v1/") :], r.json) for r in openmetadata.deliver(*changes)]
    assert {method for method, _, _ in sent} == {"POST", "PUT", "PATCH", "DELETE"}
    # A patch has no model, so what it led to is checked as if it were being created.
    sent += (
        ("POST", f"{kind}s", {k: v for k, v in entity.items() if k not in _SET_BY_THE_SERVER})
        for (kind, _), entity in openmetadata.fake.entities.items()
        if kind in ("table", "container", "topic")
    )
    edge = next(body["edge"] for _, path, body in sent if path == "lineage")
    wrong = [
        ("PUT", "lineage", {"edge": edge | {"lineageDetails": {"sqlText": ""}}}),
        ("POST", "services/databaseServices", {"name": "a", "serviceType": "HBase"}),
    ]
    first, second = faults("check_openmetadata.py", folders, [*sent, *wrong])
    assert ("sqlText" in first, "HBase" in second) == (True, True)


def test_microsofts_sdk_builds_the_same_requests(purview):
    folders = [installed("azure-purview-datamap==1.0.0b2")]
    purview.deliver(*everything())
    sent = [(request.method, request.target, request.json) for request in purview.server.requests]
    assert {method for method, _, _ in sent} == {"GET", "POST", "DELETE"}
    wrong = [("POST", "/datamap/api/atlas/v2/entity/bulk", {"entities": [{"type": "x"}]})]
    version, key = faults("check_purview.py", folders, [*sent, *wrong])
    assert ("entity/bulk is not" in version, key) == (True, "FAULT AtlasEntity has no type")
