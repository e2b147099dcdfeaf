"""Finds and reads SQL files."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from operator import methodcaller
from pathlib import Path

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.model import Dataset, DatasetId
from spark_atlas_bridge.sql.catalog import Site
from spark_atlas_bridge.sql.problems import SqlError, Unreadable
from spark_atlas_bridge.sql.result import Outcome
from spark_atlas_bridge.sql.session import Session, Sourced

STDIN = "-"
SUFFIXES = (".sql", ".hql", ".ddl", ".q")


def visible_files(folder: str | Path) -> list[str]:
    """At any depth, in the order of their names, and without what is hidden, such as .git."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        base = str(Path(parent, "_")).removesuffix("_")  # a Path for each file would be slow
        found += [base + name for name in names if not name.startswith(".")]
    return sorted(found, key=methodcaller("split", os.sep))


def script_files(paths: Iterable[str]) -> Iterator[str]:
    """Files as they were given, and the scripts within folders."""
    for path in paths:
        if path == STDIN or not Path(path).is_dir():
            yield path
            continue
        found = [file for file in visible_files(path) if file.lower().endswith(SUFFIXES)]
        if not found:
            raise UsageError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}")
        yield from found


def read_script(path: str, encoding: str) -> str | Unreadable:
    """Undecodable bytes do no harm in comments and literals; elsewhere the reader reports them."""
    try:
        data = sys.stdin.buffer.read() if path == STDIN else _bytes_of(path)
    except OSError as error:
        return Unreadable(path, 1, f"the file cannot be read: {error.strerror}")
    text = data.decode(encoding, errors="replace")
    if text.count("\0") > len(text) // 8:
        return Unreadable(path, 1, "this is not UTF-8 text; save it so, or pass --encoding utf-16")
    return text


def _bytes_of(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a third of the time of pathlib's
        return file.read()


def sourced_files(encoding: str) -> Sourced:
    """Lets a session follow SOURCE."""
    return partial(_sourced, encoding)


def _sourced(encoding: str, name: str, reading: tuple[str, ...]) -> tuple[str, str]:
    """From the working directory, as in Hive and spark-sql, or else from the script's folder."""
    places = (name, str(Path(reading[-1]).parent / name))
    path = next(filter(os.path.isfile, places), None)
    if path is None:
        raise SqlError("the file that SOURCE names is not there; run where its path leads to it")
    if os.path.realpath(path) in map(os.path.realpath, reading):
        raise SqlError(f"SOURCE leads back to {path}, which is being read")
    text = read_script(path, encoding)
    if isinstance(text, Unreadable):
        raise SqlError(f"in {path}: {text.cause}")
    return path, text


def run_script(session: Session, path: str, encoding: str) -> Iterable[Outcome | Unreadable]:
    text = read_script(path, encoding)
    return session.read(text, path, sourced_files(encoding)) if isinstance(text, str) else [text]


def read_schemas(
    paths: Iterable[str], encoding: str, variables: Mapping[str, str], database: str, site: Site
) -> tuple[dict[DatasetId, Dataset], list[Unreadable]]:
    """The tables that the files define, and the statements of theirs that cannot be read."""
    known: dict[DatasetId, Dataset | None] = {}
    problems = []
    for path in script_files(paths):
        session = Session(known.get, variables, database, site)
        outcomes = run_script(session, path, encoding)
        problems += [outcome for outcome in outcomes if isinstance(outcome, Unreadable)]
        known.update(session.tables)
    return {name: dataset for name, dataset in known.items() if dataset}, problems
