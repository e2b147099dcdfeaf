"""How sources and kinds flow through expressions. Both readers bind names, then call this."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spark_atlas_bridge.model import ColumnId, Dataset, Kind


class Derivation(NamedTuple):
    """Where one value comes from, and the reasons why that may be incomplete."""

    sources: frozenset[ColumnId]
    kind: Kind
    gaps: frozenset[str] = frozenset()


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


CONSTANT = Derivation(frozenset(), Kind.TRANSFORM)

# Before Python 3.12, looking up an enum's member costs as much as several calls.
_COPY, _TRANSFORM, _AGGREGATE = Kind.COPY, Kind.TRANSFORM, Kind.AGGREGATE
_CONCEALED = frozenset({Kind.HASH, Kind.MASK})

_FUNCTIONS = {
    Kind.HASH: "crc32 hash hmac md5 sha sha1 sha2 sha256 sha512 xxhash64",
    Kind.MASK: """
        aes_encrypt mask mask_first_n mask_hash mask_last_n mask_show_first_n mask_show_last_n
    """,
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
    kinds = {kind for sources, kind, _ in branches if sources or kind is _AGGREGATE}
    if len(kinds) == 1:
        (kind,) = kinds
    elif kinds == _CONCEALED:
        kind = Kind.MASK
    else:
        kind = _AGGREGATE if _AGGREGATE in kinds else _TRANSFORM
    all_sources, _, all_gaps = zip(*branches, strict=True)
    return Derivation(frozenset().union(*all_sources), kind, frozenset().union(*all_gaps))


def apply(kind: Kind, operands: Sequence[Derivation]) -> Derivation:
    """The result of a function of the given kind."""
    value = sources, inner, gaps = either(operands)
    if kind in _CONCEALED and not sources:
        kind = _TRANSFORM  # md5('x') conceals no column
    if kind is _TRANSFORM and inner is not _COPY:
        kind = inner
    return value if kind is inner else Derivation(sources, kind, gaps)
