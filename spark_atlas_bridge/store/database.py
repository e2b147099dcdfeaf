"""The SQLite file: where it is, its version, transactions and locks."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from spark_atlas_bridge.errors import StoreError, Unstorable
from spark_atlas_bridge.store.schema import MIGRATIONS

_APPLICATION_ID = 0x53414231  # tells our files from other SQLite files
_BUSY_TIMEOUT = 10.0  # for a lock whose holder writes nothing
_CROWDED_TIMEOUT = 90.0  # while others keep writing; the listener allows a record two minutes
# SQLite's own wait polls ever more seldom, so newcomers would keep passing whoever came first.
_BUSY_POLL = 0.05
_FILE = Path("spark-atlas-bridge", "lineage.db")
_ABOUT_A_VALUE = (
    sqlite3.DataError,
    sqlite3.IntegrityError,
    sqlite3.InterfaceError,
    sqlite3.ProgrammingError,
)
_SHARED_FILE_SYSTEMS = ("nfs", "cifs", "smb", "ceph", "lustre", "gpfs", "afs", "fuse.")


def locate(setting: str) -> Path:
    """The store's path: the setting, the user's state directory, or a private temporary one."""
    if setting:
        try:
            return Path(setting).expanduser().absolute()
        except RuntimeError:
            raise StoreError(f"There is no home folder for {setting}. Give a full path.") from None
    try:
        path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", _FILE)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(path.parent, os.W_OK):
            return path
    except (OSError, RuntimeError):  # YARN and Kubernetes containers often have no home
        pass
    return _private_temporary_folder() / _FILE.name


def _private_temporary_folder() -> Path:
    import tempfile  # slow to import, and seldom needed

    folder = Path(tempfile.gettempdir(), f"{_FILE.parent}-{os.getuid()}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise StoreError(f"No folder for the store: {error}. Set spark.atlas.store.") from error
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise StoreError(f"{folder} is not private to this user. Set spark.atlas.store.")
    return folder


class Database:
    """One connection, for one thread at a time.

    It keeps SQLite's rollback journal: write-ahead logging corrupts a file that two hosts share,
    and home directories are often on NFS. Only a collector changes that, while it runs.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path or Path(":memory:")
        self._after_commit: list[Callable[[], None]] = []
        with self._explained():
            # Only if absent: closing any descriptor of the file drops this process's locks.
            if path and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode=0o600)
            self._connection = _connect(self.path, _BUSY_POLL)
        self.rows("PRAGMA foreign_keys = ON")
        if self._version() < len(MIGRATIONS):
            self._migrate()

    def close(self) -> None:
        self._connection.close()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        """Run a statement to its end, so that no read lock outlives the call."""
        patience = None
        while True:
            try:
                return self._connection.execute(sql, _storable(parameters)).fetchall()
            except sqlite3.Error as error:
                patience = patience or self._patience()
                if str(error) != "database is locked" or not next(patience):
                    raise self._failure(error) from error

    def _patience(self) -> Iterator[bool]:
        """Whether to try for the lock again. A crowd of writers is worth a longer wait."""
        start = changed = time.monotonic()
        version = None
        while True:
            with self._explained():
                version, earlier = self.path.stat().st_mtime_ns, version
            moment = time.monotonic()
            changed = changed if version == earlier else moment
            yield moment - changed < _BUSY_TIMEOUT and moment - start < _CROWDED_TIMEOUT

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def changed(self, sql: str, *parameters: object) -> bool:
        """Within a transaction: whether the statement added or changed a row."""
        return self._execute(sql, parameters).rowcount > 0

    def insert(self, sql: str, *parameters: object) -> int:
        """Within a transaction: the new row's id."""
        return int(self._execute(sql, parameters).lastrowid or 0)

    def _execute(self, sql: str, parameters: Sequence[object]) -> sqlite3.Cursor:
        try:
            return self._connection.execute(sql, _storable(parameters))
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction(), self._explained():
            self._connection.executemany(sql, map(_storable, rows))

    @contextmanager
    def transaction(self, keep: bool = True) -> Iterator[None]:
        """All or nothing; without `keep`, nothing. One inside another is part of the outer one."""
        if self._connection.in_transaction:
            yield
            return
        self.rows("BEGIN IMMEDIATE")
        try:
            yield
            self.rows("COMMIT" if keep else "ROLLBACK")
        finally:
            self._connection.rollback()
            actions, self._after_commit = self._after_commit, []
        for action in actions if keep else ():
            action()

    def after_commit(self, action: Callable[[], None]) -> None:
        """For a step outside SQLite that must not be taken if this transaction is undone."""
        self._after_commit.append(action)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads inside it see one state of the store. Writers wait meanwhile, so keep it short."""
        self.rows("SAVEPOINT snapshot")
        try:
            yield
        finally:
            self.rows("RELEASE snapshot")

    @contextmanager
    def lock(self, name: str, wait: float = 0) -> Iterator[bool]:
        """Try for a lock that all users of this store see, and that ends with its process."""
        with self._explained():
            connection = _connect(self.lock_file(name), wait)
        with closing(connection):
            try:
                connection.execute("PRAGMA journal_mode = OFF")
                connection.execute("BEGIN IMMEDIATE")
                taken = True
            except sqlite3.OperationalError:
                taken = False
            yield taken

    @contextmanager
    def logging_ahead(self) -> Iterator[bool]:
        """Lets readers and the writer work at once, unless the file is on a shared disk."""
        mode = "DELETE" if _is_on_shared_disk(self.path) else "WAL"
        try:
            yield self.value(f"PRAGMA journal_mode = {mode}") == "wal"
        finally:
            with suppress(StoreError):  # another program has it open, and either mode works
                self._execute("PRAGMA journal_mode = DELETE", ()).fetchall()

    def sync_each_commit(self) -> None:
        """Some builds of SQLite do not by default, when they log ahead."""
        self.rows("PRAGMA synchronous = FULL")

    def copy_to(self, other: Database) -> None:
        with self._explained():
            self._connection.backup(other._connection)

    def lock_file(self, name: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{name}.lock")

    def old_tables(self) -> list[str]:
        """Those of an earlier format, which are there until `migration` has moved their content."""
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'old_*'"
        return [name for (name,) in self.rows(f"{query} ORDER BY rowid DESC")]

    def drop_old_tables(self) -> None:
        for name in self.old_tables():
            self.rows(f"DROP TABLE {name}")

    def _version(self) -> int:
        ((version, owner, tables),) = self.rows(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        )
        if tables and owner != _APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database. Set spark.atlas.store.")
        if version > len(MIGRATIONS):
            raise StoreError(f"{self.path} was written by a newer spark-atlas-bridge. Upgrade.")
        return int(version)

    def _migrate(self) -> None:
        with self.transaction():
            version = self._version()
            for script in MIGRATIONS[version:]:
                for statement in script.split(";"):  # executescript would end the transaction
                    self.rows(statement)
            if version == 0:
                self.drop_old_tables()
            self.rows(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.rows(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> StoreError:
        return (Unstorable if isinstance(error, _ABOUT_A_VALUE) else StoreError)(
            f"The store {self.path} cannot be used: {error}. "
            "Check its disk and permissions, or set spark.atlas.store to another file."
        )


def _storable(values: Sequence[object]) -> list[object]:
    """SQLite refuses lone surrogates, which Java's strings and a job's environment can hold."""
    return [
        each.encode(errors="backslashreplace").decode()
        if isinstance(each, str) and not each.isascii()
        else each
        for each in values
    ]


def _is_on_shared_disk(path: Path) -> bool:
    try:
        mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    except (OSError, ValueError):
        return False
    kinds = {Path(point.replace(r"\040", " ")): kind for _, point, kind, *_ in mounts}
    found = (kinds[each] for each in path.resolve().parents if each in kinds)
    return next(found, "").startswith(_SHARED_FILE_SYSTEMS)


def _connect(path: Path, timeout: float) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
