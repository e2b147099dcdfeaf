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
from tests.support.values import dataset, overwrite, run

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

    def process(write):
        return stored("spark_bridge_process", f"spark://{cluster}/processes/{write.lineage.key}")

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

        deliver([Remove(run(), dataset("dw.t"), new.lineage.key), Remove(run(), dataset("dw.t"))])
        assert process(new) is stored("spark_bridge_column", f"dw.t@{cluster}#x") is None
