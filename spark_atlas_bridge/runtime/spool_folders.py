"""Where the spool is, and its files as local ones, whichever file system holds them."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.runtime import launch
from spark_atlas_bridge.runtime.jar import build_jar
from spark_atlas_bridge.settings import Settings

_REMOTE = re.compile(r"(?!file:)[A-Za-z][A-Za-z0-9+.-]+:/")


class Folder(NamedTuple):
    name: str
    files: Path  # deleting a file here deletes it from the spool
    is_missing: bool = False  # the settings name it, but there is no such folder


def find(settings: Settings, store: Path) -> Iterator[AbstractContextManager[Folder]]:
    """The folder that was set, or else the cluster's default; and the one beside the store."""
    if is_remote(settings):
        yield _remote(settings.spool)
    elif settings.spool:
        yield _local(Path(re.sub("^file:(//)?", "", settings.spool)), named=True)
    yield _local(store.with_name(f"{store.name}-spool" if settings.store else "spool"))


def is_remote(settings: Settings) -> bool:
    return bool(_REMOTE.match(settings.spool)) or (not settings.spool and _hadoop_is_set_up())


def _hadoop_is_set_up() -> bool:
    """Whether a job here may have a default file system. Asking Spark would take seconds."""
    names = ("HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_CONF_DIR")
    folders = [Path(os.environ[name]) for name in names if os.environ.get(name)]
    if home := os.environ.get("SPARK_HOME"):
        folders.append(Path(home, "conf"))
    files = ("core-site.xml", "spark-defaults.conf", "spark-env.sh")
    return any(
        re.search(rb"fs\.default|HADOOP_CONF_DIR", path.read_bytes())
        for folder in folders
        for name in files
        if os.access(path := folder / name, os.R_OK)
    )


@contextmanager
def _local(path: Path, named: bool = False) -> Iterator[Folder]:
    """A second `flush` waits for the first, so that no statement is counted twice."""
    import fcntl

    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own fails on an unknown user)
    if not path.exists():
        yield Folder(str(path), path, is_missing=named)
        return
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield Folder(str(path), path)
    finally:
        os.close(descriptor)


@contextmanager
def _remote(address: str) -> Iterator[Folder]:
    """Through the JVM's SpoolTool. Two flushes may both take a file, as delivery is idempotent."""
    launch.require_java("A spool on a Hadoop file system")
    home = Path(os.environ.get("SPARK_HOME") or launch.installed_spark())
    submit = [home / "bin/spark-submit", "--master=local", "--deploy-mode=client"]
    with (
        tempfile.TemporaryDirectory() as copies,
        subprocess.Popen(
            [*map(str, submit), "--class=sparkatlasbridge.SpoolTool", str(build_jar()), copies],
            env={**os.environ, "SPARK_HOME": str(home)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as tool,
    ):
        assert tool.stdin and tool.stdout
        print(address, file=tool.stdin, flush=True)  # not an argument: it may hold a key
        unread: list[str] = []
        state, _, name = _await(tool.stdout, "@copied", unread).partition(" ")
        yield Folder(name, Path(copies), is_missing=bool(address) and state == "absent")
        print(file=tool.stdin, flush=True)
        _await(tool.stdout, "@deleted", unread)
    if unread:
        raise BridgeError("; ".join(unread))


def _await(output: IO[str], wanted: str, unread: list[str]) -> str:
    last = ""
    for line in output:
        kind, _, text = line.strip().partition(" ")
        if kind == wanted:
            return text
        if kind == "@failed":
            raise BridgeError(f"{text}. Check --spool, SPARK_HOME and HADOOP_CONF_DIR.")
        if kind == "@unread":
            unread.append(text)
        elif not line.startswith("\t"):
            last = line.strip()
    raise BridgeError(f"spark-submit ended early ({last}). Check SPARK_HOME and JAVA_HOME.")
