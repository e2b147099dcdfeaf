"""Runs inside the driver: what its listener has cost so far, read through py4j."""

import time
from contextlib import contextmanager

import psutil

from spark_atlas_bridge import attach
from spark_atlas_bridge.runtime.launch import LISTENER
from tests.support.spark import workers

# Listeners of both kinds are called on this thread. Without one, there is no such thread.
_BUS_THREAD = "spark-listener-group-shared"
_IDLE_LISTENER = "org.apache.spark.SparkFirehoseListener"
_MOST_EVENTS = 2_000_000
_PATIENCE_MILLIS = 600_000


class Probe:
    def __init__(self, spark, listener, threads):
        self._spark = spark
        self._jvm = spark.sparkContext._jvm
        self._bus = spark.sparkContext._jsc.sc().listenerBus()
        self._process = psutil.Process(spark.sparkContext._gateway.proc.pid)
        self._beans = self._jvm.java.lang.management.ManagementFactory
        self._name = listener
        self._prefixes = (_BUS_THREAD, threads) if threads else (_BUS_THREAD,)
        self._handle = attach(spark) if listener == LISTENER else None
        self._is_collected = bool(self._handle and spark.conf.get("spark.atlas.collector", ""))
        self._samples = self._time_each_event()
        self._thread_names = {}

    def measure(self, job, *arguments):
        """Seconds. CPU and bus time are counted until the job's lineage has left it."""
        self.settle()
        bus, before = self._bus_seconds(), self.cpu()
        start = time.perf_counter()
        job(self._spark, *arguments)
        wall = time.perf_counter() - start
        after = self._cpu_once_posted() if self._is_collected else None
        self.settle()
        delivered = time.perf_counter() - start
        spent = {name: seconds - before[name] for name, seconds in (after or self.cpu()).items()}
        return {"wall": wall, "delivered": delivered, "bus": self._bus_seconds() - bus, **spent}

    def settle(self):
        self._bus.waitUntilEmpty(_PATIENCE_MILLIS)
        if self._handle:
            counts = self._handle.flush()
            assert not (counts["pending"] or counts["spooled"] or counts["lost"]), counts

    def _cpu_once_posted(self):
        """A job does not go on asking the collector how far it is, as `settle` does."""
        self._bus.waitUntilEmpty(_PATIENCE_MILLIS)
        self._handle.status()  # which waits for the last record's receipt
        return self.cpu()

    def pending(self):
        return self._handle.status()["pending"]

    def cpu(self):
        """Seconds since the start: of the listener's threads, its worker, and everything."""
        bean = self._beans.getThreadMXBean()
        ids = [each for each in list(bean.getAllThreadIds()) if self._is_listeners(bean, each)]
        worker = sum(sum(each.cpu_times()[:2]) for each in workers(self._process.pid))
        return {
            "threads": sum(map(bean.getThreadCpuTime, ids)) / 1e9,
            "worker": worker,
            "total": sum(self._process.cpu_times()[:2]) + worker,
        }

    def memory(self):
        """Megabytes: the JVM's live heap and its classes, and all that the worker has resident."""
        self._jvm.java.lang.System.gc()
        heap = self._beans.getMemoryMXBean().getHeapMemoryUsage().getUsed()
        pools = self._beans.getMemoryPoolMXBeans()
        classes = sum(p.getUsage().getUsed() for p in pools if p.getName() == "Metaspace")
        worker = sum(each.memory_info().rss for each in workers(self._process.pid))
        return {"jvm": (heap + classes) / 1e6, "worker": worker / 1e6}

    def dropped_events(self):
        return self._registry().counter("queue.shared.numDroppedEvents").getCount()

    @contextmanager
    def unheard(self):
        """Takes the listener off the bus."""
        self._bus.waitUntilEmpty(_PATIENCE_MILLIS)
        found = [each for each in self._bus.listeners() if each.getClass().getName() == self._name]
        for listener in found:
            self._bus.removeListener(listener)
        yield
        self._bus.waitUntilEmpty(_PATIENCE_MILLIS)
        for listener in found:
            self._bus.addToSharedQueue(listener)

    def _is_listeners(self, bean, thread):
        if thread not in self._thread_names:
            info = bean.getThreadInfo(thread)
            self._thread_names[thread] = info.getThreadName() if info else ""
        return self._thread_names[thread].startswith(self._prefixes)

    def _time_each_event(self):
        """Spark's timer for a listener keeps only a sample, so it is given room for every event."""
        metrics = self._jvm.com.codahale.metrics
        timer = self._registry().timer(f"listenerProcessingTime.{self._name}")
        samples = metrics.Histogram(metrics.SlidingWindowReservoir(_MOST_EVENTS))
        histogram = timer.getClass().getDeclaredField("histogram")
        histogram.setAccessible(True)
        histogram.set(timer, samples)
        return samples

    def _bus_seconds(self):
        events = self._samples.getCount()
        assert events <= _MOST_EVENTS
        return self._samples.getSnapshot().getMean() * events / 1e9

    def _registry(self):
        return self._bus.metrics().metricRegistry()


@contextmanager
def idle_listener(spark):
    """A probe of Spark's own do-nothing listener, which shows what any listener pays."""
    context = spark.sparkContext._jsc.sc()
    listener = getattr(spark.sparkContext._jvm, _IDLE_LISTENER)()
    context.addSparkListener(listener)
    yield Probe(spark, _IDLE_LISTENER, "")
    context.removeSparkListener(listener)
