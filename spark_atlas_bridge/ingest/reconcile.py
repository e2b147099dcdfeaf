"""Two readers, one answer. The plan is what ran; the text has the user's own expressions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from spark_atlas_bridge import sql
from spark_atlas_bridge.ingest.comparing import (
    ASSIGNING,
    column_types,
    field_differences,
    unmatched,
)
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    ColumnLineage,
    DatasetId,
    Kind,
    Lineage,
)
from spark_atlas_bridge.lineage.privacy.columns import shown as shown_name
from spark_atlas_bridge.plan import Statement
from spark_atlas_bridge.plan.bindings import Bindings, Unbound
from spark_atlas_bridge.sql.masking import mask

_MOST_DIFFERENCES_NAMED = 3
_WORD = re.compile(r"\w+")
_NAME_OR_KEY = re.compile(r"(`[^`]*`)|'[^']*'")
_CUT = "\n-- cut"
_QUOTE = re.compile(r"""['"`]|/\*""")
_WRITES = re.compile(
    r"(?i)\s*(alter|begin|create|delete|from|insert|load|merge|replace|update|with)\s"
)


def reconcile(statement: Statement, writes: Sequence[Write]) -> list[Write]:
    """The plan reader's writes, with what the statement's text adds to them."""
    record = statement.record
    kept, described = record.get("sql") or {}, record.get("description") or {}
    for text in (kept, described):
        # Spark 3 keeps the text as typed; spark-sql and Thrift describe it with variables filled.
        if not text or text["cut"] or "${" in text["text"] or not (shown := _shown(text["text"])):
            continue
        bindings = Bindings(statement, [write.lineage for write in writes])
        try:
            answers = sql.read_statement(text["text"], bindings.source, bindings.target)
        except (sql.SqlError, Unbound):
            continue
        matched = [_match(write, writes, answers) for write in writes]
        if text is described:
            matched = [
                answer if answer and _describes(answer, write.lineage, bool(kept)) else None
                for write, answer in zip(writes, matched, strict=True)
            ]
        if any(matched):
            return [
                _merge(write, answer) if answer else _with_text(write, shown)
                for write, answer in zip(writes, matched, strict=True)
            ]
    shown = _shown_cut(kept["text"]) if kept.get("cut") else _shown(kept.get("text", ""))
    return [_with_text(write, shown) for write in writes]


def _shown(text: str) -> str:
    """A description may be the user's own prose, which masking would not protect."""
    masked = mask(text)
    return masked if _WRITES.match(masked) else ""


def _shown_cut(text: str) -> str:
    """The cut may have left a quote or a comment open."""
    last = max((quote.start() for quote in _QUOTE.finditer(text)), default=0)
    shown = _shown(text) or _shown(text[:last])
    return shown and shown + _CUT


def _with_text(write: Write, shown: str) -> Write:
    return replace(write, lineage=replace(write.lineage, sql=shown))


def _match(write: Write, writes: Sequence[Write], answers: Sequence[Lineage]) -> Lineage | None:
    output = write.lineage.output
    rivals = [each for each in writes if each.lineage.output == output]
    found = [answer for answer in answers if answer.output == output]
    if len(found) != len(rivals):  # the text is a whole script
        return None
    return next(answer for each, answer in zip(rivals, found, strict=True) if each is write)


def _describes(description: Lineage, plan: Lineage, was_sql: bool) -> bool:
    """One left from an earlier statement must neither fill a DataFrame's gaps nor contradict it."""
    if was_sql:
        return description.inputs == plan.inputs
    differences = chain(_differences(plan, description), field_differences(plan, description))
    return not plan.gaps and not any(differences)


def _merge(write: Write, text: Lineage) -> Write:
    plan = write.lineage
    definitions = {each.id: each.view_sql for each in text.datasets if each.view_sql}
    merged = replace(
        plan,
        sql=text.sql,
        datasets=tuple(
            replace(each, view_sql=definitions.get(each.id, "")) for each in plan.datasets
        ),
        star_inputs=tuple(each for each in text.star_inputs if each in plan.inputs),
    )
    differences = [] if text.gaps or not plan.columns else list(_differences(plan, text))
    if plan.gaps and not text.gaps and text.inputs == plan.inputs:
        merged = replace(merged, columns=text.columns, indirect=text.indirect, gaps=())
    elif plan.operation in ASSIGNING and not text.gaps and not differences:
        merged = replace(merged, columns=text.columns)
    if not text.gaps:
        differences += field_differences(plan, text)
    return replace(
        write,
        lineage=replace(merged, columns=_expressed(merged.columns, plan, text)),
        disagreement="" if plan.gaps else "; ".join(differences[:_MOST_DIFFERENCES_NAMED]),
    )


def _expressed(
    columns: Sequence[ColumnLineage], plan: Lineage, text: Lineage
) -> tuple[ColumnLineage, ...]:
    """Each column as the text has it, if the text gives it the same sources."""
    ran = {column.target: column for column in plan.columns}
    said = {column.target: column for column in text.columns}
    type_of, unknown = column_types(plan), {gap.column for gap in plan.gaps}
    words = set(_WORD.findall(text.sql.lower()))

    def best(column: ColumnLineage) -> ColumnLineage:
        typed = said.get(column.target)
        if typed is None or typed.sources != column.sources:
            return column
        planned = ran.get(column.target, typed._replace(expression=""))
        # `*` brings in a view's column names, and Spark builds those from literals too.
        masked = words.issuperset(_WORD.findall(_without_keys(typed.expression).lower()))
        # Of a temporary view's computed column, the text has only the name.
        only_named = (
            typed.sources and typed.kind is not Kind.COPY and typed.expression.isidentifier()
        )
        merged = typed._replace(
            # Only Spark knows that a user's function aggregates, or is no more than called `mask`.
            kind=planned.kind if _knows_better(planned, typed) else typed.kind,
            expression=typed.expression if masked and not only_named else planned.expression,
        )
        # The plan is what ran, unless it has a gap that the text has filled.
        name = column.target.name
        is_known = planned.sources == typed.sources and (column is planned or name not in unknown)
        kept = planned if is_known else typed
        if any(unmatched(kept, merged, type_of.get(name, ""))):
            return merged._replace(fields=kept.strands())
        return merged

    return tuple(map(best, columns))


def _without_keys(expression: str) -> str:
    """An expression shows the plain keys of JSON, which a statement's text does not."""
    return _NAME_OR_KEY.sub(r"\1", expression)


def _knows_better(planned: ColumnLineage, typed: ColumnLineage) -> bool:
    is_exposed = planned.kind is Kind.TRANSFORM and planned.sources == typed.sources
    return planned.kind is Kind.AGGREGATE or (is_exposed and typed.kind in (Kind.HASH, Kind.MASK))


def _differences(plan: Lineage, text: Lineage) -> Iterator[str]:
    if plan.inputs != text.inputs:
        yield f"the plan reads {_listed(plan.inputs)}, the text {_listed(text.inputs)}"
    ran = {column.target: column.sources for column in plan.columns}
    said = {column.target: column.sources for column in text.columns}
    for target in {**ran, **said}:
        # In a plan, `SET x = x` looks like a column that was not assigned.
        ignored = {target} if plan.operation in ASSIGNING else set()
        if set(ran.get(target, ())) - ignored != set(said.get(target, ())) - ignored:
            yield (
                f"{shown_name(target.name)} comes from {_listed(ran.get(target, ()))} in the plan, "
                f"from {_listed(said.get(target, ()))} in the text"
            )


def _listed(names: Sequence[DatasetId | ColumnId]) -> str:
    safe = (n._replace(name=shown_name(n.name)) if isinstance(n, ColumnId) else n for n in names)
    return ", ".join(map(str, safe)) or "nothing"
