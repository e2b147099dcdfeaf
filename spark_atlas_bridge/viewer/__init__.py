"""The lineage graph as one HTML page that needs no server and no network."""

from __future__ import annotations

import html
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spark_atlas_bridge.answers import names
from spark_atlas_bridge.answers.basis import Basis, basis
from spark_atlas_bridge.answers.edges import reading
from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.times import timestamp
from spark_atlas_bridge.viewer.content import content, reference
from spark_atlas_bridge.viewer.document import document
from spark_atlas_bridge.viewer.selection import exits, piece, select

_NOTEBOOK_HEIGHT = 640


@dataclass(frozen=True, slots=True)
class Page:
    """As the last value of a notebook's cell, it shows inline."""

    html: str = field(repr=False)
    tables: int
    left_out: int  # tables past the most that one page holds
    basis: Basis
    store: Path

    def save(self, path: str | os.PathLike[str]) -> Path:
        file = Path(path).expanduser().absolute()
        if file.resolve() == self.store.resolve():
            raise UsageError(f"{path} is the store itself. Choose another file, such as page.html.")
        try:
            file.write_text(self.html, encoding="utf-8")
        except OSError as error:
            raise BridgeError(
                f"Cannot write {file}: {error.strerror}. Choose another file."
            ) from None
        return file

    def _repr_html_(self) -> str:
        # The frame keeps the notebook's styles and keys apart from ours.
        return (
            f'<iframe title="Lineage graph" sandbox="allow-scripts" width="100%" '
            f'height="{_NOTEBOOK_HEIGHT}" style="border:0" srcdoc="{html.escape(self.html)}">'
            "</iframe>"
        )


def page(
    store: Store,
    scope: Scope,
    name: str | None = None,
    depth: int | None = None,
    concealers: Sequence[str] = (),
) -> Page:
    """Draws what is up- and downstream of the name, or without one the whole store."""
    focus = None if name is None else names.find(store, name, scope.cluster)
    with reading(store, scope) as edges:
        tables, left_out, cuts = select(store, edges, focus, depth)
        drawn = piece(store, edges, tables)
        ways_out = exits(store, edges, drawn.leaving)
    runs = ((flow.job, flow.last_run) for process in drawn.flows for flow in process)
    rests_on = basis(store, scope, runs, cuts, focus)
    embedded = {
        **content(store, drawn, concealers, ways_out),
        "focus": focus and {**reference(focus), "path": focus.path},
        "isPart": bool(focus or left_out),
        "leftOut": left_out,
        "asOf": "" if scope.at == Scope().at else timestamp(scope.at),
        "notes": rests_on.notes,
    }
    text = document(focus.name if focus else "", embedded).html
    return Page(text, len(tables), left_out, rests_on, store.database.path)
