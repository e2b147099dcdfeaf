"""The parent's end of `child.py`."""

from __future__ import annotations

import asyncio
import pickle
import sys
from contextlib import suppress
from typing import Any

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.server.child import LENGTH_BYTES, framed

_START_SECONDS = 120.0
_BUFFER_BYTES = 2**22


class Died(BridgeError):
    """It crashed, or took too long and was ended. The next call starts another."""


class Child:
    """`kind` names a class of this package, which is made there from `arguments`."""

    def __init__(self, kind: str, *arguments: object) -> None:
        self._kind = kind
        self._arguments = arguments
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        async with self._turn:
            await self._started()

    async def call(self, method: str, *arguments: object, timeout: float) -> Any:
        async with self._turn:
            return await self._exchange(await self._started(), (method, arguments), timeout)

    async def close(self, timeout: float) -> None:
        async with self._turn:
            if process := self._process:
                assert process.stdin
                process.stdin.close()
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(process.wait(), timeout)
                self._end()

    async def _started(self) -> asyncio.subprocess.Process:
        if self._process is None or self._process.returncode is not None:
            # With our own path, so that it finds this very installation and no other.
            code = f"import sys; sys.path = {sys.path!r}; import {__package__}.child as c; c.main()"
            pipe = asyncio.subprocess.PIPE
            self._process = process = await asyncio.create_subprocess_exec(
                sys.executable, "-c", code, self._kind, stdin=pipe, stdout=pipe, limit=_BUFFER_BYTES
            )
            try:
                await self._exchange(process, ("", self._arguments), _START_SECONDS)
            except BridgeError:
                self._end()
                raise
        return self._process

    async def _exchange(
        self, process: asyncio.subprocess.Process, request: object, timeout: float
    ) -> Any:
        assert process.stdin and process.stdout
        data = framed(request)
        watchdog = asyncio.get_running_loop().call_later(timeout, self._end)
        try:
            process.stdin.write(data)
            size = int.from_bytes(await process.stdout.readexactly(LENGTH_BYTES), "big")
            reply = pickle.loads(await process.stdout.readexactly(size))
        except (asyncio.IncompleteReadError, OSError):
            self._end()
            part = self._kind.rpartition(".")[2].lower()
            raise Died(f"The collector's {part} crashed or hung, and is started anew.") from None
        except asyncio.CancelledError:
            self._end()  # or its reply would be taken for that of the next request
            raise
        finally:
            watchdog.cancel()
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _end(self) -> None:
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError):
                self._process.kill()
        self._process = None
