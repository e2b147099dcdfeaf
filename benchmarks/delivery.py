"""Delivery to a real Atlas: the first time, beside two baselines, and an unchanged rerun.

Needs SAB_ATLAS_MODELS or SAB_ATLAS_URL. Every delivery of ours starts from an empty store.
"""

import argparse
import sys
import tempfile
import time

from pyapacheatlas.auth import BasicAuthentication
from pyapacheatlas.core import AtlasClient

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.runtime.pipeline import Pipeline
from tests.support import atlas_server
from tests.support.atlas_fixtures import faked, proxied
from tests.support.fake_atlas import FakeAtlas
from tests.support.values import overwrite, run

COLUMNS = 20
SOURCES = 10
BASELINE_BATCH = 1000  # the default of its `batch_dependent_entities`


def job(tables, night):
    by = run(night, application=f"night-{night}")
    return [
        overwrite(f"dw.t{n}", {f"c{c}": f"ods.s{n % SOURCES}.c{c}" for c in range(COLUMNS)}, by)
        for n in range(tables)
    ]


def ours(atlas, writes, url):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        settings = atlas.settings(url=url, store=f"{folder}/store.db")
        pipeline = Pipeline(settings, writes[0].run.application)
        pipeline.accept(writes)
        summary = pipeline.close(timeout=3600)
        assert summary.delivered == len(writes), summary
        return time.perf_counter() - start


def entities_of(atlas, writes):
    """What we would send, with guids that hold across requests: [datasets, processes]."""
    stages = [[], []]
    for request in connect(atlas.settings()).preview(writes):
        entities = request.body["entities"]
        names = {each["guid"]: each["attributes"]["qualifiedName"] for each in entities}
        for entity in entities:
            for reference in references(entity):
                if "guid" in reference:
                    reference["uniqueAttributes"] = {"qualifiedName": names[reference.pop("guid")]}
            stages[entity["typeName"].startswith("spark_")].append(entity)
    return [list({qualified(each): each for each in stage}.values()) for stage in stages]


def references(entity):
    for value in entity.get("relationshipAttributes", {}).values():
        yield from value if isinstance(value, list) else [value]


def qualified(entity):
    return entity["attributes"]["qualifiedName"]


def one_a_request(atlas, writes):
    datasets, processes = entities_of(atlas, writes)
    start = time.perf_counter()
    for entity in datasets + processes:
        atlas.save(entity)
    return time.perf_counter() - start


def pyapacheatlas(atlas, writes):
    """It keeps together what is linked by guid, so each table and each process is one group."""
    datasets, processes = entities_of(atlas, writes)
    databases = [each for each in datasets if each["typeName"] == "hive_db"]
    stages = [databases, [each for each in datasets if each["typeName"] != "hive_db"], processes]
    for stage in stages:
        guids = {qualified(each): str(-n) for n, each in enumerate(stage, 1)}
        for entity in stage:
            entity["guid"] = guids[qualified(entity)]
            for reference in references(entity):
                if guid := guids.get(reference["uniqueAttributes"]["qualifiedName"]):
                    reference["guid"] = guid
                    del reference["uniqueAttributes"]
    login = BasicAuthentication(atlas_server.USER, atlas_server.PASSWORD)
    client = AtlasClient(f"{atlas.direct}/api/atlas/v2", login)
    start = time.perf_counter()
    for stage in stages:
        client.upload_entities(stage, batch_size=BASELINE_BATCH)
    return time.perf_counter() - start


def rerun_traffic(tables):
    """Requests and columns sent. The fake takes the same requests as Atlas, and is quicker."""
    with faked(FakeAtlas()) as atlas:
        ours(atlas, job(tables, 1), atlas.url)
        atlas.requests.clear()
        ours(atlas, job(tables, 2), atlas.url)
        sent = [each for r in atlas.requests if r.body for each in r.json["entities"]]
        return len(atlas.requests), sum("column" in each["typeName"] for each in sent)


def timings(url, tables):
    def in_new_cluster(method, size):
        with proxied(url) as atlas:
            seconds = method(atlas, job(size, 1))
            assert len(atlas.column_edges(f"dw.t{size - 1}")) == COLUMNS
            return seconds

    in_new_cluster(pyapacheatlas, SOURCES)  # warms the server up
    with proxied(url) as atlas:
        first, rerun = (ours(atlas, job(tables, night), url) for night in (1, 2))
        assert len(atlas.column_edges(f"dw.t{tables - 1}")) == COLUMNS
    return (
        first,
        rerun,
        in_new_cluster(pyapacheatlas, tables),
        in_new_cluster(one_a_request, tables),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, help="written tables")
    tables = parser.parse_args().tables
    with atlas_server.shared_or_started() as url:
        first, rerun, batched, singly = timings(url, tables)
    (one, columns_of_one), (many, columns_of_many) = rerun_traffic(1), rerun_traffic(200)
    print(f"First delivery of {tables} tables of {COLUMNS} columns with lineage: {first:.1f} s")
    results = [
        (f"one entity a request: {singly:.1f} s", singly / first, ">=", 2),
        (f"pyapacheatlas's batches: {batched:.1f} s", batched / first, ">=", 1),
        (f"unchanged rerun: {rerun:.2f} s; first delivery over it", first / rerun, ">=", 10),
        ("requests in a rerun of 1 write", one, "<=", 6),
        ("requests in a rerun of 200 writes", many, "<=", 60),
        ("columns sent in those reruns", columns_of_one + columns_of_many, "<=", 0),
    ]
    missed = False
    for label, figure, relation, target in results:
        met = figure >= target if relation == ">=" else figure <= target
        missed |= not met
        print(f"  {label}: {figure:.3g} (target {relation} {target}){'' if met else '  MISSED'}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
