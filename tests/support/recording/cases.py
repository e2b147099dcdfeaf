"""Files of jobs, each with all the events that it must give, and records as such text.

    === name [since 3.5]
    Python
    ---
    INSERT dw.t <- ods.s (all)       operation, output and inputs; (all) if it replaces all
      a copy s.x                     column, kind or `gap`, and sources by their last two parts
      indirect s.y
      gap                            a gap of the whole statement

Paths in Spark's folder start with `~`. Skipped statements are left out, unless failed or unread.
"""

import re
from typing import NamedTuple

from spark_atlas_bridge.ingest.statements import StatementReader
from spark_atlas_bridge.lineage.events import (
    Describe,
    Drop,
    Read,
    Rename,
    RenameColumn,
    Run,
    Skip,
    Truncate,
    Write,
)
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.sql.text import split
from tests.support.recording import Job

_CASE = re.compile(r"^=== (\S+)(?: since (\S+))?\n(.*?)^---\n(.*?)(?=^=== |\Z)", re.M | re.S)


class Case(NamedTuple):
    job: Job
    since: tuple[int, ...]
    expected: str


def load_cases(path):
    return [
        Case(Job(name, code), tuple(map(int, (since or "3").split("."))), expected.strip())
        for name, since, code, expected in _CASE.findall(path.read_text(encoding="utf-8"))
    ]


def statements(script):
    return [statement.text for statement in split(script)]


def events(recorded, form="worker", settings=None):
    assert not [each["error"] for each in recorded.records if "error" in each]
    reader = StatementReader(settings or Settings(), Run("job", 0, user="owner"))
    return [event for each in recorded.records for event in reader.read(each[form])]


def writes(recorded, form="worker", settings=None):
    return [event for event in events(recorded, form, settings) if isinstance(event, Write)]


def render(events, folder):
    lines = [line for event in events for line in _lines(event)]
    return "\n".join(lines).replace(f"file:{folder}", "~")


def render_fields(found):
    """Each write's strands, as `target.field <- table.column.field effect function`."""
    lines = []
    for write in found:
        for column in write.lineage.columns:
            for each in column.strands():
                target = ".".join((column.target.name, *each.target))
                source = ".".join((_short(each.source), *each.path))
                effect = each.effect.value.replace("intact", "")
                lines.append(_words(target, "<-", source, effect, each.function))
        lines += [_words("gap", gap.column) for gap in write.lineage.gaps]
        lines += [f"disagreement: {write.disagreement}"] if write.disagreement else []
    return "\n".join(lines)


def render_reads(found, folder):
    """Each read's datasets, as `table column.field:how ...`; a returned column has no how."""
    lines = []
    for read in (each for each in found if isinstance(each, Read)):
        for dataset, uses in read.accesses:
            named = (f"{'.'.join((u.column or '*', *u.path))}:{u.how}" for u in uses)
            lines.append(_words(dataset, *(re.sub(":(intact|readable)", "", e) for e in named)))
        lines += [f"unseen: {read.unseen}"] if read.unseen else []
    return "\n".join(lines).replace(f"file:{folder}", "~")


def _lines(event):
    match event:
        case Write():
            yield from lineage_lines(event.lineage)
            if event.disagreement:
                yield f"  disagreement: {event.disagreement}"
        case Describe():
            how = "new" if event.created else "added" if event.adds_columns else "known"
            yield _words(
                "describe", how, event.dataset.id, *[c.name for c in event.dataset.columns]
            )
        case Rename():
            yield _words("rename", event.old, event.new)
        case RenameColumn(new=""):
            yield _words("drop column", event.dataset, event.old)
        case RenameColumn():
            yield _words("rename column", event.dataset, event.old, event.new)
        case Truncate():
            yield _words("truncate", event.dataset)
        case Drop():
            yield _words("drop", "database" if event.is_database else "", event.dataset)
        case Skip(failed=True):
            yield _words("failed", event.dataset or "")
        case Skip(unread=True):
            yield _words("unread", event.dataset or "")


def lineage_lines(lineage):
    whole = "(all)" if lineage.replaces_all else ""
    yield _words(lineage.operation.value, lineage.output, "<-", *lineage.inputs, whole)
    gaps = {gap.column for gap in lineage.gaps}
    for column in lineage.columns:
        kind = "gap" if column.target.name in gaps else column.kind.value
        yield "  " + _words(column.target.name, kind, *map(_short, column.sources))
    if lineage.indirect:
        yield "  " + _words("indirect", *map(_short, lineage.indirect))
    if "" in gaps:
        yield "  gap"


def _short(column):
    return f"{column.dataset.parts[-1]}.{column.name}"


def _words(*words):
    return " ".join(filter(None, map(str, words)))
