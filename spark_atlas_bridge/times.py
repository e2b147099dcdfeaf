"""The clock, in epoch milliseconds, and how a time is shown to users."""

from __future__ import annotations

import time

MINUTE = 60_000
DAY = 24 * 60 * MINUTE


def now() -> int:
    return time.time_ns() // 1_000_000


def timestamp(milliseconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(milliseconds / 1000))


def precise_timestamp(milliseconds: int) -> str:
    """For `--as-of`, where a whole second stands for its last millisecond."""
    fraction = milliseconds % 1000
    whole = timestamp(milliseconds)
    return whole if fraction == 999 else f"{whole[:-1]}.{fraction:03d}Z"
