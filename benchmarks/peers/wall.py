"""Wall time added to small inserts, from paired blocks.

Two JVMs differ by more than the effect, so each driver is its own baseline: its listener is on the
bus for one block of a pair and off it for the other.
"""

import random
import statistics

from benchmarks.peers import contenders, drivers, report
from benchmarks.peers.contenders import OURS

MOST_PERCENT = 2
_WARM_UP_PAIRS = 2
_RESAMPLES = 10_000


def compare(options):
    with drivers.started([contenders.ours, *options.peers()], options.java_options) as live:
        pairs = {driver.name: [] for driver in live}
        for turn in range(_WARM_UP_PAIRS + max(options.pairs, options.peer_pairs)):
            for driver in contenders.rotated(live, turn // 2):
                wanted = options.pairs if driver.name == OURS else options.peer_pairs
                if turn < _WARM_UP_PAIRS + wanted:
                    pairs[driver.name].append(_pair(driver, turn, options.block))
    pairs = {name: each[_WARM_UP_PAIRS:] for name, each in pairs.items()}
    rows = [
        [
            name,
            len(each),
            report.spread((1000 * off["wall"] / options.block for _, off in each), 1),
            *(interval(_percents(each, key)) for key in ("wall", "delivered")),
        ]
        for name, each in pairs.items()
    ]
    report.table(
        f"Pairs of {options.block} inserts: median (95% interval)",
        ["Listener", "Pairs", "An insert without it, ms", "Wall time added", "Until delivered"],
        rows,
    )
    print()
    added = statistics.median(_percents(pairs[OURS], "wall"))
    return [report.at_most("wall time added to inserts", added, MOST_PERCENT, "%")]


def _pair(driver, turn, size):
    tables = {side: [f"{side}_{turn}_{n}" for n in range(size)] for side in ("heard", "unheard")}
    driver.unheard("targets", [*tables["heard"], *tables["unheard"]])
    sides = [("heard", driver.measure), ("unheard", driver.unheard)]
    took = {side: run("inserts", tables[side]) for side, run in contenders.rotated(sides, turn)}
    assert took["heard"]["bytes"] and not took["unheard"]["bus"]
    return took["heard"], took["unheard"]


def _percents(pairs, key):
    return [100 * (on[key] / off[key] - 1) for on, off in pairs]


def interval(percents):
    """By the bootstrap."""
    chance = random.Random(0)
    resampled = (chance.choices(percents, k=len(percents)) for _ in range(_RESAMPLES))
    low, *_, high = statistics.quantiles(map(statistics.median, resampled), n=40)
    return f"{statistics.median(percents):+.1f}% ({low:+.1f} to {high:+.1f})"
