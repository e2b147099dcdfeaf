"""Judges a graph by the rows that a pipeline left.

Which flows are current is decided by the rows and their trails alone. The statements only tell
under which names a flow may be shown.
"""

from functools import cache
from typing import NamedTuple

from tests.dye.names import END, Names, short_name
from tests.dye.pipelines import COLUMNS

WHOLE = ""  # in place of a column, for an edge between datasets


class Edge(NamedTuple):
    source: str
    source_column: str
    target: str
    target_column: str

    def __str__(self):
        return " -> ".join(".".join(filter(None, end)) for end in (self[:2], self[2:]))


class Hop(NamedTuple):
    """A statement carried a row from one of its sources."""

    statement: int
    source: int


class Carriage(NamedTuple):
    """One hop of a row, or several that lead through staging tables which are gone."""

    sources: frozenset[str]  # every name under which its first source may be shown
    targets: frozenset[str]
    columns: tuple[tuple[str, str], ...]  # pairs of a source column and a target column
    is_last: bool  # it brought the row to where it lies


class Oracle:
    """Without `folder_columns`, as in Atlas, an edge between columns leads through folders."""

    def __init__(self, ran, folder_columns=True):
        self._folder_columns = folder_columns
        self._statements = ran.statements
        self._displaced = [
            {_hops(row[2]) for row in each.get("displaced", ())} for each in ran.outcomes
        ]
        self._names = Names(ran)
        self._with_displaced = cache(self._with_displaced)
        self.rows = {name: each["rows"] for name, each in ran.found.items()}
        self.places = {name: each["places"] for name, each in ran.found.items()}
        self._folders = {n: short_name(e["folder"]) for n, e in ran.found.items() if e["folder"]}
        for name, folder in list(self._folders.items()):
            self.rows[folder], self._folders[folder] = self.rows[name], folder
            self.places[folder] = self.places[name]

    def twins(self, name):
        """The names of the same rows: a folder, and the tables that lie in it."""
        folder = self._folders.get(name)
        return {name, *(each for each, its in self._folders.items() if its == folder)}

    def holders(self):
        """The tables, the views, and the folders that no table lies in."""
        return [name for name in self.rows if name[0] not in "/@" or len(self.twins(name)) == 1]

    def copies(self, marker):
        return {
            (name, column)
            for name, rows in self.rows.items()
            for at, column in enumerate(COLUMNS)
            if any(row[at] == marker for row in rows)
        }

    def lacks_displaced_rows(self, name):
        """Whether it would hold more rows, had no partition been overwritten on their way."""
        trails = {_hops(row[2]) for row in self.rows.get(name, ())}
        return any(self._with_displaced(each) - trails for each in trails)

    def faults(self, graph):
        return self.lost(graph) + self.stale(graph)

    def lost(self, graph):
        """The flows whose rows are in their target, and which the graph does not show."""
        return sorted(
            f"{name}.{column} holds the row of{trail}, but has no edge"
            for name, rows in self.rows.items()
            for *cells, trail in rows
            if name in self.holders() or self._was_read_by_path(name, _hops(trail))
            for column in self._marked(name, cells)
            if graph.isdisjoint(self._edges_for(name, column, _hops(trail), graph))
        )

    def stale(self, graph):
        """The edges that no row in their target bears out."""
        allowed = cache(self._allowed_into)

        def is_borne_out(edge):
            if self._folder_columns or Edge(edge.source, WHOLE, edge.target, WHOLE) in graph:
                return edge in allowed(edge.target)
            # An edge through folders stands for several flows, so only its source is judged.
            return any(each.source == edge.source for each in allowed(edge.target))

        return sorted(f"{edge} has no rows" for edge in graph if not is_borne_out(edge))

    def _marked(self, name, cells):
        if name[0] in "/@" and not self._folder_columns:
            return [WHOLE]
        return [WHOLE, *(each for at, each in enumerate(COLUMNS) if cells[at] != "-")]

    def _edges_for(self, name, column, trail, graph):
        """Any one of these shows how a cell came to where it lies."""
        return {
            Edge(source, old, target, new)
            for each in self._carriages(trail)
            for old, new in each.columns
            if each.is_last and new == column
            for source in each.sources
            for target in self._leading_to(name, column, graph)
        }

    def _was_read_by_path(self, folder, trail):
        """Only then must a table's folder be shown: it is on the way to a copy of this row."""
        elsewhere = (rows for name, rows in self.rows.items() if name not in self.twins(folder))
        trails = (_hops(row[2]) for rows in elsewhere for row in rows)
        onward = (each[-1] for each in trails if each[:-1] == trail)
        return any(self._statements[hop.statement].sources[hop.source] == folder for hop in onward)

    def _leading_to(self, name, column, graph):
        names, twins = {name}, self.twins(name)
        for _ in twins:
            names |= {t for t in twins for n in names if Edge(t, column, n, column) in graph}
        return names

    def _allowed_into(self, name):
        twins = self.twins(name) if name in self.rows else set()
        edges = {Edge(each, c, name, c) for each in twins - {name} for c in (WHOLE, *COLUMNS)}
        trails = {t for row in self.rows.get(name, ()) for t in self._with_displaced(_hops(row[2]))}
        carriages = [each for trail in trails for each in self._carriages(trail)]
        if (number := self._names.views.get(name)) is not None:  # a view, whose table may be empty
            since = range(number, len(self._statements) + 1)  # it read each table of that name
            carriages = [each for at in since for each in self._carriages((Hop(number, 0),), at)]
        ever = self._names.of(name, END)
        for each in carriages:  # the rows were read from this name, while it lay in that folder
            folders = [n for n in each.sources if n[0] == "/" and name in each.sources]
            edges |= {Edge(folder, c, name, c) for folder in folders for c in (WHOLE, *COLUMNS)}
        return edges | {
            Edge(source, old, name, new)
            for each in carriages
            if each.is_last or each.targets & ever
            for old, new in each.columns
            for source in each.sources
        }

    def _with_displaced(self, trail):
        """And the rows that would lie beside it, had a partition's overwrite not removed them.

        No listener knows which partitions a flow wrote, so such a flow may stay current.
        """
        return {trail} | {
            earlier + trail[at + 1 :]
            for at, hop in enumerate(trail)
            for displaced in self._displaced[hop.statement]
            for earlier in self._with_displaced(displaced)
        }

    def _carriages(self, trail, end=END):
        statements, carriages = [self._statements[hop.statement] for hop in trail], []
        # A view reads its table when it is read itself.
        reading = [(at, h) for at, h in enumerate(trail) if statements[at].verb != "view"]
        read_at = [
            next((h.statement for n, h in reading if n >= at), end) for at in range(len(trail))
        ]
        for last, hop in enumerate(trail):
            targets = self._names.of(statements[last].target, hop.statement + 1)
            columns = [(each, each) for each in (WHOLE, *COLUMNS)]
            for first in range(last, -1, -1):
                selected = dict(zip(COLUMNS, statements[first].selected, strict=True))
                columns = [
                    (selected.get(c, WHOLE), new) for c, new in columns if selected.get(c, 1)
                ]
                source = statements[first].sources[trail[first].source]
                names = self._names.of(source, read_at[first])
                if names & targets:  # a table that took its source's name took its past too
                    names |= targets
                carriages.append(Carriage(names, targets, tuple(columns), last == len(trail) - 1))
                if self._names.is_gone_staging(source, read_at[first]):
                    continue
                is_in_folder = source[0] == "@" or any(name[0] == "/" for name in names)
                if self._folder_columns or not is_in_folder:
                    break
                columns = [pair for pair in columns if pair[1] != WHOLE]
        return carriages


def _hops(trail):
    return tuple(Hop(*map(int, hop.split(":"))) for hop in trail.split())
