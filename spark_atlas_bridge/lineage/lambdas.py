"""Functions that take a lambda: what its parameters stand for, and what the result holds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.derivation import CONSTANT, Derivation, chosen, either, field
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.lineage.parts import map_of
from spark_atlas_bridge.lineage.paths import KEYS, VALUES

Lambda = Callable[[Sequence[Derivation]], Derivation]
"""The value of a body, given its parameters. It may be given more of them than it has."""

FOLDS = frozenset({"aggregate", "reduce"})
_OF_TWO = FOLDS | {"map_zip_with", "zip_with"}
OF_MAPS = frozenset({"map_filter", "map_zip_with", "transform_keys", "transform_values"})
HIGHER_ORDER = _OF_TWO | OF_MAPS | {"array_sort", "exists", "filter", "forall", "transform"}

# A fold reads its body several times, so folds within folds multiply.
_MOST_NESTED_FOLDS = 3
_nested_folds = ContextVar("nested_folds", default=0)


def call(name: str, arguments: Sequence[Derivation], lambdas: Sequence[Lambda]) -> Derivation:
    """`arguments` are those that are not lambdas.

    Spark takes the fields of a fold's step by position, so a reader conforms that to the start.
    """
    if name not in HIGHER_ORDER or not lambdas or len(arguments) != 1 + (name in _OF_TWO):
        anything = [derivation.apply(Kind.TRANSFORM, arguments)] * 3
        return derivation.apply(Kind.TRANSFORM, [*arguments, *[f(anything) for f in lambdas]])
    first, last, function = arguments[0], arguments[-1], lambdas[0]
    if name in FOLDS:
        total = _folded(first, last, function)
        return _over([first], lambdas[1]([total]) if lambdas[1:] else total)
    if name in OF_MAPS:
        keys = either([field(each, KEYS) for each in arguments])
        values = [field(each, VALUES) for each in arguments]
        body = function([keys, *values])
        if name == "map_filter":
            return chosen([first], [body])
        found = map_of([body], values) if name == "transform_keys" else map_of([keys], [body])
        return _over(arguments, found)
    body = function([first, last if name in ("array_sort", "zip_with") else CONSTANT])
    if name in ("array_sort", "filter"):
        return chosen([first], [body])
    return _over(arguments, derivation.shaping([body]) if name in ("exists", "forall") else body)


def _over(collections: Sequence[Derivation], result: Derivation) -> Derivation:
    """A collection of which nothing is read still says how many times the body is."""
    return chosen([result], [c for c in collections if c.sources.isdisjoint(result.sources)])


def _folded(elements: Derivation, start: Derivation, merge: Lambda) -> Derivation:
    depth = _nested_folds.get()
    if depth >= _MOST_NESTED_FOLDS:
        found = [start, elements, merge([start, elements])]
        return derivation.apply(Kind.TRANSFORM, found, Effect.OPENED)
    token = _nested_folds.set(depth + 1)
    try:
        return derivation.settled([start], lambda total: [merge([total[0], elements])])[0]
    finally:
        _nested_folds.reset(token)
