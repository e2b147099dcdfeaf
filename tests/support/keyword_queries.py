"""Seeded statements in which Spark's keywords are the names of columns, aliases and tables.

`ask_spark` runs in the driver. It takes the keywords from that Spark, and notes what its parser and
its analyzer make of each statement.
"""

import json
import random
import re
from pathlib import Path
from typing import NamedTuple

from spark_atlas_bridge import sql
from tests.support.recording.cases import lineage_lines, writes
from tests.support.sql_cases import FIXTURES

SLOTS = "abctuwxypq"
PLAIN = {slot: f"zz{slot}" for slot in SLOTS}
TABLES = (
    "kw.{t} ({a} INT, {b} INT, k INT, d DATE, xs ARRAY<INT>, st STRUCT<{a}: INT>)",
    "kw.{u} ({c} INT, k INT, m INT)",
    "kw.{w} ({a} INT, n INT)",
)
_TEXT = (FIXTURES / "keyword_templates.txt").read_text(encoding="utf-8")
TEMPLATES = {
    name: lines.splitlines() for name, lines in re.findall(r"^== (\w+)\n((?:.+\n)+)", _TEXT, re.M)
}
_STATEMENTS_A_ROUND = 6


class Asked(NamedTuple):
    template: str
    names: dict[str, str]  # by slot
    as_names: bool = False  # Spark's parser reads it as it does with the names in backquotes
    view: str = ""  # that Spark made of it, if it is a query that the analyzer accepts

    @property
    def text(self):
        return self.template.format_map(self.names)

    @property
    def quoted(self):
        return self.template.format_map(self._in_backquotes)

    @property
    def tables(self):
        return [table.format_map(self._in_backquotes) for table in TABLES]

    @property
    def _in_backquotes(self):
        return {slot: f"`{name}`" for slot, name in self.names.items()}


def template(rng):
    """A statement with only its names left to fill in."""
    choices = {"E": TEMPLATES["expressions"], "W": TEMPLATES["windows"], "AS": ["AS", ""]}
    holders = [each for each in TEMPLATES["queries"] if re.search("{[EW]}", each)]
    text = rng.choice(rng.choice([TEMPLATES["queries"] + TEMPLATES["writes"], holders]))
    for _ in range(2):
        text = re.sub("{(E|W|AS)}", lambda slot: rng.choice(choices[slot[1]]), text)
    return text


def rounds(seed, count, keywords):
    """Lists of statements that share their tables. Each keyword is dealt once before any again.

    A slot in three has one of the words that the templates use, as those are easiest to mistake.
    """
    rng, deck = random.Random(seed), []
    in_use = sorted(set(keywords) & set(re.findall("[A-Z_]+", _TEXT)))
    for _ in range(count):
        words = []
        while len(words) < len(SLOTS):
            deck = deck or rng.sample(keywords, len(keywords))
            word = (rng.choice(in_use) if rng.random() < 1 / 3 else deck.pop()).lower()
            words += [] if word in words else [word]
        names = dict(zip(SLOTS, words, strict=True))
        yield [Asked(template(rng), names) for _ in range(_STATEMENTS_A_ROUND)]


def ask_spark(spark, seed, count, file):
    keywords = [row.keyword for row in spark.sql("FROM sql_keywords() SELECT keyword").collect()]
    answers = []
    for batch in rounds(seed, count, keywords):
        spark.sql("CREATE DATABASE kw")
        spark.sql("USE kw")
        for table in batch[0].tables:
            spark.sql(f"CREATE TABLE {table} USING parquet")
        for asked in batch:
            answers.append(_answered(spark, asked, f"view{len(answers)}"))
        spark.sql("USE default")
        spark.sql("DROP DATABASE kw CASCADE")
    Path(file).write_text(json.dumps({"keywords": keywords, "answers": answers}))


def _answered(spark, asked, view):
    parser = spark._jsparkSession.sessionState().sqlParser()

    def parsed(text):
        return re.sub(r"#\d+", "", parser.parsePlan(text).toString())

    try:
        asked = asked._replace(as_names=parsed(asked.text) == parsed(asked.quoted))
        spark.sql(f"CREATE VIEW {view} AS {asked.text}")
    except Exception:  # Spark refuses it, in one of many ways
        return asked
    return asked._replace(view=view)


def load(file):
    """The keywords and the answers that `ask_spark` wrote."""
    saved = json.loads(Path(file).read_text())
    return saved["keywords"], [Asked(*each) for each in saved["answers"]]


def misread(answers, recorded):
    """The statements that the SQL reader takes otherwise than Spark did, with both results."""
    planned = {each.lineage.output.parts[-1]: each.lineage for each in writes(recorded, "spool")}
    for asked in answers:
        if "current_path" in asked.text:
            continue  # a column before Spark 4.2 and a function since, and a script tells neither
        found = _read(asked, asked.text)
        if asked.view and all(map(_is_named, planned[asked.view].columns)):
            expected = _lines([planned[asked.view]])
        elif asked.as_names:
            expected = _read(asked, asked.quoted)
        else:
            continue
        if found != expected or isinstance(found, str):
            yield asked.text, found, expected


def _is_named(column):
    """Not by Spark, after its expression, which leaves the SQL reader with a gap."""
    return column.target.name.isidentifier() and not column.target.name.startswith("masked_")


def _read(asked, text):
    if asked.template.replace("(", "").startswith(("SELECT", "TABLE", "FROM", "WITH")):
        is_write = "INSERT" in asked.template
        text = text if is_write else f"CREATE VIEW {asked.view or 'result'} AS {text}"
    schema = ";".join(f"CREATE TABLE {table}" for table in asked.tables)
    try:
        return _lines(sql.parse(text, schema, database="kw"))
    except sql.SqlError as error:
        return str(error)


def _lines(lineages):
    return [line for each in lineages for line in sorted(lineage_lines(each))]
