"""`check`: what a change to a repository breaks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import click

from spark_atlas_bridge.api.comparing import Check, check
from spark_atlas_bridge.cli._scripts import script_options
from spark_atlas_bridge.cli._shared import (
    Given,
    expect_many_objects,
    format_option,
    note_all,
    print_json_lines,
    settings_options,
)
from spark_atlas_bridge.cli._text import print_lines, printable
from spark_atlas_bridge.repository.breaks import Finding
from spark_atlas_bridge.words import counted

_LONGEST_COMMENT = 60_000  # GitHub takes 65,536 characters


@click.command()
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option("--base", metavar="GITREF", help="Compare a folder, or this one, with that commit.")
@click.option("--column", "columns", metavar="NAME", multiple=True, help="Watch where it gets to.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="The same for all that bears it.")
@click.option("--fail-on-exposure", is_flag=True, help="Fail if one of those becomes readable.")
@script_options
@format_option("markdown")
@settings_options(
    "collector",
    store="The site's store, for the jobs and readers that no repository holds.",
    concealers="The site's own functions that hash, mask or encrypt.",
)
def command(given: Given, output_format: str, **arguments: Any) -> None:
    """Say what a change to a repository breaks, without Spark.

    OLD and NEW are its two versions. Exits with 1 if something breaks that did not before.
    """
    expect_many_objects()
    found = check(**arguments, **given)
    if output_format == "json":
        print_json_lines(each._asdict() for each in found)
    else:
        print_lines(_markdown(found) if output_format == "markdown" else map(_line, found))
    note_all([*found.notes, _verdict(found)])
    raise click.exceptions.Exit(int(found.breaks))


def _verdict(found: Check) -> str:
    failing = [each for each in found if each.breaks]
    if not failing:
        return "This change breaks nothing that was checked."
    jobs = counted(len({each.job for each in failing}), "job")
    return f"This change fails the check in {counted(len(failing), 'way')}, in {jobs}."


def _place(each: Finding) -> str:
    return f"{each.file}:{each.line}" if each.file else ""


def _line(each: Finding) -> str:
    who = ", ".join(filter(None, [each.job * (each.job != each.file), each.owner]))
    label = "breaks" if each.breaks else "note"
    return f"{_place(each) or 'site'}: {label}: {each.name}: {each.reason}" + f" [{who}]" * bool(
        who
    )


def _markdown(found: Check) -> Iterator[str]:
    yield from ["### Lineage check", "", _verdict(found), ""]
    yield from ["| | What | Why | Where | Job | Owner |", "|---" * 6 + "|"] if found else []
    size = 0
    for number, each in enumerate(found):
        cells = map(_code, [each.name, each.reason, _place(each), each.job, each.owner])
        row = f"| {'**breaks**' if each.breaks else 'note'} | {' | '.join(cells)} |"
        if (size := size + len(row)) > _LONGEST_COMMENT:
            yield from ["", f"And {len(found) - number:,} more, which `--format text` lists."]
            break
        yield row
    yield from ["", *(f"- {_code(each)}" for each in found.notes[-10:])]


def _code(text: str) -> str:
    """Within a code span nothing is a link, a mention or markup. A table still needs its `\\|`."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    escaped = printable(text).replace("\\|", "\\ |").replace("|", "\\|")
    return f"{fence} {escaped} {fence}" if text else ""
