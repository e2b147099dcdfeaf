"""What the command line of hive, beeline, spark-sql or impala-shell gives it to run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spark_atlas_bridge.repository.marks import plain
from spark_atlas_bridge.sql.variables import reference

# Also by a variable that is named after it, as in $HIVE_BIN.
_CLIENT = re.compile(
    r"(?:spark\d*-)?(?:hive|beeline)|spark\d*-sql|impala-shell"
    r"|\$\{\w*(?:hive|beeline|spark_?sql)(?:_?(?:bin|cli|cmd|command|exec|path|shell))?\}",
    re.IGNORECASE,
)
_OF_A_DATABASE = re.compile(
    r"mysql|mariadb|psql|sqlite3|sqlplus|clickhouse(?:-client)?|presto|trino"
)
_SETS_A_VARIABLE = ("-d", "--define", "--hivevar", "-hivevar", "--hiveconf", "-hiveconf", "--conf")
_OPTION = re.compile(r"(--[\w-]+)=(.*)|(-[ef])(\s.*)", re.DOTALL)
_IN_THE_URL = re.compile(r"jdbc:hive2://[^/;]*/([^;?#]+)")


class Given(NamedTuple):
    sources: list[tuple[str, str]]  # "-e" and SQL, or "-f" or "-i" and a file
    variables: tuple[tuple[str, str], ...]
    database: str


def name_of(word: str) -> str:
    return plain(word).rpartition("/")[2]


def is_for_a_database(words: Sequence[str]) -> bool:
    return any(_OF_A_DATABASE.fullmatch(name_of(word)) for word in words)


def given_to_client(words: Sequence[str]) -> Given | None:
    """The client may come after others, such as `sudo -u hive`, `nohup` or `docker exec`."""
    places = [n for n, word in enumerate(words) if _CLIENT.fullmatch(name_of(word))]
    places = [n for n in places if not n or plain(words[n - 1]) not in ("-u", "-n", "-", "--user")]
    # A container may be named like the client that follows it.
    start = next((n for n in places if n + 1 not in places), None)
    if start is None:
        return None
    is_impala = "impala" in name_of(words[start])
    same = {"-q": "-e", "--query": "-e", "--query_file": "-f", "-d": "--database", "-i": ""}
    sources, variables, database = [], {}, ""
    for option, value in _options(words[start + 1 :]):
        option = same.get(option, option) if is_impala else option
        name, has_value, setting = value.partition("=")
        if option in ("-e", "-f", "-i"):
            sources.append((option, value))
        elif option in (*_SETS_A_VARIABLE, "--var") and has_value:
            name = f"var:{plain(name)}" if option == "--var" else plain(name)
            variables.update({name: plain(setting)} if setting != reference(name) else {})
        elif option in ("--database", "-database"):
            database = plain(value)
        elif option == "-u" and (found := _IN_THE_URL.match(plain(value))):
            database = found[1]
    sources.sort(key=lambda each: each[0] != "-i")
    return Given(sources, tuple(variables.items()), database)


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each with the word after it, which for a mere switch means nothing."""
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if found := _OPTION.fullmatch(word):
            yield found[1] or found[3], found[2] or found[4] or ""
        elif plain(word).startswith("-") and following:
            yield plain(word), following
