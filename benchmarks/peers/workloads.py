"""Six workloads in a live driver for each listener. They take turns block by block."""

import statistics
from collections import defaultdict
from typing import NamedTuple

from benchmarks.peers import contenders, corpus, drivers, report
from benchmarks.peers.contenders import COLLECTED, NONE, OURS
from benchmarks.peers.peers import KYUUBI, OPENLINEAGE, SPLINE

NAMES = ("inserts", "tpcds", "wide", "chain", "tasks", "stream")
SHARE_OF_PEER = 0.5
# With a collector, on the workloads that are SQL: the first of these peers that sends anything.
COLLECTED_SHARES = {SPLINE: 0.5, OPENLINEAGE: 0.1}
COLLECTED_MEGABYTES = 10
_PARTS = 4  # of a workload too long to repeat
_REPEATS = 3
_IDLE = "a listener that does nothing"


class Workload(NamedTuple):
    title: str
    blocks: list[tuple]
    set_up: tuple = ("statements", [])
    with_idle_listener: bool = False


def _inserts(tag, sized):
    names = [f"insert_{tag}_{number}" for number in range(sized(200))]
    blocks = [("inserts", names[part::_PARTS]) for part in range(_PARTS)]
    return Workload(f"{len(names)} inserts, in {_PARTS} blocks", blocks, ("targets", names))


def _tpcds(tag, sized):
    if not (tpc := corpus.tpc()):
        print("Skipped TPC-DS: set SAB_CORPUS to the folder of tpc.jsonl and tpc.sql.")
        return None
    cases = [case["sql"][-1] for case in tpc.cases if case["id"].startswith("tpcds")]
    texts = [text.replace(" result.", f" result.r{tag}_", 1) for text in cases[: sized(len(cases))]]
    blocks = [
        ("statements", ["USE tpcds", *texts[p::_PARTS], "USE default"]) for p in range(_PARTS)
    ]
    set_up = ("statements", tpc.schema if tag == 0 else [])
    return Workload(f"{len(texts)} TPC-DS statements, in {_PARTS} blocks", blocks, set_up)


def _repeated(job, size, title):
    def make(tag, sized):
        blocks = [(job, f"{job}_{tag}_{number}", sized(size)) for number in range(_REPEATS)]
        return Workload(f"{title.format(sized(size))}, {_REPEATS} times", blocks)

    return make


def _tasks(tag, sized):
    count = sized(20_000)
    blocks = [("tasks", f"tasks_{tag}", count)]
    return Workload(f"a job of {count:,} tasks", blocks, with_idle_listener=True)


def _stream(tag, sized):
    batches = sized(200) // _PARTS
    blocks = [("stream", f"stream_{tag}_{part}", batches) for part in range(_PARTS)]
    return Workload(f"{batches * _PARTS} stream batches, in {_PARTS} queries", blocks)


_MAKERS = {
    "inserts": _inserts,
    "tpcds": _tpcds,
    "wide": _repeated("wide", 2000, "a write of {:,} columns"),
    "chain": _repeated("chain", 100, "a DataFrame chain {} deep"),
    "tasks": _tasks,
    "stream": _stream,
}


def compare(options):
    def sized(size):
        return max(round(size * options.scale), _PARTS)

    readings, memory = {}, {}
    makers = [contenders.no_listener, *options.ours, *options.peers()]
    with drivers.started(makers, options.java_options) as live:
        starts = {driver.name: driver.ask("cpu") for driver in live}
        for name in options.workloads:
            rounds = [_MAKERS[name](tag, sized) for tag in range(options.rounds)]
            if all(rounds):
                readings[rounds[0].title] = _take_turns(live, rounds)
                memory[rounds[0].title] = {driver.name: driver.ask("memory") for driver in live}
        dropped = {driver.name: driver.ask("dropped_events") for driver in live}
    _print_time(readings)
    _print_cost(readings)
    _print_starts(starts)
    _print_memory(memory)
    print(f"\nEvents that Spark's bus dropped: {dropped}\n")
    met = []
    for title, each in readings.items():
        met += _judge(title, each) if OURS in each else []
        met += _judge_collected(title, each, memory[title]) if COLLECTED in each else []
    return met


def _take_turns(live, rounds):
    readings = defaultdict(list, {driver.name: [] for driver in live})
    for workload in rounds:
        for driver in live:
            driver.unheard(*workload.set_up)
        for job, *arguments in workload.blocks:
            for driver in contenders.rotated(live, len(readings[NONE])):
                readings[driver.name].append(driver.measure(job, *arguments))
                if workload.with_idle_listener and driver.name == NONE:
                    table, size = arguments
                    readings[_IDLE].append(driver.idly_heard(job, f"idle_{table}", size))
    for name in readings.keys() & {OURS, COLLECTED}:
        assert all(each["bytes"] for each in readings[name]), f"{name} sent nothing"
    return readings


def _added(readings, name, *keys):
    """For each block, beyond what the driver without a listener spent on it."""
    pairs = zip(readings[name], readings[NONE], strict=True)
    return [sum(each[key] - none[key] for key in keys) for each, none in pairs]


def _milliseconds(values, digits=0):
    return report.spread((1000 * each for each in values), digits)


def _print_time(readings):
    header = ["Workload", "Listener", "Wall, s", "Until delivered, s", "CPU of all, s"]
    rows = [
        [title, name]
        + [report.spread((b[key] for b in blocks), 2) for key in ("wall", "delivered", "total")]
        for title, each in readings.items()
        for name, blocks in each.items()
    ]
    report.table("Totals for a block: median (least to most)", header, rows)


def _print_cost(readings):
    header = [
        "Workload",
        "Listener",
        "CPU, ms",
        "In the worker",
        "The collector's, beside it",
        "Bus, ms",
        "Requests",
        "Sent, kB",
    ]
    rows = [
        [
            title,
            name,
            _milliseconds(_added(each, name, "threads", "worker")),
            *(
                f"{1000 * statistics.median(block[key] for block in each[name]):,.0f}"
                for key in ("worker", "collector")
            ),
            _milliseconds((block["bus"] for block in each[name]), 1),
            report.spread(block["requests"] for block in each[name]),
            report.spread(block["bytes"] / 1000 for block in each[name]),
        ]
        for title, each in readings.items()
        for name in each
        if name != NONE
    ]
    report.table("The listener's own cost for a block: median (least to most)", header, rows)


def _print_starts(starts):
    """What a listener does while it is made runs on Spark's threads, so only the total has it."""
    header = ["Listener", "Its threads, s", "Worker, s", "Added to the total, s"]
    rows = [
        [name, *(f"{start[key] - starts[NONE][key]:.2f}" for key in ("threads", "worker", "total"))]
        for name, start in starts.items()
        if name != NONE
    ]
    report.table("CPU to start and record a first write", header, rows)


def _print_memory(memory):
    rows = [
        [
            title,
            name,
            f"{used['jvm']:.0f}",
            f"{used['jvm'] - each[NONE]['jvm']:+.1f}",
            f"{used['worker']:.0f}",
        ]
        for title, each in memory.items()
        for name, used in each.items()
    ]
    report.table("Memory, MB", ["After", "Listener", "JVM", "Added to it", "Worker"], rows)


def _judge(title, readings):
    for peer in [name for name in readings if name not in (NONE, OURS, COLLECTED, _IDLE)]:
        if not any(block["bytes"] for block in readings[peer]):
            report.unjudged(f"{title}: {peer} sent nothing")
            continue
        for measure, keys in ("CPU", ("threads", "worker")), ("bus time", ("bus",)):
            ours, theirs = (sum(_added(readings, name, *keys)) for name in (OURS, peer))
            label = f"{title}: {measure}, ours over {peer}'s"
            if (peer, measure) == (KYUUBI, "CPU"):  # it does less: it sends no tables or columns
                report.unjudged(f"{label}: {ours / theirs:.3f}, no target")
            else:
                yield report.at_most(label, ours / theirs, SHARE_OF_PEER)


def _judge_collected(title, readings, memory):
    added = sum(memory[COLLECTED].values()) - memory[NONE]["jvm"]
    label = f"{title}, with a collector"
    yield report.at_most(f"{label}: memory added to the driver", added, COLLECTED_MEGABYTES, " MB")
    peers = [name for name in COLLECTED_SHARES if any(b["bytes"] for b in readings.get(name, ()))]
    if not peers:
        report.unjudged(f"{label}: no peer to compare the CPU time with")
        return
    ours, theirs = (
        sum(_added(readings, name, "threads", "worker")) for name in (COLLECTED, peers[0])
    )
    label += f": CPU, ours over {peers[0]}'s"
    if _IDLE in readings:  # it is no SQL, and costs any listener the same
        report.unjudged(f"{label}: {ours / theirs:.3f}, no target")
    else:
        yield report.at_most(label, ours / theirs, COLLECTED_SHARES[peers[0]])
