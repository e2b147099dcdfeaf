"""The collector's parts, and their lives."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from spark_atlas_bridge.api.arguments import AMBIENT, Ambient
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.server import logs
from spark_atlas_bridge.server.children import Child
from spark_atlas_bridge.server.draining import Drain
from spark_atlas_bridge.server.gate import Gate
from spark_atlas_bridge.server.intake import Intake
from spark_atlas_bridge.server.refusal import Refusal
from spark_atlas_bridge.settings import Settings

_T = TypeVar("_T")

_QUESTIONS_AT_ONCE = 4
_MOST_QUESTIONS_WAITING = 64
_TIDYING_SECONDS = 2.0
_WAKING_SECONDS = 0.05
_COURIER_SECONDS = 120.0
_PATIENCE_SECONDS = 600.0  # beyond two turns of the spool


class Collector:
    def __init__(self, settings: Settings, gate: Gate, rate: int, spool_every: float) -> None:
        self.settings = settings
        self.gate = gate
        self.failing: list[str] = []  # the kinds of the destinations that are
        self.replies = Counter[int]()  # by status
        self._stored = asyncio.Event()
        patience = int((_PATIENCE_SECONDS + 2 * spool_every) * 1000)
        self.intake = Intake(settings, rate, patience, self.wake)
        self.drain = Drain(settings, self.intake, spool_every)
        # A question covers every cluster, whichever is the default for the jobs.
        self.ambient = Ambient(replace(settings, cluster=Settings().cluster), False)
        self._courier = Child("delivering.Courier", settings)
        self._threads = ThreadPoolExecutor(_QUESTIONS_AT_ONCE, "question")
        self._questions = 0
        self._is_stopping = asyncio.Event()

    async def ask(self, function: Callable[..., _T], /, *arguments: Any, **keywords: Any) -> _T:
        """Runs an operation of `api` on the collector's store, in a thread."""
        if self._questions >= _MOST_QUESTIONS_WAITING:
            raise Refusal(429, "The collector has too many questions. Ask again.", retry_after=1)
        context = copy_context()
        context.run(AMBIENT.set, AMBIENT.get() or self.ambient)
        call = partial(context.run, partial(function, *arguments, **keywords))
        self._questions += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, call)
        finally:
            self._questions -= 1

    def wake(self) -> None:
        """There may be something new to deliver."""
        self._stored.set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await asyncio.gather(self.intake.start(), self._courier.start())
        chores = asyncio.gather(
            self._repeat(self.intake.tidy, _TIDYING_SECONDS),
            self._repeat(self.intake.look_after_readers, _TIDYING_SECONDS / 8),
            self._repeat(self._deliver, _WAKING_SECONDS),
        )
        self.drain.start()
        try:
            yield
        finally:
            await self.drain.stop()
            self._is_stopping.set()
            self.wake()
            await chores
            await self.intake.close()
            seconds = self.settings.flush_timeout
            with suppress(BridgeError):
                if not await self._courier.call("flush", seconds, timeout=seconds + 5):
                    logs.log.warning("What is undelivered stays in the store for the next start.")
            await self._courier.close(5)
            self._threads.shutdown(wait=False, cancel_futures=True)

    async def _deliver(self) -> None:
        await self._stored.wait()
        self._stored.clear()
        self.failing = await self._courier.call("wake", timeout=_COURIER_SECONDS)

    async def _repeat(self, chore: Callable[[], Awaitable[None]], pause: float) -> None:
        while not self._is_stopping.is_set():
            try:
                await chore()
            except BridgeError as error:
                logs.log.warning("%s", error)
            except Exception as error:
                logs.report(error)
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._is_stopping.wait(), pause)
