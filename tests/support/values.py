"""Short ways to write events in tests, and to read a store's graph back."""

from spark_atlas_bridge.lineage.events import Drop, Read, Rename, Run, Truncate, Write
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    ColumnLineage,
    Dataset,
    DatasetId,
    Kind,
    Lineage,
    Operation,
    System,
)
from spark_atlas_bridge.lineage.uses import Use, Uses


def dataset(name):
    if name.startswith("/"):
        return DatasetId(System.PATH, tuple(name[1:].split("/")), "file")
    return DatasetId(System.TABLE, tuple(name.split(".")))


def column(name):
    table, _, own = name.rpartition(".")
    return ColumnId(dataset(table), own)


def run(at=1, job="nightly", application="app", certain=True):
    return Run(job, at, certain, "etl", application)


def write(output, columns, by=None, operation=Operation.INSERT, kind=Kind.COPY, **facts):
    """`columns` maps each output column to its sources: {"total": "ods.a.x ods.b.y"}."""
    flows = tuple(
        ColumnLineage(column(f"{output}.{name}"), tuple(sorted(map(column, text.split()))), kind)
        for name, text in columns.items()
    )
    read = {source for flow in flows for source in flow.sources} | set(facts.get("indirect", ()))
    known = sorted(read | {flow.target for flow in flows})
    datasets = tuple(
        Dataset(
            table, tuple(Column(each.name, "string") for each in known if each.dataset == table)
        )
        for table in sorted({each.dataset for each in known})
    )
    inputs = tuple(sorted({source.dataset for source in read}))
    lineage = Lineage(operation, dataset(output), inputs, flows, datasets=datasets, **facts)
    return Write(by or run(), lineage)


def create(output, columns, by=None, **facts):
    return write(output, columns, by, Operation.CREATE_TABLE_AS, replaces_all=True, **facts)


def overwrite(output, columns, by=None, **facts):
    return write(output, columns, by, Operation.INSERT_OVERWRITE, replaces_all=True, **facts)


def read(names, by=None, how="intact", **facts):
    """`names` has tables, columns and fields: "ods.a ods.b.x ods.b.s.zip"."""
    found, tables = Uses(), set()
    for name in names.split():
        parts, length = name.split("."), 1 if "/" in name else 2
        tables.add(table := dataset(".".join(parts[:length])))
        if rest := parts[length:]:
            found.add(table, Use(rest[0], tuple(rest[1:]), how))
    return Read(by or run(), found.accesses(tables), is_statement=True, **facts)


def rename(old, new, by=None):
    return Rename(by or run(), dataset(old), dataset(new))


def drop(name, by=None):
    return Drop(by or run(), dataset(name))


def truncate(name, by=None):
    return Truncate(by or run(), dataset(name))


def edges(lineages):
    return {
        f"{flow.target} <- {source}"
        for lineage in lineages
        for flow in lineage.columns
        for source in flow.sources
    }


def stored_edges(store, superseded=False):
    return edges(process.lineage for process in store.processes.all(ended=superseded))


def queued(store, target):
    return [each.change for batch in store.outbox.batches(target) for each in batch]
