"""Drafts the file of variables: just those for want of which a statement cannot be read."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from spark_atlas_bridge.repository.reading import Reading
from spark_atlas_bridge.repository.scripts import Script
from spark_atlas_bridge.repository.variables_file import VariablesFile
from spark_atlas_bridge.sql import Unreadable
from spark_atlas_bridge.sql.variables import blamed

_MOST_ROUNDS = 50
_DATABASE = re.compile(
    r"""\b(?:exists|from|into|join|overwrite|table|update|using|view) \s+
        ((?: (?:[\w`] | \$\{[^{}]*\})+ \. )+) | \buse \s+ (?:catalog\s+)? (\S+)""",
    re.IGNORECASE | re.VERBOSE,
)


def draft(
    scripts: Sequence[Script], reading: Reading, existing: VariablesFile, from_comments: bool
) -> Iterator[str]:
    """Its lines. What the existing file gives is kept."""
    sections = defaultdict(dict, {name: dict(each) for name, each in existing.sections.items()})
    hints, blocked = {}, []
    for script in scripts:
        text = "\n".join(piece.text for run in script.runs for piece in run)
        blocked += [(script.path, text, names)] if (names := _blocking(script, reading)) else []
    # A database is the same all over a repository, where a table seldom is.
    databases = (
        found[1] or found[2] for _, text, _ in blocked for found in _DATABASE.finditer(text)
    )
    shared = {name for each in databases for name in re.findall(r"([\w.-]+)\}", each)}
    for path, text, names in blocked:
        own = PurePath(os.path.relpath(path, existing.folder)).as_posix()
        for name in names:
            section = "*" if name in shared else own
            example = _example(name, text)
            if not sections[section].get(name):
                sections[section][name] = example if from_comments else ""
                hints[section, name] = "" if from_comments else example
    yield "# Give each variable the value that it has when the job runs. An empty one is not set."
    yield "# A section is a file, a folder or a glob. Of those that cover a file, later ones win."
    for section in sorted(sections, key=lambda name: name != "*"):
        yield from ["", f"[{section}]"] if sections[section] else []
        for name, value in sections[section].items():
            hint = hints.get((section, name))
            yield f"{name} = {value}".rstrip() + (f"  # its comments say {hint}" if hint else "")


def _blocking(script: Script, reading: Reading) -> list[str]:
    """A statement stops at its first, so each that is found gets a name to go on with."""
    found: dict[str, str] = {}
    for _ in range(_MOST_ROUNDS):
        trial = replace(script, variables={**script.variables, **found})
        outcomes = reading.one(trial, lambda name: None).outcomes
        names = {blamed(each.cause): None for each in outcomes if isinstance(each, Unreadable)}
        if not (new := [name for name in names if name and name not in found]):
            break
        found |= {name: f"v{len(found) + number}" for number, name in enumerate(new)}
    return list(found)


def _example(name: str, text: str) -> str:
    """Scripts often show in a comment how they are started."""
    option = rf"(?m)^\s*--.*?(?:-d|--define|--hivevar|--hiveconf)\s+{re.escape(name)}="
    found = re.search(rf"""{option}["']?([\w./:@*-]+)["']?(?:[\s\\;]|$)""", text)
    return found[1] if found else ""
