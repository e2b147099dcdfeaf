"""The operations that report on the bridge itself: `status` and `doctor`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from spark_atlas_bridge.api.arguments import (
    NOT_FOR_QUESTIONS,
    SELECTING,
    Age,
    age,
    names_cluster,
    settings_without,
)
from spark_atlas_bridge.api.remote import question
from spark_atlas_bridge.lineage.events import Target
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.history import Unread
from spark_atlas_bridge.store.outbox import Backlog

if TYPE_CHECKING:
    from spark_atlas_bridge.answers.fleet import Fleet
    from spark_atlas_bridge.delivery.destination import Finding

_STATEMENT_COUNTS = ("captured", "partial", "disagreements", "skipped", "unread")
_MOST_UNREAD_NAMED = 20


class Status(NamedTuple):
    store: str  # its path
    counts: dict[str, int]
    destinations: list[Backlog]
    latest_unread: list[Unread]


@question("api.checking.Status")
def status(**settings: object) -> Status:
    """Counts what was captured, and what waits for each destination, or for those of `cluster=`.

    For example: `status().counts["pending"]`.
    """
    loaded = settings_without(SELECTING, settings)
    with Store.open(loaded, create=False) as store:
        counted, backlogs = store.history.counts(), store.outbox.backlogs()
        if names_cluster(settings):
            unnamed = Target.nowhere(Settings().cluster)  # which a flush takes for any cluster
            backlogs = [
                b for b in backlogs if b.target.cluster == loaded.cluster or b.target == unnamed
            ]
        refused = sum(each.set_aside for each in backlogs)
        counts = {name: counted[name] for name in _STATEMENT_COUNTS} | {
            "failed_statements": counted["failed"],
            "held": len(store.holds.waiting()),
            "pending": sum(each.pending for each in backlogs),
            "refused": refused,
            "failed": refused + counted["failed"],
        }
        unread = store.history.unread(_MOST_UNREAD_NAMED) if counts["unread"] else []
        return Status(str(store.database.path), counts, backlogs, unread)


@question("answers.fleet.Fleet")
def fleet(*, quiet_for: Age | None = None, **settings: object) -> Fleet:
    """Lists the jobs that a collector has heard from, with their last runs and their troubles.

    A job is quiet after twice its longest pause, or after `quiet_for`.
    For example: `[each.job for each in fleet() if each.state == "quiet" or each.losses]`.
    """
    from spark_atlas_bridge.answers import fleet as listing

    silence = None if quiet_for is None else age(quiet_for, "--quiet-for")
    loaded = settings_without(NOT_FOR_QUESTIONS, settings)
    with Store.open(loaded, create=False) as store:
        return listing.fleet(store, loaded.cluster if names_cluster(settings) else None, silence)


def doctor(conf: Mapping[str, str] | None = None, **settings: object) -> list[Finding]:
    """Checks the set-up. `conf` is what the job would give to Spark.

    For example: `[each.detail for each in doctor() if not each.ok]`.
    """
    return list(findings(conf or {}, settings))


def findings(conf: Mapping[str, str], settings: Mapping[str, object]) -> Iterator[Finding]:
    """Those of `doctor`, each as soon as it is known."""
    from spark_atlas_bridge.answers import doctor as checking  # slow to import

    return checking.doctor(settings, conf)
