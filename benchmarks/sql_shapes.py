"""Very wide, deep and long statements: right answers, at a CPU cost in proportion to their size."""

import sys
import time

from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

from spark_atlas_bridge import sql
from tests.support import sql_shapes

RUNS = 5
WIDE_COLUMNS = 1000
SHARE_OF_SQLGLOT_TARGET = 1 / 3
MOST_GROWTH = 2.0  # of the cost per character, from a tenth of the size to all of it
SIZES = {
    sql_shapes.wide: WIDE_COLUMNS,
    sql_shapes.diamond: 25,
    sql_shapes.union: 5_000,
    sql_shapes.in_list: 100_000,
    sql_shapes.values: 50_000,
    sql_shapes.long_sum: 20_000,
    sql_shapes.cte_chain: 5_000,
    sql_shapes.pipes: 2_000,
    sql_shapes.joins: 2_000,
    sql_shapes.big_struct: 2_000,
}


def least_seconds(run):
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def ours(shape):
    schema = sql.read_schema(shape.ddl)

    def run():
        (found,) = sql.parse(shape.statement, schema)
        assert sql_shapes.sources_in(found) == shape.sources and not found.gaps

    return least_seconds(run)


def theirs(shape):
    schema = MappingSchema({"src": {"t": dict.fromkeys(shape.columns, "int")}}, dialect="spark")
    return least_seconds(
        lambda: lineage(None, shape.query, schema, dialect="spark", trim_selects=False, copy=False)
    )


def grows_in_proportion(make, size):
    small, large = make(size // 10), make(size)
    small_seconds, large_seconds = ours(small), ours(large)
    growth = (large_seconds / len(large.query)) / (small_seconds / len(small.query))
    print(
        f"{make.__name__} of {size:,}: {large_seconds * 1000:.1f} ms; "
        f"a tenth of it {small_seconds * 1000:.1f} ms; cost per character x{growth:.2f} "
        f"(target: at most x{MOST_GROWTH})"
    )
    return growth <= MOST_GROWTH


def beats_sqlglot(how, shape):
    our_seconds, their_seconds = ours(shape), theirs(shape)
    share = our_seconds / their_seconds
    print(
        f"{WIDE_COLUMNS:,} columns {how} through 10 CTEs: {our_seconds:.3f} s; sqlglot.lineage "
        f"{their_seconds:.3f} s; share {share:.2f} (target: at most {SHARE_OF_SQLGLOT_TARGET:.2f})"
    )
    return share <= SHARE_OF_SQLGLOT_TARGET


def main():
    met = [
        beats_sqlglot("copied", sql_shapes.wide(WIDE_COLUMNS, item="{0}")),
        beats_sqlglot("computed", sql_shapes.wide(WIDE_COLUMNS)),
        *(grows_in_proportion(make, size) for make, size in SIZES.items()),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
