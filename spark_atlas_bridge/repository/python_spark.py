"""The calls by which a Python program hands SQL to Spark, or to Airflow."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from spark_atlas_bridge.repository.marks import plain
from spark_atlas_bridge.repository.project import Finding
from spark_atlas_bridge.repository.python_values import File, Query, Unknown, as_text, is_known
from spark_atlas_bridge.repository.scripts import Frame, Piece
from spark_atlas_bridge.repository.sql_files import is_template
from spark_atlas_bridge.sql import SqlError
from spark_atlas_bridge.sql.files import SUFFIXES
from spark_atlas_bridge.sql.text import Place
from spark_atlas_bridge.sql.variables import name_referred_to

NEEDS_THE_LISTENER = "a DataFrame's write is not read from code; run the job under the listener"

_NOT_SPARK = re.compile(r"duck|\bdb$|\bcon(?:n|nection)?$|polars|\bpl$|dask", re.IGNORECASE)
_MAKES_A_VIEW = re.compile(r"create(?:OrReplace)?(Global)?TempView|registerTempTable")
_KEEP_THE_ROWS = frozenset({"cache", "coalesce", "hint", "persist"})
_WRITES = frozenset({"write", "writeStream"})
_SAVES = frozenset(
    {"insertInto", "mergeInto", "saveAsTable", "saveAsTextFile", "toTable", "writeTo"}
)
_OPERATOR = re.compile(r"\w*(?:Spark|Hive|Databricks|Impala)\w*Operator")


def dataframe_writes(tree: ast.AST) -> Iterator[int]:
    """Their lines. A file's `write` is called, and a DataFrame's is not."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            inner = node.value
            is_write = isinstance(inner, ast.Attribute) and inner.attr in _WRITES
            is_of_delta = node.attr.startswith(("whenMatched", "whenNotMatched"))
            is_of_a_pipeline = node.attr == "table" and ast.unparse(inner) in ("dlt", "dp")
            if is_write or is_of_delta or is_of_a_pipeline or node.attr in _SAVES:
                yield node.lineno


class SparkCalls:
    def __init__(self, finding: Finding) -> None:
        self.pieces: list[Piece] = []  # of the one session
        self.widgets = dict(finding.script.variables)
        self.is_importing = (
            False  # the statements of a module are its own, and not those of its users
        )
        self._finding = finding

    def run(self, text: str, at: Place, variables: Sequence[tuple[str, str]] = ()) -> None:
        if not self.is_importing:
            self.pieces.append(self._finding.piece(text, at)._replace(variables=tuple(variables)))

    def set(self, name: object, value: object, at: Place, is_default: bool = False) -> None:
        """A widget or a setting, for `${name}` in SQL."""
        key, text = plain(as_text(name)), plain(as_text(value))
        is_known_ = isinstance(value, str | int) and name_referred_to(text) != key
        if is_known_ and not (is_default and (key in self.widgets or not text)):
            self.widgets[key] = text
            self.pieces.append(Piece("", at[0], variables=((key, text),)))

    def method(
        self, written: str, owner: object, name: str, given: list[Any], at: Place, named: Any
    ) -> object:
        """None if it is no call of Spark's. `written` is the text before the method's name."""
        first = given[0] if given else named.get("sqlQuery", named.get("name"))
        if name == "sql" and first is not None and not _NOT_SPARK.search(written):
            return self._sql(first, at, given[1] if given[1:] else named.get("args"))
        if found := _MAKES_A_VIEW.fullmatch(name):
            self._view(plain(as_text(first)), bool(found[1]), owner, at)
        elif isinstance(owner, Query) and name in _KEEP_THE_ROWS:
            return owner
        elif name in ("setCurrentDatabase", "setCurrentCatalog"):
            self.run(f"USE {'CATALOG ' * name.endswith('Catalog')}{as_text(first)}", at)
        elif written.endswith("conf") and name == "set" and given[1:]:
            self.set(first, given[1], at)
        elif written.endswith("widgets") and name in ("text", "dropdown", "combobox"):
            self.set(first, given[1] if given[1:] else named.get("defaultValue"), at, True)
        elif (
            name in ("get", "getenv", "getArgument") and isinstance(first, str) and is_known(first)
        ):
            default = [*given[1:2], named.get("default", named.get("default_var"))][0]
            return self.widgets.get(plain(first), default or Unknown(plain(first)))
        else:
            return None
        return Unknown()

    def operator(self, name: str, named: dict[str, Any], at: Place) -> None:
        """Airflow gives each task a session of its own."""
        given = named.get("sql", named.get("hql")) if _OPERATOR.fullmatch(name) else None
        command = named.get("bash_command") if name == "BashOperator" else None
        params = named["params"] if isinstance(named.get("params"), dict) else {}
        params = {
            k: plain(v) if isinstance(v, str) else v for k, v in params.items() if is_known(v)
        }
        try:
            if isinstance(command, str):
                from spark_atlas_bridge.repository.shell import Shell

                for text in self._rendered(command, at, params):
                    Shell(self._finding).follow(text, at)
            for each in [] if given is None else given if isinstance(given, list) else [given]:
                schema = [f"USE {as_text(named['schema'])}"] if "schema" in named else []
                for text in self._rendered(self._text(each, at), at, params):
                    self._finding.add(self._finding.piece(one, at) for one in [*schema, text])
        except SqlError as error:
            self._finding.refuse(at, str(error))

    def read(self, file: File, at: Place) -> object:
        found = self._finding.include(file.path, at) if file.path.endswith(SUFFIXES) else None
        return self._finding.marks.marked(found[1], found[0], 1) if found else Unknown()

    def _text(self, given: object, at: Place) -> str:
        if isinstance(given, str) and given.endswith(SUFFIXES) and plain(given) == given:
            given = self.read(File(given), at)
        if not isinstance(given, str) or name_referred_to(plain(given).strip()):
            raise SqlError("its SQL is known only when it runs; run the job under the listener")
        return given

    def _rendered(self, text: str, at: Place, params: dict[str, Any]) -> list[str]:
        if not is_template(text):
            return [text]
        from spark_atlas_bridge.repository.templates import rendered

        return rendered(text, at, self._finding, params, is_marked=True)

    def _sql(self, given: object, at: Place, parameters: object) -> object:
        values = parameters.items() if isinstance(parameters, dict) else ()
        known = [(str(name), plain(as_text(value))) for name, value in values if is_known(value)]
        try:
            text = self._text(given, at)
        except SqlError as error:
            self._finding.refuse(at, str(error))
            return Unknown()
        self.run(text, at, known)
        return Query(text)

    def _view(self, name: str, is_global: bool, frame: object, at: Place) -> None:
        """Or a later statement would take it for a table."""
        if self.is_importing or not re.fullmatch(r"\w+", name):
            return
        if isinstance(frame, Query):
            self.run(
                f"CREATE OR REPLACE {'GLOBAL ' * is_global}TEMP VIEW `{name}` AS {frame.text}", at
            )
        why = "" if isinstance(frame, Query) else f"{name} is a DataFrame, which needs the listener"
        self.pieces.append(Piece("", at[0], frame=Frame(name, is_global, why)))
