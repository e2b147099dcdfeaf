"""Regular expressions that are compiled when they are first used.

A command imports well over a hundred and uses a few, and compiling all is a tenth of its start-up.
"""

from __future__ import annotations

import re
from typing import cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> object:
        found = getattr(re.compile(*self._source), name)
        setattr(self, name, found)  # so that later uses go straight to the compiled pattern
        return found


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`. Use the result's own methods, as the functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Lazy(pattern, flags))
