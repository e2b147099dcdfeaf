"""What each of Spark's functions does with its arguments. Both readers call this."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from spark_atlas_bridge.lineage import conversions, derivation, types
from spark_atlas_bridge.lineage.derivation import Derivation, apply, either, field, shaping
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import DECRYPTING, Kind
from spark_atlas_bridge.lineage.parts import from_entries, map_of
from spark_atlas_bridge.lineage.paths import KEYS, VALUES

# Hive's mask_first_n and its kin keep any number of characters, so they are no masks.
_KINDS = {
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
FUNCTION_KINDS = {name: kind for kind, names in _KINDS.items() for name in names.split()}
"""By lower-case SQL name. Any other function is a transform."""

# One letter for each argument, the last of them for any more: it is in the result `i`ntact, with
# its fields in place, or `r`eadable anywhere, or the result is only `d`erived from it. An array
# and its elements have the same fields.
_SIGNATURES = {
    "i": """
        array array_agg array_append array_compact array_distinct array_intersect array_max
        array_min array_prepend array_union coalesce collect_list collect_set flatten greatest
        ifnull least map_concat nanvl nullifzero nvl zeroifnull
    """,
    "id": """
        any_value array_except array_remove array_repeat array_sort encode first first_value get
        last last_value max max_by min min_by mode nth_value parse_json shuffle slice sort_array
        to_json to_variant_object try_parse_json
    """,
    "di": "if nvl2",
    "idi": "array_insert lag lead",
    "d": """
        != < <= <=> <> = == > >= and approx_count_distinct array_contains array_position array_size
        arrays_overlap between bit_length cardinality char_length character_length contains corr
        count count_if covar_pop covar_samp cume_dist dense_rank endswith equal_null find_in_set
        grouping grouping_id hll_sketch_estimate ilike in instr is_valid_utf8 is_valid_variant
        is_variant_null isnan isnotnull isnull jaro_winkler_similarity json_array_length kurtosis
        len length levenshtein like locate luhn_check map_contains_key ntile octet_length or
        percent_rank position rank regexp regexp_count regexp_instr regexp_like regr_count rlike
        row_number size skewness startswith std stddev stddev_pop stddev_samp theta_sketch_estimate
        typeof var_pop var_samp variance
    """,
    "dr": "elt",
}
SIGNATURES = {name: letters for letters, names in _SIGNATURES.items() for name in names.split()}
"""A function that is not here may show any argument anywhere in its result."""

NEED_A_TYPE = frozenset({"binary", "concat", "map_from_entries", "reverse", "string"})


def call(
    name: str, kind: Kind, arguments: Sequence[Derivation], type_: str = types.UNKNOWN
) -> Derivation:
    """The result of a function of Spark's own, by its lower-case name, with one value an argument.

    `type_` is that of the first argument, for the functions that NEED_A_TYPE.
    """
    if name in ("binary", "string"):
        return conversions.cast(either(arguments), type_, name)
    if name in NEED_A_TYPE and arguments and types.is_a(type_, "array"):
        is_map = name == "map_from_entries"
        return from_entries(arguments[0], type_) if is_map else derivation.chosen(arguments, [])
    if letters := SIGNATURES.get(name):
        roles = letters.ljust(len(arguments), letters[-1])
        found = [_ROLES[role](each) for role, each in zip(roles, arguments, strict=False)]
        return derivation.labelled(either(found), kind)
    if (rule := _RULES.get(name)) and arguments:
        return rule(*arguments)
    if name in _OF_A_MAP and len(arguments) == 1:
        return _OF_A_MAP[name](arguments[0])
    return call_unknown(name, kind, arguments) if name in _RUN_ANY_CODE else apply(kind, arguments)


def call_unknown(name: str, kind: Kind, arguments: Sequence[Derivation]) -> Derivation:
    """The result of a site's own function. It may decrypt, and its name may say that it does."""
    if is_decryption(name):
        return derivation.labelled(derivation.decrypted(arguments, name), kind)
    return apply(kind, arguments, Effect.OPENED, name)


@lru_cache(maxsize=1024)
def is_decryption(name: str) -> bool:
    return bool(re.search(DECRYPTING, name))


def _encrypted(value: Derivation, *keys: Derivation) -> Derivation:
    return apply(Kind.MASK, [value, shaping(keys)], Effect.ENCRYPTED)


def _decrypted(value: Derivation, *keys: Derivation) -> Derivation:
    return derivation.decrypted([value, shaping(keys)], "aes_decrypt")


def _decoded(value: Derivation, *others: Derivation) -> Derivation:
    """With a character set it turns bytes into text, and with more arguments it is a CASE."""
    if len(others) < 2:
        return derivation.chosen([value], others)
    default = others[-1:] if len(others) % 2 else ()
    return derivation.chosen([*others[1::2], *default], [value, *others[:-1:2]])


_ROLES: dict[str, Callable[[Derivation], Derivation]] = {
    "i": lambda value: value,
    "r": lambda value: apply(Kind.TRANSFORM, [value]),
    "d": lambda value: shaping([value]),
}
_OF_A_MAP: dict[str, Callable[[Derivation], Derivation]] = {
    "json_object_keys": lambda value: field(value, KEYS),
    "map_entries": lambda value: derivation.struct(
        [("key", field(value, KEYS)), ("value", field(value, VALUES))]
    ),
    "map_keys": lambda value: field(value, KEYS),
    "map_values": lambda value: field(value, VALUES),
}
_RULES: dict[str, Callable[..., Derivation]] = {
    "aes_decrypt": _decrypted,
    "aes_encrypt": _encrypted,
    "decode": _decoded,
    "map": lambda *pairs: map_of(pairs[::2], pairs[1::2]),
    "map_from_arrays": lambda keys, *values: map_of([keys], values),
    # Of a struct that was put together, every field is compared.
    "nullif": lambda one, *other: derivation.chosen([one], [one, *other] if one.shape else other),
    "try_aes_decrypt": _decrypted,
}
_RUN_ANY_CODE = ("java_method", "reflect", "try_reflect")
WITH_RULES = NEED_A_TYPE.union(SIGNATURES, _OF_A_MAP, _RULES, _RUN_ANY_CODE)
"""The functions for which `call` does more than give every part every source."""
