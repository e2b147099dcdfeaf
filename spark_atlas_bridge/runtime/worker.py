"""The process beside the driver: it reads the listener's records, stores them and delivers."""

from __future__ import annotations

import gc
import json
import logging
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property, partial
from typing import BinaryIO

from spark_atlas_bridge.delivery import kerberos
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.ingest.application import Application
from spark_atlas_bridge.ingest.records import Records, describe_fault
from spark_atlas_bridge.lineage.events import Event
from spark_atlas_bridge.runtime.channel import Channel, Command, Warnings, one_line
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.runtime.summary import Summary
from spark_atlas_bridge.settings import Settings, load_leniently

log = logging.getLogger("spark_atlas_bridge")

_TICK_SECONDS = 1.0
_ALLOCATIONS_BETWEEN_COLLECTIONS = 30_000  # more than most statements make
# A healthy destination takes a job's last writes in this time, and then no file is made.
_CLOSING_GRACE_MILLISECONDS = 2000


class Worker:
    def __init__(self, channel: Channel, application: Application, settings: Settings) -> None:
        self._channel = channel
        self._application = application
        self._settings = settings
        self._records = Records(application, settings)
        self._stored_all = True
        self._opened = False

    @cached_property
    def _pipeline(self) -> Pipeline:
        """A store that cannot be opened is tried again at each use."""
        pipeline = Pipeline(self._settings, self._application.id)
        self._opened = True
        return pipeline

    def serve(self) -> None:
        self._tick()  # the senders start on what earlier jobs left
        while True:
            request = self._channel.receive(_TICK_SECONDS)
            if isinstance(request, Command):
                self._channel.send("done", self._answer(request))
                if request.name == "close":
                    return
            elif request:
                self._store(request)
            if self._opened and time.time() < self._channel.closing_at:
                self._tick()

    def _store(self, lines: list[str]) -> None:
        events: list[Event] = []
        read = stored = 0
        while read < len(lines) and time.time() < self._channel.closing_at:
            events += self._records.read(lines[read])
            read += 1
        if read:
            with _survived():
                self._pipeline.accept(events)
                stored = read
        self._stored_all &= stored == len(lines)
        self._channel.send("done", times=stored)
        self._channel.send("refused", times=len(lines) - stored)

    def _tick(self) -> None:
        with _survived():
            self._pipeline.tick()
            self._spool_undelivered()

    def _answer(self, command: Command) -> str:
        """The counts as JSON, and for `close` a tab and the closing line."""
        if self._opened:
            with _survived():
                if command.name == "close":
                    summary = self._close(command)
                    return f"{json.dumps(asdict(summary))}\t{one_line(str(summary))}"
                if command.name == "idle":
                    self._pipeline.idle()
                if command.name == "flush":
                    self._pipeline.flush(command.seconds_left)
                    self._spool_undelivered(exact=True)
                return json.dumps(asdict(self._pipeline.summary()))
        return "null\tthe store could not be used." if command.name == "close" else "null"

    def _close(self, command: Command) -> Summary:
        # A container may be killed outright while we wait for a slow destination.
        self._spool_undelivered(exact=True, grace=_CLOSING_GRACE_MILLISECONDS)
        complete = command.complete and self._stored_all
        summary = self._pipeline.close(command.seconds_left, complete)
        self._spool_undelivered(exact=True)
        return summary

    def _spool_undelivered(self, exact: bool = False, grace: int = 0) -> None:
        if update := self._pipeline.undelivered(exact):
            self._channel.send("undelivered", "\t".join([f"{update.kept} {grace}", *update.lines]))


@contextmanager
def _survived() -> Iterator[None]:
    try:
        yield
    except BridgeError as error:
        log.warning("%s What cannot be stored goes to the spool.", error)
    except Exception as error:
        _report(error)


def _report(error: BaseException | None) -> None:
    if error is not None:
        log.warning("Unexpected %s in the worker. Please report this.", describe_fault(error))


def _take_stdout() -> BinaryIO:
    """From here on, what a library prints or logs goes nowhere: it may quote SQL."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, sys.stdout.fileno())
    os.dup2(nowhere, sys.stderr.fileno())
    return replies


def main() -> None:
    # A reader of our own: Python aborts at exit if a thread is still reading sys.stdin.
    requests = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    application = Application(**json.loads(requests.readline()))
    settings = load_leniently(application.conf, application.environment)
    channel = Channel(requests, _take_stdout())
    log.addHandler(Warnings(channel))
    sys.excepthook = lambda _type, error, _frames: _report(error)
    threading.excepthook = lambda caught: _report(caught.exc_value)
    channel.send("ready")
    for problem in settings.problems:
        log.warning("%s", problem)
    kerberos.ask_first(partial(channel.kerberos_token, timeout=settings.request_timeout))
    channel.listen(settings.flush_timeout)
    gc.freeze()  # the modules live as long as we do, so collections need not visit them
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    Worker(channel, application, settings).serve()
