"""Seeded random pipelines.

Every dataset has the columns a and b, which hold markers, a trail, and p, which may partition it.
Names are short: `s1` is a source, `t1` a table, `/f1` a folder, and `@t1` the folder of `t1`.
"""

import random
from dataclasses import dataclass
from typing import NamedTuple

SOURCES = ("s1", "s2", "s3")
COLUMNS = ("a", "b")
STAGING = ("tmp_1", "stg_2", "tmp_view")
_PLAIN = ("t1", "t2", "t3", "t4")
_TABLES = (*_PLAIN, *STAGING[:2])
_VIEWS = ("v1", "v2", STAGING[2])
_FOLDERS = ("/f1", "/f2")
_PARTITIONED_FOLDER = "/parts"
_SELECTIONS = (("a", "b"), ("a", "b"), ("b", "a"), ("a", ""), ("b", "b"))

PARTIAL = ("partition", "dynamic")  # overwrites of one partition: named, or chosen by the rows


class Statement(NamedTuple):
    """`verb` is append, overwrite, partition, dynamic, ctas, replace or view if it selects rows.

    The others are create, truncate, drop, drop view, and rename, whose `target` is the old name.
    """

    verb: str
    target: str
    sources: tuple[str, ...] = ()  # their union
    selected: tuple[str, ...] = ()  # the source columns of a and b; "" is a constant
    other: str = ""  # the new name, or the folder of an external table
    partitioned: bool = False
    partition: str = "x"
    is_sql: bool = True  # else by the DataFrame API
    application: int = 0

    def __str__(self):
        words = [f"app{self.application}:", self.verb, self.target, self.other]
        words += ["partitioned"] if self.partitioned else []
        if self.sources:
            words += ["<-", "+".join(self.sources), f"({','.join(self.selected)})"]
            words += [f"p={self.partition}", "" if self.is_sql else "DataFrame"]
        return " ".join(filter(None, words))


def statement_from(fields):
    return Statement(*(tuple(each) if isinstance(each, list) else each for each in fields))


def pipeline(seed):
    """Two applications, one after the other or, for one seed in five, at the same time."""
    dice = random.Random(seed)
    statements = _Author(dice).write(dice.randint(5, 10))
    second = dice.randint(1, len(statements) - 1)
    return [
        each._replace(application=dice.randrange(2) if seed % 5 == 4 else int(at >= second))
        for at, each in enumerate(statements)
    ]


@dataclass
class _Place:
    folder: str = ""
    partitioned: bool = False
    filled: bool = False


class _Author:
    """Keeps rough track of what exists, only so that Spark accepts most statements."""

    def __init__(self, dice):
        self.dice = dice
        self.statements = []
        self.tables = {}
        self.folders = {name: _Place(name) for name in _FOLDERS}
        self.folders[_PARTITIONED_FOLDER] = _Place(_PARTITIONED_FOLDER, partitioned=True)
        self.views = {}

    def write(self, length):
        moves = {
            self.ctas: 5,
            self.create: 1,
            self.external: 2,
            self.insert: 8,
            self.save: 3,
            self.replace: 1,
            self.truncate: 2,
            self.drop: 3,
            self.recreate: 1,
            self.rename: 2,
            self.swap: 1,
            self.view: 2,
            self.drop_view: 1,
            self.stage: 1,
            self.round_trip: 1,
            self.rebuild: 1,
        }
        while len(self.statements) < length:
            self.dice.choices(list(moves), list(moves.values()))[0]()
        return self.statements

    def ctas(self, name=None, sources=None):
        if name := name or self._free():
            place = _Place(partitioned=self.dice.random() < 0.3)
            self._select("ctas", name, place, sources, partitioned=place.partitioned)
            self.tables[name] = place

    def create(self):
        if name := self._free():
            self.tables[name] = place = _Place(partitioned=self.dice.random() < 0.5)
            self._add("create", name, partitioned=place.partitioned)

    def external(self):
        if name := self._free():
            place = self.folders[self.dice.choice(_FOLDERS)]
            if place.filled or self.dice.random() < 0.6:
                self._add("create", name, other=place.folder)
            else:
                self._select("ctas", name, place, other=place.folder)
            self.tables[name] = place

    def insert(self):
        if name := self._pick(self.tables):
            self._fill(name, self.tables[name])

    def save(self):
        name = self._pick(self.folders)
        self._fill(name, self.folders[name], partitioned=self.folders[name].partitioned)

    def replace(self):
        if name := self._pick(self.tables):
            sources = self._sources(but=self.tables[name])
            self.tables[name] = _Place()
            self._select("replace", name, self.tables[name], sources)

    def truncate(self, name=None):
        """Spark empties only the partitions that its catalog tracks, and here it tracks none."""
        name = name or self._pick(n for n, place in self.tables.items() if not place.folder)
        if name and not self.tables[name].partitioned:
            self.tables[name].filled = False
            self._add("truncate", name)

    def drop(self, name=None):
        if name := name or self._pick(self.tables):
            del self.tables[name]
            self._add("drop", name)

    def recreate(self):
        if name := self._pick(self.tables):
            self.drop(name)
            self.ctas(name)

    def rename(self, old=None, new=None):
        if (old := old or self._pick(self.tables)) and (new := new or self._free()):
            self.tables[new] = self.tables.pop(old)
            self._add("rename", old, other=new)

    def swap(self):
        if len(self.tables) > 1 and (spare := self._free()):
            one, other = self.dice.sample(list(self.tables), 2)
            for old, new in ((one, spare), (other, one), (spare, other)):
                self.rename(old, new)

    def view(self):
        name = self.dice.choice(_VIEWS)
        source = self._pick([*self.tables, *(each for each in self.views if each < name)])
        if source:
            self.views[name] = source
            self._add("view", name, (source,), self.dice.choice(_SELECTIONS))

    def drop_view(self):
        if name := self._pick(self.views):
            del self.views[name]
            self._add("drop view", name)

    def stage(self):
        if (staging := self._free(STAGING[:2])) and (name := self._pick(self.tables)):
            self.ctas(staging)
            self._fill(name, self.tables[name], (staging,))
            self.drop(staging)

    def round_trip(self):
        if (staging := self._free(STAGING[:2])) and (name := self._filled()):
            self.ctas(staging, (name,))
            verb = "overwrite" if self.tables[name].folder or self._coin() else "append"
            if verb == "append":
                self.truncate(name)
            self._select(verb, name, self.tables[name], (staging,))
            self.drop(staging)

    def rebuild(self):
        """A new table takes the place of the old one, which is dropped before or after."""
        if (name := self._filled()) and (fresh := self._free()):
            self.ctas(fresh, (name,) if self._coin() else None)
            aside = self._coin() and self._free()
            self.rename(name, aside) if aside else self.drop(name)
            self.rename(fresh, name)
            if aside and self._coin():
                self.drop(aside)

    def _fill(self, name, place, sources=None, **more):
        verb = self.dice.choice(("append", "overwrite", *(PARTIAL if place.partitioned else ())))
        sources = sources or self._sources(but=None if verb == "append" else place)
        self._select(verb, name, place, sources, **more)

    def _select(self, verb, name, place, sources=None, **more):
        more |= {"partition": self.dice.choice("xy"), "is_sql": self.dice.random() < 0.7}
        self._add(verb, name, sources or self._sources(), self.dice.choice(_SELECTIONS), **more)
        place.filled = True

    def _sources(self, but=None):
        places = {**self.tables, **self.folders}
        names = [name for name, place in places.items() if place.filled and place is not but]
        views = [view for view, source in self.views.items() if source in names]
        by_path = [f"@{n}" for n in names if n in self.tables and not self.tables[n].folder]
        choices = [*SOURCES, *names * 3, *views * 4, *by_path]
        count = 2 if self.dice.random() < 0.15 else 1
        return tuple(dict.fromkeys(self.dice.choices(choices, k=count)))

    def _filled(self):
        return self._pick(name for name, place in self.tables.items() if place.filled)

    def _free(self, names=_TABLES):
        return self._pick(name for name in names if name not in self.tables)

    def _pick(self, names):
        names = list(names)
        return self.dice.choice(names) if names else None

    def _coin(self):
        return self.dice.random() < 0.5

    def _add(self, *fields, **more):
        self.statements.append(Statement(*fields, **more))
