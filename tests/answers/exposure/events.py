"""Short ways to fill a store for `exposure`, and to read its answer."""

from dataclasses import replace
from functools import partial

from spark_atlas_bridge.ingest.staging import is_scratch
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.events import Describe, Run, Write
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    ColumnLineage,
    Dataset,
    Kind,
    Lineage,
    Operation,
    Strand,
    TableType,
)
from spark_atlas_bridge.lineage.naming import kafka_topic
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from tests.support import values

EMAIL = "d.people.email"


def at(seconds, job="nightly", application="app"):
    return Run(job, seconds * 1000, bool(application), "etl", application)


def dataset(name):
    return kafka_topic(name[6:]) if name.startswith("topic:") else values.dataset(name)


def flow(seconds, output, *strands, operation=Operation.INSERT, described=None, **more):
    """A strand is `target:field < source::field [effect [function]]`.

    flow(1, "d.t", "doc:mail < d.people.email hashed")
    """
    by_target, name = {}, dataset(output)
    for text in strands:
        target, _, source, *rest = text.split()
        (target, *within), (source, _, path) = target.split(":"), source.partition("::")
        table, _, column = source.rpartition(".")
        effect, function = (*rest, "intact", "")[0], "".join(rest[1:])
        near = ColumnId(dataset(table), column), tuple(filter(None, path.split(":")))
        strand = Strand(tuple(within), *near, Effect(effect), function)
        by_target.setdefault(target, []).append(strand)
    columns = tuple(
        ColumnLineage(
            ColumnId(name, target),
            tuple(sorted({each.source for each in found})),
            Kind.TRANSFORM,
            fields=tuple(sorted(found)),
        )
        for target, found in by_target.items()
    )
    read = {s for each in columns for s in each.sources} | set(more.get("indirect", ()))
    more.setdefault("inputs", tuple(sorted({each.dataset for each in read})))
    described = described or Dataset(name, tuple(map(Column, by_target)))
    lineage = Lineage(operation, name, columns=columns, datasets=(described,), **more)
    return Write(seconds if isinstance(seconds, Run) else at(seconds), lineage)


overwrite = partial(flow, operation=Operation.INSERT_OVERWRITE, replaces_all=True)
create = partial(flow, operation=Operation.CREATE_TABLE_AS, replaces_all=True)
view = partial(flow, operation=Operation.CREATE_VIEW, replaces_all=True)


def table(name, *columns, folder="", provider="parquet", is_managed=False):
    found = Dataset(dataset(name), tuple(Column(*each.split(" ")) for each in columns))
    kind = TableType.MANAGED if is_managed else TableType.EXTERNAL
    return (
        replace(found, type=kind, location=f"file:{folder}", provider=provider) if folder else found
    )


def created(seconds, described):
    return Describe(at(seconds), described, created=True)


def fill(cli, *events, **settings):
    with Store(cli.store) as store, store.intake(Route.of(Settings(**settings))) as intake:
        intake.take(events, partial(is_scratch, Settings().scratch))
        intake.publish()


def listed(cli, *question):
    """The state of each place but those that were asked about."""
    question = question or (EMAIL,)
    found = cli.json("exposure", *question)
    return {e["name"]: e["state"] for e in found if e["name"] not in question}


def readable(*names):
    return dict.fromkeys(names, "readable")
