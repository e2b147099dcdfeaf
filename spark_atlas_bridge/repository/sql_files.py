"""A file of SQL, which may be a Jinja template."""

from __future__ import annotations

import re

from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.repository.project import Finding
from spark_atlas_bridge.repository.scripts import Piece
from spark_atlas_bridge.sql import SqlError
from spark_atlas_bridge.sql.text import STRING, split

_TAG = regex(r"\{\{-?\s*[A-Za-z_]|\{%[-+]?\s*[a-z]")
_STRING = regex(STRING, re.VERBOSE | re.DOTALL)


def is_template(text: str) -> bool:
    return bool(("{{" in text or "{%" in text) and _TAG.search(text))


def search(text: str, finding: Finding) -> None:
    from spark_atlas_bridge.repository.templates import rendered

    path = finding.script.path
    try:
        for each in rendered(text, (path, 1), finding, {}):
            finding.add([finding.piece(each, (path, 1))])
    except SqlError as error:
        if any(is_template(_STRING.sub("", each.text)) for each in split(text)):
            finding.refuse((path, 1), str(error))
        else:  # its braces are only in strings and comments, so it need not be Jinja at all
            finding.add([Piece(text, path)])
