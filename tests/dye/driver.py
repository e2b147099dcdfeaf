"""Runs inside Spark: the pipelines of work.json, with what the data showed into results.jsonl.

A row is [a, b, trail]. Each statement that selects a row adds " <its number>:<its source's>" to the
trail. The columns x, y and z hold fields, of which only the places of the markers are kept. Tables
and folders are JSON or Parquet files, which are read here without Spark.
"""

import hashlib
import json
import random
import time
from functools import reduce
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyarrow import parquet
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession, Window, functions

from tests.dye import shapes
from tests.dye.dialects import Frames, Sql
from tests.dye.pipelines import COLUMNS, PARTIAL, SOURCES, statement_from
from tests.dye.places import places_in
from tests.dye.queries import Query

TRACED = [*COLUMNS, "trail"]
OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("OFF")
catalog = spark._jsparkSession.sessionState().catalog().externalCatalog()
bus = spark.sparkContext._jsc.sc().listenerBus()


def join_with(frame):
    """Scala's typed join, of each row with itself."""
    one, other = frame.alias("one"), frame.alias("other")
    same = functions.expr("one.trail = other.trail AND one.n = other.n")
    return DataFrame(one._jdf.joinWith(other._jdf, same._jc), spark)


UDFS = {
    "shout": lambda text: text and text.upper(),
    "scramble": lambda text: text and hashlib.sha256(text.encode()).hexdigest(),
}
NAMES = {name: spark.udf.register(name, function) for name, function in UDFS.items()}
NAMES |= {"F": functions, "Window": Window, "join_with": join_with}


def rows_in(file):
    if file.suffix == ".parquet":
        return parquet.ParquetFile(file).read(use_threads=False).to_pylist()
    return map(json.loads, file.read_text().splitlines())


def traced(rows):
    return sorted({tuple(row[name] for name in TRACED) for row in rows})


def schema(columns, dice=None):
    fields = ", ".join(f"{name} {shape.ddl(dice)}" for name, shape in columns.items())
    return f"a string, b string, trail string, n bigint, {fields}, p string"


class Pipeline:
    def __init__(self, database):
        self.database = database
        self.lake = Path("lake", database).absolute()
        dice = random.Random(database)
        self.format = dice.choice(("json", "json", "parquet"))
        self.columns = shapes.random_columns(dice)
        if not catalog.databaseExists(database):
            spark.sql(f"CREATE DATABASE {database}")

    def run(self, number, statement):
        """Returns why it did not run, or the rows that its overwrite of a partition removed."""
        self.dice, self.code = random.Random(f"{self.database} {number}"), []
        try:
            # A write of no rows would leave no trace by which to judge its flow.
            if statement.verb != "view" and not all(map(self.rows, statement.sources)):
                return {"refused": "a source is empty"}
            before = self.rows(statement.target) if statement.verb in PARTIAL else []
            self.execute(number, statement)
        except (PySparkException, Py4JJavaError) as error:
            return {"refused": str(error)[:200], "code": self.code}
        displaced = set(before) - set(self.rows(statement.target)) if before else ()
        return {"displaced": sorted(displaced), "code": self.code}

    def survey(self):
        """Every table, view and folder that exists, with its rows."""
        tables = catalog.listTables(self.database).mkString(" ").split()
        names = [*tables, *(f"/{each.name}" for each in self.lake.glob("*"))]
        found = {name: self.read(name, "*") for name in names}
        return {
            name: {
                "folder": str(self.folder(name) or ""),
                "rows": traced(rows),
                "places": places_in(rows),
            }
            for name, rows in found.items()
        }

    def folder(self, name):
        """None for a view, and for a table that does not exist."""
        if name.startswith("/"):
            return self.lake / name[1:]
        parts = self.table(name.lstrip("@")).split(".")
        if not catalog.tableExists(*parts):
            return None
        location = catalog.getTable(*parts).storage().locationUri()
        return Path(location.get().getPath()) if location.isDefined() else None

    def rows(self, name):
        return traced(self.read(name, TRACED))

    def read(self, name, columns):
        """The rows, with at least these columns."""
        if folder := self.folder(name):
            return [row for file in folder.rglob("part-*") for row in rows_in(file)]
        if name.startswith("@"):
            return []
        try:
            return [r.asDict(True) for r in spark.table(self.table(name)).select(columns).collect()]
        except AnalysisException:  # such as a view whose table is gone
            return []

    def table(self, name):
        return f"src.{name}" if name in SOURCES else f"{self.database}.{name}"

    def execute(self, number, statement):
        verb, is_folder = statement.verb, statement.target.startswith("/")
        if verb == "dynamic":
            spark.conf.set(OVERWRITE_MODE, "dynamic")
        try:
            if is_folder and (verb != "overwrite" or statement.partitioned):
                self.save(number, statement)
            elif verb in ("partition", "view") or (statement.is_sql and verb != "replace"):
                self.code.append(self.sql(number, statement))
                spark.sql(self.code[-1])
            else:
                self.save(number, statement)
        finally:
            if verb == "dynamic":
                spark.conf.unset(OVERWRITE_MODE)

    def sql(self, number, statement):
        table, other = self.table(statement.target), statement.other
        query = " UNION ALL ".join(
            self.query(Sql(), self.relation(source), number, at, statement)[1:-1]
            for at, source in enumerate(statement.sources)
        )
        using = f"USING {self.format}" + " PARTITIONED BY (p)" * statement.partitioned
        using += f" LOCATION '{self.folder(other)}'" if other.startswith("/") else ""
        if statement.target.startswith("/"):
            return f"INSERT OVERWRITE DIRECTORY '{self.folder(statement.target)}' {using} {query}"
        by_name = "BY NAME " * (self.dice.random() < 0.25)
        return {
            "append": f"INSERT INTO {table} {by_name}{query}",
            "overwrite": f"INSERT OVERWRITE {table} {query}",
            "dynamic": f"INSERT OVERWRITE {table} PARTITION (p) {query}",
            "partition": f"INSERT OVERWRITE {table} PARTITION (p='{statement.partition}') {query}",
            "ctas": f"CREATE TABLE {table} {using} AS {query}",
            "view": f"CREATE OR REPLACE VIEW {table} AS {query}",
            "create": f"CREATE TABLE {table} ({schema(self.columns, self.dice)}) {using}",
            "truncate": f"TRUNCATE TABLE {table}",
            "drop": f"DROP TABLE {table}",
            "drop view": f"DROP VIEW {table}",
            "rename": f"ALTER TABLE {table} RENAME TO {self.table(other)}",
        }[statement.verb]

    def relation(self, name):
        return f"{self.format}.`{self.folder(name)}`" if name[0] in "/@" else self.table(name)

    def save(self, number, statement):
        verb, target = statement.verb, statement.target
        frames = []
        for at, source in enumerate(statement.sources):
            self.code.append(self.query(Frames(), self.frame(source), number, at, statement))
            frames.append(eval(self.code[-1], {**NAMES, "spark": spark}))
        union = self.dice.choice(("union", "unionByName"))
        self.code += [union] * (len(frames) - 1)
        writer = reduce(lambda one, other: getattr(one, union)(other), frames).write
        writer.format(self.format)
        writer.mode({"append": "append", "ctas": "error"}.get(verb, "overwrite"))
        if statement.partitioned and verb != "partition":
            writer.partitionBy("p")
        if target.startswith("/"):
            below = f"p={statement.partition}" if verb == "partition" else ""
            writer.save(str(self.folder(target) / below))
        elif verb in ("ctas", "replace"):
            options = {"path": str(self.folder(statement.other))} if statement.other else {}
            writer.saveAsTable(self.table(target), **options)
        else:
            writer.insertInto(self.table(target))

    def frame(self, name):
        if name[0] in "/@":
            reader = f"spark.read.schema({schema(self.columns, self.dice)!r})"
            return f"{reader}.{self.format}({str(self.folder(name))!r})"
        return f"spark.table({self.table(name)!r})"

    def query(self, say, rows, number, at, statement):
        """The code that selects from one of a statement's sources."""
        source = statement.sources[at]
        columns = shapes.SOURCE_COLUMNS.get(source, self.columns)
        if say.is_sql and source[0] in "/@" and self.format == "json":
            columns = {n: each.inferred() for n, each in columns.items() if not each.has("keyed")}
        query = Query(self.dice, say, has_variants=not spark.version.startswith("3."))
        query.has_udfs = statement.verb != "view"  # a stored view cannot call a session's function
        rows, made = query.over(rows, columns, self.columns)
        values = {
            new: say.column(old) if old else say.literal("-")
            for old, new in zip(statement.selected, COLUMNS, strict=True)
        }
        values["trail"] = say.call("concat", say.column("trail"), say.literal(f" {number}:{at}"))
        values |= {"n": say.column("n"), **made}
        if statement.verb != "partition":
            values["p"] = say.literal(statement.partition)
        return say.select(rows, [say.named(code, name) for name, code in values.items()])


def make_sources():
    spark.sql("CREATE DATABASE src")
    for name, columns in shapes.SOURCE_COLUMNS.items():
        row = {
            column: shapes.filled(shape, f"{name}.{column}") for column, shape in columns.items()
        }
        row |= {"a": f"{name}.a", "b": f"{name}.b", "trail": "", "p": "x"}
        spark.sql(f"CREATE TABLE src.{name} ({schema(columns)}) USING json")
        lines = (json.dumps({**row, "n": number}) + "\n" for number in range(shapes.ROWS))
        folder = catalog.getTable("src", name).location().getPath()
        Path(folder, "part-0.json").write_text("".join(lines))


def recorded(dump):
    bus.waitUntilEmpty()
    records = [json.loads(line) for line in dump.readlines()]
    assert not [each for each in records if "error" in each], records
    return [each["worker"] for each in records]


def main():
    work = json.loads(Path("work.json").read_text())
    if not catalog.databaseExists("src"):
        make_sources()
    Path("records.jsonl").touch()
    with Path("records.jsonl").open() as dump, Path("results.jsonl").open("a") as results:
        recorded(dump)
        for database, numbered in work["pipelines"].items():
            if time.time() > work["until"]:
                break
            pipeline, outcomes, records = Pipeline(database), [], []
            statements = [(number, statement_from(fields)) for number, fields in numbered]
            for at, (number, statement) in enumerate(statements):
                outcomes.append(pipeline.run(number, statement))
                following = [each.application for _, each in statements[at + 1 : at + 2]]
                if following != [statement.application]:
                    found = pipeline.survey() if not following else None
                    records += [(statement.application, each) for each in recorded(dump)]
            result = {"database": database, "outcomes": outcomes, "records": records}
            print(json.dumps({**result, "found": found}), file=results, flush=True)


main()
