"""Where an edge's record holds our claims: twice, since others replace its text a field at a time.

The makers' connectors replace the SQL and leave the description, and a steward does the reverse.
The SQL has a section for each recent process: a comment line with its claim, then its statement.
Older claims are packed into one line above those. All claims are packed into the description, in a
line that Markdown does not show.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from spark_atlas_bridge.destinations.claims import Claim
from spark_atlas_bridge.destinations.texts import cut, packed, unpacked

_HEADING = "-- spark-atlas-bridge "
_SECTION = re.compile(f"^(?={_HEADING})", re.MULTILINE)
_EARLIER = "-- Earlier processes of spark-atlas-bridge: {}"
_EARLIER_LINE = re.compile(_EARLIER.format(r"([\w-]+)"))
_HIDDEN = "[//]: # (spark-atlas-bridge {})"
_HIDDEN_LINE = re.compile(r"\n{0,2}\[//\]: # \(spark-atlas-bridge ([\w-]+)\)")
_MOST_STATEMENTS = 20
_LONGEST_SQL = 16_000
_SUPERSEDED = "**Superseded:** the table no longer holds the rows that came this way."
_SUPERSEDED_LINE = re.compile(rf"\n{{0,2}}{re.escape(_SUPERSEDED)}")


class Section(NamedTuple):
    claim: Claim
    sql: str = ""


class Texts(NamedTuple):
    sql: str
    description: str


def statement(sql: str) -> str:
    """A quoted name may hold a line break, and so what looks like a heading."""
    return _SECTION.sub("-", cut(sql.strip(), _LONGEST_SQL))


def split(texts: Texts, operation: Callable[[Claim], str]) -> tuple[dict[str, Section], Texts]:
    """Returns our sections by process, and the text that is somebody else's.

    `operation` tells that of a claim from release 0.1.0, which did not keep it.
    """

    def decoded(line: str) -> Claim | None:
        claim = Claim.decode(line)
        return Claim.decode(line, operation(claim)) if claim and not claim.operation else claim

    written, rest = [], ""
    for text in _SECTION.split(texts.sql):
        heading, _, sql = text.partition("\n")
        if text.startswith(_HEADING) and (claim := decoded(heading[len(_HEADING) :])):
            written.append(Section(claim, sql.strip()))
        else:
            rest += text
    sections = {each.claim.process: each for each in written}
    for text in (*_EARLIER_LINE.findall(rest), *_HIDDEN_LINE.findall(texts.description)):
        for claim in filter(None, map(decoded, unpacked(text))):
            sections.setdefault(claim.process, Section(claim))
    description = _SUPERSEDED_LINE.sub("", _HIDDEN_LINE.sub("", texts.description))
    theirs = Texts(_EARLIER_LINE.sub("", rest).rstrip(), description)
    return sections, theirs


def joined(sections: Mapping[str, Section], theirs: Texts, superseded: bool) -> Texts:
    by_age = sorted(sections.values(), key=lambda each: (each.claim.at, each.claim.process))
    earlier, recent = by_age[:-_MOST_STATEMENTS], by_age[-_MOST_STATEMENTS:]
    return Texts(
        _paragraphs(
            theirs.sql,
            _EARLIER.format(_packed(earlier)) if earlier else "",
            *(f"{_HEADING}{claim.encode()}\n{sql}".strip() for claim, sql in recent),
        ),
        _paragraphs(
            theirs.description,
            _SUPERSEDED if superseded else "",
            _HIDDEN.format(_packed(by_age)) if by_age else "",
        ),
    )


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _packed(sections: Iterable[Section]) -> str:
    return packed(each.claim.encode() for each in sections)
