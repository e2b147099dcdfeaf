"""How sources and kinds flow through expressions. Both readers bind names, then call this."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import Literal, NamedTuple

from spark_atlas_bridge.lineage.model import ColumnId, ColumnLineage, Dataset, Kind
from spark_atlas_bridge.patterns import regex


class Derivation(NamedTuple):
    """Where one value comes from, and the reasons why that may be incomplete."""

    sources: frozenset[ColumnId]
    kind: Kind
    gaps: frozenset[str] = frozenset()
    cipher: int = 0  # of the flags _ENCRYPTED and _DECRYPTED


class DerivedColumn(NamedTuple):
    name: str
    value: Derivation
    type: str = ""  # as in DDL, such as `array<struct<a:int>>`; empty if not known


class DerivedTable(NamedTuple):
    """A query already traced to stored datasets: a temporary view, or a query sent over JDBC."""

    columns: tuple[DerivedColumn, ...]
    inputs: tuple[Dataset, ...]
    indirect: frozenset[ColumnId] = frozenset()
    gaps: frozenset[str] = frozenset()


Effect = Literal["shows", "hides", "encrypts", "decrypts"]
"""What a flow does to whether a value can be read. Only what `encrypts` can be undone."""

ONLY_CASE_DIFFERS = "two columns differ only in case, which a catalog cannot tell apart"
CONSTANT = Derivation(frozenset(), Kind.TRANSFORM)

# Before Python 3.12, looking up an enum's member costs as much as several calls.
_COPY, _TRANSFORM, _AGGREGATE = Kind.COPY, Kind.TRANSFORM, Kind.AGGREGATE
_CONCEALED = frozenset({Kind.HASH, Kind.MASK})

_ENCRYPTED = 1  # some source is concealed by nothing but encryption
_DECRYPTED = 2  # some source was decrypted, and not concealed again
# A site's own functions are known only by their names.
_DECRYPTING = r"(?:decipher|decrypt|detokeni[sz]e|unmask)\w*"
_DECRYPTION = regex(rf"{_DECRYPTING}`?\s*\(", re.IGNORECASE)
_ONLY_MASK = regex(r"mask\([^()]*\)", re.IGNORECASE)

# Hive's mask_first_n and its kin keep any number of characters, so they are no masks.
_FUNCTIONS = {
    Kind.HASH: "crc32 hash hmac md5 sha sha1 sha2 sha256 sha512 xxhash64",
    Kind.MASK: "aes_encrypt mask mask_hash",
    Kind.AGGREGATE: """
        any any_value approx_count_distinct approx_percentile approx_top_k approx_top_k_accumulate
        approx_top_k_combine array_agg avg bit_and bit_or bit_xor bitmap_and_agg
        bitmap_construct_agg bitmap_or_agg bool_and bool_or collect_list collect_set collect_union
        corr count count_if count_min_sketch covar_pop covar_samp every first first_value
        group_concat histogram_numeric hll_sketch_agg hll_union_agg kll_merge_agg_bigint
        kll_merge_agg_double kll_merge_agg_float kll_sketch_agg_bigint kll_sketch_agg_double
        kll_sketch_agg_float kurtosis last last_value listagg max max_by mean median min min_by
        mode percentile percentile_approx percentile_cont percentile_disc regr_avgx regr_avgy
        regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy
        schema_of_variant_agg skewness some std stddev stddev_pop stddev_samp string_agg sum
        theta_intersection_agg theta_sketch_agg theta_union_agg try_avg try_sum
        tuple_intersection_agg_double tuple_intersection_agg_integer tuple_sketch_agg_double
        tuple_sketch_agg_integer tuple_union_agg_double tuple_union_agg_integer var_pop var_samp
        variance vector_avg vector_sum
    """,
}
FUNCTION_KINDS = {name: kind for kind, names in _FUNCTIONS.items() for name in names.split()}
"""By lower-case SQL name. Any other function is a transform."""


def read(column: ColumnId) -> Derivation:
    return Derivation(frozenset((column,)), _COPY)


def unknown(reason: str) -> Derivation:
    return Derivation(frozenset(), Kind.TRANSFORM, frozenset((reason,)))


def either(branches: Sequence[Derivation]) -> Derivation:
    """A value that is one of `branches`, as in a UNION.

    It counts as hashed or masked only if every source is, since one clear source exposes data.
    """
    if len(branches) == 1:
        return branches[0]
    if not branches:
        return CONSTANT
    kinds = {kind for sources, kind, _, _ in branches if sources or kind is _AGGREGATE}
    if len(kinds) == 1:
        (kind,) = kinds
    elif kinds == _CONCEALED:
        kind = Kind.MASK
    else:
        kind = _AGGREGATE if _AGGREGATE in kinds else _TRANSFORM
    all_sources, _, all_gaps, ciphers = zip(*branches, strict=True)
    gaps = frozenset().union(*all_gaps)
    if gaps and kind in _CONCEALED and any(each.gaps and not each.sources for each in branches):
        kind = _TRANSFORM  # what is not known may be the same column in the clear
    return Derivation(frozenset().union(*all_sources), kind, gaps, reduce(or_, ciphers))


def apply(kind: Kind, operands: Sequence[Derivation]) -> Derivation:
    """The result of a function of the given kind."""
    value = sources, inner, gaps, cipher = either(operands)
    if kind in _CONCEALED:
        return Derivation(sources, kind if sources else _TRANSFORM, gaps)  # md5('x') hides nothing
    if kind is _TRANSFORM and inner is not _COPY:
        kind = inner
    return value if kind is inner else Derivation(sources, kind, gaps, cipher)


def call(function: str, kind: Kind, operands: Sequence[Derivation]) -> Derivation:
    """As `apply`, for a function whose lower-case name may show that it encrypts or decrypts."""
    if function == "aes_encrypt" and kind is Kind.MASK:
        return _encrypted(either(operands))
    value = apply(kind, operands)
    return _decrypted(value) if is_decryption(function) else value


@lru_cache(maxsize=1024)
def is_decryption(function: str) -> bool:
    return bool(re.search(_DECRYPTING, function))


def _encrypted(value: Derivation) -> Derivation:
    is_only_cover = value.kind not in _CONCEALED or value.cipher & _ENCRYPTED
    return apply(Kind.MASK, [value])._replace(cipher=_ENCRYPTED if is_only_cover else 0)


def _decrypted(value: Derivation) -> Derivation:
    if value.kind in _CONCEALED and not value.cipher & _ENCRYPTED:
        return value  # it was hashed or masked before it was encrypted
    kind = _AGGREGATE if value.kind is _AGGREGATE else _TRANSFORM
    return value._replace(kind=kind, cipher=_DECRYPTED)


def text_of(value: Derivation, expression: str) -> str:
    """The expression to keep for a value, which must show `effect` that the value was decrypted."""
    if value.cipher & _DECRYPTED and not _DECRYPTION.search(expression):
        return f"{expression} /* after decrypt() */".lstrip()
    return expression


def effect(kind: str, expression: str) -> Effect:
    """Of a recorded flow. One of the kind `mask` may be reversible, unless it is mask() itself."""
    if kind == "hash" or (kind == "mask" and _ONLY_MASK.fullmatch(expression)):
        return "hides"
    if kind == "mask":
        return "encrypts"
    return "decrypts" if kind != "copy" and _DECRYPTION.search(expression) else "shows"


def held(column: ColumnLineage) -> Derivation:
    """The value that a recorded flow gave its target."""
    ciphers = {"encrypts": _ENCRYPTED, "decrypts": _DECRYPTED}
    cipher = ciphers.get(effect(column.kind.value, column.expression), 0)
    return Derivation(frozenset(column.sources), column.kind, cipher=cipher)


def recorded(column: ColumnLineage, operands: Sequence[Derivation]) -> Derivation:
    """What a recorded flow makes of the values that its sources hold."""
    match effect(column.kind.value, column.expression):
        case "encrypts":
            return _encrypted(either(operands))
        case "decrypts":
            return _decrypted(apply(column.kind, operands))
    return either(operands) if column.kind is _COPY else apply(column.kind, operands)
