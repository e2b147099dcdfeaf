"""Removing processes that we made, from the store and the destinations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spark_atlas_bridge.answers.edges import VIEWS
from spark_atlas_bridge.answers.names import closest
from spark_atlas_bridge.api.arguments import (
    SELECTING,
    Age,
    Moment,
    Tell,
    age,
    chosen_cluster,
    moment,
    names_cluster,
    quietly,
    settings_without,
)
from spark_atlas_bridge.api.sending import send
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.events import Remove, Run, Target
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import Outline, Scope
from spark_atlas_bridge.times import now
from spark_atlas_bridge.words import counted

# These are in use without ever running again.
_STANDING = VIEWS | {Operation.LOCATION.value, Operation.LINK.value}


class Purged(NamedTuple):
    processes: list[Outline]
    delivered: bool  # False if a destination has yet to hear of their removal


def purge(
    *,
    job: str | None = None,
    since: Moment | None = None,
    not_run_for: Age | None = None,
    yes: bool = False,
    tell: Tell = quietly,
    **settings: object,
) -> Purged:
    """Lists the processes that meet every condition given, and with `yes` removes them.

    `job` ran them last, they first appeared at `since` or later, and they have `not_run_for` so
    long. For example: `purge(not_run_for="200d", yes=True).processes`.
    """
    if not job and since is None and not_run_for is None:
        raise UsageError("Say which processes to remove, with --job, --since or --not-run-for.")
    earliest = 0 if since is None else moment(since, "--since")
    idle_since = None if not_run_for is None else now() - age(not_run_for, "--not-run-for")
    loaded = settings_without(SELECTING, settings)
    with Store.open(loaded, create=bool(loaded.url)) as store:  # Atlas outlives lost stores
        is_in_atlas = loaded.url and names_cluster(settings)  # whether or not the store knows it
        cluster = loaded.cluster if is_in_atlas else chosen_cluster(store, loaded, settings)
        known = _candidates(store, loaded, cluster)
        chosen = [
            each
            for each in known
            if each.first_run >= earliest
            and (not job or each.job == job)
            and (idle_since is None or _has_stopped(each, idle_since))
        ]
        matches = counted(len(chosen), "process", "processes")
        if len(clusters := sorted({each.cluster for each in chosen})) > 1:
            tell(f"These are of the clusters {', '.join(clusters)}. --cluster picks one.")
        if not chosen:
            tell(f"No process matches.{_job_hint(job, [each.job for each in known])}")
        elif not yes:
            tell(f"Add --yes to remove {matches}.")
        else:
            _remove(store, loaded, chosen, tell)
            if not send(store, loaded, tell):
                return Purged(chosen, False)
            ours = (str(target) for target in Route.of(loaded).targets if target.kind)
            tell(f"Removed {matches} from {', '.join(['the store', *ours])}.")
    return Purged(chosen, True)


def _has_stopped(process: Outline, since: int) -> bool:
    return process.last_run < since and (process.superseded or process.operation not in _STANDING)


def _job_hint(job: str | None, jobs: Sequence[str]) -> str:
    similar = closest(job, set(jobs)) if job and job not in jobs else []
    return f" Did you mean --job {' or '.join(similar)}?" if similar else ""


def _candidates(store: Store, settings: Settings, cluster: str | None) -> list[Outline]:
    """Atlas overrides the local store, because it sees every driver."""
    known = {(e.cluster, e.key): e for e in store.processes.outlines(Scope(cluster=cluster))}
    for each in _in_atlas(settings):
        homes = ((name, each.key) for name in (settings.cluster, Settings().cluster))
        local = next((known[home] for home in homes if home in known), each)
        last_run = max(each.last_run, local.last_run)
        known[local.cluster, each.key] = each._replace(cluster=local.cluster, last_run=last_run)
    return list(known.values())


def _in_atlas(settings: Settings) -> Iterator[Outline]:
    if settings.url:
        from spark_atlas_bridge.destinations import atlas  # slow to import

        for own in atlas.connect(settings).own_processes():
            times, state = (own.created_at, own.last_run), (own.operation, own.superseded)
            yield Outline(
                own.key, own.output, own.inputs, own.job, *times, *state, settings.cluster
            )


def _remove(store: Store, settings: Settings, chosen: Sequence[Outline], tell: Tell) -> None:
    by_cluster = defaultdict(list)
    for each in chosen:
        # A driver's clock may be ahead of ours, and a purge spares the runs after it.
        run = Run("purge", max(now(), each.last_run))
        by_cluster[each.cluster].append(Remove(run, each.output, each.key))
    used, ours = [each.target for each in store.outbox.backlogs()], Route.of(settings).targets
    for cluster, removals in by_cluster.items():
        targets = tuple(each for each in used if each.cluster == cluster and each.kind)
        if cluster == settings.cluster:
            targets = ours
        elif cluster == Settings().cluster and not targets:
            targets = ours  # a `flush` sends the lineage of a job that named no cluster to ours
        elif targets:
            tell(f"A flush with the settings of cluster {cluster} removes them from its catalogs.")
        # The route has no filters, as a table may have been excluded since it was recorded.
        store.commit(removals, Route(targets or (Target.nowhere(cluster),), cluster))
