"""Text and JSON as every catalog takes them."""

from __future__ import annotations

import base64
import hashlib
import zlib
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]

_MOST_UNPACKED_BYTES = 256 * 2**20


def cut(text: str, limit: int) -> str:
    """At most `limit` bytes of UTF-8. A cut is marked, and keeps different texts different."""
    if len(text) <= limit and text.isascii():
        return text
    encoded = text.encode(errors="replace")
    if len(encoded) <= limit:
        return encoded.decode()
    mark = f" [cut from {len(encoded)} bytes, {digest([text])}]"
    return encoded[: limit - len(mark)].decode(errors="ignore") + mark


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


def packed(lines: Iterable[str]) -> str:
    """Compresses lines into characters that mean nothing to Markdown or to an HTML sanitiser."""
    return base64.urlsafe_b64encode(zlib.compress("\n".join(lines).encode())).decode().rstrip("=")


def unpacked(text: str) -> list[str]:
    """Returns no lines if somebody has edited the text."""
    try:
        data = base64.urlsafe_b64decode(f"{text}==")
        return zlib.decompressobj().decompress(data, _MOST_UNPACKED_BYTES).decode().split("\n")
    except (ValueError, zlib.error):
        return []
