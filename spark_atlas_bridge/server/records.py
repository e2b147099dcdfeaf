"""The route to which drivers post. docs/records.md describes its body."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, NamedTuple

from starlette.requests import Request

from spark_atlas_bridge.runtime import spool_files
from spark_atlas_bridge.runtime.spool_files import Header
from spark_atlas_bridge.server import bodies
from spark_atlas_bridge.server.gate import Role
from spark_atlas_bridge.server.refusal import Refusal

if TYPE_CHECKING:
    from spark_atlas_bridge.server.collector import Collector

TYPES = ("application/x-ndjson", "application/jsonl", "application/json")
_LONGEST_HEADER = 2**16
_MOST_LINES = 20_000
_MOST_BYTES_WAITING = 48 * 2**20
_SMALL = 2**16  # bytes, which are taken even then, and which are quick to go through


class Receipt(NamedTuple):
    """All of the records are on disk. One that could not be read is kept as an unread statement."""

    taken: int = 0
    repeated: int = 0
    unreadable: int = 0
    warnings: tuple[str, ...] = ()
    counts: dict[str, int] | None = None


class Posts:
    def __init__(self, collector: Collector) -> None:
        self._gate = collector.gate
        self._intake = collector.intake
        self._bodies: dict[int, bytearray] = {}

    async def take(self, request: Request) -> Receipt:
        self._gate.admit(request, Role.WRITE)
        body = bytearray()
        try:
            self._make_room(request)
            self._bodies[id(body)] = body
            await bodies.read(request, TYPES, bodies.MOST_RECORD_BYTES, body)
            return await self._store(body)
        except Refusal as refusal:
            with suppress(Refusal):
                if "probe" not in (header := _header(body)).flags:
                    self._intake.note_refusal(header, refusal)
            raise
        finally:
            self._bodies.pop(id(body), None)

    def _make_room(self, request: Request) -> None:
        headers = request.headers
        size = int(headers.get("content-length", _SMALL))
        is_small = size < _SMALL and "content-encoding" not in headers
        if not is_small and sum(map(len, self._bodies.values())) > _MOST_BYTES_WAITING:
            raise Refusal(429, "The collector is behind. Send these again later.", retry_after=2)

    async def _store(self, body: bytearray) -> Receipt:
        header = _header(body)
        if header.kind != "records":
            raise Refusal(400, "The collector takes only records. Leave changes in the spool.")
        if body.count(b"\n") > _MOST_LINES + 1:
            raise Refusal(413, f"A body may have {_MOST_LINES:,} records. Send fewer at once.")
        try:
            origin = self._intake.origin(header, is_posted=True)
            if "probe" in header.flags and not header.lines:
                return Receipt(warnings=origin.settings.problems)
            self._intake.charge(origin)
            lines = _lines(body) if len(body) < _SMALL else await asyncio.to_thread(_lines, body)
        except ValueError as error:
            raise _malformed(error) from None
        taken, repeated, unreadable, summary = await self._intake.take(origin, lines)
        counts = {k: n for k, n in asdict(summary).items() if k != "notes"} if summary else None
        return Receipt(taken, repeated, unreadable, origin.settings.problems, counts)


def _header(body: bytearray) -> Header:
    line = body[: _LONGEST_HEADER + 1].lstrip().partition(b"\n")[0]
    if len(line) > _LONGEST_HEADER:
        raise Refusal(413, f"The first line may have {_LONGEST_HEADER >> 10} KiB. Shorten it.")
    bodies.check_depth(line)
    try:
        return spool_files.read_header(bytes(line))
    except ValueError as error:
        raise _malformed(error) from None


def _lines(body: bytearray) -> list[str]:
    bodies.check_depth(body)
    return spool_files.parse(body.decode("utf-8-sig", errors="replace")).lines


def _malformed(error: ValueError) -> Refusal:
    return Refusal(400, f"The collector cannot take this post: {str(error).rstrip('.')}.")
