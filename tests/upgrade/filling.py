"""Has release 0.1.0 fill a store with a chain of tables, each of ten columns and two nights."""

_FILL = """
import sys
from pathlib import Path
from spark_atlas_bridge import naming
from spark_atlas_bridge.events import Run, Settle, Target, Write
from spark_atlas_bridge.model import *
from spark_atlas_bridge.routing import Route
from spark_atlas_bridge.store import Store

path, tables, state = sys.argv[1:]
target, names = Target("atlas", "http://127.0.0.1:1", "primary"), [f"c{n}" for n in range(10)]

def changes(number, night):
    output, *inputs = (naming.table(["dw", f"t{n}"]) for n in (number + 2, number, number + 1))
    inputs = tuple(sorted(inputs))
    columns = tuple(
        ColumnLineage(ColumnId(output, n), tuple(ColumnId(i, n) for i in inputs), Kind.COPY, n)
        for n in names
    )
    described = (Dataset(output, tuple(Column(n, "string") for n in names)),)
    lineage = Lineage(
        Operation.INSERT_OVERWRITE, output, inputs, columns, replaces_all=True, datasets=described
    )
    run = Run(f"job{number // 10}", 1_900_000_000_000 + night * 86_400_000, True, "etl", "app")
    return Write(run, lineage), Settle(run, output, (), True)

with Store(Path(path)) as store, store.database.transaction():
    for night in range(2):
        for number in range(int(tables)):
            store.commit(changes(number, night), Route((target,), "primary"))
    for batch in list(store.outbox.batches(target)) if state == "delivered" else ():
        store.outbox.delivered(target, batch)
"""


def fill(released, store, tables, state="delivered"):
    """`state` is that of the changes: delivered or pending."""
    released.python("-c", _FILL, store, tables, state)
