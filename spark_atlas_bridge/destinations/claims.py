"""The times that a catalog keeps for a process of ours. `lineage/rule.py` says what they mean.

A claim is stored in the catalog, since the next driver may start with an empty store.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from spark_atlas_bridge.destinations.texts import Json, cut, digest
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Retire, Run, Withdraw, Write
from spark_atlas_bridge.lineage.folders import folder_of
from spark_atlas_bridge.lineage.model import DatasetId, Lineage, Operation, System, TableType
from spark_atlas_bridge.lineage.rule import Cutoffs, Seen

WHOLE = "*"  # in place of a link's mark or a column's key, the process itself
# Labels in `Claim.names`, beside those that a catalog gives to the inputs.
OUTPUT = "output"
KEPT_FOLDER = "kept"  # of an external table, whose rows stay there when it is dropped
OWN_FOLDER = "own"  # of a managed table, which goes with it

_HOMES = {TableType.EXTERNAL: KEPT_FOLDER, TableType.MANAGED: OWN_FOLDER}
_LONGEST_NAME = 200
_KEY_LENGTH = 6
_MOST_CUTOFFS = 8
_MOST_BYTES_OF_NAMES = 10_000
_LINK_JOB = "link"
# The rule tells these apart from other writes, so each has its own last run.
_TIMED_APART = (Operation.LINK, Operation.LOCATION)


def mark(source: str, target: str) -> str:
    """Returns a short name for the link between two columns."""
    return digest((source.lower(), target.lower()))[:8]


class Item(NamedTuple):
    """Something that has a last run: the process, or a link within one column's lineage."""

    mark: str = WHOLE
    column: str = WHOLE  # the start of `ColumnLineage.key`
    operation: str = ""  # empty unless it is timed apart


class RecentCutoffs(NamedTuple):
    """The last few, newest first. A late rename carries what a table held before some of them."""

    rows: tuple[int, ...] = ()
    definition: tuple[int, ...] = ()

    @staticmethod
    def of(known: Sequence[RecentCutoffs]) -> RecentCutoffs:
        return RecentCutoffs(
            _newest(at for each in known for at in each.rows),
            _newest(at for each in known for at in each.definition),
        )

    @property
    def latest(self) -> Cutoffs:
        return Cutoffs(*(max(times, default=0) for times in self))

    def before(self, at: int) -> Cutoffs:
        """Returns those that held just before `at`. If they are forgotten, nothing older counts."""
        return Cutoffs(
            *(
                max((t for t in times if t < at), default=at if len(times) == _MOST_CUTOFFS else 0)
                for times in self
            )
        )


def _newest(times: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(map(int, times)) - {0}, reverse=True)[:_MOST_CUTOFFS])


@dataclass(frozen=True)
class Claim:
    process: str  # `Lineage.key`
    job: str = ""
    application: str = ""
    at: int = 0  # its last run
    shared: bool = False  # it was run by several jobs, or by one that is not named for certain
    happened: bool = False  # it ran or was imported, and was not only stated
    operation: str = ""
    has_gaps: bool = False
    runs: Mapping[Item, int] = field(default_factory=dict)
    withdrawn: Mapping[str, int] = field(default_factory=dict)  # by `Item.column`
    cutoffs: RecentCutoffs = field(default_factory=RecentCutoffs)  # of its output
    # Our names for its ends, since a catalog's names cannot be turned back into them.
    names: Mapping[str, DatasetId] = field(default_factory=dict)
    is_new: bool = field(default=False, compare=False)  # this batch has made it; not stored

    @property
    def inputs(self) -> set[DatasetId]:
        return {v for k, v in self.names.items() if k not in (OUTPUT, KEPT_FOLDER, OWN_FOLDER)}

    @property
    def home(self) -> dict[str, DatasetId]:
        """Its output's folder, under its label, if that is known."""
        return {k: v for k, v in self.names.items() if k in (KEPT_FOLDER, OWN_FOLDER)}

    @property
    def marks(self) -> set[str]:
        return {item.mark for item in self.runs}

    @property
    def sole_job(self) -> str:
        return self.job if self.happened and not self.shared else ""

    def current(self, cutoffs: Cutoffs | None = None) -> dict[Item, int]:
        """Returns the items that are not superseded, by its own cutoffs unless others are given."""
        return {
            item: at
            for item, at in self.runs.items()
            if rule.is_current(item.operation, at, cutoffs or self.cutoffs.latest)
            and at > max(self.withdrawn.get(key, -1) for key in (WHOLE, item.column))
        }

    def seen(self, item: Item) -> Seen:
        return Seen(self.runs[item], item.operation, self.sole_job, self.has_gaps)

    def yields_to(self, run: Run) -> bool:
        """Whether `run` speaks for the process now. A loaded script never displaces a real run."""
        return (rule.happened(run), run.at) >= (self.happened, self.at)

    def after(
        self, write: Write, links: Iterable[tuple[str, str]], names: Mapping[str, DatasetId]
    ) -> Claim:
        """Adds a run. Each of its `links` is a mark, and the key of the column lineage it is in."""
        run, lineage = _shortened(write.run), write.lineage
        apart = _timed_as(lineage.operation.value)
        items = [Item(operation=apart), *(Item(m, key[:_KEY_LENGTH], apart) for m, key in links)]
        replaced = {_without_key(item.mark, apart) for item in items[1:]}
        runs = {i: at for i, at in self.runs.items() if i not in replaced or at > run.at}
        runs |= {item: max(run.at, runs.get(item, 0)) for item in items}
        is_other = not run.job_is_certain or (self.happened and run.job != self.job)
        home = _home(lineage) if run.at >= self.at or not self.home else {}
        named = {OUTPUT: lineage.output, **names, **(home or self.home)}
        claim = replace(
            self,
            at=max(self.at, run.at),
            shared=self.shared or (rule.happened(run) and is_other),
            runs=runs,
            is_new=self.is_new or not self.runs,
            names=named if len(json.dumps(named)) <= _MOST_BYTES_OF_NAMES else {},
        )
        if not self.yields_to(run):
            return claim
        return replace(
            claim,
            job=run.job,
            application=run.application,
            happened=rule.happened(run),
            operation=lineage.operation.value,
            has_gaps=bool(lineage.gaps),
        )

    def encode(self) -> str:
        """Returns one line of ASCII."""
        always = {key: getattr(self, key) for key in ("process", "job", "application", "at")}
        links = _by_time({".".join(item).rstrip("."): at for item, at in self.runs.items()})
        optional = {
            "happened": self.happened,
            "operation": self.operation,
            "gaps": self.has_gaps,
            "withdrawn": _by_time(self.withdrawn),
            "cutoffs": any(self.cutoffs) and self.cutoffs,
            "names": dict(sorted(self.names.items())),
        }
        known = {key: value for key, value in optional.items() if value}
        data = always | {"shared": self.shared, "links": links} | known
        return json.dumps(data, separators=(",", ":"))

    @staticmethod
    def decode(text: str, operation: str = "") -> Claim | None:
        """Returns None if somebody has edited it beyond recognition.

        `operation` stands in for the one that release 0.1.0 did not keep.
        """
        try:
            return _decoded(json.loads(text), operation)
        except (ValueError, TypeError, KeyError, AttributeError):
            return None


def _decoded(data: Json, operation: str) -> Claim:
    process, job, application = (str(data[key]) for key in ("process", "job", "application"))
    at, links = int(data["at"]), _by_name(data["links"])
    is_link = job == _LINK_JOB and not application
    operation = str(data.get("operation") or (Operation.LINK.value if is_link else operation))
    apart = _timed_as(operation)
    runs = {
        Item(*name.split(".")) if "." in name else _without_key(name, apart): time
        for name, time in links.items()
    }
    if not any(item.mark == WHOLE for item in runs):
        runs[Item(operation=apart)] = at
    return Claim(
        process,
        job,
        application,
        at,
        bool(data["shared"]),
        bool(data.get("happened") or application),
        operation,
        bool(data.get("gaps")),
        runs,
        _by_name(data.get("withdrawn", {})),
        RecentCutoffs(*map(_newest, data.get("cutoffs", ()))),
        {label: _dataset(*name) for label, name in data.get("names", {}).items()},
    )


def _dataset(system: str, parts: list[str], scheme: str, authority: str) -> DatasetId:
    return DatasetId(System(system), tuple(map(str, parts)), str(scheme), str(authority))


def _home(lineage: Lineage) -> dict[str, DatasetId]:
    table = next((each for each in lineage.datasets if each.id == lineage.output), None)
    label = _HOMES.get(table.type) if table else None
    if (
        label == KEPT_FOLDER
        and lineage.operation is Operation.LOCATION
        and len(lineage.inputs) == 1
    ):
        return {label: lineage.inputs[0]}
    return {label: folder_of(table.location)} if label and table and table.location else {}


def _timed_as(operation: str) -> str:
    return operation if operation in _TIMED_APART else ""


def _without_key(link: str, operation: str) -> Item:
    """Release 0.1.0 kept no column keys, so each of its links stands alone."""
    return Item(link, link[:_KEY_LENGTH], operation)


def _by_time(times: Mapping[str, int]) -> dict[int, str]:
    names = defaultdict(list)
    for name, at in sorted(times.items()):
        names[at].append(name)
    return {at: " ".join(each) for at, each in names.items()}


def _by_name(names: Mapping[str, Any]) -> dict[str, int]:
    return {name: int(at) for at, each in names.items() for name in each.split()}


def _shortened(run: Run) -> Run:
    job, application = (cut(name, _LONGEST_NAME) for name in (run.job, run.application))
    return replace(run, job=job, application=application)


Revision = Callable[[Sequence[Claim]], Sequence[Claim | None]]
"""Takes all claims into one dataset, and gives what becomes of each. None deletes it."""


def cutoffs_in(claims: Iterable[Claim], *more: Cutoffs) -> RecentCutoffs:
    """Returns a dataset's cutoffs, which any of the claims into it may hold."""
    added = (RecentCutoffs((each.rows,), (each.definition,)) for each in more)
    return RecentCutoffs.of([*added, *(claim.cutoffs for claim in claims)])


def was_retired(write: Write, claims: Sequence[Claim]) -> bool:
    """Whether a late write would bring back a process that has been deleted."""
    return (
        not _timed_as(write.lineage.operation.value)
        and all(claim.process != write.lineage.key for claim in claims)
        and rule.was_retired(_shortened(write.run), _processes(claims), cutoffs_in(claims).latest)
    )


def ending(*cutoffs: Cutoffs) -> Revision:
    """Takes in new cutoffs. With none, it applies those that the claims already hold."""
    return lambda claims: _holding(claims, cutoffs_in(claims, *cutoffs))


def inheriting(cutoffs: RecentCutoffs) -> Revision:
    """Takes over the cutoffs of a claim that is about to be deleted."""
    return lambda claims: _holding(claims, RecentCutoffs.of([cutoffs, cutoffs_in(claims)]))


def withdrawing(change: Withdraw) -> Revision:
    def revised(claim: Claim) -> Claim:
        keys = [key[:_KEY_LENGTH] for key in change.column_keys] or [WHOLE]
        times = {key: max(change.run.at, claim.withdrawn.get(key, 0)) for key in keys}
        return replace(claim, withdrawn={**claim.withdrawn, **times})

    return lambda claims: [revised(c) if c.process == change.process_key else c for c in claims]


def undoing(processes: Collection[str], arrived_at: int) -> Revision:
    """They came with a rename by mistake, so it ends them. A true arrival outranks that."""

    def revised(claim: Claim) -> Claim:
        return replace(claim, runs={i: at - (at == arrived_at) for i, at in claim.runs.items()})

    return lambda claims: ending()([revised(c) if c.process in processes else c for c in claims])


def retiring(change: Retire) -> Revision:
    retire = replace(change, run=_shortened(change.run))

    def revision(claims: Sequence[Claim]) -> list[Claim | None]:
        cutoffs, into = cutoffs_in(claims), _processes(claims)

        def left(claim: Claim) -> Claim | None:
            runs = {
                item: at
                for item, at in claim.runs.items()
                if not rule.may_delete(claim.seen(item), into, cutoffs.latest, retire)
            }
            return replace(claim, runs=runs) if runs else None

        return _holding(list(map(left, claims)), cutoffs)

    return revision


def removing(process: str) -> Revision:
    return lambda claims: _holding(
        [None if claim.process == process else claim for claim in claims], cutoffs_in(claims)
    )


def _processes(claims: Iterable[Claim]) -> list[Seen]:
    return [claim.seen(item) for claim in claims for item in claim.runs if item.mark == WHOLE]


def _holding(claims: Sequence[Claim | None], cutoffs: RecentCutoffs) -> list[Claim | None]:
    """Gives the cutoffs to each claim in which they end something, and else to the newest.

    The others stay as they are, so a night's writes do not grow with the flows that have ended.
    """
    revised = [
        replace(claim, cutoffs=cutoffs)
        if claim and claim.current() != claim.current(cutoffs.latest)
        else claim
        for claim in claims
    ]
    left = [claim for claim in revised if claim]
    if not left or cutoffs_in(left) == cutoffs:
        return revised
    newest = max(left, key=lambda claim: (claim.at, claim.process))
    return [replace(newest, cutoffs=cutoffs) if claim is newest else claim for claim in revised]
