"""Seeded warehouses of one statement a file, and changes to them as a pull request makes them."""

import random
import re

from spark_atlas_bridge import sql
from tests.support.random_expressions import NUMBER, TEXT
from tests.support.random_queries import Generator, input_tables
from tests.support.sql_cases import SCHEMA

_SPARK_TYPES = {NUMBER: "DOUBLE", TEXT: "STRING"}
_NEW_NAMES = ("added", "name", "amount", "city", "a", "b")
_CAST = re.compile(r"(?<=\()(?:\w+ \S+(?:, )?)+(?=\) USING)")


def warehouse(seed, statements=14):
    """Files in an order in which they can run. Later statements read what earlier ones make."""
    chance, files = random.Random(seed), {}
    for table in sql.read_schema(SCHEMA.read_text(encoding="utf-8")).values():
        if str(table.id) in input_tables():
            columns = [f"{each.name} {each.type.replace(' ', '')}" for each in table.columns]
            files[f"ddl/{table.id}.sql"] = _table(table.id, columns)
    sources, generator = list(files), Generator(chance)
    for number in range(statements):
        name, kind = f"dw.t{number}", chance.choice(["VIEW", "TABLE", "TABLE", "INSERT", "COPY"])
        if kind == "COPY":
            original = chance.choice(sources)
            files[f"ddl/{name}.sql"] = _table(name, _columns(files[original]))
            text = f"INSERT INTO {name} SELECT * FROM {original[4:-4]}"
        elif kind == "INSERT":
            types = tuple(chance.choices([NUMBER, TEXT], k=chance.randint(2, 4)))
            columns = [f"c{n} {_SPARK_TYPES[each]}" for n, each in enumerate(types)]
            files[f"ddl/{name}.sql"] = _table(name, columns)
            text = f"INSERT INTO {name} {generator.query(chance.randint(0, 1), types).text}"
        else:
            query = generator.query(chance.randint(0, 2))
            text = f"CREATE {kind} {name}{' USING parquet' * (kind == 'TABLE')} AS {query.text}"
            if NUMBER in dict(query.columns).values():  # subqueries join on one
                # It pushes out another, so that it is likely to be read.
                generator.tables.pop(chance.choice(list(generator.tables)))
                generator.tables[name] = query.columns
        files[f"jobs/{name}.sql"] = text
    return files


def changed(files, seed):
    """What was done, and the files after it."""
    chance = random.Random(seed)
    while True:
        change = chance.choice(_CHANGES)
        if (after := change(dict(files), chance)) != files:
            return change.__name__.strip("_"), after


def _table(name, columns):
    return f"CREATE TABLE {name} ({', '.join(columns)}) USING parquet"


def _columns(definition):
    return _CAST.search(definition)[0].split(", ")


def _of_columns(edit):
    def change(files, chance):
        file = chance.choice([each for each in files if each.startswith("ddl")])
        columns = _columns(files[file])
        edit(columns, chance.randrange(len(columns)), chance)
        if len({each.split()[0] for each in columns}) == len(columns):
            files[file] = _table(file[4:-4], columns)
        return files

    change.__name__ = edit.__name__
    return change


@_of_columns
def _drop_a_column(columns, at, _):
    del columns[at]


@_of_columns
def _rename_a_column(columns, at, chance):
    columns[at] = f"{chance.choice(_NEW_NAMES)} {columns[at].split()[1]}"


@_of_columns
def _add_a_column(columns, at, chance):
    columns.insert(chance.choice([at, len(columns)]), f"{chance.choice(_NEW_NAMES)} string")


@_of_columns
def _move_a_column(columns, at, chance):
    columns.insert(chance.randrange(len(columns)), columns.pop(at))


@_of_columns
def _widen_a_column(columns, at, _):
    columns[at] = re.sub(" int$", " bigint", columns[at])


def _replaced(files, chance, folder, pattern, by):
    file = chance.choice([each for each in files if each.startswith(folder)])
    if places := list(re.finditer(pattern, text := files[file])):
        found = chance.choice(places)
        files[file] = text[: found.start()] + by + text[found.end() :]
    return files


def _rename_a_field(files, chance):
    return _replaced(files, chance, "ddl", r"\w+(?=:)", "other")


def _rename_an_alias(files, chance):
    return _replaced(files, chance, "jobs", r"(?<= AS )[a-z_]+(?=,| FROM)", "other")


def _mistype_a_name(files, chance):
    return _replaced(files, chance, "jobs", r"(?<=\b[t-y]\.)[a-z_]+", "other")


def _add_a_value(files, chance):
    return _replaced(files, chance, "jobs", r"(?<=AS [a-e]) FROM", ", 'x' AS added FROM")


def _rename_a_table(files, chance):
    return _replaced(files, chance, "", r"(?<=CREATE )TABLE \w+\.\w+", "TABLE dw.other")


def _delete_a_file(files, chance):
    del files[chance.choice(list(files))]
    return files


def _rename_everywhere(files, chance):
    name = chance.choice(["user_id", "name", "city", "amount", "status", "sku_id", "price"])
    return {file: re.sub(rf"(?i)\b{name}\b", "other", text) for file, text in files.items()}


def _move_and_format(files, chance):
    file = chance.choice(list(files))
    text = "-- It has moved.\n" + files[file].replace(" FROM ", "\n  from ")
    return dict((f"moved/{f}", text) if f == file else (f, t) for f, t in files.items())


_CHANGES = (
    *(_drop_a_column, _rename_a_column, _add_a_column) * 2,
    *(_move_a_column, _widen_a_column, _rename_a_field, _rename_an_alias, _mistype_a_name),
    *(_add_a_value, _rename_a_table, _delete_a_file, _rename_everywhere, _move_and_format),
)
