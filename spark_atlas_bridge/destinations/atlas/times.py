"""The times that we keep in custom attributes. `lineage/rule.py` says what they mean."""

from __future__ import annotations

from datetime import datetime, timezone

from spark_atlas_bridge.lineage.rule import Cutoffs

Facts = dict[str, str]

LAST_RUN = "lastRun"
SUPERSEDED = "superseded"  # since when a process or column lineage has been ended
DROPPED = "dropped"  # since when, on a table or column that we made
CUTOFFS = "bridgeCutoffs"  # the dataset's. Release 0.1.0 did not write them
FIRST_RUN = "bridgeFirstRun"
STATED = "bridgeStated"  # when a script or an import stated the flow, if after its last run
LOCATED = "bridgeLocated"  # when a LOCATION process last ran other than by our inference
WITHDRAWN = "bridgeWithdrawn"  # runs up to then are shown under other names
OWN_RUN = "bridgeLastRun"  # only on column lineage that its process's last run did not have
OLDEST = "bridgeOldestColumn"  # on a process, the earliest `OWN_RUN` that is still current


def timestamp(at: int) -> str:
    """Of fixed width, so that later ones sort later."""
    moment = datetime.fromtimestamp(at / 1000, timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def read(facts: Facts, key: str) -> int:
    """A time in epoch milliseconds, or 0 if there is none."""
    return _milliseconds(facts.get(key, ""))


def raised(facts: Facts, key: str, at: int) -> Facts:
    """The facts with the later of their own time and `at`."""
    return facts | {key: timestamp(max(at, read(facts, key)))}


def last_run(facts: Facts) -> int:
    return max(read(facts, LAST_RUN), read(facts, STATED))


def last_observed(facts: Facts) -> int:
    """A write to a folder runs the flow to its table, but does not show that the table exists."""
    return read(facts, LOCATED) if LOCATED in facts else last_run(facts)


def cutoffs(facts: Facts) -> Cutoffs:
    rows, _, definition = facts.get(CUTOFFS, "").partition(" ")
    return Cutoffs(_milliseconds(rows), _milliseconds(definition))


def with_cutoffs(facts: Facts, known: Cutoffs) -> Facts:
    return facts | {CUTOFFS: " ".join(timestamp(at) if at else "-" for at in known)}


def was_current(facts: Facts, at: int) -> bool:
    """Whether a process or column lineage had run, and had not ended, just before `at`."""
    return read(facts, FIRST_RUN) <= at and (
        SUPERSEDED not in facts or read(facts, SUPERSEDED) >= at
    )


def without(facts: Facts, *keys: str) -> Facts:
    return {key: value for key, value in facts.items() if key not in keys}


def _milliseconds(text: str) -> int:
    try:
        return round(datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() * 1000)
    except ValueError:  # none, or a steward has edited it
        return 0
