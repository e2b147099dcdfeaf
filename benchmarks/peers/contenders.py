"""A listener to compare, with the server on loopback that it posts to, and Spark under it."""

import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from spark_atlas_bridge.runtime.launch import LISTENER
from tests.support.atlas_view import AtlasView
from tests.support.collected import delivering_to, posting_to
from tests.support.collector import collecting
from tests.support.fake_atlas import FakeAtlas
from tests.support.fake_http import FakeServer
from tests.support.spark import Spark, listener_jar

SPARK_VERSION = "3.5"
# On two cores the optimizing compiler would be most of what is measured.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:+UseSerialGC -Xms1g"
_PLAIN_CHECKPOINTS = "org.apache.spark.sql.execution.streaming.FileSystemBasedCheckpointFileManager"
# Spark calls every QueryExecutionListener from a listener of this class.
_QUERY_BUS = "org.apache.spark.sql.util.ExecutionListenerBus"

NONE, OURS, COLLECTED = "no listener", "spark-atlas-bridge", "spark-atlas-bridge, collector"


@dataclass
class Contender:
    name: str
    listener: str = ""
    threads: str = ""  # how the names of its own threads begin
    jars: list = field(default_factory=list)
    conf: dict = field(default_factory=dict)
    sink: FakeServer | None = None
    java_options: str = ""
    of_queries: bool = False  # a QueryExecutionListener, not a SparkListener
    # The log's lines around its making. SparkListeners are made right after the block manager.
    start_log: tuple[str, str] = ("Initialized BlockManager", "Registered listener")
    server: psutil.Process | None = None  # our collector, which stands before the sink

    @property
    def on_bus(self):
        """The class that Spark's bus calls and times."""
        return _QUERY_BUS if self.of_queries else self.listener

    def server_cpu(self):
        """Seconds, with the processes that it has started."""
        family = [self.server, *self.server.children(recursive=True)] if self.server else []
        return sum(sum(each.cpu_times()[:4]) for each in family)

    def take_requests(self):
        """What reached the sink since the last call, but for a handshake."""
        if not self.sink:
            return []
        taken = self.sink.requests[:]
        del self.sink.requests[: len(taken)]
        return [request for request in taken if request.method != "HEAD"]


@contextmanager
def no_listener():
    yield Contender(NONE)


@contextmanager
def ours():
    with FakeServer(FakeAtlas()) as sink:
        yield ours_on(AtlasView(sink, sink.url))


@contextmanager
def collected():
    with FakeServer(FakeAtlas()) as sink, tempfile.TemporaryDirectory() as name:
        atlas, folder = AtlasView(sink, sink.url), Path(name)
        with collecting(folder, *delivering_to(atlas, folder)) as collector:
            server = psutil.Process(collector.process.pid)
            yield replace(ours_on(atlas), name=COLLECTED, conf=posting_to(collector), server=server)


MODES = {"worker": ours, "collector": collected}


def ours_on(atlas):
    threads = "spark-atlas-bridge-"
    return Contender(OURS, LISTENER, threads, [listener_jar()], atlas.conf, atlas.front)


def rotated(items, turn):
    start = turn % len(items)
    return [*items[start:], *items[:start]]


@contextmanager
def spark_under(contenders, java_options, hive=False):
    def listeners(of_queries):
        return ",".join(each.listener for each in contenders if each.of_queries == of_queries)

    conf = {
        "spark.extraListeners": listeners(of_queries=False),
        "spark.sql.queryExecutionListeners": listeners(of_queries=True),
        "spark.driver.defaultJavaOptions": java_options,
        "spark.driver.extraJavaOptions": " ".join(each.java_options for each in contenders),
        "spark.driver.memory": "2g",
        "spark.atlas.flushTimeout": "120s",
        "spark.sql.legacy.createHiveTableByDefault": str(hive).lower(),
        # Without its native library Hadoop starts a process for each file, and for each rename.
        "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
        "spark.sql.streaming.checkpointFileManagerClass": _PLAIN_CHECKPOINTS,
        "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    }
    for each in contenders:
        conf |= each.conf
    jars = [jar for each in contenders for jar in each.jars]
    with tempfile.TemporaryDirectory() as folder:
        spark = Spark(folder, conf, jars=jars, hive=hive, listener=False, version=SPARK_VERSION)
        # A site's own settings for a peer could send these events to its server.
        ambient = [name for name in spark.environment if name.startswith(("OPENLINEAGE", "SPLINE"))]
        for name in ambient:
            del spark.environment[name]
        yield spark
