"""A stored view's lineage, from its query."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from spark_atlas_bridge import sql
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.importers._quoting import QUOTED, unquoted
from spark_atlas_bridge.importers.catalog import Finding, Problem
from spark_atlas_bridge.importers.source import Selection
from spark_atlas_bridge.lineage.model import Dataset, Lineage

_PLAIN_NAME = re.compile(r"[^\W\d]\w*")

Inputs = Callable[[tuple[str, ...]], Dataset | None]
"""Finds a table by its name in the query. It returns None if the table does not exist."""


class _Missing(BridgeError):
    """Holds the name of a table that does not exist."""


def broken(cause: str) -> str:
    return f"The view is broken: {cause}. Mend it, or leave it out with --exclude."


def traced(
    view: Dataset,
    query: str,
    dialect: str,
    inputs: Inputs,
    selection: Selection,
    outputs: Sequence[str] = (),
) -> Iterator[Finding]:
    """Yields the view, and then its lineage or the reason why it has none."""

    def source(parts: tuple[str, ...]) -> Dataset:
        if (found := inputs(parts)) is None:
            raise _Missing(".".join(parts))
        return found

    try:
        lineage = _without_made_up_names(
            sql.read_view(view, query, dialect, source, outputs), query
        )
    except _Missing as name:
        yield view
        yield Problem(str(view.id), broken(f"it reads {name}, which does not exist"))
        return
    except sql.SqlError as error:
        yield view
        yield Problem(str(view.id), f"The view was imported without lineage: {error}")
        return
    names_hidden = any(map(selection.hides, lineage.inputs))
    defined = view if names_hidden else replace(view, view_sql=lineage.sql)
    yield defined
    # Under a site's filters only the lineage may carry the text, as it shows what the view reads.
    datasets = (defined if each.id == view.id else each for each in lineage.datasets)
    yield replace(lineage, datasets=tuple(datasets))


def _without_made_up_names(lineage: Lineage, query: str) -> Lineage:
    """A server that stores a view names its unaliased items after their text, literals and all.

    `SELECT 'x', f(a, 'y')` becomes ``SELECT 'x' AS `x`, f(a, 'y') AS `f(a, 'y')` ``.
    """
    real = {column.name.lower() for each in lineage.datasets for column in each.columns}
    real.update(part.lower() for each in lineage.inputs for part in each.parts)
    strings = {piece.lower() for piece in query.split("'")}

    def masked(match: re.Match[str]) -> str:
        name = unquoted(match[0]).lower()
        is_safe = name in real or (_PLAIN_NAME.fullmatch(name) and name not in strings)
        return match[0] if is_safe else "?"

    columns = (c._replace(expression=QUOTED.sub(masked, c.expression)) for c in lineage.columns)
    return replace(lineage, columns=tuple(columns), sql=QUOTED.sub(masked, lineage.sql))
