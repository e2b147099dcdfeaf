"""`check`: what a change to a repository breaks, there and on the rest of the site."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path as FilePath
from typing import Any

from spark_atlas_bridge.answers.impact import Breakage, Reason
from spark_atlas_bridge.answers.names import UnknownName
from spark_atlas_bridge.api import questions
from spark_atlas_bridge.api.arguments import Path
from spark_atlas_bridge.api.checking import status
from spark_atlas_bridge.api.loading import script_options
from spark_atlas_bridge.api.new_exposure import Trial, new_ways
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.model import DatasetId, Operation
from spark_atlas_bridge.repository import git, variables_file
from spark_atlas_bridge.repository.breaks import Finding, breaks, gone_parts, gone_tables
from spark_atlas_bridge.repository.reading import Reading
from spark_atlas_bridge.repository.search import Options, nothing_in, summary
from spark_atlas_bridge.repository.variables_file import VariablesFile
from spark_atlas_bridge.repository.version import Version, Versions
from spark_atlas_bridge.settings import load
from spark_atlas_bridge.sql import Site

_OF_THE_SITE = ("store", "collector")
_ONLY_FOR_NAMES = ("catalogAliases", "catalog_aliases", "hostAliases", "host_aliases")
_VIEWS = (Operation.CREATE_VIEW.value, Operation.ALTER_VIEW.value)
_MAY_USE = (Reason.GAP, Reason.QUERY_GAP)


class Check(list[Finding]):
    """What breaks comes first."""

    def __init__(self, findings: Iterable[Finding], notes: Sequence[str]) -> None:
        super().__init__(findings)
        self.notes = notes

    @property
    def breaks(self) -> bool:
        return any(each.breaks for each in self)


def check(
    old: Path | None = None,
    new: Path | None = None,
    *,
    base: str | None = None,
    columns: Sequence[str] | str = (),
    tags: Sequence[str] | str = (),
    fail_on_exposure: bool = False,
    **settings: Any,
) -> Check:
    """Compares two folders, or with `base` one folder and that git commit's version of it.

    With `store=` or `collector=` it also sees other jobs and readers. It reports each new way by
    which one of `columns`, or what bears one of `tags`, becomes readable. It takes the options of
    `load`. For example: `[each.name for each in check(base="origin/main") if each.breaks]`.
    """
    options = script_options(settings)
    if (base and new) or not (base or (old and new)):
        raise UsageError("Give two folders, OLD and NEW, or --base GITREF and at most one folder.")
    for path in filter(None, (old, new)):
        if not FilePath(path).exists():
            raise UsageError(f"{path} does not exist. Name a file or a folder.")
    names, tags = ([each] if isinstance(each, str) else list(each) for each in (columns, tags))
    if fail_on_exposure and not (names or tags):
        raise UsageError("--fail-on-exposure needs a --column or a --tag to watch.")
    with tempfile.TemporaryDirectory() as temporary:
        current = str((old or ".") if base else new)
        earlier = git.check_out(base, current, FilePath(temporary)) if base else str(old)
        trials = [Trial(FilePath(temporary, name), settings) for name in "on" if names or tags]
        versions = _read([earlier, current], options, settings, trials)
        found = list(breaks(*versions))
        notes = _notes(versions[1])
        site = {key: value for key, value in settings.items() if key not in _ONLY_FOR_NAMES}
        has_site = any(
            site.get(k) or os.environ.get(f"SPARK_ATLAS_{k.upper()}") for k in _OF_THE_SITE
        )
        if has_site:
            found += _on_the_site(*versions, {k: v for k, v in site.items() if k != "concealers"})
        else:
            notes.append(
                "Only this repository was checked. --store or --collector adds other jobs."
            )
        if trials:
            ways = new_ways(trials, names, tags, site if has_site else None, versions[1].statements)
            found += [each._replace(breaks=fail_on_exposure) for each in ways]
    owner_of = git.owners(current if FilePath(current).is_dir() else str(FilePath(current).parent))
    found = [each._replace(owner=owner_of(each.file)) if each.file else each for each in found]
    return Check(sorted(set(found), key=lambda f: (not f.breaks, f.file, f.line, f)), notes)


def _read(
    roots: Sequence[str], options: Options, settings: Mapping[str, Any], trials: Sequence[Trial]
) -> tuple[Version, Version]:
    loaded, reader, versions = load(settings), Versions(), []
    site = Site(loaded.catalog_aliases, loaded.host_aliases, options.default_fs)
    for number, root in enumerate(roots):
        reading = Reading(options, site, root if FilePath(root).is_dir() else "")
        file = _variables_of(root, roots[1], options)
        versions.append(reader.read(root, reading, file, trials[number].take if trials else None))
    old, new = versions
    if not (old.found.scripts or new.found.scripts):
        raise UsageError(nothing_in(roots[1:], new.found))
    return old, new


def _variables_of(root: str, current: str, options: Options) -> VariablesFile:
    """A version with no file of its own takes the new one's, as if it lay in the same place."""
    if not options.var_file and FilePath(root, variables_file.NAME).is_file():
        return variables_file.find(None, [root])
    file = variables_file.find(options.var_file, [current])
    return replace(file, stands_in=(root, current))


def _notes(new: Version) -> list[str]:
    found = new.found
    notes = [*found.notes, summary(found.files, found.passed_over, len(new.statements), 0)]
    if new.problems:
        notes.append(f"{len(new.problems):,} could not be read or checked. `parse` names them.")
    return notes


def _on_the_site(old: Version, new: Version, site: Mapping[str, Any]) -> Iterator[Finding]:
    """The repository's own statements were judged as they are now, and not as they last ran."""
    own = {(str(each.output), table) for each in old.statements for table in each.inputs}

    def dependents(table: DatasetId, name: str) -> Iterator[Breakage]:
        with suppress(UnknownName):
            for each in questions.impact(name, 1, **site):
                is_own = (each.table, table) in own or each.operation == Operation.LOCATION.value
                if each.reads or not is_own:
                    yield each

    status(**site)  # a store or a token that is wrong must not pass for "nothing breaks"
    gone = gone_tables(old, new)
    for table in sorted(gone):
        yield from (_needing(each, str(table)) for each in dependents(table, str(table)))
    for table, before in old.tables.items():
        after = new.tables.get(table)
        if table in gone or not after or not before.columns or after.columns == before.columns:
            continue
        for name in gone_parts(before, after):
            yield from (_needing(each, name) for each in dependents(table, name))
        order = [[each.name.lower() for each in one.columns] for one in (before, after)]
        for each in dependents(table, f"{table}.{order[0][0]}") if order[0] != order[1] else ():
            if each.reason is Reason.STAR and each.operation not in _VIEWS:
                reason = f"it takes the columns of {table} by `*` and position, and they change"
                yield Finding(each.table, reason, True, "site", each.job, each.owner)


def _needing(each: Breakage, name: str) -> Finding:
    who = f"queries of {each.user or 'its users'}" if each.reads else "it"
    verb = "may use" if each.reason in _MAY_USE else "need" if each.reads else "needs"
    return Finding(
        each.table, f"{who} {verb} {name}, which is gone", True, "site", each.job, each.owner
    )
