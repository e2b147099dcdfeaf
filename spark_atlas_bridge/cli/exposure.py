"""`exposure`: where a value lies now."""

from __future__ import annotations

import csv
import io
import json
from collections import Counter
from collections.abc import Iterator
from functools import cache

import click

from spark_atlas_bridge.answers.exposure import Exposure, Holder, Hop, Seen
from spark_atlas_bridge.api.questions import exposure
from spark_atlas_bridge.cli._shared import (
    Given,
    as_of_option,
    expect_many_objects,
    format_option,
    note_all,
    settings_options,
)
from spark_atlas_bridge.cli._text import print_lines, printable, write_lines
from spark_atlas_bridge.cli._walking import time_of
from spark_atlas_bridge.lineage.states import WORDS
from spark_atlas_bridge.words import counted

_CSV_COLUMNS = (
    "name",
    "state",
    "dataset",
    "column",
    "field",
    "job",
    "at",
    "cluster",
    "path",
    "readers",
)
_FORMULA_STARTS = ("=", "+", "-", "@")
_WITHOUT_A_JOB = {"LOCATION": "the same files", "RENAME": "renamed"}
_quoted = json.encoder.encode_basestring_ascii


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--tag", multiple=True, help="Ask about all that bears this tag of `import atlas`.")
@as_of_option
@format_option("csv")
@settings_options(
    "store", "collector", "concealers", cluster="Only this one. Default: all that it knows."
)
def command(
    given: Given,
    names: tuple[str, ...],
    tag: tuple[str, ...],
    as_of: str | None,
    output_format: str,
) -> None:
    """List where a value lies now: readable, unknown, concealed or derived.

    NAME is a table, a folder or a topic, a column of one, or a field within that.
    """
    expect_many_objects()
    found = exposure(*names, tag=tag, as_of=as_of, **given)
    if output_format == "text":
        print_lines(_text(found))
    else:
        write_lines(_json(found) if output_format == "json" else _csv(found))
        counts = Counter(each.state for each in found)
        note_all([", ".join(f"{counts[word]:,} {word}" for word in WORDS) + "."])
    note_all(found.basis.notes)
    if not found.is_complete:
        raise click.exceptions.Exit(1)


def _text(found: Exposure) -> Iterator[str]:
    told = cache(_told)
    for word in WORDS:
        holders = [each for each in found if each.state == word]
        if holders or word == WORDS[0]:
            yield f"{word.capitalize()}: {len(holders):,}"
        for each in holders:
            is_asked = len(each.path) == 1 and not each.path[0].operation
            yield f"  {each.name}{'  (asked about)' * is_asked}"
            if not is_asked:
                yield f"    {' → '.join(map(told, each.path))}"
            yield from (f"    read by {_reader(reader)}" for reader in each.readers)


def _reader(seen: Seen) -> str:
    queries = counted(seen.reads, "query", "queries")
    return (
        f"{seen.user or '?'} [{seen.job}, {seen.state}, {queries}, last {time_of(seen.last_read)}]"
    )


def _told(hop: Hop) -> str:
    facts = [hop.job or _WITHOUT_A_JOB.get(hop.operation, "")]
    if hop.job and hop.operation == "RENAME":
        facts[0] = f"renamed by {hop.job}"
    if hop.at is not None:
        facts.append(time_of(hop.at) if hop.is_timed else "at any time")
    if hop.gap:
        facts.append(f"gap: {hop.gap}")
    return f"{hop.name} [{said}]" if (said := ", ".join(filter(None, facts))) else hop.name


def _json(found: Exposure) -> Iterator[str]:
    """Paths share most of their hops, so each is encoded once."""
    encoded, text = cache(_hop_as_json), cache(_or_null)
    for name, state, path, dataset, column, field, readers in found:
        yield (
            f'{{"name": {_quoted(name)}, "state": "{state}", "dataset": {text(dataset)}, '
            f'"column": {text(column)}, "field": {text(field)}, '
            f'"path": [{", ".join(map(encoded, path))}], '
            f'"readers": [{", ".join(map(_seen_as_json, readers))}]}}'
        )


def _seen_as_json(seen: Seen) -> str:
    return json.dumps({**seen._asdict(), "last_read": time_of(seen.last_read)})


def _hop_as_json(hop: Hop) -> str:
    how = _how_as_json(hop.operation, hop.job, hop.at, hop.cluster, hop.gap, hop.is_timed)
    return f'{{"name": {_quoted(hop.name)}, "state": "{hop.state}", {how}'


@cache
def _how_as_json(
    operation: str, job: str, at: int | None, cluster: str, gap: str, is_timed: bool
) -> str:
    texts = {"job": job, "at": _time(at), "operation": operation, "cluster": cluster, "gap": gap}
    return json.dumps({**{key: text or None for key, text in texts.items()}, "timed": is_timed})[1:]


def _or_null(text: str) -> str:
    return _quoted(text) if text else "null"


def _time(at: int | None) -> str:
    return "" if at is None else time_of(at)


def _csv(found: Exposure) -> Iterator[str]:
    told = cache(_told)

    def cells(each: Holder) -> tuple[str, ...]:
        last = next((hop for hop in reversed(each.path) if hop.job), each.path[-1])
        path = " > ".join(map(told, each.path))
        readers = "; ".join(map(_reader, each.readers))
        return (*each[:2], *each[3:6], last.job, _time(last.at), last.cluster, path, readers)

    for row in (_CSV_COLUMNS, *map(cells, found)):
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="").writerow(map(_as_text, row))
        yield line.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet must not run it as a formula. A tab or a line break is escaped."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
