"""Finds and reads SQL files."""

from __future__ import annotations

import os
import sys
from functools import partial
from operator import methodcaller
from pathlib import Path

from spark_atlas_bridge.sql.problems import SqlError, Unreadable
from spark_atlas_bridge.sql.session import Sourced

STDIN = "-"
SUFFIXES = (".sql", ".hql", ".ddl", ".q")
_INSTALLED = ("__pycache__", "node_modules", "site-packages")


def visible_files(folder: str | Path) -> list[str]:
    """At any depth, in the order of their names, and without what is hidden or installed."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name not in _INSTALLED]
        base = str(Path(parent, "_")).removesuffix("_")  # a Path for each file would be slow
        found += [base + name for name in names if not name.startswith(".")]
    return sorted(found, key=methodcaller("split", os.sep))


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


def sourced_files(encoding: str, working_folder: str = "") -> Sourced:
    """Lets a session follow SOURCE."""
    return partial(_sourced, encoding, working_folder)


def _sourced(encoding: str, folder: str, name: str, reading: tuple[str, ...]) -> tuple[str, str]:
    """From the working directory, as in Hive and spark-sql, or else from the script's folder."""
    places = (str(Path(folder, name)), str(Path(reading[-1]).parent / name))
    path = next(filter(os.path.isfile, places), None)
    if path is None:
        raise SqlError("the file that SOURCE names is not there; run where its path leads to it")
    if os.path.realpath(path) in map(os.path.realpath, reading):
        raise SqlError(f"SOURCE leads back to {path}, which is being read")
    text = read_script(path, encoding)
    if isinstance(text, Unreadable):
        raise SqlError(f"in {path}: {text.cause}")
    return path, text
