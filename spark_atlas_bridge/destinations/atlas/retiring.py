"""The only code that deletes, and only what we made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import (
    catalog,
    columns,
    graph,
    namesakes,
    processes,
    times,
)
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.inflows import Inflow, Inflows
from spark_atlas_bridge.destinations.atlas.processes import COLUMNS, KEY
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Stored, fact, is_ours
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Remove, Retire
from spark_atlas_bridge.lineage.model import Dataset


def is_needless(inflow: Inflow, output: Stored | None) -> bool:
    """Whether a batch has just seen all processes into a dataset, and nothing there has ended."""
    drafts = inflow.drafts.values()
    seen = {each.stored.guid for each in drafts if each.stored}
    return seen.issuperset(processes.attached(filter(None, [output]))) and all(
        times.SUPERSEDED not in each.facts
        and len(each.writes) == 1
        and (
            not each.stored
            or (
                each.facts.get(COLUMNS) == each.stored.facts.get(COLUMNS)
                and not processes.has_older_children(each.stored)
            )
        )
        for each in drafts
    )


def retire(client: Client, site: Site, changes: Sequence[Retire]) -> None:
    """Raises `Forbidden` only once it has done all that the login may."""
    placed = catalog.find_permitted(client, site, [each.dataset for each in changes])
    inflows = Inflows(client, placed)
    inflows.load_into(placed.names.values())
    suspects = []
    for change in changes:
        inflow = inflows[placed.names[change.dataset]]
        allowed = replace(change, run=replace(change.run, job=fact(change.run.job)))
        for draft in inflow.drafts.values():
            if draft.stored and draft.seen.sole_job == allowed.run.job:
                is_due = rule.may_delete(draft.seen, inflow.seen, inflow.cutoffs, allowed)
                if is_due or processes.has_older_children(draft.stored):
                    suspects.append((draft, draft.stored, is_due, inflow, allowed))
    children = graph.children(client, site, [process for _, process, *_ in suspects])
    doomed: list[Stored] = []
    for draft, process, is_due, inflow, allowed in suspects:
        others, cutoffs = inflow.seen, inflow.cutoffs
        doomed += (
            child
            for child in children[process.guid]
            if is_due or rule.may_delete(columns.seen(child.facts, draft), others, cutoffs, allowed)
        )
        doomed += [process] if is_due else []
    client.delete(doomed)
    if inflows.refusal:
        raise inflows.refusal


def remove(client: Client, site: Site, changes: Sequence[Remove]) -> None:
    placed = catalog.find_permitted(client, site, [change.dataset for change in changes])
    inflows = Inflows(client, placed)
    inflows.load_into(name for name, each in placed.stored.items() if not each.is_brief)
    doomed, datasets = [], []
    for change in changes:
        name = placed.names[change.dataset]
        if change.process_key:
            # `purge` knows a dataset only by its name in Atlas, which a namesake's would be too.
            names = {name, *namesakes.candidates(Dataset(change.dataset), site)}
            found = [d.stored for each in names for d in inflows[each].drafts.values() if d.stored]
            if not found and name not in placed.stored:
                found, _ = graph.search(client, site, processes.name_prefix(name, site))
            found = [each for each in found if each.facts[KEY] == change.process_key]
            if inflows.refusal and not found:
                raise inflows.refusal
            doomed += found
        elif (dataset := placed.stored.get(name)) and is_ours(dataset):
            datasets.append(dataset)
    # Deleting a process leaves its column lineage, which is then out of our reach.
    children = graph.children(client, site, doomed)
    client.delete([*(child for each in children.values() for child in each), *doomed, *datasets])
