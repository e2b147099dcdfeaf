"""What the statements of a new version would fail on, or do wrongly, and the old ones did not."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from spark_atlas_bridge.lineage import types
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, TableType
from spark_atlas_bridge.lineage.privacy.columns import shown
from spark_atlas_bridge.repository.version import Statement, Version
from spark_atlas_bridge.sql.analysis import family
from spark_atlas_bridge.sql.variables import blamed

_COUNT = re.compile(r"(?<![\w.])\d+\b")
_WHERE = re.compile(r" \(line [^()]*\)$")
_NOT_A_MISTAKE = re.compile(r"may move data|known only when|the limit of|the reader failed")


class Finding(NamedTuple):
    """`kind` is reference, shift, view, syntax, unread, site or exposure."""

    name: str  # the table that can no longer be made, the job, or the place that is readable
    reason: str
    breaks: bool
    kind: str
    job: str = ""
    owner: str = ""
    file: str = ""
    line: int = 0


def gone_tables(old: Version, new: Version) -> set[DatasetId]:
    return (old.tables.keys() - new.tables.keys() - old.removed) | (new.removed - old.removed)


def gone_parts(old: Dataset, new: Dataset) -> Iterator[str]:
    """Columns, and the fields of those that stay. Nothing if the new ones are not known."""
    pending = [(str(old.id), _typed(old), _typed(new))] if new.columns else []
    for name, before, after in pending:
        for part, type_ in before.items():
            if part not in after:
                yield f"{name}.{part}"
            elif fields := types.by_name(types.innermost(after[part])):
                pending.append(
                    (f"{name}.{part}", {**types.by_name(types.innermost(type_))}, {**fields})
                )


def _typed(table: Dataset) -> dict[str, str]:
    return {column.name.lower(): column.type for column in table.columns}


def breaks(old: Version, new: Version) -> Iterator[Finding]:
    gone, broken_views = gone_tables(old, new), []
    before = Counter(_key(each, fault) for each in old.statements for fault in each.faults)
    shifts, retyped = _Shifts(old), _retyped(old, new)
    unchanged = {(each.job, each.output, each.text): each for each in old.statements if each.text}
    for each in new.statements:
        reasons = [f"it needs {table}, which is gone" for table in sorted(each.tables & gone)]
        for fault in each.faults:
            before[key := _key(each, fault)] -= 1
            reasons += [fault] * (before[key] < 0)
        yield from (_finding(each, reason, "reference") for reason in reasons)
        yield from (_finding(each, reason, "shift") for reason in shifts.of(each))
        if not reasons and (same := unchanged.get((each.job, each.output, each.text))):
            yield from (_finding(each, reason, "shift") for reason in _rebound(same, each))
        for change in (change for table in each.tables for change in retyped.get(table, ())):
            yield _finding(each, f"not checked: {change}", "unread")._replace(breaks=False)
        made = new.tables.get(each.output) if each.output else None
        broken_views += [made.id] if reasons and made and made.type is TableType.VIEW else []
    yield from _through_views(new, broken_views)
    yield from _unread(old, new)


def _rebound(old: Statement, new: Statement) -> Iterator[str]:
    """A column that comes or goes can silently change what a name in the same text means."""
    if old.borrowed == new.borrowed or new.faults:
        return
    before, after = Counter(old.borrowed), Counter(new.borrowed)
    for name, _ in before | after:
        gain = after[name, True] - before[name, True]
        if gain and (name, False) not in before | after:
            meanings = ["its own table's column", "an alias or an outer query's column"]
            was, now = meanings if gain > 0 else reversed(meanings)
            yield f"{shown(name)} meant {was}, and now means {now}"


def _retyped(old: Version, new: Version) -> dict[DatasetId, list[str]]:
    """Which types a function takes is not known here."""
    changes = defaultdict[DatasetId, list[str]](list)
    for name, table in new.tables.items():
        before = _typed(known) if (known := old.tables.get(name)) and known != table else {}
        for column, type_ in _typed(table).items() if before else ():
            was, now = family(before.get(column, "")), family(type_)
            if was and now and was != now:
                changes[name].append(f"{name}.{column} was {was}, and is {now}")
    return changes


def _key(statement: Statement, fault: str) -> object:
    """It is the same fault after its statement has moved, or a count that was wrong has changed."""
    return statement.output, _COUNT.sub("", fault)


def _finding(statement: Statement, reason: str, kind: str) -> Finding:
    name = str(statement.output or statement.job)
    return Finding(name, reason, True, kind, statement.job, "", statement.file, statement.line)


def _through_views(new: Version, views: list[DatasetId]) -> Iterator[Finding]:
    readers, seen = defaultdict(list), set(views)
    for each in new.statements if views else ():
        for table in {*each.tables, *each.inputs}:
            readers[table].append(each)
    for view in (pending := list(dict.fromkeys(views))):
        for each in readers[view]:
            yield _finding(each, f"it reads the view {view}, which breaks", "view")
            made = new.tables.get(each.output) if each.output else None
            if made and made.type is TableType.VIEW and made.id not in seen:
                seen.add(made.id)
                pending.append(made.id)


def _unread(old: Version, new: Version) -> Iterator[Finding]:
    """A mistake in the SQL breaks its job. Of any other statement, nothing is known."""
    before = Counter(_WHERE.sub("", problem.cause) for _, problem, _ in old.problems)
    own = Counter((job, _WHERE.sub("", problem.cause)) for job, problem, _ in old.problems)
    fresh = []
    for job, problem, is_of_sql in new.problems:
        cause = _WHERE.sub("", problem.cause)
        own[job, cause] -= 1
        before[cause] -= own[job, cause] >= 0
        fresh += [(job, problem, is_of_sql, cause)] * (own[job, cause] < 0)
    for job, problem, is_of_sql, cause in fresh:
        before[cause] -= 1
        if before[cause] < 0:  # else its file has only moved
            fails = is_of_sql and not (blamed(cause) or _NOT_A_MISTAKE.search(cause))
            kind, reason = ("syntax", cause) if fails else ("unread", f"not checked: {cause}")
            yield Finding(job, reason, fails, kind, job, "", problem.file, problem.line)


class _Shifts:
    """Values that go by position, and now land in another column. Spark says nothing of it."""

    def __init__(self, old: Version) -> None:
        self._old = defaultdict(list)
        for each in old.statements:
            if each.pairings:
                self._old[each.output or each.job].append(each)

    def of(self, new: Statement) -> Iterator[str]:
        olds = self._old.get(new.output or new.job, []) if new.pairings else []
        same = [each for each in olds if new.text and each.text == new.text]
        if any(each.pairings == new.pairings for each in same or olds):
            return
        before, after = defaultdict(set), _pairs(new, bool(same))
        for value, place in (pair for each in same or olds for pair in _pairs(each, bool(same))):
            before[value].add(place)
        places = {place for _, place in after}
        for value, place in after:
            # In a statement that was edited, a move is meant, unless it parts two namesakes.
            left = [p for p in sorted(before[value] & places) if (value, p) not in after]
            left = [each for each in left if same or each == value]
            if left and place != value and place not in before[value]:
                what = f"value {value[1:]}" if value.startswith("#") else shown(value)
                yield f"by position, {what} now goes into {shown(place)}, and not {shown(left[0])}"


def _pairs(statement: Statement, with_nameless: bool) -> dict[tuple[str, str], None]:
    return {
        (value or f"#{position}", place): None
        for values, places in statement.pairings
        for position, (value, place) in enumerate(zip(values, places, strict=True), 1)
        if place and (value or (with_nameless and len(statement.pairings) == 1))
    }
