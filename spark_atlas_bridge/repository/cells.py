"""Cuts a Databricks export or a Jupyter notebook into cells."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from spark_atlas_bridge.sql import SqlError

_HEADER = re.compile(r"\s*(--|#|//) ?Databricks notebook source")
_LANGUAGES = {"--": "sql", "#": "python", "//": "scala"}
_SOURCE = re.compile(r'"source"\s*:\s*')


class Cell(NamedTuple):
    language: str  # of the notebook; a magic may name another
    text: str
    line: int


def cells_of(text: str, file: str) -> Iterator[Cell]:
    """Raises SqlError."""
    if file.lower().endswith(".ipynb"):
        return _of_jupyter(text)
    header = _HEADER.match(text)
    return _of_export(text, header[1] if header else "--" if file.endswith(".sql") else "#", file)


def _of_export(text: str, comment: str, file: str) -> Iterator[Cell]:
    language = "r" if file.lower().endswith(".r") else _LANGUAGES[comment]
    text = re.sub(rf"(?m)^{comment} ?(?:Databricks notebook source|DBTITLE \d,).*", "", text)
    line = 1
    for cell in re.split(rf"(?m)^{comment} COMMAND -+[ \t]*$", text):
        code = re.sub(rf"(?m)^{comment} MAGIC ?", "", cell)
        if re.match(r"\s*^ %", code, re.MULTILINE):  # some sites publish them with MAGIC cut out
            code = re.sub(r"(?m)^ ", "", code)
        yield Cell(language, code, line)
        line += cell.count("\n")


def _of_jupyter(text: str) -> Iterator[Cell]:
    try:
        notebook = json.loads(text)
        about = notebook.get("metadata", {})
        language = (
            about.get("application/vnd.databricks.v1+notebook", {}).get("language")
            or about.get("language_info", {}).get("name")
            or about.get("kernelspec", {}).get("language")
            or "python"
        ).lower()
        sources = [(cell["cell_type"], "".join(cell["source"])) for cell in notebook["cells"]]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise SqlError("this is no whole notebook of format 4; save it again in Jupyter") from None
    places = _sources_in(text)
    for kind, source in sources:
        line = next((line for line, each in places if each == source), 1)
        if kind == "code":
            yield Cell("python" if "py" in language else language, source.replace("\r", ""), line)


def _sources_in(text: str) -> Iterator[tuple[int, Any]]:
    """Jupyter saves each line of a cell on a line of the file, below the bracket."""
    line, counted, decoder = 1, 0, json.JSONDecoder()
    for found in _SOURCE.finditer(text):
        line, counted = line + text.count("\n", counted, found.end()), found.end()
        if text.startswith(("[", '"'), counted):
            value = decoder.raw_decode(text, counted)[0]
            yield line + text.startswith("[\n", counted), "".join(map(str, value))
