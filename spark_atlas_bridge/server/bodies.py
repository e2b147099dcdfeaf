"""Reading a request's body within the limits on its size, its depth and its time."""

from __future__ import annotations

import asyncio
import json
import re
import zlib
from collections.abc import Collection
from itertools import accumulate
from typing import Any

from starlette.requests import ClientDisconnect, Request

from spark_atlas_bridge.server.refusal import Refusal

MOST_RECORD_BYTES = 16 * 2**20
MOST_JSON_BYTES = 2**20
DEEPEST = 200
_SECONDS = 30.0
_GZIP = 16 + zlib.MAX_WBITS
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"\n'))
_ESCAPE = re.compile(rb"\\[^\n]")
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


async def read(request: Request, types: Collection[str], most: int, body: bytearray) -> None:
    """Fills `body`, which after a refusal has what had arrived. `most` also holds after gzip."""
    headers = request.headers
    # A form or a simple request from another site's page can have none of these types.
    if headers.get("content-type", "").partition(";")[0].strip().lower() not in types:
        raise Refusal(415, f"Send the body with Content-Type: {next(iter(types))}.")
    encoding = headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip"):
        raise Refusal(415, "Send the body as it is, or with Content-Encoding: gzip.")
    if int(headers.get("content-length", 0)) > most:
        raise _too_large(most)
    try:
        await asyncio.wait_for(_receive(request, encoding == "gzip", most, body), _SECONDS)
    except (asyncio.TimeoutError, ClientDisconnect):
        raise Refusal(
            408, f"The body did not arrive within {_SECONDS:.0f} s. Send it again."
        ) from None
    except zlib.error:
        raise Refusal(400, "The body is not whole gzip. Check its Content-Encoding.") from None


async def json_object(request: Request) -> dict[str, Any]:
    await read(request, ["application/json"], MOST_JSON_BYTES, body := bytearray())
    check_depth(body.replace(b"\n", b" "))
    try:
        found = json.loads(body.decode("utf-8-sig") or "{}")
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise Refusal(400, "The body must be one JSON object, in UTF-8.")
    return found


def check_depth(body: bytes | bytearray) -> None:
    """Of each line, without parsing it."""
    for line in _ESCAPE.sub(b"", body).translate(None, _NOT_STRUCTURE).split(b"\n"):
        brackets = b"".join(line.replace(b'""', b"").split(b'"')[::2])
        depths = accumulate(map(_STEPS.__getitem__, brackets))
        if len(brackets) > DEEPEST and any(map(DEEPEST.__lt__, depths)):
            raise Refusal(400, f"JSON may be nested {DEEPEST} deep, and this is deeper.")


async def _receive(request: Request, is_gzip: bool, most: int, body: bytearray) -> None:
    inflater, received = zlib.decompressobj(_GZIP), 0
    async for chunk in request.stream():
        received += len(chunk)
        body += inflater.decompress(chunk, most + 1 - len(body)) if is_gzip else chunk
        if max(received, len(body)) > most:
            raise _too_large(most)
    if is_gzip and (not inflater.eof or inflater.unused_data):
        raise zlib.error


def _too_large(most: int) -> Refusal:
    return Refusal(
        413, f"A body may have {most >> 20} MiB, before and after gzip. Send less at once."
    )
