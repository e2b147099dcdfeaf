"""The lineage cases in tests/fixtures/sql, and the text form in which their results are compared.

A case is a line `== name`, a script, and the result as `render` writes it. Flags in brackets after
the name say that it cannot run on plain Spark with the etl schema:

    [offline]    it needs a lakehouse table, a file or another catalog, or is not valid there
    [no-schema]  it is read without the schema, and so is offline too
    [spark4]     it needs Spark 4
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from spark_atlas_bridge.lineage.model import Lineage

FIXTURES = Path(__file__).parents[1] / "fixtures"
SCHEMA = FIXTURES / "corpus" / "etl.sql"

_CASE = re.compile(r"^== (.*?)(?: \[(.*)\])?\n((?s:.*?))^--+>\n((?s:.*?))(?=^== |\Z)", re.MULTILINE)


class Case(NamedTuple):
    id: str
    sql: str
    expected: str
    flags: frozenset[str]

    @property
    def live(self) -> bool:
        return not self.flags & {"offline", "no-schema"}


def load_cases() -> list[Case]:
    return [
        Case(f"{file.stem}: {name}", script.strip(), expected.strip(), frozenset(flags.split()))
        for file in sorted((FIXTURES / "sql").glob("*.txt"))
        for name, flags, script, expected in _CASE.findall(file.read_text(encoding="utf-8"))
    ]


def render(results: Iterable[object]) -> str:
    """Each `Lineage` in full, and anything else, such as an unreadable statement, as its text."""
    return "\n".join(_lineage(each) if isinstance(each, Lineage) else str(each) for each in results)


def _lineage(lineage: Lineage) -> str:
    whole = ", replaces all" if lineage.replaces_all else ""
    lines = [f"{lineage.output} <- {_listed(lineage.inputs)}  ({lineage.operation.value}{whole})"]
    for column in lineage.columns:
        shown = f"{column.kind.value} {column.expression}".rstrip()
        lines.append(f"  {column.target.name} <- {_listed(column.sources)}  ({shown})")
        for target, kinds in column.field_kinds().items():
            sources = _listed(f"{name} {kind}" for name, kind in sorted(kinds.items()))
            lines.append(f"    {target.removeprefix(f'{lineage.output}.')} <- {sources}")
    if lineage.indirect:
        lines.append(f"  indirect: {_listed(lineage.indirect)}")
    if lineage.star_inputs:
        lines.append(f"  through *: {_listed(lineage.star_inputs)}")
    lines += [f"  gap{gap.column and ' in '}{gap.column}: {gap.reason}" for gap in lineage.gaps]
    return "\n".join(lines)


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values)) or "nothing"
