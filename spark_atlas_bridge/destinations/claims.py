"""What a process of ours put into a catalog that keeps column lineage as one shared list.

The claim is stored in the catalog, since the driver that retires it may start with an empty store.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from spark_atlas_bridge.destinations.texts import cut, digest
from spark_atlas_bridge.lineage.events import Run, Settle

_LONGEST_NAME = 200


def mark(source: str, target: str) -> str:
    """A short name for the link between two columns."""
    return digest((source.lower(), target.lower()))[:8]


@dataclass(frozen=True)
class Claim:
    process: str  # `Lineage.key`
    job: str = ""
    application: str = ""  # empty if it was only ever loaded from a script
    at: int = 0  # when that application first ran it
    shared: bool = False  # more than one job has run it
    links: Mapping[str, int] = field(default_factory=dict)  # the `at` of each mark's last run

    def yields_to(self, run: Run) -> bool:
        """Whether `run` speaks for the process now. A loaded script never displaces a real run."""
        return (bool(run.application), run.at) >= (bool(self.application), self.at)

    def after(self, run: Run, marks: Iterable[str]) -> Claim:
        """An application that repeats a statement changes nothing, which saves the request."""
        job, application = _short(run.job), _short(run.application)
        at = self.at if application and application == self.application else run.at
        claim = replace(
            self,
            shared=self.shared or bool(application and self.application and job != self.job),
            links={**self.links, **{each: max(at, self.links.get(each, 0)) for each in marks}},
        )
        if not self.yields_to(run):
            return claim
        return replace(claim, job=job, application=application, at=at)

    def is_left_behind(self, settle: Settle) -> bool:
        """Whether it is the job's alone, and the application that ended did not run it."""
        ran = any(flow.key == self.process for flow in settle.flows)
        return self._is_only_of(settle.run) and self.at < settle.run.at and not ran

    def settled(self, settle: Settle) -> Claim | None:
        """What is left of it once the data that it wrote may have been replaced."""
        if not (settle.replaced_all and self._is_only_of(settle.run)):
            return self
        if self.at < settle.run.at:
            return None if self.is_left_behind(settle) else self
        return replace(self, links={k: at for k, at in self.links.items() if at >= settle.run.at})

    def _is_only_of(self, run: Run) -> bool:
        return not self.shared and self.job == _short(run.job)

    def encode(self) -> str:
        """One line of ASCII."""
        by_time = defaultdict(list)
        for each, at in sorted(self.links.items()):
            by_time[at].append(each)
        links = {at: " ".join(marks) for at, marks in by_time.items()}
        return json.dumps(vars(self) | {"links": links}, separators=(",", ":"))

    @staticmethod
    def decode(text: str) -> Claim | None:
        """None if somebody has edited it beyond recognition."""
        try:
            data = json.loads(text)
            links = {each: int(at) for at, marks in data["links"].items() for each in marks.split()}
            process, job, application = (str(data[k]) for k in ("process", "job", "application"))
            return Claim(process, job, application, int(data["at"]), bool(data["shared"]), links)
        except (ValueError, TypeError, KeyError, AttributeError):
            return None


def _short(name: str) -> str:
    return cut(name, _LONGEST_NAME)
