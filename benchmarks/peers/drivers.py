"""One long-lived driver for each contender."""

from contextlib import ExitStack, contextmanager

from benchmarks.peers import contenders
from tests.support import driver as remote

_SET_UP = """
from benchmarks.peers import jobs
from benchmarks.peers.probe import Probe, idle_listener

probe = Probe(spark, listener, threads)
"""


class Driver:
    """A job is the name of a function in jobs.py, followed by its arguments."""

    def __init__(self, contender, process):
        self.contender = contender
        self.name = contender.name
        self.run = process.run
        self.run(_SET_UP, listener=contender.on_bus, threads=contender.threads)

    def ask(self, reading):
        return self.run(f"result = probe.{reading}()")

    def measure(self, job, *arguments):
        self.contender.take_requests()
        before = self.contender.server_cpu()
        reading = self.run(f"result = probe.measure(jobs.{job}, *given)", given=arguments)
        requests = self.contender.take_requests()
        sent = sum(len(request.target) + len(request.body) for request in requests)
        collector = self.contender.server_cpu() - before
        return {**reading, "requests": len(requests), "bytes": sent, "collector": collector}

    def unheard(self, job, *arguments):
        """Measures a job while the listener is off the bus."""
        code = f"with probe.unheard(): result = probe.measure(jobs.{job}, *given)"
        return self.run(code, given=arguments)

    def idly_heard(self, job, *arguments):
        """Measures a job with a listener on the bus that does nothing."""
        code = f"with idle_listener(spark) as idle: result = idle.measure(jobs.{job}, *given)"
        return {**self.run(code, given=arguments), "requests": 0, "bytes": 0, "collector": 0}


@contextmanager
def started(makers, java_options):
    with ExitStack() as stack:
        launched = []
        for make in makers:
            contender = stack.enter_context(make())
            spark = stack.enter_context(contenders.spark_under([contender], java_options))
            launched.append((contender, stack.enter_context(remote.started(spark))))
        drivers = [Driver(*each) for each in launched]
        for driver in drivers:
            sent = driver.measure("source")["bytes"]
            # Or a peer that failed to start would pass for one that has nothing to say.
            assert sent or not driver.contender.listener, f"{driver.name} sent nothing"
        yield drivers
        for driver in drivers:
            driver.run("spark.stop()")  # a worker would outlive a killed JVM, and go on writing
