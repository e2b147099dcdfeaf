"""Recursion without the stack, as a chain of tables can be deeper than that."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeVar

_T = TypeVar("_T")

Work = Generator[Any, Any, _T]
"""It yields other work, and is sent the result of that."""


def done(work: Work[_T]) -> _T:
    stack: list[Work[Any]] = [work]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as end:
            stack.pop()
            result = end.value
    found: _T = result
    return found
