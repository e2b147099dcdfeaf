"""Text and JSON as every catalog takes them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]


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
