"""Is anything lost, or in Atlas twice, when the collector is killed at random under many senders?

Each sender is the jar's listener on real statements. Some are whole `spark-submit` drivers, and the
others are attached in turn to long-lived sessions. They share a spool on a real S3 server, which
only the collector drains. Atlas has BerkeleyDB's defaults, under which two requests can create one
name at once. Needs SAB_ATLAS_MODELS, mvn and micromamba.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support import atlas_server, driver, s3
from tests.support.atlas_fixtures import proxied
from tests.support.collected import delivering_to, posting_to
from tests.support.collector import Collector
from tests.support.spark import Spark

SESSIONS = 2
SENDERS_A_SOURCE = 8  # which meet it at about the same time, and each describe it
COLUMNS = ("id", "amount")
SPOOL = "spool"
_PATIENCE_SECONDS = 600
_SOURCE = "CREATE TABLE IF NOT EXISTS {} (id INT, amount INT) USING parquet LOCATION '{}'"
_SENDER = """
spark.sql(source)
spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
with attach(spark, job=job) as handle:
    spark.sql(write)
result = handle.status()
"""
_DRIVER = """
import sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
for statement in sys.argv[1:]:
    spark.sql(statement)
"""


def source_of(sender):
    return f"default.source{sender // SENDERS_A_SOURCE}"


def target_of(sender):
    return f"default.out{sender}"


class Site:
    def __init__(self, folder, store, collector):
        self.folder = folder
        self.tally = Counter()
        self._conf = {**store.conf, "spark.atlas.spool": f"s3a://{s3.BUCKET}/{SPOOL}"}
        self._collector = collector

    def spark(self, name, listener=True):
        spark = Spark(self.folder / name, self._conf, listener=listener, version=s3.SPARK_VERSION)
        spark.environment["AWS_EC2_METADATA_DISABLED"] = "true"
        return spark

    def start_collector(self):
        """It reads the spool with a gateway's Spark, and that Spark's settings for S3."""
        gateway = self.spark("gateway", listener=False)
        gateway.write_defaults()
        environment = {**gateway.environment, "SPARK_HOME": str(gateway.home)}
        self._collector.start(env=environment, start_new_session=True)

    def kill_at_random(self, chance, over):
        """Most of its lives are short, and some are long enough to read a spool on S3."""
        while not over.wait(chance.uniform(0.2, 3 if chance.random() < 0.8 else 15)):
            process = self._collector.process
            # The process alone, as for want of memory; or all that it started, as with its machine.
            (os.kill if chance.random() < 0.5 else os.killpg)(process.pid, signal.SIGKILL)
            process.wait()
            self.tally["kills"] += 1
            time.sleep(chance.uniform(0, 1))
            self.start_collector()

    def attach_in_turn(self, senders):
        spark = self.spark(f"session{senders[0]}", listener=False)
        spark.conf |= posting_to(self._collector)
        with driver.started(spark) as session:
            for sender in senders:
                source, write = self._statements(sender)
                counts = session.run(_SENDER, source=source, write=write, job=f"job{sender}")
                assert counts["lost"] == 0, session.said().warnings
                self.tally["spooled" if counts["spooled"] else "posted"] += 1
            assert not [each for each in session.said().warnings if "write the spool" in each]

    def submit_in_turn(self, senders):
        for sender in senders:
            spark = self.spark(f"driver{sender}")
            spark.conf |= {**posting_to(self._collector), "spark.atlas.job": f"job{sender}"}
            (line,) = spark.submit(_DRIVER, *self._statements(sender)).closing_lines
            assert "lost" not in line, line
            self.tally["spooled" if "saved to the spool" in line else "posted"] += 1

    def _statements(self, sender):
        source, place = source_of(sender), self.folder / source_of(sender)
        place.mkdir(exist_ok=True)
        query = f"SELECT id, amount + {sender} AS amount FROM {source}"
        write = f"CREATE TABLE {target_of(sender)} USING parquet AS {query}"
        return _SOURCE.format(source, place), write


def storm(site, store, senders, whole, seed):
    """The kills go on until the spool is empty, so that they also cut its draining short."""
    attached = [sender for sender in senders if sender not in whole]
    over, start = threading.Event(), time.monotonic()
    with ThreadPoolExecutor(SESSIONS + 2) as pool:
        killing = pool.submit(site.kill_at_random, random.Random(seed), over)
        sending = [pool.submit(site.attach_in_turn, attached[n::SESSIONS]) for n in range(SESSIONS)]
        try:
            for each in [*sending, pool.submit(site.submit_in_turn, whole)]:
                each.result()
            print(f"{len(senders)} senders ended in {time.monotonic() - start:.0f} s")
            print(f"Files in the spool on S3 by then: {len(store.names(SPOOL))}")
            await_none(lambda: store.names(SPOOL))
            print(f"Drained after {time.monotonic() - start:.0f} s: {dict(site.tally)}", flush=True)
        finally:
            over.set()
        killing.result()


def await_none(what_is_left):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while left := what_is_left():
        assert time.monotonic() < deadline, f"still left: {left}"
        time.sleep(1)


def expected_graph(senders, whole):
    """The names, and each process's ends, as they follow from the statements."""
    graph = Counter(["default"])
    for table in {*map(source_of, senders), *map(target_of, senders)}:
        graph.update([table, *(f"{table}.{column}" for column in COLUMNS)])
    for sender in senders:
        for part in "", *(f".{column}" for column in COLUMNS):
            graph[(source_of(sender) + part,), (target_of(sender) + part,)] += 1
    # A whole driver also sees its source made over a folder, which has no name in the cluster.
    graph.update({(("?",), (source_of(sender),)) for sender in whole})
    return graph


def found_graph(atlas):
    found = Counter()
    for entity, count in atlas.graph().items():
        found[entity if isinstance(entity, str) else entity[1:]] += count  # without its title
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--senders", type=int, default=200)
    parser.add_argument("--drivers", type=int, default=4, help="how many of them are whole drivers")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    senders = range(options.senders)
    whole = senders[:: options.senders // options.drivers][: options.drivers]
    writes = len(senders) + len(whole)
    with (
        tempfile.TemporaryDirectory() as name,
        s3.running(Path(name, "s3")) as store,
        atlas_server.started() as (url, _),
        proxied(url) as atlas,
    ):
        folder, spool = Path(name), f"s3a://{s3.BUCKET}/{SPOOL}"
        collector = Collector(folder, *delivering_to(atlas, folder), "--spool", spool)
        site = Site(folder, store, collector)
        site.start_collector()
        try:
            storm(site, store, senders, whole, options.seed)
            await_none(lambda: collector.ask("status")["counts"]["pending"])
            captured = collector.ask("status")["counts"]["captured"]
        finally:
            collector.stop()
        expected, found = expected_graph(senders, whole), found_graph(atlas)
    lost, extra = expected - found, found - expected
    twins = sum(count for entity, count in extra.items() if entity in expected)
    print(f"Writes in the store: {captured} (target {writes})")
    print(f"Live entities: {found.total()}, expected {expected.total()}")
    print(f"Lost {lost.total()}, extra {extra.total()}, of them twins {twins} (target 0, 0 and 0)")
    for sign, difference in ("-", lost), ("+", extra):
        for entity in list(difference)[:20]:
            print(f"  {sign} {entity}")
    return int(expected != found or captured != writes or not site.tally["spooled"])


if __name__ == "__main__":
    sys.exit(main())
