"""Prints the dye test's figures, and each pipeline that fails.

python -m tests.dye FOLDER [PIPELINES] [SECONDS OF SPARK] [FIRST SEED]
"""

import math
import sys
import tempfile
from collections import Counter
from pathlib import Path

from spark_atlas_bridge.store import Store
from tests.dye import answers, exposures, graphs, runs
from tests.dye.oracle import Oracle


def figures(ran):
    oracle, events = Oracle(ran), graphs.events_of(ran)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "store.db")
        with Store(path) as store:
            graphs.take_in(store, events)
            graph = graphs.current_graph(store)
        counts = answers.scores(oracle, path)
        verdicts = exposures.verdicts(oracle, path)
    counts.update({name: len(places) for name, places in verdicts.items()})
    faults = {
        "pipelines that miss a copy": verdicts[exposures.MISSED],
        "pipelines that call a copy safe": verdicts[exposures.UNSAFE],
        "pipelines that lose a flow": oracle.lost(graph),
        "pipelines that keep an ended flow": oracle.stale(graph),
        "pipelines that depend on the order": graph
        ^ graphs.graph_of(graphs.shuffled_twice(events)),
    }
    if any(faults.values()):
        print(ran.database, ran, *filter(None, faults.values()), "", sep="\n")
    counts.update({name: int(bool(found)) for name, found in faults.items()})
    counts.update(pipelines=1, statements=sum("refused" not in each for each in ran.outcomes))
    return counts


def main(folder, count=2000, seconds=math.inf, first=0):
    total = Counter()
    for ran in runs.seeded(Path(folder).absolute(), int(count), float(seconds), int(first)):
        total.update(figures(ran))
    for name, number in total.items():
        print(f"{number:7,} {name}")


main(*sys.argv[1:])
