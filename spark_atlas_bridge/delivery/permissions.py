"""Finds the forbidden items when a server refuses a whole request because of one of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage.events import Change

T = TypeVar("T")


class PartlyForbidden(Forbidden):
    """The changes in `reasons` were forbidden, wholly or in part. All the others have arrived."""

    def __init__(self, reasons: Mapping[Change, str]) -> None:
        super().__init__(next(iter(reasons.values())))
        self.reasons = reasons


def isolate(
    items: Sequence[T],
    attempt: Callable[[list[T]], object],
    most: int = 0,
    skip: Callable[[T], bool] = lambda _: False,
) -> Iterator[tuple[T, Forbidden]]:
    """Attempt all of `items` in order, `most` at a time, and yield each one that is forbidden.

    A refusal halves the share and a success doubles it, so a long run of forbidden items costs one
    attempt each. `skip` is asked just before an attempt, so it can go by what was yielded so far.
    """
    most = most or len(items)
    start, size = 0, most
    while start < len(items):
        share: list[T] = []
        end = start
        while end < len(items) and len(share) < size:
            if not skip(items[end]):
                share.append(items[end])
            end += 1
        try:
            if share:
                attempt(share)
        except Forbidden as error:
            size = max(len(share) // 2, 1)
            if len(share) > 1:
                continue
            yield share[0], error
        else:
            size = min(size * 2, most)
        start = end
