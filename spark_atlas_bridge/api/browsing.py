"""The served page, and the questions that it asks. They are its own, and no public interface."""

from __future__ import annotations

from collections.abc import Mapping
from inspect import signature

from spark_atlas_bridge.api.questions import _asking, _concealers_apart
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.viewer.document import document
from spark_atlas_bridge.viewer.live import Answer, Browsing

__all__ = ["QUESTIONS", "browse", "document"]

QUESTIONS = (
    "overview",
    "graph",
    "search",
    "find",
    "trace",
    "job",
    "history",
    "readers",
    "exposure",
)
_LONGEST_TEXT = 4000


def browse(question: str, given: Mapping[str, object], **settings: object) -> Answer:
    """`given` is a request's JSON: the question's arguments, and perhaps `asOf` and `cluster`."""
    wanted = list(signature(getattr(Browsing, question)).parameters)[1:]
    if given.keys() - {"asOf", "cluster"} != set(wanted):
        raise UsageError(f"{question} takes {', '.join(wanted) or 'nothing'}. Reload the page.")
    for key, value in given.items():
        if not _is_fit(key, value):
            raise UsageError(f"The page's {key} is too long or of the wrong type. Choose another.")
    if cluster := given.get("cluster"):
        settings["cluster"] = cluster
    concealers, others = _concealers_apart(settings)
    with _asking(others, str(given.get("asOf", "")) or None) as (store, scope):
        answering = getattr(Browsing(store, scope, concealers), question)
        answer: Answer = answering(**{key: given[key] for key in wanted})
        return answer


def _is_fit(key: str, value: object) -> bool:
    if key == "limit":
        return type(value) is int and value > 0
    if key == "tables":
        return isinstance(value, list) and all(_is_fit("table", each) for each in value)
    # SQLite takes no lone surrogate, though JSON does.
    is_short = isinstance(value, str) and len(value) <= _LONGEST_TEXT
    return is_short and not any("\ud800" <= each <= "\udfff" for each in str(value))
