"""Column lineage against the labelled corpus, with all the listeners in one driver."""

import re
import time
from collections import Counter, defaultdict
from contextlib import ExitStack

from benchmarks.peers import contenders, corpus, peer_edges, report
from benchmarks.peers.contenders import OURS
from spark_atlas_bridge.store import Store
from tests.support import driver as remote

_VIEW = re.compile(r"CREATE VIEW (\S+)")
_EDGES_SINCE = """
SELECT target.name || '.' || flows.target, source.name || '.' || sources.name
FROM flows
JOIN sources ON (sources.process, sources.flow) = (flows.process, flows.key)
JOIN processes ON processes.id = flows.process
JOIN datasets target ON target.id = processes.output
JOIN datasets source ON source.id = sources.dataset
WHERE flows.last_run >= ?
"""
_CASE = """
from pyspark.errors import PySparkException

session = spark.newSession()
spark._jvm.SparkSession.setActiveSession(session._jsparkSession)
try:
    for text in texts:
        session.sql(text)
    result = True
except PySparkException:
    result = False
spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty(600_000)
attach(spark).flush()
"""


def compare(options):
    rows = []
    with ExitStack() as stack:
        ours, *peers = (stack.enter_context(make()) for make in [contenders.ours, *options.peers()])
        under_all = contenders.spark_under([ours, *peers], options.java_options, hive=True)
        spark = stack.enter_context(under_all)
        driver = stack.enter_context(remote.started(spark))
        for each in filter(None, (corpus.etl(), corpus.tpc())):
            assert driver.run(_CASE, texts=each.schema)
            cases = _comparable(each)
            scores = defaultdict(Counter)
            for case in cases[: max(round(len(cases) * options.scale), 1)]:
                for name, edges in _answers(case, driver, spark.store, peers).items():
                    scores[name] += _score(case, edges)
                    if options.verbose:
                        _explain(name, case, edges)
            rows += [_row(each, name, score) for name, score in scores.items()]
        driver.run("spark.stop()")
    header = ["Corpus", "Listener", "All edges right", "Precision", "Recall", "With a wrong edge"]
    report.table("Column edges, on the cases that this Spark runs", header, rows)
    return []


def _comparable(labelled):
    """The labels stop at a stored view. The peers look through it, which is no mistake."""
    views = {view for text in labelled.schema for view in _VIEW.findall(text)}
    return [case for case in labelled.cases if not views & {*case["inputs"], *case["outputs"]}]


def _answers(case, driver, store, peers):
    for peer in peers:
        peer.take_requests()
    start = int(time.time() * 1000)
    if not driver.run(_CASE, texts=case["sql"]):
        return {}
    return {OURS: _our_edges(store, start), **{peer.name: peer_edges.sent(peer) for peer in peers}}


def _our_edges(path, since):
    with Store(path) as store:
        return set(map(tuple, store.database.rows(_EDGES_SINCE, since)))


def _labelled(case):
    return {(target, source) for target, sources in case["columns"].items() for source in sources}


def _score(case, edges):
    wanted = _labelled(case)
    return Counter(
        cases=1,
        exact=int(edges == wanted),
        wrong=int(bool(edges - wanted)),
        wanted=len(wanted),
        given=len(edges),
        right=len(edges & wanted),
    )


def _explain(name, case, edges):
    wanted = _labelled(case)
    for fault, found in ("missing", wanted - edges), ("extra", edges - wanted):
        for target, source in sorted(found):
            print(f"{name}, {case['id']}: {fault} {target} <- {source}")


def _row(labelled, name, score):
    return [
        labelled.name,
        name,
        f"{score['exact']} of {score['cases']}",
        f"{score['right'] / max(score['given'], 1):.3f}",
        f"{score['right'] / score['wanted']:.3f}",
        score["wrong"],
    ]
