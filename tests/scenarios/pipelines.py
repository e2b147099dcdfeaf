"""Seeded random applications, with the rows that each table and folder holds after them."""

import random

_TABLES = ["a", "b", "c", "a_tmp", "b_tmp", "a_old"]
_FOLDERS = ["/x", "/y"]
_VERBS = (
    ["create"] * 3 + ["insert"] * 3 + ["overwrite", "rename", "drop"] * 2 + ["truncate", "define"]
)


class Pipeline:
    """A row is the tuple of the raw tables that it came from."""

    def __init__(self, seed, length=16, folders=True, renames=True):
        self.applications = []
        self._random = random.Random(seed)
        self._folders = _FOLDERS if folders else []
        self._rows = {folder: set() for folder in self._folders}  # by table, or by its folder
        self._homes = {}
        self._renames = renames
        statements = []
        for number in range(length):
            while not (statement := self._statement(f"raw{number}")):
                pass
            statements.append(statement)
            if number == length - 1 or self._random.random() < 0.2:
                job = self._random.choice(["nightly", "nightly", "other", "adhoc?"])
                self.applications.append(f"{job}: {'; '.join(statements)}")
                statements = []

    def held(self):
        """For each table and folder, the raw tables whose rows it holds."""
        return {name: self._rows[self._homes.get(name, name)] for name in self._names()}

    def lies_in(self, table, folder):
        return self._homes.get(table) == folder

    def names_with_rows(self):
        """A folder under a table goes by the table's name."""
        return {name for name, raws in self.held().items() if raws} - {*self._homes.values()}

    def _names(self):
        return [*self._homes, *self._folders]

    def _statement(self, raw):
        choose, homes, rows = self._random.choice, self._homes, self._rows
        verb = choose(_VERBS)
        free = [name for name in _TABLES if name not in homes]
        source = choose([raw, raw, *self._names()])
        read = set(rows[homes.get(source, source)]) if source != raw else {raw}
        if verb in ("create", "define") and free:
            name = choose(free)
            if verb == "define" and (vacant := sorted({*self._folders} - {*homes.values()})):
                homes[name] = choose(vacant)
                return f"define {name} at {homes[name]}"
            homes[name], rows[raw] = raw, read
            return f"create {name} <- {source}"
        if verb in ("insert", "overwrite") and self._names():
            name = choose(self._names())
            home = homes.get(name, name)
            if name != source and home == homes.get(source, source):
                return ""  # Spark refuses to write the files that it reads
            rows[home] = read | (rows[home] if verb == "insert" else set())
            return f"{verb} {name} <- {source}"
        if not homes or verb not in ("truncate", "drop", "rename"):
            return ""
        name = choose(list(homes))
        if verb == "truncate":
            rows[homes[name]] = set()
        elif verb == "drop":
            del homes[name]
        elif free and self._renames:
            homes[new := choose(free)] = homes.pop(name)
            return f"rename {name} {new}"
        else:
            return ""
        return f"{verb} {name}"
