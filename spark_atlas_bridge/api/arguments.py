"""Reading the arguments that several operations take: times, ages, clusters and settings."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.settings import SPECS, Settings, find, load
from spark_atlas_bridge.settings.types import seconds
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.times import now

Moment = str | int | datetime | timedelta
"""A time as text, in epoch milliseconds or as a `datetime`; or an age, such as "12h"."""

Age = str | timedelta
Path = str | os.PathLike[str]

Tell = Callable[[str], None]
"""Takes a sentence on progress, or on what is left undone. The commands print it on stderr."""

# These choose what a job records, so on a command that only reads they would pass for filters.
SELECTING = frozenset(
    {"job", "include", "exclude", "hookIgnore", "hookIgnoreEntity", "hookPrune", "scratch", "keep"}
    | {"concealers", "reads"}
)
NOT_FOR_QUESTIONS = frozenset(spec.key for spec in SPECS) - {"store", "cluster", "confDir"}

_LAST_SECOND = 253_402_300_799  # of the year 9999
_FRACTION = re.compile(r":\d\d[.,]\d")


class Ambient(NamedTuple):
    """Stands in for the environment and the site's file while a collector answers."""

    settings: Settings
    is_cluster_set: bool


AMBIENT: ContextVar[Ambient | None] = ContextVar("ambient", default=None)


def quietly(_: str) -> None:
    """The `Tell` of a caller that does not listen."""


def settings_without(refused: Container[str], given: Mapping[str, object]) -> Settings:
    """Refuses a setting that was given to this very call, and that it would have to ignore."""
    for key, value in given.items():
        if value is not None and (spec := find(key)) and spec.key in refused:
            raise UsageError(
                f"{spec.option} cannot be honoured here, as the answer comes from all that the "
                "store holds. Leave it out."
            )
    if (ambient := AMBIENT.get()) is None:
        return for_this_store(given)
    loaded = load(given, environ={})
    named = (spec.attribute for key, text in given.items() if text and (spec := find(key)))
    return replace(ambient.settings, **{each: getattr(loaded, each) for each in named})


def for_this_store(given: Mapping[str, object]) -> Settings:
    """Refuses a collector that was named to an operation that needs the store itself."""
    for key, value in given.items():
        if value and (spec := find(key)) and spec.key.startswith("collector"):
            raise UsageError(
                f"{spec.option} cannot be honoured here, as a collector only answers questions "
                "and takes links. Run this on its machine, with --store."
            )
    return load(given)


def is_cluster_set(settings: Settings) -> bool:
    """By the environment or the site's file, which for a collector are those of whoever asks."""
    if (ambient := AMBIENT.get()) is not None:
        return ambient.is_cluster_set
    return settings.cluster != Settings().cluster or bool(os.environ.get("SPARK_ATLAS_CLUSTER"))


def chosen_cluster(store: Store, settings: Settings, given: Mapping[str, object]) -> str | None:
    """The cluster that was named, or None for all. A setting counts if the store knows it."""
    if not (names_cluster(given) or is_cluster_set(settings)):
        return None
    if settings.cluster in (known := store.processes.clusters()):
        return settings.cluster
    if names_cluster(given) and known:
        raise UsageError(
            f"The store knows no cluster {settings.cluster}. Give --cluster {' or '.join(known)}."
        )
    return None


def names_cluster(given: Mapping[str, object]) -> bool:
    return any(v and (spec := find(key)) and spec.key == "cluster" for key, v in given.items())


def age(given: Age, option: str) -> int:
    """In milliseconds."""
    if isinstance(given, timedelta) and given >= timedelta():
        return given // timedelta(milliseconds=1)
    if isinstance(given, str) and not given.strip().isdigit():  # 90 could be days or seconds
        with suppress(ValueError):
            return int(seconds(given.strip()) * 1000)
    raise UsageError(f"{option} takes an age with its unit, such as 90d or 12h, not {given!r}.")


def moment(given: Moment, option: str, inclusive: bool = False) -> int:
    """A time with no zone is local. With `inclusive`, a whole second stands for its very end."""
    with suppress(UsageError, ValueError, OverflowError, OSError):
        if isinstance(given, str | timedelta):
            with suppress(UsageError):
                return max(now() - age(given, option), 0)
        if isinstance(given, datetime):
            return round(given.timestamp() * 1000)
        if isinstance(given, int) and 0 <= given // 1000 <= _LAST_SECOND:
            return given
        if isinstance(given, str) and not given.isdigit():  # 20310304 could be a day or an age
            at = round(datetime.fromisoformat(given.replace("Z", "+00:00")).timestamp() * 1000)
            return at + 999 if inclusive and not _FRACTION.search(given) else at
    raise UsageError(
        f"{option} {given!r} is neither a time like 2031-03-04T22:00 nor an age like 12h."
    )


def portable(given: Moment) -> str:
    """A time or an age as text that means the same in another time zone."""
    if isinstance(given, timedelta):
        return f"{given / timedelta(seconds=1):.3f}s"
    with suppress(UsageError, ValueError, OverflowError, OSError):
        is_whole = isinstance(given, str) and not _FRACTION.search(given)
        if isinstance(given, str):
            datetime.fromisoformat(given.replace("Z", "+00:00"))  # else it is an age, or wrong
        at = datetime.fromtimestamp(moment(given, "") / 1000, timezone.utc)
        return at.isoformat(timespec="seconds" if is_whole else "milliseconds")
    return str(given)


def listed(given: Path | Sequence[Path]) -> list[str]:
    return list(map(str, [given] if isinstance(given, str | os.PathLike) else given))
