"""Goes through files and folders, and gives each file to the reader of its kind."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.repository.project import WRITE, Finding, Project
from spark_atlas_bridge.repository.scripts import Piece, Script
from spark_atlas_bridge.repository.sql_files import is_template
from spark_atlas_bridge.sql import Site, SqlError, Unreadable
from spark_atlas_bridge.sql.files import STDIN, SUFFIXES, read_script, visible_files
from spark_atlas_bridge.sql.problems import contained
from spark_atlas_bridge.words import counted

_SHELL = (".sh", ".bash", ".ksh", ".zsh")
_OTHER_CODE = (".scala", ".java", ".r", ".kt")
_NO_CODE = (
    *(".7z", ".avro", ".bz2", ".class", ".crc", ".csv", ".db", ".gif", ".gz", ".ico", ".jar"),
    *(".jpeg", ".jpg", ".log", ".orc", ".parquet", ".pdf", ".png", ".pyc", ".so", ".svg", ".tsv"),
    *(".whl", ".xls", ".xlsx", ".zip", ".zst", ".zstd"),
)
_LARGEST_OTHER = 8 * 2**20
_LARGEST_PROGRAM = 16 * 2**20
_SHEBANG = regex(r"#![^\n]*\b(?:(python)|(?:ba|k|z|da)?sh\b)")
_NOTEBOOK = regex(r"\s*(?:--|#|//) ?Databricks notebook source")
_USES_SPARK = regex(r"spark|sqlcontext|hive|dbutils|airflow|\.sql\(", re.IGNORECASE)
_UNUSED = "this write reaches no Spark or Hive client that can be seen; run it under the listener"


class Options(NamedTuple):
    schemas: Sequence[str] = ()
    variables: Mapping[str, str] = {}
    database: str = "default"
    default_fs: str = Site().base
    encoding: str = "utf-8-sig"
    var_file: str | None = None


@dataclass(slots=True)
class Found:
    scripts: list[Script] = field(default_factory=list)
    files: int = 0  # that were read, alone or as part of another
    passed_over: Counter[str] = field(default_factory=Counter)  # files, by the reason
    notes: list[str] = field(default_factory=list)  # on those that seem to hold a write


def files_in(paths: Sequence[str]) -> dict[str, str]:
    """Each file with the name of its job, which is "" for one that was named by itself."""
    files: dict[str, str] = {}
    for path in paths:
        if path != STDIN and Path(path).is_dir():
            start = len(str(Path(path, "_"))) - 1
            files |= {file: file[start:].replace(os.sep, "/") for file in visible_files(path)}
        else:
            files[path] = ""
    return files


def search(
    files: Mapping[str, str], variables: Callable[[str], Mapping[str, str]], encoding: str
) -> Found:
    """`files` are as from `files_in`, and `variables` gives those of one."""
    return _Search(files, Project(files, variables, encoding)).run()


class _Search:
    def __init__(self, files: Mapping[str, str], project: Project) -> None:
        self._files = files
        self._project = project
        self._found = Found()
        self._findings: dict[str, Finding] = {}
        self._unread: dict[str, tuple[str, int]] = {}  # why, and the line of what may be a write
        projects = (file for file, job in files.items() if job and file.endswith("dbt_project.yml"))
        self._dbt = tuple(file.removesuffix("dbt_project.yml") for file in projects)

    def run(self) -> Found:
        for file in self._files:
            self._search(file)
        self._settle_spare_functions()
        found, parts = self._found, self._parts()
        # What a part did alone is thrown away, so it accounts for no write.
        used = {
            at for file, each in self._findings.items() if file not in parts for at in each.used
        }
        for file, line in self._project.unused_writes(used):
            if finding := self._findings.get(self._project.hosts.get(os.path.realpath(file), file)):
                finding.refuse((file, line), _UNUSED)
        for file, finding in self._findings.items():
            script = finding.script
            found.notes += [
                f"{f}:{n}: passed over, as {why}" for why, (f, n) in sorted(finding.notes)
            ]
            if not self._files.get(file):  # it was named, so all of it was expected
                script.problems += script.for_the_listener
                script.for_the_listener = []
            if file in parts or script.runs or script.problems or script.for_the_listener:
                found.files += 1
                found.scripts += [script] * (file not in parts)
            else:
                found.passed_over["it gives Spark no SQL"] += 1
        used_files = {file for file, _ in used}
        for file, (why, line) in self._unread.items():
            is_read = file in parts or file in used_files
            found.files += is_read
            found.passed_over[why] += not is_read
            if line and not is_read:
                found.notes.append(f"{file}:{line}: passed over, as {why}, but it seems to write")
        found.passed_over = +found.passed_over
        order = {file: number for number, file in enumerate(self._files)}
        found.scripts.sort(key=lambda each: order.get(each.path, len(order)))
        left = [write for script in found.scripts for write in script.for_the_listener]
        found.notes += map(str, left)
        found.notes += [f"Left {counted(len(left), 'write')} to the listener."] * bool(left)
        return found

    def _settle_spare_functions(self) -> None:
        """Only now is it known which functions are called, and which files are parts of others."""
        project, parts = self._project, self._parts()
        real_parts = set(map(os.path.realpath, parts))
        for file, finding in self._findings.items():
            for part in () if file in parts else finding.parts & real_parts:
                project.hosts.setdefault(part, file)
        again = set()
        for file, finding in self._findings.items():
            if file in parts and finding.assumed - project.called:
                again.add(project.hosts.get(os.path.realpath(file)))
            elif finding.assumed & project.called:
                again.add(file)
        for file in filter(again.__contains__, self._files):
            self._search(file)

    def _parts(self) -> set[str]:
        """Files that run each other are no parts, or neither would be read."""
        including = {file: each.parts for file, each in self._findings.items() if each.parts}
        if not including:
            return set()
        by_real = {os.path.realpath(file): file for file in self._files}
        return {
            by_real[part]
            for file, parts in including.items()
            for part in parts & by_real.keys()
            if os.path.realpath(file) not in including.get(by_real[part], ())
        }

    def _search(self, file: str) -> None:
        job, name = self._files[file], file.lower()
        is_named, is_sql = not job, name.endswith(SUFFIXES)
        if (
            self._dbt
            and (folder := next((d for d in self._dbt if file.startswith(d)), None)) is not None
        ):
            if file == f"{folder}dbt_project.yml":
                self._dbt_project(folder, file)
            elif is_sql or name.endswith(".py"):
                self._found.passed_over["dbt's manifest stands for it"] += 1
            return
        if not (is_named or is_sql) and (name.endswith(_NO_CODE) or not Path(file).is_file()):
            self._unread[file] = "it is no code", 0
            return
        is_program = (
            is_named or is_sql or name.endswith((*_SHELL, ".py", ".ipynb", "manifest.json"))
        )
        if not is_program and Path(file).stat().st_size > _LARGEST_OTHER:
            self._unread[file] = "it is no code", 0
            return
        finding = Finding(
            self._project, file, job or ("stdin" if file == STDIN else Path(file).name)
        )
        text = read_script(file, self._project.encoding)
        if isinstance(text, Unreadable) and not is_program:
            self._unread[file] = "it is no code", 0
        elif isinstance(text, Unreadable):
            self._findings[file] = finding
            finding.refuse((file, 1), text.cause)
        else:
            self._read(text, finding, is_named or is_sql)

    def _read(self, text: str, finding: Finding, may_be_sql: bool) -> None:
        file = finding.script.path
        kind = _kind(file.lower(), text, may_be_sql)
        if kind in ("other", "python without Spark"):
            why = (
                "it is no SQL, shell, Python or notebook" if kind == "other" else "it uses no Spark"
            )
            write = WRITE.search(text)
            self._unread[file] = why, text.count("\n", 0, write.start()) + 1 if write else 0
            return
        self._findings[file] = finding
        if kind == "sql":
            finding.script.runs.append((Piece(text, file),))
            return
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        try:
            with contained():
                self._follow(kind, text, finding)
        except SqlError as error:
            finding.script.runs.clear()
            finding.refuse((file, 1), str(error))

    def _follow(self, kind: str, text: str, finding: Finding) -> None:
        file = finding.script.path
        if kind == "dbt":
            from spark_atlas_bridge.repository import dbt

            self._found.scripts += dbt.scripts(text, file, self._project)
            self._found.files += 1
            del self._findings[file]
        elif kind == "other code":
            from spark_atlas_bridge.repository.notebooks import OTHER_LANGUAGE, writes

            if line := writes(text):
                finding.leave((file, line), OTHER_LANGUAGE)
        elif len(text) > _LARGEST_PROGRAM and not file.endswith(".ipynb"):
            raise SqlError(f"it is larger than the limit of {_LARGEST_PROGRAM >> 20} MiB; split it")
        else:
            import_module(f"{__package__}.{kind}").search(text, finding)

    def _dbt_project(self, folder: str, file: str) -> None:
        from spark_atlas_bridge.repository.dbt import NOT_COMPILED

        manifest = f"{folder}target{os.sep}manifest.json"
        finding = Finding(self._project, manifest, self._files[file])
        if isinstance(text := read_script(manifest, "utf-8-sig"), str):
            self._read(text, finding, may_be_sql=False)
        else:
            self._findings[file] = finding
            finding.refuse((file, 1), NOT_COMPILED)


def _kind(name: str, text: str, may_be_sql: bool) -> str:
    """For a file that is followed, the name of the module that does so."""
    shebang = _SHEBANG.match(text)
    if name.endswith(".ipynb") or _NOTEBOOK.match(text):
        return "notebooks"
    if name.endswith(".json") and "schemas.getdbt.com/dbt/manifest" in text[:2000]:
        return "dbt"
    if name.endswith(_SHELL) or (shebang and not shebang[1]):
        return "shell"
    if name.endswith(".py") or shebang:
        return "python" if _USES_SPARK.search(text) else "python without Spark"
    if name.endswith(_OTHER_CODE):
        return "other code" if "spark" in text.lower() else "other"
    if may_be_sql or name.endswith(tuple(f"{s}.{j}" for s in SUFFIXES for j in ("j2", "jinja"))):
        return "sql_files" if is_template(text) else "sql"
    return "other"


def summary(files: int, passed_over: Counter[str], statements: int, refused: int) -> str:
    return (
        f"Read {counted(statements, 'statement')} in {counted(files, 'file')}."
        + (f" Refused {refused:,}, for the causes above." if refused else "")
        + _passed_over(passed_over)
    )


def nothing_in(paths: Sequence[str], found: Found) -> str:
    return " ".join(
        [f"{', '.join(paths)} holds no SQL.{_passed_over(found.passed_over)}", *found.notes[:10]]
    )


def _passed_over(files: Counter[str]) -> str:
    reasons = "; ".join(f"{count:,} as {why}" for why, count in files.most_common())
    return f" Passed over {counted(files.total(), 'file')}: {reasons}." if reasons else ""
