"""Why a statement cannot be read, and the limits past which it is refused."""

from __future__ import annotations

import gc
import sys
import threading
from typing import NamedTuple

from spark_atlas_bridge.errors import BridgeError

MAX_STATEMENT_LENGTH = 32 * 2**20
MAX_NESTING = 500
# sqlglot's pure build takes about 30 frames for each level of nesting.
_RECURSION_LIMIT = MAX_NESTING * 36


class SqlError(BridgeError):
    """A statement cannot be read. The message never quotes SQL text, which may hold a secret."""

    def __init__(self, cause: str, offset: int | None = None) -> None:
        super().__init__(cause)
        self.offset = offset  # into the statement's text


class ReaderFault(SqlError):
    """An exception that no one expected. Tests fail on it."""


class Unreadable(NamedTuple):
    """A statement that was passed over; `line` is where it starts."""

    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file or '<sql>'}:{self.line}: {self.cause}"


def too_deep(offset: int | None = None) -> SqlError:
    return SqlError(
        f"the statement nests deeper than the limit of {MAX_NESTING} levels; "
        "move inner parts into CTEs",
        offset,
    )


def check_length(length: int) -> None:
    if length > MAX_STATEMENT_LENGTH:
        raise SqlError(
            f"the statement is longer than the limit of {MAX_STATEMENT_LENGTH:,} characters; "
            "split it"
        )


class _Containment:
    """Raises the recursion limit and pauses the collector, for as long as any thread reads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readers = 0
        self._hosts_limit, self._was_collecting = 0, False

    def __enter__(self) -> None:
        with self._lock:
            if not self._readers:
                self._hosts_limit, self._was_collecting = sys.getrecursionlimit(), gc.isenabled()
                sys.setrecursionlimit(max(self._hosts_limit, _RECURSION_LIMIT))
                # While a tree grows, the collector would scan it over and over, and free nothing.
                gc.disable()
            self._readers += 1

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                sys.setrecursionlimit(self._hosts_limit)
                if self._was_collecting:
                    gc.enable()
        if isinstance(error, RecursionError):
            raise too_deep() from None
        if isinstance(error, Exception) and not isinstance(error, BridgeError):
            raise ReaderFault(
                f"the reader failed ({type(error).__name__}); check the statement's syntax, "
                "and report this if Spark accepts it"
            ) from None


_CONTAINMENT = _Containment()


def contained() -> _Containment:
    """Makes room for deep statements, and turns any failure into an error that is safe to show.

    sqlglot's parser fails in many ways on malformed text, with messages that may quote it.
    """
    return _CONTAINMENT
