"""The lineage of a repository's scripts, each on its own, with no Spark and no store."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.model import Lineage
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.repository import variables_file
from spark_atlas_bridge.repository.reading import Reading
from spark_atlas_bridge.repository.scripts import Script
from spark_atlas_bridge.repository.search import Found, Options, files_in, nothing_in
from spark_atlas_bridge.sql import Site, Unreadable

# Below this much SQL, starting a process costs more than it saves.
_CHARACTERS_PER_PROCESS = 200_000
_CHUNKS_PER_PROCESS = 8
# Tells SOURCE from most columns of that name, as looking closely at every file is slow.
_MAY_SOURCE = regex(r"source[ \t]+(?![,=)]|(?:as|from|string)[\s,)])")


class Parsed(NamedTuple):
    """Of one script."""

    shown: list[str]  # each write
    problems: list[Unreadable]
    statements: int


class FileParser:
    def __init__(self, show: Callable[[Lineage], str], paths: Sequence[str], options: Options):
        """`show` runs where a script is parsed, as text is cheap to send between processes."""
        self._show = show
        self._paths = paths
        self._options = options
        self._file = variables_file.find(options.var_file, paths)
        self.schema, self.schema_problems = self._reading().schemas(self._file)

    def find(self) -> Found:
        reading = self._reading()
        found = reading.find(files_in(self._paths), self._file)
        if any(map(os.path.isdir, self._paths)):
            if not found.scripts:
                raise UsageError(nothing_in(self._paths, found))
            pieces = (piece for script in found.scripts for run in script.runs for piece in run)
            if any(_MAY_SOURCE.search(piece.text.lower()) for piece in pieces):
                from spark_atlas_bridge.repository.order import Order

                parts = Order(found.scripts, self._options.database, reading.sourced).parts
                found.scripts = [each for n, each in enumerate(found.scripts) if n not in parts]
        return found

    def parse_all(self, scripts: Sequence[Script], most_processes: int | None) -> Iterator[Parsed]:
        """In the order of the scripts. By default there is at most one process for each core."""
        size = sum(script.size for script in scripts)
        most_processes = most_processes or os.cpu_count() or 1
        processes = min(most_processes, len(scripts), size // _CHARACTERS_PER_PROCESS)
        if processes < 2:
            yield from map(self.parse, scripts)
            return
        from concurrent.futures import ProcessPoolExecutor

        chunk = -(-len(scripts) // (processes * _CHUNKS_PER_PROCESS))
        with ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(self,)) as pool:
            yield from pool.map(_parse_in_worker, scripts, chunksize=chunk)

    def parse(self, script: Script) -> Parsed:
        outcomes, _, statements, _ = self._reading().one(script, self.schema.get)
        shown = [self._show(each) for each in outcomes if isinstance(each, Lineage)]
        return Parsed(
            shown, [each for each in outcomes if isinstance(each, Unreadable)], statements
        )

    def _reading(self) -> Reading:
        return Reading(self._options, Site({}, {}, self._options.default_fs))


_worker_parsers: list[FileParser] = []  # a process gets the schema once, and not with each chunk


def _start_worker(parser: FileParser) -> None:
    _worker_parsers.append(parser)


def _parse_in_worker(script: Script) -> Parsed:
    return _worker_parsers[0].parse(script)
