"""The settings that a driver sent with its records, laid over our own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from spark_atlas_bridge import settings as known
from spark_atlas_bridge.ingest.application import Application
from spark_atlas_bridge.settings import Settings, Spec
from spark_atlas_bridge.settings.routing import Route

_REPLACING = frozenset({"job", "cluster", "include", "scratch", "scratchHold"})
_ADDING = frozenset({"exclude", "hookIgnore", "hookIgnoreEntity", "hookPrune", "concealers"})
_MERGING = frozenset({"catalogAliases", "hostAliases"})
_SWITCHING_OFF = frozenset({"reads"})
_HONOURED = _REPLACING | _ADDING | _MERGING | _SWITCHING_OFF
_BY_VARIABLE = {spec.variable: spec for spec in known.SPECS}


def as_spooled(ours: Settings, application: Application) -> Settings:
    """For `flush`. Ours stand in for the site's file, which the JVM did not read.

    The job's only name and route. Delivery is by our own settings, so that a spool file cannot draw
    our login to an address of its choice.
    """
    values, _ = _read(_texts(application).items())
    return replace(ours, **{"job": "", **{spec.attribute: each for spec, each in values.items()}})


def as_collected(ours: Settings, application: Application) -> tuple[Settings, Route]:
    """For the collector. A job may name and leave out, but not widen, address or expire."""
    texts = _texts(application).items()
    values, problems = _read(each for each in texts if each[0].key in _HONOURED)
    problems += map(known.unknown, (key for key in application.conf if not known.find(key)))
    changes: dict[str, Any] = {"job": "", "problems": tuple(problems)}
    for spec, value in values.items():
        own = getattr(ours, spec.attribute)
        if spec.key in _ADDING:
            value = (*own, *value)
        elif spec.key in _MERGING:
            value = {**own, **value}
        elif spec.key in _SWITCHING_OFF:
            value = own and value
        changes[spec.attribute] = value
    settings = replace(ours, **changes)
    narrowed = ours.include if settings.include != ours.include else ()
    return settings, replace(Route.of(settings), site_include=narrowed)


def only_naming(ours: Settings, application: Application) -> Settings:
    """Enough to tell whose post it was, however malformed its other settings are."""
    texts = _texts(application).items()
    named: dict[str, Any] = {s.key: text for s, text in texts if s.key in ("job", "cluster")}
    return replace(ours, **{"job": "", **named})


def uses_collector(application: Application) -> bool:
    return any(spec.key == "collector" for spec in _texts(application))


def _read(texts: Iterable[tuple[Spec, str]]) -> tuple[dict[Spec, Any], list[str]]:
    """Raises `ValueError` if a setting that guards what is recorded is malformed."""
    values, problems = {}, []
    for spec, text in texts:
        try:
            if spec.guards and known.QUOTE_OR_COMMENT.search(text):
                raise ValueError("has quotes around it or a # comment after it")
            values[spec] = spec.read(text)
        except (ValueError, OverflowError, RecursionError) as error:  # the last two of a pattern
            if spec.guards:
                raise ValueError(f"its job's {known.PREFIX}{spec.key} {error}") from None
            problems.append(f"{known.PREFIX}{spec.key} {error}.")
    return values, problems


def _texts(application: Application) -> Mapping[Spec, str]:
    variables = application.environment.items()
    texts = {_BY_VARIABLE[name]: text for name, text in variables if name in _BY_VARIABLE}
    texts.update(
        (spec, text) for key, text in application.conf.items() if (spec := known.find(key))
    )
    return {spec: text.strip() for spec, text in texts.items() if text.strip()}
