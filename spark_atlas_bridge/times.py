"""How a time is shown to users."""

from __future__ import annotations

import time


def timestamp(milliseconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(milliseconds / 1000))
