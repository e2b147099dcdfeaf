"""The lineage of SQL files, each a script of its own, with no Spark and no store."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence

from spark_atlas_bridge.lineage.model import Lineage
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql import Session, Site, Unreadable
from spark_atlas_bridge.sql.files import read_schemas, read_script, script_files, sourced_files

Script = tuple[str, str | Unreadable]
"""A file's path, and its text or why it has none."""

Parsed = tuple[list[str], list[Unreadable]]
"""Of one script: each write as it is shown, and the statements that could not be read."""

# Below this much SQL, starting a process costs more than it saves.
_CHARACTERS_PER_PROCESS = 200_000
_CHUNKS_PER_PROCESS = 8
# Tells SOURCE from most columns of that name, as looking closely at every file is slow.
_MAY_SOURCE = regex(r"source[ \t]+(?![,=)]|(?:as|from|string)[\s,)])")


class FileParser:
    def __init__(
        self,
        show: Callable[[Lineage], str],
        schemas: Sequence[str],
        variables: Mapping[str, str],
        database: str,
        default_fs: str,
        encoding: str,
    ) -> None:
        """`show` runs where a script is parsed, as text is cheap to send between processes."""
        self._show = show
        self._variables = variables
        self._database = database
        self._site = Site({}, {}, default_fs)
        self._encoding = encoding
        self.schema, self.schema_problems = read_schemas(
            schemas, encoding, variables, database, self._site
        )

    def read(self, paths: Sequence[str]) -> list[Script]:
        """Files as they were given, and the scripts within folders."""
        scripts = [(file, read_script(file, self._encoding)) for file in [*script_files(paths)]]
        return self._without_parts(scripts) if any(map(os.path.isdir, paths)) else scripts

    def parse_all(self, scripts: Sequence[Script], most_processes: int | None) -> Iterator[Parsed]:
        """In the order of the scripts. By default there is at most one process for each core."""
        size = sum(len(text) for _, text in scripts if isinstance(text, str))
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
        path, text = script
        if isinstance(text, Unreadable):
            return [], [text]
        shown, problems = [], []
        session = Session(self.schema.get, self._variables, self._database, self._site)
        for outcome in session.read(text, path, sourced_files(self._encoding)):
            if isinstance(outcome, Lineage):
                shown.append(self._show(outcome))
            elif isinstance(outcome, Unreadable):
                problems.append(outcome)
        return shown, problems

    def _without_parts(self, scripts: list[Script]) -> list[Script]:
        """Alone, a file that another runs by SOURCE would lack that one's USE and SET."""
        texts = [(file, text) for file, text in scripts if isinstance(text, str)]
        if not any(_MAY_SOURCE.search(text.lower()) for _, text in texts):
            return scripts
        from spark_atlas_bridge.backfill.script_order import turns

        order = turns(texts, self._variables, self._database, sourced_files(self._encoding))
        parts = {file for file, _ in texts} - {texts[turn.script][0] for turn in order}
        return [script for script in scripts if script[0] not in parts]


_worker_parsers: list[FileParser] = []  # a process gets the schema once, and not with each chunk


def _start_worker(parser: FileParser) -> None:
    _worker_parsers.append(parser)


def _parse_in_worker(script: Script) -> Parsed:
    return _worker_parsers[0].parse(script)
