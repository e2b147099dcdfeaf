"""Follows a notebook's cells in one session: their magics, widgets and `%run`."""

from __future__ import annotations

import re

from spark_atlas_bridge.repository.cells import Cell, cells_of
from spark_atlas_bridge.repository.marks import plain
from spark_atlas_bridge.repository.project import WRITE, Finding
from spark_atlas_bridge.repository.python import Program
from spark_atlas_bridge.repository.python_values import as_text
from spark_atlas_bridge.sql import SqlError
from spark_atlas_bridge.sql.catalog import DEFAULT_FORMAT
from spark_atlas_bridge.sql.text import Place, split

OTHER_LANGUAGE = "only Python, SQL and shell are read; run this code under the listener"

_MAGIC = re.compile(r"\s*(%%?)([\w-]+)([^\n]*)")
_LINE_MAGIC = re.compile(r"(?m)^([ \t]*)(?:\w+ *= *)?(!|%(?=[a-z]+\b))(\w*)(.*)")
_ALIASES = {"py": "python", "pyspark": "python", "sparksql": "sql", "hive": "sql", "bash": "sh"}
_RUN_THE_CELL = ("time", "capture", "spark", "local")
_OPTIONS = re.compile(r"\A[ \t]+(?:-{1,2}\w|\w+ *<<).*")
_WIDGET = re.compile(
    r"""(?:create\s+widget\s+\w+\s+`?(\w+)`?\s+default\s+(?:"([^"]*)"|'([^']*)')|remove\s+widget)""",
    re.IGNORECASE,
)
_DOLLAR_NAME = re.compile(r"(?<!\\)\$([A-Za-z_]\w*)")
_GET_ARGUMENT = re.compile(r"""getArgument\(\s*["'](\w+)["']\s*\)""", re.IGNORECASE)
_IN_BRACES = re.compile(r"(?<!\$)\{\{? *([A-Za-z_]\w*) *\}\}?")
_ARGUMENT = re.compile(r"""\$(\w+)\s*=\s*(?:"([^"]*)"|(\S+))""")
_PATH = re.compile(r"""\s*(?:"([^"]+)"|'([^']+)'|(\S+))""")
_SAVES = re.compile(r"\.write\b|\.writeStream\b|\.saveAsTable|\.insertInto|\.writeTo\(")
_OF_DATABRICKS = re.compile(r"Databricks notebook source|application/vnd\.databricks")
_SUFFIXES = ("", ".py", ".sql", ".ipynb", ".scala")


def search(text: str, finding: Finding) -> None:
    is_of_databricks = bool(_OF_DATABRICKS.search(text))
    for _ in finding.branches.turns():
        notebook = _Notebook(finding)
        if is_of_databricks:  # Delta does not move partition columns to the end
            notebook.program.spark.set(DEFAULT_FORMAT, "delta", (finding.script.path, 1))
        notebook.run(text, finding.script.path)
        notebook.program.end()


def writes(code: str) -> int | None:
    """The line of its first write, for a language that is not followed."""
    found = WRITE.search(code) or _SAVES.search(code)
    return code.count("\n", 0, found.start()) + 1 if found else None


class _Notebook:
    def __init__(self, finding: Finding) -> None:
        self.program = Program(finding)
        self._finding = finding
        self._running: list[str] = []

    def run(self, text: str, file: str) -> None:
        self._running.append(file)
        try:
            for cell in cells_of(text, file):
                self._cell(cell, file)
        except SqlError as error:
            self._finding.refuse((file, 1), str(error))
        self._running.pop()

    def _cell(self, cell: Cell, file: str) -> None:
        language, text, line = cell
        magic = _MAGIC.match(text)
        is_jupyters = file.lower().endswith(".ipynb")
        name = _ALIASES.get(magic[2].lower(), magic[2].lower()) if magic else ""
        # Jupyter's single % is for one line. But Databricks saves its notebooks so too.
        if magic and (magic[1] == "%%" or not is_jupyters or not magic[3].strip() or name == "md"):
            line += text.count("\n", 0, magic.start(1))
            text = text[magic.end(2) :]
            if magic[1] == "%%":
                is_sql = name == "spark" and re.search(r"-c +sql", magic[3])
                text, name = _OPTIONS.sub("", text), "sql" if is_sql else name
            language = language if name in _RUN_THE_CELL else name
        self._code(language, text.lstrip(" "), (file, line))

    def _code(self, language: str, text: str, at: Place) -> None:
        if language == "sql":
            self._sql(text, at)
        elif language == "python":
            self._python(text, at)
        elif language == "run":
            self._include(text, at)
        elif language == "sh":
            from spark_atlas_bridge.repository.shell import Shell

            Shell(self._finding).run(text, at)
        elif not language.startswith("md") and (line := writes(text)):
            self._finding.leave((at[0], at[1] + line - 1), OTHER_LANGUAGE)

    def _python(self, text: str, at: Place) -> None:
        """A line that only IPython takes stands between the Python before it and after it."""
        done = 0

        def place(offset: int) -> Place:
            return at[0], at[1] + text.count("\n", 0, offset)

        for found in _LINE_MAGIC.finditer(text):
            if not found[1] and text.count('"""', 0, found.start()) % 2 == 0:
                self.program.run(text[done : found.start()], *place(done))
                is_shell, name = found[2] == "!", _ALIASES.get(found[3], found[3])
                code = self._filled(found[3] * is_shell + found[4])
                self._code("sh" if is_shell else name, code, place(found.start()))
                done = found.end()
        self.program.run(text[done:], *place(done))

    def _filled(self, text: str) -> str:
        """Jupyter's magics take Python's variables in braces."""

        def value(found: re.Match[str]) -> str:
            names = self.program.names
            return as_text(names[found[1]]) if found[1] in names else found[0]

        return _IN_BRACES.sub(value, text)

    def _sql(self, text: str, at: Place) -> None:
        spark, lines = self.program.spark, text.split("\n")
        for statement in split(text) if "widget" in text.lower() else ():
            if widget := _WIDGET.match(statement.text):
                spark.set(widget[1], widget[2] or widget[3], at, is_default=True)
                first, count = statement.line - 1, statement.text.count("\n") + 1
                lines[first : first + count] = [""] * count
        text = _DOLLAR_NAME.sub(r"${\1}", _GET_ARGUMENT.sub(r"'$\1'", "\n".join(lines)))
        known: list[tuple[str, str]] = []
        if at[0].lower().endswith(".ipynb"):
            text, names = self._filled(text), self.program.names.items()
            known = [
                (k, plain(as_text(v)))
                for k, v in names
                if f"${{{k}}}" in text and isinstance(v, str | int)
            ]
        spark.run(self._finding.marks.marked(text, *at), at, known)

    def _include(self, text: str, at: Place) -> None:
        path = next(filter(None, found.groups())) if (found := _PATH.match(text)) else ""
        for name, quoted, bare in _ARGUMENT.findall(text):
            self.program.spark.set(name, _DOLLAR_NAME.sub(r"${\1}", quoted or bare), at)
        if not (part := self._finding.include(path, at, *_SUFFIXES)):
            self._finding.refuse(
                at, "the notebook after %run is not among the files; add its folder"
            )
        elif part[0] not in self._running:
            self.run(part[1], part[0])
