"""From a statement's end until a real Atlas has confirmed the last of its lineage."""

import statistics
import time
from contextlib import nullcontext
from typing import NamedTuple

from benchmarks.peers import contenders, drivers, report
from tests.support import atlas_server
from tests.support.atlas_view import AtlasView
from tests.support.fake_http import FakeServer, forwarding_to
from tests.support.spark import wait_for


def _tables(kind, count):
    return [f"{kind}_{number:02}" for number in range(count)]


MOST_SECONDS = 2
_WARM_UP = _tables("warm", 5)
# Seconds between statements, and their tables. The longer pause leaves the sender idle.
_PACES = {
    "one every 3 s": (3, _tables("slow", 7)),
    "one every second": (1, _tables("steady", 15)),
    "back to back": (0, _tables("burst", 30)),
    "back to back, again": (0, _tables("burst", 30)),  # as a nightly job does
}
_DRAIN_SECONDS = 120
_INSERTS = """
import time

result = {}
for name in names:
    time.sleep(pause)
    jobs.inserts(spark, [name])
    result[name] = time.time()
"""


class Exchange(NamedTuple):
    ended: float
    seconds: float
    saved: str


class Timed:
    """A handler that passes requests on to Atlas, and notes when it answered."""

    def __init__(self, url):
        self.exchanges = []
        self._forward = forwarding_to(url)

    def __call__(self, request):
        start = time.time()
        reply = self._forward(request)
        saved = request.body.decode() if reply.status == 200 else ""
        self.exchanges.append(Exchange(time.time(), time.time() - start, saved))
        return reply


class Paced(NamedTuple):
    delays: list[float]
    atlas_seconds: float


def compare(options):
    try:
        with atlas_server.shared_or_started() as url:
            paces = _measure(url, options)
    except atlas_server.ModelsMissingError as error:
        print(f"Skipped the real Atlas: {error}")
        return []
    rows = [
        [pace, len(delays), report.spread(delays, 2), f"{busy / len(delays):.2f}"]
        for pace, (delays, busy) in paces.items()
    ]
    header = ["Inserts", "Count", "Delay, s", "Atlas's own time for an insert, s"]
    report.table("From a statement's end to Atlas: median (least to most)", header, rows)
    print()
    return [
        report.at_most(f"lineage in Atlas, {pace}", statistics.median(delays), MOST_SECONDS, " s")
        for pace, (delays, _) in paces.items()
    ]


def _measure(url, options):
    timed = Timed(url)
    with FakeServer(timed) as front:
        atlas = AtlasView(front, url)
        ours = contenders.ours_on(atlas)
        with drivers.started([lambda: nullcontext(ours)], options.java_options) as (driver,):
            tables = {*_WARM_UP, *(name for _, names in _PACES.values() for name in names)}
            driver.unheard("targets", sorted(tables))
            _insert(driver, atlas, timed, 0, _WARM_UP)
            return {pace: _insert(driver, atlas, timed, *each) for pace, each in _PACES.items()}


def _insert(driver, atlas, timed, pause, names):
    timed.exchanges.clear()
    ends = driver.run(_INSERTS, names=names, pause=pause)
    # A flush would hurry the sender, so it is only asked how far it is.
    wait_for(lambda: not driver.ask("pending"), _DRAIN_SECONDS)
    last = f"default.{names[-1]}"
    assert ("default.source.c1", f"{last}.c0") in atlas.column_edges(last)
    delays = [
        max(each.ended for each in timed.exchanges if f"default.{name}" in each.saved) - end
        for name, end in ends.items()
    ]
    return Paced(delays, sum(each.seconds for each in timed.exchanges))
