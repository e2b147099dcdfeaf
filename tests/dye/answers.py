"""Compares what `downstream` lists among the columns a and b with where their markers lie."""

from collections import Counter
from itertools import product

import spark_atlas_bridge
from spark_atlas_bridge.answers.names import UnknownName
from tests.dye.names import short_name
from tests.dye.pipelines import COLUMNS, SOURCES

MARKERS = [f"{source}.{column}" for source, column in product(SOURCES, COLUMNS)]


def downstream(marker, store):
    """The columns that it lists as holding rows, and whether it says that there may be more."""
    try:
        walk = spark_atlas_bridge.downstream(f"src.{marker}", store=store)
    except UnknownName:
        return [], False
    warns = walk.overwritten or any(step.gaps for step in (walk.start, *walk))
    return [step.name for step in walk if not step.emptied], bool(warns)


def score(oracle, marker, listed, warns):
    """The counts, and the copies that were missed with no word of it."""
    ends = (name.rpartition(".") for name in listed)
    listed = {(short_name(dataset), column) for dataset, _, column in ends if column in COLUMNS}
    holding = oracle.copies(marker)
    copies = {each for each in holding if each[0] in oracle.holders()}
    unsaid = set() if warns else copies - listed
    found = {
        "downstream: readable copies": copies,
        "downstream: copies missed": copies - listed,
        "downstream: copies missed with no word": unsaid,
        "downstream: columns listed": listed,
        "downstream: columns listed that hold none": listed - holding,
    }
    return Counter({name: len(each) for name, each in found.items()}), sorted(unsaid)


def scores(oracle, store):
    total = Counter()
    for marker in MARKERS:
        total.update(score(oracle, marker, *downstream(marker, store))[0])
    return total
