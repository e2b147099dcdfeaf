"""Spark's analyzer says which files a change breaks, and `check` is scored against it."""

import re
from collections import defaultdict
from typing import NamedTuple

import spark_atlas_bridge as bridge
from tests.support import changes

_MADE = re.compile(r"CREATE (TABLE|VIEW) (\S+)(?: USING parquet AS (.*))?", re.DOTALL)
_NAME = re.compile(r"\b(?:ods|dim|dw|default)\.\w+")
_RENAMING = re.compile(r"(?:cast\()?(\w+)#\d+L?(?: as \S+\))? AS (\w+)#")


class Judge:
    """Runs in the driver. A table whose statement fails stays as it was, as on a real site."""

    def __init__(self, spark):
        self._spark = spark
        self._made = {}  # each table's kind, and what it was made from
        self._verdicts = {}
        for database in ("ods", "dim", "dw"):
            spark.sql(f"CREATE DATABASE IF NOT EXISTS {database}")

    def verdicts(self, files):
        """For each file, Spark's error, and the names that its values take by position."""
        kept = {found[2] for text in files.values() if (found := _MADE.search(text))}
        for name in self._made.keys() - kept:
            self._drop(name)
        return {file: self._verdict(text) for file, text in files.items()}

    def _verdict(self, text):
        made = _MADE.search(text)
        read = set(_NAME.findall(text)) - {made and made[2]}
        state = hash((text, *(self._made.get(name) for name in sorted(read))))
        if state not in self._verdicts or (made and self._made.get(made[2], "  ")[1] != state):
            try:
                self._verdicts[state] = "", self._analyze(text, made, state)
            except Exception as error:
                self._verdicts[state] = str(error).split("\n")[0], []
                if made and made[1] == "VIEW" and made[2] in self._made:
                    self._made[made[2]] = "VIEW", -state  # its readers see the change through it
        return self._verdicts[state]

    def _analyze(self, text, made, state):
        spark = self._spark
        if not made:
            session = spark._jsparkSession.sessionState()
            skip = spark._jvm.org.apache.spark.sql.execution.CommandExecutionMode.SKIP()
            session.executePlan(session.sqlParser().parsePlan(text), skip).assertAnalyzed()
            name, query = re.search(r"INTO (\S+) (.*)", text, re.DOTALL).groups()
            pairs = zip(spark.sql(query).columns, spark.table(name).columns, strict=True)
            return [*pairs, *self._renamings(query)]
        query = made[3] or (made[1] == "VIEW" and text.partition(" AS ")[2])
        pairs = self._renamings(query) if query else []
        if made[3]:
            columns = spark.sql(query)._jdf.schema().toDDL().replace(" NOT NULL", "")
            text = f"CREATE TABLE {made[2]} ({columns}) USING parquet"
        spark.sql(text.replace(made[2], "dw.trial", 1))
        spark.sql(f"DROP {made[1]} dw.trial")
        self._drop(made[2])
        spark.sql(text)
        self._made[made[2]] = made[1], state
        return pairs

    def _renamings(self, query):
        return _RENAMING.findall(self._spark.sql(query)._jdf.queryExecution().analyzed().toString())

    def _drop(self, name):
        if name in self._made:
            self._spark.sql(f"DROP {self._made.pop(name)[0]} {name}")


class Trial(NamedTuple):
    seed: str
    change: str
    broken: dict[str, str]  # by Spark, for each file
    found: dict[str, str]  # by `check`


def trials(driver, folder, warehouses, changes_of_each):
    driver.run("from tests.support.judge import Judge; judge = Judge(spark)")
    for number in warehouses:
        old = changes.warehouse(number)
        verdicts = driver.run("result = judge.verdicts(files)", files=old)
        if any(error for error, _ in verdicts.values()):
            continue  # the generator now and then makes a query that Spark refuses
        _write(folder / f"{number}", old)
        for seed in (f"{number}.{each}" for each in range(changes_of_each)):
            change, new = changes.changed(old, seed)
            before, after = (
                driver.run("result = judge.verdicts(files)", files=each) for each in (old, new)
            )
            assert not any(error for error, _ in before.values()), before
            _write(folder / seed, new)
            found = bridge.check(folder / f"{number}", folder / seed)
            broken = {
                file: why
                for file, (error, pairs) in after.items()
                if (why := error or (old.get(file) == new[file] and _shift(before[file][1], pairs)))
            }
            yield Trial(seed, change, broken, {e.file: e.reason for e in found if e.breaks})


def _shift(before, after):
    """Two values of an unchanged statement meet: one has taken the place of the other."""
    old, new = defaultdict(set), defaultdict(set)
    for places, pairs in ((old, before), (new, after)):
        for value, place in pairs:
            places[value].add(place)
    kept = {place for _, place in after}
    moved = (v for v in old if new[v] - old[v] - {v} and (old[v] - new[v]) & kept)
    return next((f"{value} has shifted" for value in moved), "")


def _write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
