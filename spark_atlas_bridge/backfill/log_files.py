"""The files of Spark's event logs: plain or compressed, single or rolling."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard

from spark_atlas_bridge.sql import Unreadable

LONGEST_LINE = 32 * 2**20

_ROLLING_FOLDER = "eventlog_v2_"
_PART = re.compile(r"events_(\d+)_([^.]*)")  # its number and its application
_APPLICATION_ID = re.compile(r"(events_\d+_)?(app-|application_|local-|spark-)\w")
_FIRST_EVENT = re.compile(rb'(\xef\xbb\xbf)?\s*\{.*?"Event"\s*:\s*"[\w.]*SparkListener', re.DOTALL)
_SNIFFED = 4096
_DAMAGE = (OSError, zstandard.ZstdError, zlib.error)
# Java's block streams, which no Python library reads.
_JAVA_CODECS = (".lz4", ".lzf", ".snappy")


class Line(NamedTuple):
    file: str
    number: int
    text: bytes  # cut at LONGEST_LINE


class LogFiles(NamedTuple):
    """One application's log, in order."""

    files: tuple[Path, ...]

    @property
    def lacks_start(self) -> bool:
        """Compaction keeps only the executions that were running, and parts can be deleted."""
        first = self.files[0]
        return first.suffix == ".compact" or _number(first) > 1

    def lines(
        self, advance: Callable[[int], None] = lambda size: None
    ) -> Iterator[Line | Unreadable]:
        """Ends at the first damage. `advance` is told of the bytes read from disk."""
        for expected, path in enumerate(self.files, _number(self.files[0])):
            if _number(path) != expected:
                cause = (
                    f"part {expected} of the log is missing, so this and later ones are not read"
                )
                yield Unreadable(str(path), 1, cause)
                return
            for line in _lines(path, advance):
                yield line
                if isinstance(line, Unreadable):
                    return


def identify(path: Path) -> Path | None:
    """None if it is no log. A rolling log's parts get the same, wherever they were copied."""
    path = path.absolute()
    if not (part := _PART.match(path.name)):
        return path if _is_log(path) else None
    named = path.parent.name.startswith(_ROLLING_FOLDER) or _APPLICATION_ID.match(path.name)
    return path.with_name(f"{_ROLLING_FOLDER}{part[2]}") if named or _is_log(path) else None


def in_order(parts: list[Path]) -> LogFiles:
    """A compacted file stands for all the parts up to its own number."""
    parts = sorted(parts, key=lambda path: (_number(path), path.suffix == ".compact"))
    first = max((i for i, path in enumerate(parts) if path.suffix == ".compact"), default=0)
    return LogFiles(tuple(parts[first:]))


def _is_log(path: Path) -> bool:
    """By its first event, or else by a name that only Spark gives."""
    if _codec(path) in (*_JAVA_CODECS, ".zstd") and _APPLICATION_ID.match(path.name):
        return True
    try:
        with path.open("rb") as raw:
            return bool(_FIRST_EVENT.match(_decompressed(path, raw).read(_SNIFFED)))
    except (*_DAMAGE, EOFError):
        return bool(_APPLICATION_ID.match(path.name))  # so that the fault is reported


def _number(path: Path) -> int:
    return int(found[1]) if (found := _PART.match(path.name)) else 1


def _codec(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".inprogress").removesuffix(".compact")).suffix


def _decompressed(path: Path, raw: BinaryIO) -> BinaryIO | gzip.GzipFile:
    codec = _codec(path)
    if codec in (".zstd", ".zst"):  # Spark ends a frame whenever it flushes
        frames = zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True)
        return io.BufferedReader(frames)
    return gzip.GzipFile(fileobj=raw) if codec == ".gz" else raw


def _lines(path: Path, advance: Callable[[int], None]) -> Iterator[Line | Unreadable]:
    name, number, position = str(path), 0, 0
    if (codec := _codec(path)) in _JAVA_CODECS:
        fix = "Have Spark write zstd: spark.eventLog.compression.codec=zstd"
        yield Unreadable(name, 1, f"Java's {codec[1:]} format cannot be read. {fix}")
        return
    try:
        with path.open("rb") as raw:
            stream = _decompressed(path, raw)
            while text := stream.readline(LONGEST_LINE):
                number += 1
                yield Line(name, number, text)
                while len(text) == LONGEST_LINE and not text.endswith(b"\n"):
                    text = stream.readline(LONGEST_LINE)
                if number % 1000 == 0:
                    advance(raw.tell() - position)
                    position = raw.tell()
            advance(raw.tell() - position)
    except EOFError:
        return  # gzip's word for a file that was cut short
    except _DAMAGE as error:
        yield Unreadable(name, number + 1, f"the rest of the log cannot be read: {error}")
