"""Runs inside Spark: the pipelines of work.json, with what the data showed into results.jsonl.

A row is [a, b, trail]. Each statement that selects a row adds " <its number>:<its source's>" to the
trail. Tables and folders are JSON files, which are read here without Spark.
"""

import json
import time
from functools import reduce
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import SparkSession

from tests.dye.pipelines import COLUMNS, PARTIAL, SOURCES, statement_from

SCHEMA = "a string, b string, trail string, p string"
OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("OFF")
catalog = spark._jsparkSession.sessionState().catalog().externalCatalog()
bus = spark.sparkContext._jsc.sc().listenerBus()


def rows_in(folder):
    lines = (line for file in folder.rglob("part-*") for line in file.read_text().splitlines())
    return sorted({(row["a"], row["b"], row["trail"]) for row in map(json.loads, lines)})


class Pipeline:
    def __init__(self, database):
        self.database = database
        self.lake = Path("lake", database).absolute()
        if not catalog.databaseExists(database):
            spark.sql(f"CREATE DATABASE {database}")

    def run(self, number, statement):
        """Returns why it did not run, or the rows that its overwrite of a partition removed."""
        try:
            # A write of no rows would leave no trace by which to judge its flow.
            if statement.verb != "view" and not all(map(self.rows, statement.sources)):
                return {"refused": "a source is empty"}
            before = self.rows(statement.target) if statement.verb in PARTIAL else []
            self.execute(number, statement)
        except (PySparkException, Py4JJavaError) as error:
            return {"refused": str(error)[:200]}
        return {
            "displaced": sorted(set(before) - set(self.rows(statement.target))) if before else []
        }

    def survey(self):
        """Every table, view and folder that exists, with its rows."""
        tables = catalog.listTables(self.database).mkString(" ").split()
        names = [*tables, *(f"/{each.name}" for each in self.lake.glob("*"))]
        return {n: {"folder": str(self.folder(n) or ""), "rows": self.rows(n)} for n in names}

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
        if folder := self.folder(name):
            return rows_in(folder)
        if name.startswith("@"):
            return []
        try:
            return sorted({tuple(row[:3]) for row in spark.table(self.table(name)).collect()})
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
                spark.sql(self.sql(number, statement))
            else:
                self.save(number, statement)
        finally:
            if verb == "dynamic":
                spark.conf.unset(OVERWRITE_MODE)

    def sql(self, number, statement):
        table, other = self.table(statement.target), statement.other
        query = " UNION ALL ".join(
            f"SELECT {', '.join(selection(number, at, statement))} FROM {self.relation(source)}"
            for at, source in enumerate(statement.sources)
        )
        using = "USING json" + " PARTITIONED BY (p)" * statement.partitioned
        using += f" LOCATION '{self.folder(other)}'" if other.startswith("/") else ""
        if statement.target.startswith("/"):
            return f"INSERT OVERWRITE DIRECTORY '{self.folder(statement.target)}' {using} {query}"
        return {
            "append": f"INSERT INTO {table} {query}",
            "overwrite": f"INSERT OVERWRITE {table} {query}",
            "dynamic": f"INSERT OVERWRITE {table} PARTITION (p) {query}",
            "partition": f"INSERT OVERWRITE {table} PARTITION (p='{statement.partition}') {query}",
            "ctas": f"CREATE TABLE {table} {using} AS {query}",
            "view": f"CREATE OR REPLACE VIEW {table} AS {query}",
            "create": f"CREATE TABLE {table} ({SCHEMA}) {using}",
            "truncate": f"TRUNCATE TABLE {table}",
            "drop": f"DROP TABLE {table}",
            "drop view": f"DROP VIEW {table}",
            "rename": f"ALTER TABLE {table} RENAME TO {self.table(other)}",
        }[statement.verb]

    def relation(self, name):
        return f"json.`{self.folder(name)}`" if name[0] in "/@" else self.table(name)

    def save(self, number, statement):
        verb, target = statement.verb, statement.target
        frames = [
            self.frame(source).selectExpr(*selection(number, at, statement))
            for at, source in enumerate(statement.sources)
        ]
        writer = reduce(lambda one, other: one.union(other), frames).write.format("json")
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
            return spark.read.schema(SCHEMA).json(str(self.folder(name)))
        return spark.table(self.table(name))


def selection(number, source, statement):
    pairs = zip(statement.selected, COLUMNS, strict=True)
    columns = [f"{old or repr('-')} AS {new}" for old, new in pairs]
    columns.append(f"concat(trail, ' {number}:{source}') AS trail")
    return columns + [f"'{statement.partition}' AS p"] * (statement.verb != "partition")


def make_sources():
    spark.sql("CREATE DATABASE src")
    for name in SOURCES:
        row = f"'{name}.a' AS a, '{name}.b' AS b, '' AS trail, 'x' AS p"
        spark.sql(f"CREATE TABLE src.{name} USING json AS SELECT {row}")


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
