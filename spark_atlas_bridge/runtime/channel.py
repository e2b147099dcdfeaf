"""The worker's end of its conversation with the listener.

The listener writes one line of JSON, the `Application`, and then one request a line:

    record JSON
    status DEADLINE | flush DEADLINE | close DEADLINE COMPLETE     (epoch milliseconds, true|false)
    idle DEADLINE                                                  (nothing has run for a while)

Each request gets one reply, in order: `done`, with a command's answer, or `refused`, upon which the
listener spools the record. A reply is the line `@KIND TEXT @`, which tells it from what an
interpreter or its wrapper prints. The worker may also send at any time:

    ready | warn TEXT
    undelivered KEPT GRACE <tab> LINE <tab> ...    (see spool_copy.py; GRACE is in milliseconds)
    token NUMBER HOST

The listener answers the last out of turn, with `token NUMBER granted BASE64` or
`token NUMBER denied CAUSE`.
"""

from __future__ import annotations

import logging
import math
import os
import threading
import time
from collections import deque
from itertools import count
from queue import Empty, SimpleQueue
from typing import BinaryIO, NamedTuple

from spark_atlas_bridge.errors import LoginLapsed

# Records gather this long, to share one commit and one request to each destination.
_GATHER_SECONDS = 0.25
_BUSY_GATHER_SECONDS = 1.0  # after a batch of several, when the sender would wait as long anyway
_MOST_IN_A_BATCH = 100
_EXIT_GRACE_SECONDS = 3.0
_JVM_ENDED = "denied it has ended"


class Command(NamedTuple):
    name: str
    deadline: float  # epoch seconds
    complete: bool = False

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.time(), 0)


class Channel:
    """Reads ahead of the work, so that a busy worker still learns that its job has ended.

    The listener limits how much it sends unanswered.
    """

    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self.closing_at = math.inf
        self._requests = requests
        self._replies = replies
        self._waiting: deque[str | Command] = deque()
        self._gather = _GATHER_SECONDS
        self._arrived = threading.Event()
        self._commanded = threading.Event()
        self._sending = threading.Lock()
        self._numbers = count()
        self._token_requests: dict[str, SimpleQueue[str]] = {}
        self._jvm_has_ended = False

    def listen(self, flush_timeout: float) -> None:
        threading.Thread(target=self._read, args=(flush_timeout,), daemon=True).start()

    def receive(self, timeout: float) -> list[str] | Command:
        """The next command, or the records before it: none if `timeout` passes."""
        self._arrived.clear()
        self._commanded.clear()
        if not self._waiting and self._arrived.wait(timeout):
            self._commanded.wait(self._gather)
        records: list[str] = []
        while self._waiting and len(records) < _MOST_IN_A_BATCH:
            request = self._waiting[0]
            if isinstance(request, Command) and records:
                break
            self._waiting.popleft()
            if isinstance(request, Command):
                return request
            records.append(request)
        self._gather = _BUSY_GATHER_SECONDS if len(records) > 1 else _GATHER_SECONDS
        return records

    def send(self, kind: str, text: str = "", times: int = 1) -> None:
        reply = f"@{kind} {text} @\n".encode(errors="replace") * times
        with self._sending:
            try:
                self._replies.write(reply)
                self._replies.flush()
            except BrokenPipeError:
                pass  # the job is gone, and what it sent is still worth storing

    def kerberos_token(self, host: str, timeout: float) -> str:
        """A SPNEGO token by the driver's own login. Any thread may ask."""
        number = str(next(self._numbers))
        answers = self._token_requests[number] = SimpleQueue()
        try:
            self.send("token", f"{number} {host}")
            answer = _JVM_ENDED if self._jvm_has_ended else answers.get(timeout=timeout)
        except Empty:
            answer = "denied the KDC did not answer in time"
        finally:
            del self._token_requests[number]
        verdict, _, text = answer.strip().partition(" ")
        if verdict != "granted":
            raise LoginLapsed(
                f"The driver's JVM has none ({text}). Give Spark --principal and --keytab, or "
                "run kinit; the JVM reads /etc/krb5.conf, or the file in -Djava.security.krb5.conf."
            )
        return text

    def _read(self, flush_timeout: float) -> None:
        for line in self._requests:
            name, _, rest = line.decode().partition(" ")
            if not line.endswith(b"\n"):
                break
            if name == "record":
                self._waiting.append(rest)
                self._arrived.set()
            elif name == "token":
                number, _, answer = rest.partition(" ")
                self._token_requests.get(number, SimpleQueue()).put(answer)
            else:
                deadline, *flags = rest.split()
                self._put(Command(name, int(deadline) / 1000, flags == ["true"]))
        self._jvm_has_ended = True
        for answers in self._token_requests.copy().values():
            answers.put(_JVM_ENDED)
        # The JVM was killed. Leave time to end by ourselves within the limit.
        seconds = max(flush_timeout - _EXIT_GRACE_SECONDS, flush_timeout / 2)
        self._put(Command("close", time.time() + seconds), flush_timeout - seconds)

    def _put(self, command: Command, grace: float = _EXIT_GRACE_SECONDS) -> None:
        if command.name == "close" and self.closing_at == math.inf:
            self.closing_at = command.deadline
            last_resort = threading.Timer(command.seconds_left + grace, os._exit, [1])
            last_resort.daemon = True
            last_resort.start()
        self._waiting.append(command)
        self._arrived.set()
        self._commanded.set()


class Warnings(logging.Handler):
    """The listener prints each distinct warning once. Tracebacks stay here: they may quote SQL."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(logging.WARNING)
        self._channel = channel

    def emit(self, record: logging.LogRecord) -> None:
        self._channel.send("warn", one_line(record.getMessage()))


def one_line(text: str) -> str:
    return " ".join(text.split())
