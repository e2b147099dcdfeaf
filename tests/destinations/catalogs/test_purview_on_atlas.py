"""Purview's entity and type calls are Atlas's, so a real Atlas can judge ours."""

import base64
import json
import uuid
from dataclasses import replace

import pytest
import requests

from spark_atlas_bridge import settings
from spark_atlas_bridge.destinations import purview as destination
from spark_atlas_bridge.lineage.events import Describe, Remove
from spark_atlas_bridge.lineage.model import Column, Dataset
from tests.support.atlas_server import PASSWORD, USER
from tests.support.catalogs import retire
from tests.support.fake_http import FakeServer, forwarding_to
from tests.support.values import dataset, drop, overwrite, rename, run, write

pytestmark = pytest.mark.servers


def as_purview(url):
    login = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()

    def forward(request):
        target = request.target.replace("/datamap/api/atlas/", "/api/atlas/")
        headers = {**request.headers, "Authorization": login}
        return forwarding_to(url)(replace(request, target=target, headers=headers))

    return forward


def test_atlas_takes_our_types_and_keeps_the_lineage(real_atlas_url, purview):
    cluster = f"p{uuid.uuid4().hex[:10]}"

    def stored(type_name, qualified):
        reply = requests.get(
            f"{real_atlas_url}/api/atlas/v2/entity/uniqueAttribute/type/{type_name}",
            params={"attr:qualifiedName": qualified},
            auth=(USER, PASSWORD),
            timeout=60,
        )
        return reply.json().get("entity")

    def process(change):
        return stored("spark_bridge_process", f"spark://{cluster}/processes/{change.lineage.key}")

    old = overwrite("dw.t", {"x": "ods.a.x"}, run(1000, application="1"))
    new = overwrite("dw.t", {"x": "ods.b.x", "y": "ods.b.y"}, run(2000, application="2"))
    described = Describe(run(), Dataset(dataset("dw.t"), (Column("x", "bigint"),), comment="Sums"))
    with FakeServer(as_purview(real_atlas_url)) as proxy:
        conf = purview.fake.conf | {"purview.url": proxy.url, "cluster": cluster}
        deliver = destination.connect(settings.load(conf, environ={})).deliver
        deliver([old])
        assert process(old)["relationshipAttributes"]["parent"]["displayText"] == "nightly"
        deliver([new, described, retire(new)])
        proxy.requests.clear()
        deliver([new, described, retire(new)])
        assert {request.method for request in proxy.requests} == {"GET"}

        assert process(old) is None
        (mapping,) = json.loads(process(new)["attributes"]["columnMapping"])
        assert mapping["DatasetMapping"] == {
            "Source": f"ods.b@{cluster}",
            "Sink": f"dw.t@{cluster}",
        }
        assert len(mapping["ColumnMapping"]) == 2
        assert stored("spark_bridge_column", f"dw.t@{cluster}#x")["attributes"]["type"] == "bigint"

        narrow = overwrite("dw.t", {"x": "ods.b.x"}, run(3000, "other"))
        deliver([narrow])
        ended = stored("spark_bridge_process", f"spark://{cluster}/processes/{new.lineage.key}/2")
        assert (process(new)["attributes"]["superseded"], ended["attributes"]["superseded"]) == (
            False,
            True,
        )

        moved = [rename("dw.t", "dw.u", run(4000)), drop("dw.t", run(4000))]
        deliver(moved)
        assert (
            stored("spark_bridge_dataset", f"dw.t@{cluster}")["customAttributes"]["dropped"]
            == "true"
        )
        late = write("dw.t", {"z": "ods.c.z"}, run(3500, "late"))
        deliver([late])  # which the notes lead to the new name
        assert [
            process(each)["attributes"]["superseded"]
            for each in (
                new,
                late,
                write("dw.u", {"x": "ods.b.x"}),
                write("dw.u", {"z": "ods.c.z"}),
            )
        ] == [True, True, False, False]

        deliver([Remove(run(), dataset("dw.t"), new.lineage.key), Remove(run(), dataset("dw.t"))])
        assert process(new) is stored("spark_bridge_column", f"dw.t@{cluster}#x") is None
