"""Which table had which name and folder in the course of a pipeline. It knows nothing of rows."""

from dataclasses import dataclass, field

from tests.dye.pipelines import STAGING

END = -1  # in place of a statement's number


@dataclass(eq=False)
class _Table:
    name: str
    external_folder: str = ""
    is_view: bool = False
    names: list[str] = field(default_factory=list)  # all that it ever had
    is_gone: bool = False

    @property
    def folder(self):
        return "" if self.is_view else self.external_folder or f"@{self.name}"


def short_name(name):
    """Of a table, or of a folder by its path."""
    if "/" not in name:
        return name.rpartition(".")[2]
    parent, _, last = name.rpartition("/")
    return f"@{last}" if parent.endswith(".db") else f"/{last}"


class Names:
    def __init__(self, ran):
        self.views = {}  # those that exist, each with the number of the statement that defined it
        self._tables = {}
        self._catalogs = [{}]  # before each statement, and at the end
        for number, statement in enumerate(ran.statements):
            if "refused" not in ran.outcomes[number]:
                self._follow(number, statement)
            self._catalogs.append({name: (t, t.folder) for name, t in self._tables.items()})
        assert self._tables.keys() == {name for name in ran.found if name[0] != "/"}, str(ran)

    def of(self, name, number):
        """Of the rows under a name before this statement: their folder, and its tables' names."""
        catalog = self._catalogs[number]
        folder = catalog[name][1] if name in catalog else name
        tables = [t for n, (t, its) in catalog.items() if n == name or (its and its == folder)]
        return frozenset(filter(None, (name, folder, *(n for each in tables for n in each.names))))

    def is_gone_staging(self, name, number):
        table, _ = self._catalogs[number].get(name, (None, None))
        return table and table.is_gone and any(each in STAGING for each in table.names)

    def _follow(self, number, statement):
        verb, name, tables = statement.verb, statement.target, self._tables
        if verb in ("drop", "drop view", "replace") and name in tables:
            tables.pop(name).is_gone = True
            self.views.pop(name, None)
        if verb in ("create", "ctas", "replace", "view") and name not in tables:
            tables[name] = _Table(name, statement.other, verb == "view", [name])
        if verb == "view":
            self.views[name] = number
        if verb == "rename":
            table = tables[statement.other] = tables.pop(name)
            table.name = statement.other
            table.names.append(table.name)
