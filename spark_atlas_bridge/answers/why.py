"""What became of the recent writes to a table."""

from __future__ import annotations

from typing import NamedTuple

from spark_atlas_bridge.answers import names
from spark_atlas_bridge.answers.deliveries import Delivery, deliveries
from spark_atlas_bridge.lineage.events import Target
from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.settings import PREFIX, Settings
from spark_atlas_bridge.settings.routing import settings_for
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.history import Entry
from spark_atlas_bridge.store.holds import Waiting
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.times import timestamp

NEVER_SEEN = "never seen"

_NEXT_STEPS = {
    "stored": "No destination was set. `spark-atlas-bridge flush --url URL` sends it.",
    "pending": "`spark-atlas-bridge flush` delivers it.",
    "refused": "Once that is mended, `spark-atlas-bridge flush` tries again.",
}
_NOWHERE = "It is bound for no destination, or a later filter has left out some or all of it."
_GONE = "Its table or a source was renamed, or it was purged or has expired."
_NOT_SHOWN = (
    "Or the statement failed in parsing or analysis, which Spark 3 does not show to listeners."
)
_MOST_UNREAD_NAMED = 10


class Outcome(NamedTuple):
    """What became of one write, at one destination if it got that far."""

    name: str
    # skipped, failed, unread, held, stored, pending, refused, delivered, replaced or never seen
    state: str
    detail: str = ""
    at: int | None = None  # epoch milliseconds
    job: str = ""
    application: str = ""
    gaps: str = ""  # why it was only partly understood
    disagreement: str = ""  # between the SQL reader and the plan
    destination: str = ""
    delivered_as: str = ""
    link: str = ""


class Outcomes(list[Outcome]):
    """Newest first, and never empty."""

    suspects: str = ""  # names the unread statements since then that may have written the table


def why(store: Store, settings: Settings, table: str, cluster: str | None = None) -> Outcomes:
    """With a cluster, the writes and destinations of others are left out."""
    text = names.checked(table)
    try:
        if not names.find_table(store, text) and (column := names.find_column(store, text)):
            text = column.table  # a column or a field shares its table's fate
    except names.UnknownName as no_such_field:
        return Outcomes([Outcome(names.shown(text), NEVER_SEEN, str(no_such_field))])
    waiting = store.holds.waiting()
    for name in names.spellings(text):
        found = [_held(name, each) for each in waiting if each.dataset == name]
        held = {each.at for each in found}
        for entry in store.history.of(name):
            if not (entry.process_key and entry.at in held):
                found += _recorded(store, settings, name, entry, cluster)
        if found:
            outcomes = Outcomes(sorted(found, key=lambda each: each.at or 0, reverse=True))
            outcomes.suspects = _unread_suspects(store, since=outcomes[0].at or 0)
            return outcomes
    return Outcomes([_never_written(store, text)])


def _unread_suspects(store: Store, since: int = 0) -> str:
    """Names the unread statements that may have written any table, or is empty if there is none."""
    entries = [each for each in store.history.unread_without_dataset() if each.at >= since]
    named = [
        f"{entry.detail.rstrip('.')} (job {entry.job}, {timestamp(entry.at)})"
        for entry in entries[:_MOST_UNREAD_NAMED]
    ]
    if more := len(entries) - len(named):
        named.append(f"and {more} more")
    if not named:
        return ""
    return f"A statement that could not be read may have written it: {'; '.join(named)}."


def _held(name: str, held: Waiting) -> Outcome:
    what = "The write" if held.is_write else "The change"
    detail = (
        f"{what} waits to see what becomes of a staging table or a rename: until its application "
        f"ends, and until {timestamp(held.until)} ({PREFIX}scratchHold) at the most. "
        f"{PREFIX}scratch says what is staging."
    )
    return Outcome(name, "held", detail, held.at, held.job, held.application)


def _recorded(
    store: Store, settings: Settings, name: str, entry: Entry, cluster: str | None
) -> list[Outcome]:
    outcome = Outcome(name, entry.outcome, entry.detail, entry.at, entry.job, entry.application)
    if not entry.process_key:
        return [outcome]
    written = outcome._replace(gaps=entry.detail, disagreement=entry.disagreement)
    # Without an input that a later filter left out, a write is sent as another process.
    found = deliveries(store, name, entry.process_key, entry.at)
    if cluster and found and not (found := [e for e in found if e.target.cluster == cluster]):
        return []
    table = names.find_table(store, name)
    dataset = table and Names(store.database).identity(table.row)
    kept = store.processes.flows_into(dataset, Scope(), ended=True) if dataset else []
    if not dataset or all(flows[0].process_key != entry.process_key for flows in kept):
        return [written._replace(state="replaced", detail=_GONE)]
    nowhere = [written._replace(state="stored", detail=_NOWHERE)]
    return [_at_destination(written, dataset, each, settings) for each in found] or nowhere


def _at_destination(
    written: Outcome, dataset: DatasetId, delivery: Delivery, settings: Settings
) -> Outcome:
    target, state, reason = delivery
    outcome = written._replace(
        state=state,
        detail=f"{reason} {_NEXT_STEPS.get(state, '')}".strip(),
        destination=str(target) if target.kind else "",
    )
    if state != "delivered":
        return outcome
    delivered_as, link = _locate(dataset, target, settings)
    return outcome._replace(delivered_as=delivered_as, link=link)


def _locate(dataset: DatasetId, target: Target, settings: Settings) -> tuple[str, str]:
    from spark_atlas_bridge import destinations  # slow to import

    # A newer release that shares the store may know more catalogs and systems than this one.
    if not hasattr(settings, "url" if target.kind == "atlas" else f"{target.kind}_url"):
        return "", ""
    if dataset.system not in list(System):
        return "", ""
    return destinations.connect(target, settings_for(target, settings)).locate(dataset)


def _never_written(store: Store, text: str) -> Outcome:
    path = store.database.path
    causes = (
        "that its job ran under the listener (`spark-atlas-bridge doctor`) and with this "
        "store, and run `spark-atlas-bridge flush` for what is in the spool. "
        f"{_NOT_SHOWN} {_unread_suspects(store)}"
    ).rstrip()
    if known := names.find_table(store, text):
        detail = f"The store {path} knows the table, but has seen no write to it by this name."
        return Outcome(known.name, NEVER_SEEN, f"{detail} Check {causes}")
    similar = ", ".join(names.suggest(store, text))
    hint = f"Did you mean {similar}? If not, check" if similar else "Check"
    detail = f"Nothing in the store {path} has this name. {hint} {causes}"
    return Outcome(names.shown(text), NEVER_SEEN, detail)
