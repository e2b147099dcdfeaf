"""The names of our processes. Atlas's lineage page shows nothing else, and just 17 characters.

Those hold a head and a tag, which tells apart the processes that share a head.
"""

from __future__ import annotations

import re

from spark_atlas_bridge.destinations.texts import digest

_LONGEST_HEAD = 12
_MARK = "(superseded) "
_PLAIN = re.compile(r"\A(.*?) ([0-9a-f]{4}): ", re.DOTALL)
_MARKED = re.compile(r"\A\(superseded\) ([0-9a-f]{4}) (.*?): ", re.DOTALL)


def title(job: str, operation: str, output: str, key: str) -> str:
    """As in `nightly 9f2c: INSERT dw.daily`. With no `job`, the output's own name is the head."""
    head = job or _last_part(output.rstrip("/") if "/" in output else output.partition("@")[0])
    head = _shortened(head if len(head) <= _LONGEST_HEAD else _last_part(head))
    words = (operation, output, "" if job in ("", head) else f"({job})")
    return f"{head} {digest([output, key])[:4]}: {' '.join(filter(None, words))}"


def is_marked(title: str) -> bool:
    return title.startswith(_MARK)


def marked(title: str, superseded: bool) -> str:
    """The mark leaves room for only the tag: `(superseded) 9f2c nightly: INSERT dw.daily`."""
    if is_marked(title):
        title = _MARKED.sub(r"\2 \1: ", title).removeprefix(_MARK)
    return _MARK + _PLAIN.sub(r"\2 \1: ", title) if superseded else title


def _last_part(name: str) -> str:
    return name.rpartition("/" if "/" in name else ".")[2] or name


def _shortened(text: str) -> str:
    """The middle goes, as related names tend to share their start."""
    half = _LONGEST_HEAD // 2
    return text if len(text) <= _LONGEST_HEAD else f"{text[: half - 1]}…{text[-half:]}"
