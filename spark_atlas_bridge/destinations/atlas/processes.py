"""Our processes: one for each flow into a dataset, with a child for each column that it fills.

A process is named after its ends, so they never change. The times that the rule asks for are
in its custom attributes, since the next driver may start with an empty store.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from spark_atlas_bridge.destinations import fields
from spark_atlas_bridge.destinations.atlas import moves, times, titles, uses
from spark_atlas_bridge.destinations.atlas.layout import column_name
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.atlas.times import (
    FIRST_RUN,
    LAST_RUN,
    STATED,
    SUPERSEDED,
    Facts,
    timestamp,
)
from spark_atlas_bridge.destinations.entities import Entity, Link, Name, Stored, fact
from spark_atlas_bridge.destinations.texts import cut, digest
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage import folders, rule
from spark_atlas_bridge.lineage.events import Run, Write
from spark_atlas_bridge.lineage.model import ColumnLineage, DatasetId, Operation

PLAIN = "Process"
TABLE_LEVEL = "spark_process"
COLUMN_LEVEL = "spark_column_lineage"

# Custom attributes. Those that start with "bridge" are of no use to people.
JOB, APPLICATION, USER, ROWS = "job", "application", "user", "rowsWritten"
OPERATION, GAPS, FIELDS = "operation", "gaps", "fields"
STOP_AT = "tagsStopAt"  # the setting, on column lineage to which it may apply
KEY = "bridgeKey"  # `Lineage.key` or `ColumnLineage.key`; it also marks the entity as ours
INPUTS = "bridgeInputs"  # how many, to tell whether one has been deleted
COLUMNS = "bridgeColumns"  # count and digest of the children that the last run had
SOLE_JOB = "bridgeSoleJob"  # only ever seen from one job, named for certain
REPLACED_ALL = "bridgeReplacedAll"  # by release 0.1.0, in place of cutoffs
OUTPUT = "bridgeOutput"  # its guid, to tell when the output has been recreated
RELINKED = "bridgeRelinked"
_OF_ONE_RUN = (USER, ROWS, GAPS, APPLICATION)

SIDES = ("inputs", "outputs")
_LONGEST_LABEL = 200
_OPERATIONS = {each.value: each for each in Operation}
TitleTest = Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class Inferred(Write):
    """A run of a LOCATION process that follows from what Atlas has, and that no driver reported."""

    located_at: int = 0  # when the table is known to have lain in the folder


class Ends(NamedTuple):
    """A process's ends."""

    inputs: list[Name]  # sorted
    output: Name

    @classmethod
    def of(cls, process: Stored, deleted: bool = False) -> Ends | None:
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


def attached(
    datasets: Iterable[Stored], side: str = "outputFromProcesses", titled: TitleTest | None = None
) -> list[str]:
    """The guids of the processes on one side of `datasets` that may be ours."""
    return [
        end["guid"]
        for dataset in datasets
        for end in dataset.related(side)
        if _may_be_ours(end["typeName"], dataset)
        and (titled is None or titled(end.get("displayText") or ""))
    ]


def _may_be_ours(type_name: str, dataset: Stored) -> bool:
    try:
        return type_name == PLAIN or dataset.base(type_name) in (TABLE_LEVEL, COLUMN_LEVEL)
    except Forbidden:  # another tool's type, which the login has no need to read
        return False


def table_ends(write: Write, names: Mapping[DatasetId, Name]) -> Ends:
    lineage = write.lineage
    return Ends(sorted({names[each] for each in lineage.inputs}), names[lineage.output])


def _column_ends(
    write: Write, site: Site, gone: Collection[Name]
) -> list[tuple[Ends, ColumnLineage, ColumnLineage]]:
    """Atlas has no columns for a path or a topic, so a source there stands for what feeds it."""
    columns, found = write.lineage.columns, []
    through = folders.looked_through(columns, write.through_folders)
    for column, shown in zip(columns, through, strict=True):
        inputs = sorted({name for source in shown.sources if (name := column_name(source, site))})
        inputs = [name for name in inputs if name not in gone]
        if inputs and (output := column_name(column.target, site)):
            found.append((Ends(inputs, output), column, shown))
    return found


def facts_after(write: Write, ends: Ends, before: Facts) -> Facts:
    """A process's facts once `write` is counted. Those of a later run, and a steward's, stay."""
    run, lineage = write.run, write.lineage
    sole = _is_still_sole(run, before)
    facts = before if sole else times.without(before, SOLE_JOB)
    # A process of release 0.1.0 has no first run, which then counts as long ago.
    if not before or FIRST_RUN in before:
        facts = facts | {FIRST_RUN: min(timestamp(run.at), before.get(FIRST_RUN, "~"))}
    if isinstance(write, Inferred):
        facts = times.raised(
            facts, times.LOCATED, max(write.located_at, times.last_observed(before))
        )
    elif times.LOCATED in before:
        facts = times.raised(facts, times.LOCATED, run.at)
    if run.at > times.last_run(before):
        facts = times.without(facts, SUPERSEDED, STATED)
    facts = times.with_cutoffs(facts, rule.latest([times.cutoffs(before), rule.cutoffs_of(write)]))
    if is_late(write, before):
        facts = times.raised(facts, STATED, run.at) if run.at > times.last_run(before) else facts
        facts = moves.after_late(write, facts)
        return facts | {KEY: lineage.key}
    if run.at < times.last_run(before):
        facts = times.raised(facts, STATED, times.last_run(before))
    facts = moves.after(write, facts)
    gaps = (f"{gap.column}: {gap.reason}" if gap.column else gap.reason for gap in lineage.gaps)
    now = {
        OPERATION: lineage.operation.value,
        JOB: run.job,
        APPLICATION: run.application,
        USER: run.user,
        LAST_RUN: timestamp(run.at),
        ROWS: "" if write.rows is None else str(write.rows),
        GAPS: "; ".join(gaps),
        KEY: lineage.key,
        INPUTS: str(len(ends.inputs)),
        SOLE_JOB: "true" if sole else "",
    }
    return times.without(facts, *_OF_ONE_RUN) | _known(now)


def run_of(facts: Facts) -> Run:
    """A process's last run."""
    at, user, application = times.read(facts, LAST_RUN), facts.get(USER), facts.get(APPLICATION)
    return Run(facts.get(JOB, ""), at, SOLE_JOB in facts, user or "", application or "")


def operation(facts: Facts) -> Operation:
    return _OPERATIONS.get(facts.get(OPERATION, ""), Operation.INSERT)


def sole_job(facts: Facts) -> str:
    return facts.get(JOB, "") if SOLE_JOB in facts else ""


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


def _column_facts(
    ends: Ends, column: ColumnLineage, shown: ColumnLineage, has_gap: bool, site: Site
) -> Facts:
    facts = _known(
        {
            "kind": column.kind.value,
            "expression": column.expression,
            FIELDS: fields.described(shown),
            KEY: column.key,
            INPUTS: str(len(ends.inputs)),
        }
    )
    used = uses.of_column(shown, {s: column_name(s, site) for s in shown.sources}, has_gap)
    kinds = site.settings.tags_stop_at
    if kinds and any(use.path or use.stops(kinds) for each in used.values() for use in each):
        facts[STOP_AT] = ",".join(kinds)
    return uses.written(facts, used)


def process_type(site: Site) -> str:
    return TABLE_LEVEL if site.has(TABLE_LEVEL) else PLAIN


def process_entity(name: Name, ends: Ends, facts: Facts, site: Site) -> Entity:
    """With no links: those are sent only to make or mend it."""
    title = titles.title(
        sole_job(facts), facts.get(OPERATION, ""), label(ends.output, site), facts[KEY]
    )
    return Entity(name, {"name": titles.marked(title, SUPERSEDED in facts)}, facts=facts)


def restated(process: Stored, facts: Facts) -> Entity:
    """A process or column lineage that Atlas has, with other facts."""
    title = titles.marked(process.attributes["name"], SUPERSEDED in facts)
    return Entity(process.name, {"name": title}, facts=facts)


def parent_name(child: Stored, site: Site) -> str:
    return child.name.qualified.removesuffix(site.suffix).rpartition(":")[0] + site.suffix


def statement(write: Write, type_name: str, is_new: bool) -> dict[str, str]:
    """A plain process has only `description` for the SQL, which is a steward's once it exists."""
    if type_name == PLAIN:
        return {"description": write.lineage.sql} if is_new else {}
    return {"queryText": write.lineage.sql, "currUser": write.run.user}


def column_entities(
    write: Write, process: Name, site: Site, gone: Collection[Name] = ()
) -> list[Entity]:
    gaps = {gap.column for gap in write.lineage.gaps}
    return [
        _column_entity(
            process,
            ends,
            _column_facts(ends, column, shown, column.target.name in gaps, site),
            site,
        )
        for ends, column, shown in _column_ends(write, site, gone)
    ]


def _column_entity(process: Name, ends: Ends, facts: Facts, site: Site) -> Entity:
    typed = process.type == TABLE_LEVEL and site.has(COLUMN_LEVEL)
    name = Name(COLUMN_LEVEL if typed else PLAIN, ends.column_name(process.qualified, site))
    entity = process_entity(name, ends, facts, site)
    entity.links = ends.links()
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


def has_older_children(process: Stored) -> bool:
    """Whether it may have column lineage besides that of its last run."""
    count = len(process.related("columnLineages"))
    return count > _signed_count(process.facts) or not process.has_link("columnLineages")


def lacks_children(process: Stored) -> bool:
    """Whether somebody has deleted column lineage that its last run had."""
    count = len(process.related("columnLineages"))
    return process.has_link("columnLineages") and count < _signed_count(process.facts)


def _signed_count(facts: Facts) -> int:
    count = facts.get(COLUMNS, "").partition(":")[0]
    return int(count) if count.isdecimal() else 0


def _known(facts: Facts) -> Facts:
    return {key: fact(value) for key, value in facts.items() if value}
