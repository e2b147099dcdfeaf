"""Stores for the tests and benchmarks of questions: from given events, or large and seeded."""

import random

from spark_atlas_bridge.lineage.events import Run, Write
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    ColumnLineage,
    Dataset,
    Kind,
    Lineage,
    Operation,
)
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from tests.support.values import dataset

HUB = "layer0.table_0"
_LAYERS = 12
_NAMES = ("id", *(f"column_{number}" for number in range(1, 36)))


def stored(path, *events, settings=None):
    with Store(path) as store:
        store.commit(events, Route.of(settings or Settings()))
    return path


def table_name(number, tables):
    return f"layer{number * _LAYERS // tables}.table_{number}"


def writes(tables, seed=1):
    """About 55 column edges a table. Everything past the first layer descends from HUB's `id`."""
    chance = random.Random(seed)
    ids = [dataset(table_name(number, tables)) for number in range(tables)]
    width = -(-tables // _LAYERS)
    for number in range(width, tables):
        first_of_layer = -(-(number * _LAYERS // tables) * tables // _LAYERS)
        earlier = range(max(first_of_layer - 2 * width, 0), first_of_layer)
        inputs = [ids[each] for each in chance.sample(earlier, chance.randint(2, 3))]
        if first_of_layer <= width or chance.random() < 0.05:
            inputs = list(dict.fromkeys([ids[0], *inputs]))
        by = Run(f"job_{number // 5}", 1_900_000_000_000 + number, False, "etl", f"app_{number}")
        yield Write(by, _lineage(ids[number], inputs, chance), rows=number)


def _lineage(output, inputs, chance):
    flows = [
        ColumnLineage(
            ColumnId(output, "id"),
            tuple(ColumnId(each, "id") for each in sorted(inputs)),
            Kind.COPY,
        )
    ]
    for name in _NAMES[1:]:
        sources = {
            ColumnId(chance.choice(inputs), chance.choice(_NAMES[1:]))
            for _ in range(chance.choice((1, 1, 1, 1, 2, 3, 2)))
        }
        kind = Kind.COPY if len(sources) == 1 else chance.choice(list(Kind)[1:])
        expression = " + ".join(sorted(source.name for source in sources))
        flows.append(
            ColumnLineage(ColumnId(output, name), tuple(sorted(sources)), kind, expression)
        )
    columns = tuple(Column(name, "bigint") for name in _NAMES)
    return Lineage(
        Operation.INSERT_OVERWRITE,
        output,
        tuple(sorted(inputs)),
        tuple(flows),
        indirect=(ColumnId(inputs[-1], chance.choice(_NAMES[1:])),),
        datasets=tuple(Dataset(each, columns, owner="etl") for each in (output, *inputs)),
        sql=f"INSERT OVERWRITE {output} SELECT {', '.join(f.expression or 'id' for f in flows)}",
    )
