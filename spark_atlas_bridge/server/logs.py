"""The collector's log: one line on stderr for each message of ours, and nothing of a library's."""

from __future__ import annotations

import logging
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

from spark_atlas_bridge.times import now, timestamp

log = logging.getLogger("spark_atlas_bridge")

_REPEAT_AFTER = 3600.0
_MOST_REMEMBERED = 1000
_LONGEST_LINE = 2000


class _Lines(logging.Handler):
    """Two thousand jobs may have one complaint, and their names may hold anything."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()[:_LONGEST_LINE]
        if self._said.get(text, 0) > time.monotonic():
            return
        if len(self._said) >= _MOST_REMEMBERED:
            self._said.clear()
        self._said[text] = time.monotonic() + _REPEAT_AFTER
        shown = "".join(each if each.isprintable() else " " for each in text)
        with suppress(OSError):  # whoever read the log is gone, which is no reason to stop
            print(timestamp(now()), shown, file=sys.stderr, flush=True)


def start() -> None:
    """A library's messages and tracebacks are dropped, as they may quote SQL or a token."""
    logging.getLogger().handlers = [logging.NullHandler()]
    logging.captureWarnings(True)
    log.handlers = [_Lines()]
    log.setLevel(logging.INFO)
    threading.excepthook = lambda caught: report(caught.exc_value)


def report(error: BaseException | None) -> None:
    if error is not None:
        frames = traceback.extract_tb(error.__traceback__)[-3:]
        places = ", ".join(f"{Path(each.filename).name}:{each.lineno}" for each in frames)
        log.error("Unexpected %s at %s. Please report this.", type(error).__name__, places)
