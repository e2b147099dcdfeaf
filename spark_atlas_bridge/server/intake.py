"""Takes each driver's records through the readers and the writer, a share at a time and in turn."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.runtime import batches, job_settings
from spark_atlas_bridge.runtime.batches import Batch, Origin, Record
from spark_atlas_bridge.runtime.spool_files import Header
from spark_atlas_bridge.server import logs
from spark_atlas_bridge.server.children import Child, Died
from spark_atlas_bridge.server.refusal import Refusal
from spark_atlas_bridge.server.writing import Taken
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import UNFILTERED
from spark_atlas_bridge.store.senders import Sender

_SHARE_RECORDS = 50
_SHARE_CHARACTERS = 256_000
_SHARES_IN_A_COMMIT = 32
_READERS = 2
_MOST_READERS = 4  # while the others are stuck
_STUCK_SECONDS = 1.0
_READING_SECONDS = 90.0  # a reader gives a record up sooner, unless native code holds it
_WRITING_SECONDS = 300.0
_BURST_SECONDS = 5
_MOST_POSTS_WAITING = 32  # of one driver
_MOST_REFUSALS_NOTED = 1000


@dataclass(slots=True)
class _Lane:
    """One driver's place in the queue, and how much it may still send."""

    allowance: float
    counted_at: float = field(default_factory=time.monotonic)
    posts: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class _Readers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._all = [Child("reading.Reader", settings) for _ in range(_READERS)]
        self._free = list(self._all)
        self._places = asyncio.Semaphore(_READERS)
        self._last_taken = 0.0
        self._waiting = 0

    async def start(self) -> None:
        await asyncio.gather(*(each.start() for each in self._all))

    async def close(self) -> None:
        await asyncio.gather(*(each.close(1) for each in self._all))

    async def resize(self) -> None:
        """Adds a reader if long records hold all of them, and ends it once it is idle."""
        is_stuck = self._waiting and time.monotonic() > self._last_taken + _STUCK_SECONDS
        if is_stuck and len(self._all) < _MOST_READERS:
            self._all.append(reader := Child("reading.Reader", self._settings))
            self._free.append(reader)
            self._places.release()
        elif len(self._free) > _READERS and not self._waiting:
            await self._places.acquire()
            self._all.remove(reader := self._free.pop(0))
            await reader.close(1)

    @asynccontextmanager
    async def one(self) -> AsyncIterator[Child]:
        self._waiting += 1
        async with self._places:
            self._waiting -= 1
            reader, self._last_taken = self._free.pop(), time.monotonic()
            try:
                yield reader
            finally:
                self._free.append(reader)


class Intake:
    """`rate` is the records a second of one driver, and `patience` is as in `Origin`."""

    def __init__(
        self, settings: Settings, rate: int, patience: int, stored: Callable[[], None]
    ) -> None:
        self.records = Counter[str]()  # by what became of them
        self.problem = ""  # why the last use of the store failed
        self._settings = settings
        self._rate = rate
        self._patience = patience
        self._stored = stored
        self._readers = _Readers(settings)
        self._writer = Child("writing.Writer", settings)
        self._lanes: dict[str, _Lane] = {}
        self._unwritten: list[tuple[Batch, asyncio.Future[Taken]]] = []
        self._writing: asyncio.Task[None] | None = None
        self._refusals: dict[Sender, tuple[int, str]] = {}

    async def start(self) -> None:
        await asyncio.gather(self._readers.start(), self._writer.start())

    async def close(self) -> None:
        await self.tidy()
        await asyncio.gather(self._readers.close(), self._writer.close(_WRITING_SECONDS))

    def origin(self, header: Header, is_posted: bool) -> Origin:
        """Raises `ValueError` if the job's settings leave in doubt what may be recorded."""
        settings, route = job_settings.as_collected(self._settings, header.application)
        is_all_ours = is_posted or job_settings.uses_collector(header.application)
        return Origin(header, settings, route, self._patience if is_all_ours else 0)

    def note_refusal(self, header: Header, refusal: Refusal) -> None:
        """For the fleet."""
        settings = job_settings.only_naming(self._settings, header.application)
        sender = Origin(header, settings, UNFILTERED).sender
        if len(self._refusals) < _MOST_REFUSALS_NOTED or sender in self._refusals:
            self._refusals[sender] = (self._refusals.get(sender, (0,))[0] + 1, refusal.text)

    def charge(self, origin: Origin) -> None:
        """Refuses a driver that is past its rate. A post counts as one more record."""
        lane, moment, burst = self._lane(origin), time.monotonic(), self._rate * _BURST_SECONDS
        lane.allowance = min(lane.allowance + (moment - lane.counted_at) * self._rate, burst)
        lane.counted_at = moment
        if lane.allowance <= 0 or lane.posts >= _MOST_POSTS_WAITING:
            raise Refusal(
                429,
                f"A driver may send {self._rate:,} records a second, in {_MOST_POSTS_WAITING} "
                "posts at once. Send these again later.",
                retry_after=int(max(-lane.allowance, 0) / self._rate) + 1,
            )
        lane.allowance -= origin.header.lines + 1

    async def take(self, origin: Origin, lines: Sequence[str]) -> Taken:
        """On return, all of them are on disk."""
        lane, shares, done = self._lane(origin), list(_shares(lines)), []
        lane.posts += 1
        try:
            async with lane.turn:
                for share in shares:
                    records = await self._read(origin, share)
                    done.append(await self._write(Batch(origin, records, share is shares[-1])))
        finally:
            lane.posts -= 1
        sums = {name: sum(getattr(each, name) for each in done) for name in Taken._fields[:3]}
        self.records.update(sums)
        return Taken(sums["taken"], sums["repeated"], sums["unreadable"], done[-1].counts)

    async def look_after_readers(self) -> None:
        await self._readers.resize()

    async def tidy(self) -> None:
        moment = time.monotonic()
        self._lanes = {
            owner: lane
            for owner, lane in self._lanes.items()
            if lane.posts
            or lane.allowance + (moment - lane.counted_at) * self._rate
            < self._rate * _BURST_SECONDS
        }
        refusals, self._refusals = self._refusals, {}
        with suppress(BridgeError):
            await self._ask_writer("tidy", refusals)

    def _lane(self, origin: Origin) -> _Lane:
        if (lane := self._lanes.get(origin.owner)) is None:
            lane = self._lanes[origin.owner] = _Lane(self._rate * _BURST_SECONDS)
        return lane

    async def _read(self, origin: Origin, lines: Sequence[str], tries: int = 2) -> list[Record]:
        if not lines:
            return []
        async with self._readers.one() as reader:
            await reader.start()  # a failure to start is no record's fault
            with suppress(Died):
                found: list[Record] = await reader.call(
                    "read", origin, lines, timeout=_READING_SECONDS
                )
                return found
        if len(lines) > 1:
            return [record for line in lines for record in await self._read(origin, [line])]
        if tries > 1:
            return await self._read(origin, lines, tries - 1)
        return [batches.unreadable(origin, lines[0], "it crashed our reader; please report this")]

    async def _write(self, batch: Batch) -> Taken:
        taken: asyncio.Future[Taken] = asyncio.get_running_loop().create_future()
        self._unwritten.append((batch, taken))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_all())
        return await asyncio.shield(taken)

    async def _write_all(self) -> None:
        """What arrives during one commit shares the next."""
        while group := list(islice(self._unwritten, _SHARES_IN_A_COMMIT)):
            del self._unwritten[: len(group)]
            try:
                results = await self._ask_writer("take", [batch for batch, _ in group])
            except Exception as error:
                for _, future in group:
                    future.set_exception(error)
            else:
                assert isinstance(results, list)
                for (_, future), result in zip(group, results, strict=True):
                    future.set_result(result)

    async def _ask_writer(self, method: str, argument: object) -> object:
        try:
            result = await self._writer.call(method, argument, timeout=_WRITING_SECONDS)
        except BridgeError as error:
            self.problem = str(error)
            logs.log.warning("%s", error)
            raise
        self.problem = ""
        self._stored()
        return result


def _shares(lines: Sequence[str]) -> Iterator[list[str]]:
    """There is always one, for the header."""
    share, size = list[str](), 0
    for line in lines:
        if share and (len(share) == _SHARE_RECORDS or size + len(line) > _SHARE_CHARACTERS):
            yield share
            share, size = [], 0
        share.append(line)
        size += len(line)
    yield share
