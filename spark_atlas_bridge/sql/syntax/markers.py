"""Names that rewritten tokens use to tell the resolver what was written. No user can type one."""

# Leads the name of every function. sqlglot rebuilds the functions that it knows, dropping,
# reordering or adding arguments; with this it knows none.
UNKNOWN_TO_SQLGLOT = "\0"

# Leads the text of every string. sqlglot takes a string for a name where Spark would refuse it,
# as in AS 'x', and a literal must not get into the output that way.
STRING = "\2"

# One quoted name stands for the columns of a condition: COLUMN leads each, and PART is its dot.
COLUMN = "\1"
PART = "\2"

CAST = "\1cast"  # (value, 'type'), or as the subscript of `value::type`, ('type')
SCRIPT = "\1script"  # (arguments) of TRANSFORM ... USING
NUMBERED_UNNEST = "\1unnest"  # (arrays) WITH ORDINALITY
ONLY_SETS = "\1only_sets"  # (), a key that says GROUPING SETS follows the others with no comma
ORDINAL = "\1ordinal"  # (n), the nth input column

# Each of these is joined to the FROM clause, so that its steps stay in their written order.
VALUES = "\1values"  # (rows)
LATERAL_VIEW = "\1lateral_view"  # (generator(...))
PIVOT = "\1pivot"  # ((aggregates), (columns), (values))
UNPIVOT = "\1unpivot"  # ((value names), (name), (columns), whether nulls are kept)
BIN_BY = "\1bin_by"  # ((start, end), (distributed columns), (names of the new columns))

# Pipe operators, each with one argument: a query that reads the table PIPED.
PIPE_FILTER = "\1filter"
PIPE_SELECT = "\1select"
PIPE_EXTEND = "\1extend"
PIPE_SET = "\1set"
PIPE_DROP = "\1drop"
PIPED = "\1piped"
