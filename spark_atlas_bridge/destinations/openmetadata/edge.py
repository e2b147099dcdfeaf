"""One lineage edge. OpenMetadata keeps a single record for it, which every writer replaces whole.

Each process of ours has a claim in the record. All else is somebody else's, and is carried over.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

from spark_atlas_bridge.destinations.claims import WHOLE, Claim, mark
from spark_atlas_bridge.destinations.openmetadata import sections
from spark_atlas_bridge.destinations.openmetadata.sections import Section, Texts
from spark_atlas_bridge.destinations.texts import Json, cut
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.model import DatasetId, Operation

_SOURCE = "SparkLineage"
_LONGEST_FUNCTION = 1_000
_SUPERSEDED = "[superseded]"  # starts the function of links that have ended


class Links(NamedTuple):
    """The links into one column, by full names."""

    sources: list[str]
    target: str
    function: str
    key: str  # of the column lineage


class Edge:
    def __init__(self, source: Json, stored: Json | None) -> None:
        """`source` refers to its start. `stored` is its `lineageDetails`, or None if it is new."""
        self.source = source
        self._rest: Json = {"source": _SOURCE} if stored is None else deepcopy(stored)
        self._entries: list[Json] = self._rest.pop("columnsLineage", None) or []
        self.pipeline: Json | None = self._rest.pop("pipeline", None)
        texts = Texts(*(self._rest.pop(key, None) or "" for key in ("sqlQuery", "description")))
        self.sections, self._theirs = sections.split(texts, self._likely_operation)
        self._stored = self._state()

    def _likely_operation(self, claim: Claim) -> str:
        """Release 0.1.0 drew a table's location as an edge from a folder with no column links."""
        is_location = self.source["type"] == "container" and claim.marks == {WHOLE}
        return Operation.LOCATION.value if is_location else ""

    def _state(self) -> object:
        return dict(self.sections), deepcopy(self._entries), (self.pipeline or {}).get("id")

    @property
    def is_changed(self) -> bool:
        return self._state() != self._stored

    @property
    def is_empty(self) -> bool:
        """Whether we made it, and nothing of ours or of anybody else's is left but a pipeline."""
        has_content = self.sections or self._entries or any(self._theirs)
        return self._rest.get("source") == _SOURCE and not has_content

    @property
    def latest(self) -> Claim | None:
        claims = (section.claim for section in self.sections.values())
        return max(claims, key=lambda claim: (claim.happened, claim.at), default=None)

    def add(self, write: Write, source: DatasetId, columns: Sequence[Links]) -> None:
        key = write.lineage.key
        claim, sql = self.sections.get(key) or Section(Claim(key))
        is_latest = claim.yields_to(write.run)
        links = self._link(columns, is_latest)
        if write.lineage.sql and (is_latest or not sql):
            sql = sections.statement(write.lineage.sql)
        self.sections[key] = Section(claim.after(write, links, {self.label: source}), sql)

    @property
    def label(self) -> str:
        """What our claims call its source."""
        return mark(self.source["fullyQualifiedName"], "")

    def links(self) -> Iterator[tuple[str, str, str]]:
        """Yields the source, the target and the function of each link."""
        for entry in self._entries:
            for source in _sources(entry):
                yield source, entry.get("toColumn", ""), _function(entry)

    def _link(self, columns: Sequence[Links], is_latest: bool) -> set[tuple[str, str]]:
        """Returns the links to claim, which leave out what somebody else drew first."""
        present = {(source, target) for source, target, _ in self.links()}
        foreign = {mark(*link) for link in present} - self._claimed()
        by_ends = {(e.get("toColumn"), *sorted(_sources(e))): e for e in self._entries}
        claimed = set()
        for sources, target, function, key in columns:
            own = {mark(source, target) for source in sources}
            claimed |= {(each, key) for each in own - foreign}
            entry = by_ends.get((target, *sorted(sources)))
            if missing := [source for source in sources if (source, target) not in present]:
                entry = {"fromColumns": missing, "toColumn": target}
                self._entries.append(entry)
            elif entry is None or own & foreign or not is_latest:
                continue
            is_marked = (entry.pop("function", None) or "").startswith(_SUPERSEDED)
            entry |= _with_function(cut(function, _LONGEST_FUNCTION), is_marked)
        return claimed

    def revise(self, claims: Sequence[Claim | None]) -> None:
        """Takes a claim for each section. Drops the links that none holds, and marks the ended."""
        before = self._claimed()
        self.sections = {
            key: Section(claim, sql)
            for (key, (_, sql)), claim in zip(self.sections.items(), claims, strict=True)
            if claim
        }
        claimed = self._claimed()
        gone = before - claimed
        self._keep(lambda source, target: mark(source, target) not in gone)
        ended = claimed - self._current()
        self._entries = [each for entry in self._entries for each in _marked(entry, ended)]

    def keep_within(self, sources: Container[str], targets: Container[str]) -> None:
        """Older servers refuse the whole record if it names a column that has been dropped."""
        self._keep(lambda source, target: source in sources and target in targets)

    def details(self) -> Json:
        texts = sections.joined(self.sections, self._theirs, self._is_superseded())
        parts = {
            "sqlQuery": texts.sql,
            "description": texts.description,
            "columnsLineage": deepcopy(self._entries),
            "pipeline": self.pipeline and {key: self.pipeline[key] for key in ("id", "type")},
        }
        return self._rest | {key: value for key, value in parts.items() if value}

    def _is_superseded(self) -> bool:
        """An edge that somebody else drew, or drew links on, is not ours to mark."""
        claimed = self._claimed()
        is_ours = self._rest.get("source") == _SOURCE and all(
            mark(source, target) in claimed for source, target, _ in self.links()
        )
        return is_ours and bool(self.sections) and not self._current()

    def _claimed(self) -> set[str]:
        return {each for section in self.sections.values() for each in section.claim.marks}

    def _current(self) -> set[str]:
        return {item.mark for section in self.sections.values() for item in section.claim.current()}

    def _keep(self, stays: Callable[[str, str], bool]) -> None:
        kept = []
        for entry in self._entries:
            sources = [each for each in _sources(entry) if stays(each, entry.get("toColumn", ""))]
            if sources or not _sources(entry):
                kept.append(entry | {"fromColumns": sources})
        self._entries = kept


def _marked(entry: Json, ended: Container[str]) -> list[Json]:
    """An entry is split if only some of its links have ended."""
    by_state = defaultdict(list)
    for source in _sources(entry):
        by_state[mark(source, entry.get("toColumn", "")) in ended].append(source)
    if by_state.keys() <= {(entry.get("function") or "").startswith(_SUPERSEDED)}:
        return [entry]
    rest = {key: value for key, value in entry.items() if key != "function"}
    return [
        rest | {"fromColumns": sources} | _with_function(_function(entry), has_ended)
        for has_ended, sources in sorted(by_state.items())
    ]


def _function(entry: Json) -> str:
    return str(entry.get("function") or "").removeprefix(_SUPERSEDED).lstrip()


def _with_function(function: str, has_ended: bool) -> Json:
    text = f"{_SUPERSEDED} {function}".rstrip() if has_ended else function
    return {"function": text} if text else {}


def _sources(entry: Json) -> list[str]:
    return list(entry.get("fromColumns") or [])
