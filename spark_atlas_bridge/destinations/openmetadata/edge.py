"""One lineage edge. OpenMetadata keeps a single record for it, which every writer replaces whole.

Each process of ours has a claim in the record. All else is somebody else's, and is carried over.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from copy import deepcopy
from typing import NamedTuple

from spark_atlas_bridge.destinations.claims import Claim, mark
from spark_atlas_bridge.destinations.openmetadata import sections
from spark_atlas_bridge.destinations.openmetadata.sections import Section, Texts
from spark_atlas_bridge.destinations.texts import Json, cut
from spark_atlas_bridge.lineage.events import Write

_SOURCE = "SparkLineage"
_LONGEST_FUNCTION = 1_000


class Flow(NamedTuple):
    """Into one column, by full names."""

    sources: list[str]
    target: str
    function: str


class Edge:
    def __init__(self, stored: Json | None) -> None:
        """`stored` is the record's `lineageDetails`, or None if there is no edge yet."""
        self._rest: Json = {"source": _SOURCE} if stored is None else deepcopy(stored)
        self._entries: list[Json] = self._rest.pop("columnsLineage", None) or []
        self.pipeline: Json | None = self._rest.pop("pipeline", None)
        texts = Texts(*(self._rest.pop(key, None) or "" for key in ("sqlQuery", "description")))
        self._sections, self._theirs = sections.split(texts)

    @property
    def is_empty(self) -> bool:
        """Whether we made it, and nothing of ours or of anybody else's is left but a pipeline."""
        has_content = self._sections or self._entries or any(self._theirs)
        return self._rest.get("source") == _SOURCE and not has_content

    @property
    def latest(self) -> Claim | None:
        claims = (section.claim for section in self._sections.values())
        return max(claims, key=lambda claim: (bool(claim.application), claim.at), default=None)

    def add(self, write: Write, flows: Sequence[Flow]) -> None:
        key = write.lineage.key
        claim, sql = self._sections.get(key) or Section(Claim(key))
        is_current = claim.yields_to(write.run)
        marks = self._link(flows, is_current)
        if write.lineage.sql and (is_current or not sql):
            sql = sections.statement(write.lineage.sql)
        self._sections[key] = Section(claim.after(write.run, marks), sql)

    def _link(self, flows: Sequence[Flow], is_current: bool) -> set[str]:
        """Returns the marks to claim, which leave out what somebody else drew first."""
        present = {(each, e.get("toColumn", "")) for e in self._entries for each in _sources(e)}
        foreign = {mark(*link) for link in present} - self._claimed()
        by_ends = {(e.get("toColumn"), *sorted(_sources(e))): e for e in self._entries}
        marks = set()
        for sources, target, function in flows:
            own = {mark(source, target) for source in sources}
            marks |= own - foreign
            entry = by_ends.get((target, *sorted(sources)))
            if missing := [source for source in sources if (source, target) not in present]:
                entry = {"fromColumns": missing, "toColumn": target}
                self._entries.append(entry)
            elif entry is None or own & foreign or not is_current:
                continue
            entry.pop("function", None)
            if function:
                entry["function"] = cut(function, _LONGEST_FUNCTION)
        return marks

    def retire(self, left_of: Callable[[Claim], Claim | None]) -> None:
        """Reduce each claim, and drop the links that none holds any longer."""
        before = self._claimed()
        self._sections = {
            key: Section(left, sql)
            for key, (claim, sql) in self._sections.items()
            if (left := left_of(claim))
        }
        gone = before - self._claimed()
        self._keep(lambda source, target: mark(source, target) not in gone)

    def keep_within(self, sources: Container[str], targets: Container[str]) -> None:
        """Older servers refuse the whole record if it names a column that has been dropped."""
        self._keep(lambda source, target: source in sources and target in targets)

    def details(self) -> Json:
        texts = sections.joined(self._sections, self._theirs)
        parts = {
            "sqlQuery": texts.sql,
            "description": texts.description,
            "columnsLineage": deepcopy(self._entries),
            "pipeline": self.pipeline and {key: self.pipeline[key] for key in ("id", "type")},
        }
        return self._rest | {key: value for key, value in parts.items() if value}

    def _claimed(self) -> set[str]:
        return {each for section in self._sections.values() for each in section.claim.links}

    def _keep(self, stays: Callable[[str, str], bool]) -> None:
        kept = []
        for entry in self._entries:
            sources = [each for each in _sources(entry) if stays(each, entry.get("toColumn", ""))]
            if sources or not _sources(entry):
                kept.append(entry | {"fromColumns": sources})
        self._entries = kept


def _sources(entry: Json) -> list[str]:
    return list(entry.get("fromColumns") or [])
