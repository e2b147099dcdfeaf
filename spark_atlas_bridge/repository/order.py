"""An order for SQL scripts in which each comes after those that define the tables it names.

A scan for names decides it, as parsing everything twice would double the cost. A name that the scan
gets wrong can only leave a table's columns unknown, which shows as a gap.
"""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.repository.scripts import Run, Script
from spark_atlas_bridge.sql import SqlError
from spark_atlas_bridge.sql.catalog import GLOBAL_TEMP
from spark_atlas_bridge.sql.session import SOURCE, Sourced
from spark_atlas_bridge.sql.text import split
from spark_atlas_bridge.sql.variables import Variables

_NAME = r"((?:`[^`]+`|\w+)(?:\.(?:`[^`]+`|\w+))*)"
_USE = regex(rf"use\s+(?:(?:database|schema|namespace)\s+)?{_NAME}$")
_SET = regex(r"set\s+([^\s=]+)\s*=\s*(.*)", re.IGNORECASE | re.DOTALL)
_CREATE = regex(
    r"(?:create\s+(?:or\s+replace\s+)?(?:external\s+|materialized\s+)?|replace\s+)(?:table|view)\s+"
    rf"(?:if\s+not\s+exists\s+)?{_NAME}"
)
_GLOBAL_VIEW = regex(rf"create\s+(?:or\s+replace\s+)?global\s+temp\w*\s+view\s+{_NAME}")
_ALTER = regex(
    rf"alter\s+(?:table|view)\s+{_NAME}\s+"
    rf"(?:rename\s+to\s+{_NAME}|(?:add|drop|rename|replace)\s+column|change\b|as\b)"
)
# After a comma it may be a column instead; a needless wait for a table of its name does no harm.
_MENTION = regex(
    rf"(?:,\s*|\b(?:from|join|into|overwrite|table|using|like|update|clone)\s+(?:table\s+)?){_NAME}"
)


class Turn(NamedTuple):
    script: int
    early: bool  # an extra reading, only for the tables that it defines: it is part of a cycle


@dataclass(slots=True)
class _Names:
    created: set[str] = field(default_factory=set)
    altered: set[str] = field(default_factory=set)
    mentioned: set[str] = field(default_factory=set)
    sourced: set[str] = field(default_factory=set)  # real paths


class Order:
    def __init__(self, scripts: Sequence[Script], database: str, sourced: Sourced) -> None:
        scans = [_scan(script, database, sourced) for script in scripts]
        # Alone, one that another runs by SOURCE would lack that one's USE and SET.
        self.parts = _parts([script.path for script in scripts], scans)
        scans = [_Names() if number in self.parts else each for number, each in enumerate(scans)]
        self._needs = _needs(scans)
        self._makers = Counter(name for scan in scans for name in scan.created)

    def has_one_maker(self, name: Sequence[str]) -> bool:
        return self._makers[".".join(name)] == 1

    def turns(self) -> Iterator[Turn]:
        """Scripts that need nothing of one another keep the order given. Parts get no turn."""
        needs, entered, read = self._needs, set(self.parts), set[int]()
        for first in range(len(needs)):
            path = [] if first in entered else [(first, iter(needs[first]))]
            entered.add(first)
            while path:
                script, waiting = path[-1]
                needed = next(waiting, None)
                if needed is None:
                    path.pop()
                    read.add(script)
                    yield Turn(script, early=False)
                elif needed not in entered:
                    entered.add(needed)
                    path.append((needed, iter(needs[needed])))
                elif needed not in read:
                    read.add(needed)
                    yield Turn(needed, early=True)


def _parts(paths: Sequence[str], scans: Sequence[_Names]) -> set[int]:
    """Scripts that source each other are none, so that reading them reports it."""
    if not any(scan.sourced for scan in scans):
        return set()
    by_path = dict(zip(map(os.path.realpath, paths), enumerate(scans), strict=True))
    return {
        by_path[part][0]
        for path, (_, scan) in by_path.items()
        for part in scan.sourced & by_path.keys()
        if path not in by_path[part][1].sourced
    }


def _needs(scripts: Sequence[_Names]) -> list[list[int]]:
    """A script that alters a table follows its creators, and the alterations named before it."""
    creators, alterers = defaultdict(list), defaultdict(list)
    for number, script in enumerate(scripts):
        for name in script.created:
            creators[name].append(number)
        for name in script.altered:
            alterers[name].append(number)
    needs = []
    for number, script in enumerate(scripts):
        needed: set[int] = set()
        for name in (script.mentioned | script.altered) - script.created:
            needed.update(creators.get(name, ()))
            before = number if name in script.altered else len(scripts)
            needed.update(each for each in alterers.get(name, ()) if each < before)
        needs.append(sorted(needed))
    return needs


def _scan(script: Script, database: str, sourced: Sourced) -> _Names:
    names = _Names()
    for run in script.runs:
        _scan_run(run, Variables(script.variables), database, sourced, names)
    return names


def _scan_run(
    run: Run, variables: Variables, database: str, sourced: Sourced, names: _Names
) -> None:
    def codes() -> Iterator[str]:
        for piece in run:
            for name, value in piece.variables:
                variables.set(name, value)
            yield from statements((piece.file,), piece.text)

    def statements(files: tuple[str, ...], script: str) -> Iterator[str]:
        for statement in split(script):
            with suppress(SqlError):  # the reader will report it
                code = statement.text
                code = variables.substitute(code) if "${" in code else code
                if source := SOURCE.fullmatch(code):
                    file, part = sourced(source[1], files)
                    names.sourced.add(os.path.realpath(file))
                    yield from statements((*files, file), part)
                else:
                    yield code

    for code in codes():
        if setting := _SET.match(code):
            variables.set(setting[1], setting[2])
            continue
        code = code.lower()
        if use := _USE.match(code):
            database = use[1]
        elif created := _CREATE.match(code):
            names.created.add(_qualified(created[1], database))
        elif shared := _GLOBAL_VIEW.match(code):
            names.created.add(_qualified(shared[1], GLOBAL_TEMP))
        elif altered := _ALTER.match(code):
            old = _qualified(altered[1], database)
            if altered[2]:
                names.created.add(_qualified(altered[2], old.partition(".")[0]))
            else:
                names.altered.add(old)
        names.mentioned.update(_qualified(name, database) for name in set(_MENTION.findall(code)))


def _qualified(name: str, database: str) -> str:
    """As `db.table`: catalogs are left out, since aliases may make two of them one."""
    return ".".join(f"{database}.{name}".lower().replace("`", "").split(".")[-2:])
