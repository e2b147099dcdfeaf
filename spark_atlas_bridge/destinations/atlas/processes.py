"""Our processes: one for each flow into a dataset, with a child for each column that it fills.

A process is named after its ends, so they never change. What retiring needs to know is kept in
its custom attributes, since the next driver may start with an empty store.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timezone
from itertools import chain
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import titles
from spark_atlas_bridge.destinations.atlas.entities import (
    Entity,
    Link,
    Name,
    Stored,
    cut,
    digest,
    fact,
)
from spark_atlas_bridge.destinations.atlas.layout import column_name
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage.events import Run, Write
from spark_atlas_bridge.lineage.model import ColumnLineage, DatasetId

PLAIN = "Process"
TABLE_LEVEL = "spark_process"
COLUMN_LEVEL = "spark_column_lineage"

# Custom attributes. Those that start with "bridge" are of no use to people.
JOB, APPLICATION, LAST_RUN, SUPERSEDED = "job", "application", "lastRun", "superseded"
OPERATION, GAPS = "operation", "gaps"
KEY = "bridgeKey"  # `Lineage.key` or `ColumnLineage.key`; it also marks the entity as ours
INPUTS = "bridgeInputs"  # how many, to tell whether one has been deleted
COLUMNS = "bridgeColumns"  # count and digest of the children that the last run had
SOLE_JOB = "bridgeSoleJob"  # only ever seen from one job, named for certain
REPLACED_ALL = "bridgeReplacedAll"  # its last application left nothing older in the output
OUTPUT = "bridgeOutput"  # its guid, to tell when the output has been recreated
RELINKED = "bridgeRelinked"
_OF_ONE_RUN = ("user", "rowsWritten", GAPS, APPLICATION, SUPERSEDED, REPLACED_ALL)

SIDES = ("inputs", "outputs")
_LONGEST_LABEL = 200
Facts = dict[str, str]


class Edge(NamedTuple):
    """A process's ends."""

    inputs: list[Name]  # sorted
    output: Name

    @classmethod
    def of(cls, process: Stored, deleted: bool = False) -> Edge | None:
        """Its ends as they are called now, unless one is gone."""
        inputs, outputs = (process.ends(side, deleted) for side in SIDES)
        whole = len(outputs) == 1 and str(len(inputs)) == process.facts.get(INPUTS)
        return cls(inputs, outputs[0]) if whole else None

    def links(self) -> dict[str, Link]:
        return {
            "inputs": Link("dataset_process_inputs", self.inputs),
            "outputs": Link("process_dataset_outputs", [self.output]),
        }

    def digest(self) -> str:
        return digest(text for name in (self.output, *self.inputs) for text in name)

    def process_name(self, site: Site) -> str:
        return f"{name_prefix(self.output, site)}{self.digest()}{site.suffix}"

    def column_name(self, process: str, site: Site) -> str:
        return f"{process.removesuffix(site.suffix)}:{self.digest()}{site.suffix}"


def name_prefix(output: Name, site: Site) -> str:
    return f"spark:{label(output, site)}:"


def label(name: Name, site: Site) -> str:
    return cut(name.qualified.removesuffix(site.suffix), _LONGEST_LABEL)


def is_ours(process: Stored, site: Site) -> bool:
    return KEY in process.facts and process.name.qualified.endswith(site.suffix)


def attached(datasets: Iterable[Stored], side: str = "outputFromProcesses") -> list[str]:
    """The guids of the processes on one side of `datasets` that may be ours."""
    return [
        end["guid"]
        for dataset in datasets
        for end in dataset.related(side)
        if _may_be_ours(end["typeName"], dataset)
    ]


def _may_be_ours(type_name: str, dataset: Stored) -> bool:
    try:
        return type_name == PLAIN or dataset.base(type_name) in (TABLE_LEVEL, COLUMN_LEVEL)
    except Forbidden:  # another tool's type, which the login has no need to read
        return False


def table_edge(write: Write, names: Mapping[DatasetId, Name]) -> Edge:
    lineage = write.lineage
    return Edge(sorted({names[each] for each in lineage.inputs}), names[lineage.output])


def _column_edges(write: Write, site: Site) -> list[tuple[Edge, ColumnLineage]]:
    """Atlas has no columns for a path or a topic, so a source there stands for what feeds it."""
    beyond = {column.target: column.sources for column in write.through_folders}
    edges = []
    for column in write.lineage.columns:
        sources = [each for source in column.sources for each in (source, *beyond.get(source, ()))]
        inputs = sorted({name for source in sources if (name := column_name(source, site))})
        if inputs and (output := column_name(column.target, site)):
            edges.append((Edge(inputs, output), column))
    return edges


def timestamp(at: int) -> str:
    """Of fixed width, so that later ones sort later."""
    moment = datetime.fromtimestamp(at / 1000, timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def facts_after(write: Write, edge: Edge, before: Facts) -> Facts:
    """A process's facts once `write` is counted. Those of a later run, and a steward's, stay."""
    run, lineage = write.run, write.lineage
    sole = _is_still_sole(run, before)
    if is_late(write, before):
        return {key: value for key, value in before.items() if sole or key != SOLE_JOB}
    from_scratch = lineage.replaces_all and lineage.output not in lineage.inputs
    replaced_all = (from_scratch and not lineage.gaps and run.job_is_certain) or (
        REPLACED_ALL in before and before.get(APPLICATION) == run.application
    )
    superseded = before.get(SUPERSEDED, "")
    gaps = (f"{gap.column}: {gap.reason}" if gap.column else gap.reason for gap in lineage.gaps)
    now = {
        OPERATION: lineage.operation.value,
        JOB: run.job,
        APPLICATION: run.application,
        "user": run.user,
        LAST_RUN: timestamp(run.at),
        "rowsWritten": "" if write.rows is None else str(write.rows),
        GAPS: "; ".join(gaps),
        SUPERSEDED: superseded if superseded > timestamp(run.at) else "",
        KEY: lineage.key,
        INPUTS: str(len(edge.inputs)),
        SOLE_JOB: "true" if sole else "",
        REPLACED_ALL: "true" if replaced_all else "",
    }
    kept = {key: value for key, value in before.items() if key not in (*_OF_ONE_RUN, SOLE_JOB)}
    return kept | _known(now)


def _is_still_sole(run: Run, before: Facts) -> bool:
    """What was only imported or loaded has no application, and is no second job."""
    if APPLICATION in before:
        return SOLE_JOB in before and (not run.application or is_by(before, run.job))
    return run.job_is_certain or (SOLE_JOB in before and not run.application)


def is_late(write: Write, facts: Facts) -> bool:
    """Whether the facts outrank `write`: a run's beat an import's beat a script's, then by time."""
    run = write.run
    stored = 2 if APPLICATION in facts else SOLE_JOB in facts
    own = 2 if run.application else run.job_is_certain
    return (stored, facts.get(LAST_RUN, "")) > (own, timestamp(run.at))


def is_by(facts: Facts, job: str) -> bool:
    return facts.get(JOB) == fact(job)


def _column_facts(edge: Edge, column: ColumnLineage) -> Facts:
    return _known(
        {
            "kind": column.kind.value,
            "expression": column.expression,
            KEY: column.key,
            INPUTS: str(len(edge.inputs)),
        }
    )


def process_type(site: Site) -> str:
    return TABLE_LEVEL if site.has(TABLE_LEVEL) else PLAIN


def process_entity(name: Name, edge: Edge, facts: Facts, site: Site) -> Entity:
    """With no links: those are sent only to make or mend it."""
    job = facts.get(JOB, "") if SOLE_JOB in facts else ""
    title = titles.title(job, facts.get(OPERATION, ""), label(edge.output, site), facts[KEY])
    return Entity(name, {"name": titles.marked(title, SUPERSEDED in facts)}, facts=facts)


def statement(write: Write, type_name: str, is_new: bool) -> dict[str, str]:
    """A plain process has only `description` for the SQL, which is a steward's once it exists."""
    if type_name == PLAIN:
        return {"description": write.lineage.sql} if is_new else {}
    return {"queryText": write.lineage.sql, "currUser": write.run.user}


def column_entities(write: Write, process: Name, site: Site, **mark: str) -> list[Entity]:
    return [
        _column_entity(process, edge, _column_facts(edge, column) | mark, site)
        for edge, column in _column_edges(write, site)
    ]


def _column_entity(process: Name, edge: Edge, facts: Facts, site: Site) -> Entity:
    typed = process.type == TABLE_LEVEL and site.has(COLUMN_LEVEL)
    name = Name(COLUMN_LEVEL if typed else PLAIN, edge.column_name(process.qualified, site))
    entity = process_entity(name, edge, facts, site)
    entity.links = edge.links()
    if typed:
        entity.links["process"] = Link("spark_process_column_lineages", process)
    return entity


def signature(columns: Sequence[Entity], guids: Mapping[Name, str]) -> str:
    """Changes with the children and with the entities at their ends, so a rerun need not look."""
    texts = (
        (*each.name, each.required["name"], *each.facts.values(), *end_guids(each, guids))
        for each in columns
    )
    return f"{len(columns)}:{digest(chain.from_iterable(texts))}"


def end_guids(process: Entity, guids: Mapping[Name, str]) -> list[str]:
    return [guids.get(end, "") for side in SIDES for end in process.links[side].names]


def signed_count(facts: Facts) -> int:
    count = facts.get(COLUMNS, "").partition(":")[0]
    return int(count) if count.isdecimal() else 0


def _known(facts: Facts) -> Facts:
    return {key: fact(value) for key, value in facts.items() if value}
