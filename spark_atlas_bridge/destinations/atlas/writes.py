"""Turns writes into processes, sending only what Atlas does not have yet."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from spark_atlas_bridge.destinations.atlas import (
    gaps,
    graph,
    permitted,
    processes,
    relinking,
    renaming,
    titles,
)
from spark_atlas_bridge.destinations.atlas.catalog import Placed
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.entities import Entity, Name, Stored
from spark_atlas_bridge.destinations.atlas.permitted import Refusals
from spark_atlas_bridge.destinations.atlas.processes import (
    APPLICATION,
    COLUMNS,
    LAST_RUN,
    OUTPUT,
    PLAIN,
    REPLACED_ALL,
    SUPERSEDED,
    Edge,
    Facts,
)
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.lineage.events import Write


@dataclass
class _Process:
    """A process as it will be once the writes so far are counted."""

    name: Name
    edge: Edge
    stored: Stored | None
    facts: Facts
    statement: dict[str, str] = field(default_factory=dict)
    columns: dict[str, Entity] = field(default_factory=dict)  # to make sure of
    late_columns: dict[str, Entity] = field(default_factory=dict)  # only to add if missing
    refusal: str = ""  # why the login may not save it
    gap: str = ""  # why the login may not save all of its links and columns


def record(client: Client, placed: Placed, writes: Sequence[Write]) -> dict[Write, str]:
    """Returns why each write was forbidden, of those that were, wholly or in part."""
    site = placed.site
    every = [(write, processes.table_edge(write, placed.names)) for write in writes]
    flows = [(write, edge) for write, edge in every if not placed.barred(edge.output)]
    known, hidden = _known(client, placed, flows)
    if renaming.realign(client, site, list(known.values())):
        known, hidden = _known(client, placed, flows)

    flows = [(write, edge) for write, edge in flows if edge.process_name(site) not in hidden]
    drafts = _drafts(flows, known, site, placed.guids)
    predecessors = []
    for process in drafts:
        output = placed.guids[process.edge.output]
        if process.facts.get(OUTPUT, output) != output:
            predecessors.append(process.facts[OUTPUT])
        process.facts[OUTPUT] = output
    relinking.adopt_readers(client, site, predecessors)
    _save(client, drafts, placed)
    reasons = hidden | {
        each.name.qualified: each.refusal or f"It arrived in part, with a gap. {each.gap}"
        for each in drafts
        if each.refusal or each.gap
    }
    return {
        write: reason
        for write, edge in every
        if (reason := placed.barred(edge.output) or reasons.get(edge.process_name(site), ""))
    }


def _known(
    client: Client, placed: Placed, flows: Sequence[tuple[Write, Edge]]
) -> tuple[dict[str, Stored], dict[str, str]]:
    """The writes' processes, and for any but a plain rerun the others into the same output.

    The second value has the refusals of the writes' processes that the login may not read.
    """
    names = [edge.process_name(placed.site) for _, edge in flows]
    found, hidden = permitted.lookup(client, (Name(PLAIN, name) for name in names))
    known = {name.qualified: each for name, each in found.items()}
    outputs = [
        placed.stored[edge.output]
        for (write, edge), name in zip(flows, names, strict=True)
        if edge.output in placed.stored and not _is_plain_rerun(write, known.get(name))
    ]
    seen = {each.guid for each in known.values()}
    unseen = (guid for guid in processes.attached(outputs) if guid not in seen)
    others, _ = graph.readable(client, placed.site, unseen)
    known |= {each.name.qualified: each for each in others}
    return known, {name.qualified: reason for name, reason in hidden.items()}


def _is_plain_rerun(write: Write, process: Stored | None) -> bool:
    return bool(
        process and SUPERSEDED not in process.facts and not processes.is_late(write, process.facts)
    )


def _drafts(
    flows: Sequence[tuple[Write, Edge]],
    known: Mapping[str, Stored],
    site: Site,
    guids: Mapping[Name, str],
) -> list[_Process]:
    """A replay whose data has been overwritten since brings no process or column back."""
    by_output: dict[Name, dict[str, Facts]] = defaultdict(dict)
    for name, stored in known.items():
        for output in stored.ends("outputs"):
            by_output[output][name] = stored.facts
    drafts: dict[str, _Process] = {}
    for write, edge in flows:
        name = edge.process_name(site)
        later = _later_runs(write, by_output[edge.output])
        outdated = any(REPLACED_ALL in facts for facts in later)
        if name not in drafts and (name in known or not outdated):
            drafts[name] = _draft(name, edge, known.get(name), site)
        if process := drafts.get(name):
            late = processes.is_late(write, process.facts)
            mark = {SUPERSEDED: min(facts[LAST_RUN] for facts in later)} if later else {}
            _count_run(process, write, late, mark)
            if not outdated:
                columns = processes.column_entities(write, process.name, site, **mark)
                _count_columns(process, columns, late, guids)
            by_output[edge.output][name] = process.facts
    return list(drafts.values())


def _later_runs(write: Write, into_output: Mapping[str, Facts]) -> list[Facts]:
    """What later applications of the same job wrote to the same output, if this is a replay."""
    return [
        facts
        for facts in into_output.values()
        if write.run.job_is_certain
        and write.run.application
        and processes.is_late(write, facts)
        and processes.is_by(facts, write.run.job)
        and facts.get(APPLICATION) != write.run.application
    ]


def _draft(name: str, edge: Edge, stored: Stored | None, site: Site) -> _Process:
    if stored:
        return _Process(stored.name, edge, stored, stored.facts)
    return _Process(Name(processes.process_type(site), name), edge, None, {})


def _count_run(process: _Process, write: Write, late: bool, mark: Facts) -> None:
    process.facts = processes.facts_after(write, process.edge, process.facts)
    if not late:
        process.facts |= mark
        statement = processes.statement(write, process.name.type, process.stored is None)
        process.statement |= {key: text for key, text in statement.items() if text}


def _count_columns(
    process: _Process, columns: list[Entity], late: bool, guids: Mapping[Name, str]
) -> None:
    signature = processes.signature(columns, guids)
    if not _has_columns(process, signature):
        counted = process.late_columns if late else process.columns
        counted.update((column.name.qualified, column) for column in columns)
    if not late:
        process.facts[COLUMNS] = signature


def _has_columns(process: _Process, signature: str) -> bool:
    stored = process.stored
    if not stored or process.columns or stored.facts.get(COLUMNS) != signature:
        return False
    expected = processes.signed_count(stored.facts)
    return (
        not stored.has_link("columnLineages") or len(stored.related("columnLineages")) >= expected
    )


def _save(client: Client, drafts: list[_Process], placed: Placed) -> None:
    """Saves all that the login may, and notes in each draft what it may not."""
    doubtful = (
        Name(PLAIN, name)
        for process in drafts
        if process.stored
        for name in process.late_columns | process.columns
    )
    found, hidden = permitted.lookup(client, doubtful)
    entities = [each for process in drafts for each in _entities(process, found, hidden, placed)]
    existing = placed.guids.keys() | {each.name for each in drafts if each.stored}
    _, refusals = permitted.save(client, entities, existing, {})
    if not refusals:
        return
    by_name = {name.qualified: reason for name, reason in refusals.items()}
    unfinished = []
    for process in drafts:
        columns = process.late_columns | process.columns
        if reason := next(filter(None, map(by_name.get, columns)), ""):
            process.gap = reason
            if process.name not in refusals:
                unfinished += _difference(_entity(process, placed), process.stored, placed)
    _, refusals = permitted.save(client, unfinished, existing, refusals)
    for process in drafts:
        process.refusal = refusals.get(process.name, "")


def _entities(
    process: _Process, found: Mapping[Name, Stored], hidden: Refusals, placed: Placed
) -> list[Entity]:
    columns = []
    for name, column in (process.late_columns | process.columns).items():
        if stored := found.get(Name(PLAIN, name)):
            column = _over(column, stored, name not in process.columns)
        column, gap = gaps.linkable(column, stored, placed)
        unreadable = hidden.get(Name(PLAIN, name), "")
        process.gap = process.gap or gap or unreadable
        if column.links["outputs"].to and not unreadable:
            column.after = [] if process.stored else [process.name]
            columns += _difference(column, stored, placed)
    entity = _entity(process, placed)
    # The signature goes last, so that it never vouches for columns that did not arrive.
    first = [] if process.stored else [replace(entity, facts=_unsigned(entity.facts))]
    entity.after = [process.name, *(column.name for column in columns)]
    return [*first, *columns, *_difference(entity, process.stored, placed)]


def _entity(process: _Process, placed: Placed) -> Entity:
    entity = processes.process_entity(process.name, process.edge, process.facts, placed.site)
    entity.optional, entity.links = process.statement, process.edge.links()
    entity, gap = gaps.linkable(entity, process.stored, placed)
    process.gap = gap or process.gap
    if process.gap:
        entity.facts = gaps.noted(_unsigned(entity.facts), True)
    return entity


def _unsigned(facts: Facts) -> Facts:
    return {key: value for key, value in facts.items() if key != COLUMNS}


def _over(column: Entity, stored: Stored, late: bool) -> Entity:
    """A column's lineage on top of what is stored, keeping an expression that it does not know."""
    kept = {key: value for key, value in stored.facts.items() if key != SUPERSEDED}
    facts = stored.facts if late else kept | column.facts
    name = titles.marked(column.required["name"], SUPERSEDED in facts)
    return replace(column, name=stored.name, required={"name": name}, facts=facts)


def _difference(entity: Entity, stored: Stored | None, placed: Placed) -> list[Entity]:
    """The entity if Atlas has it otherwise, with only those links that need to go again."""
    if stored is None:
        return [entity]
    if moved := relinking.relinked(entity, stored, ChainMap(placed.guids, gaps.linked(stored))):
        return [moved]
    same = entity.facts == stored.facts and entity.attributes.items() <= stored.attributes.items()
    parent = {key: link for key, link in entity.links.items() if key == "process"}
    if same and all(map(stored.related, parent)):
        return []
    return [replace(entity, links=parent)]
