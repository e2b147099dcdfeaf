"""A process of the collector's own. It makes one object, and calls its methods as it is told.

Requests and replies are pickles, which only ever pass between us and our own parent.
"""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
from importlib import import_module
from typing import Any, BinaryIO

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.server import logs
from spark_atlas_bridge.server.refusal import Refusal

LENGTH_BYTES = 8
_ALLOCATIONS_BETWEEN_COLLECTIONS = 30_000


def framed(value: object) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(LENGTH_BYTES, "big") + data


def _receive(requests: BinaryIO) -> Any:
    """None once the parent has gone."""
    size = int.from_bytes(requests.read(LENGTH_BYTES), "big")
    data = requests.read(size)
    return pickle.loads(data) if 0 < size == len(data) else None


def main() -> None:
    # A terminal and systemd signal us too, but the parent ends its children in their order.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    logs.start()
    sys.excepthook = lambda _type, error, _frames: logs.report(error)
    module, name = sys.argv[1].rsplit(".", 1)
    kind, worker = getattr(import_module(f"{__package__}.{module}"), name), None
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    while request := _receive(sys.stdin.buffer):
        method, arguments = request
        try:
            if worker is None:
                worker, reply = kind(*arguments), None
            else:
                reply = getattr(worker, method)(*arguments)
        except (BridgeError, Refusal) as error:
            reply = error
        try:
            replies.write(framed(reply))
            replies.flush()
        except BrokenPipeError:
            break
    if hasattr(worker, "close"):
        worker.close()  # type: ignore[union-attr]
    os._exit(0)  # without waiting for a thread that a silent server holds
