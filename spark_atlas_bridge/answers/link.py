"""Recording a flow that we did not see."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from spark_atlas_bridge.answers import names
from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Run, Skip, Write
from spark_atlas_bridge.lineage.model import (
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
from spark_atlas_bridge.store.database import now

_PLAIN_TABLE = re.compile(r"[\w`]+(\.[\w`]+)+")


def link(
    store: Store,
    settings: Settings,
    sources: Sequence[str],
    target: str,
    columns: Mapping[str, Sequence[str]],
    kind: Kind = Kind.TRANSFORM,
) -> Lineage:
    """Store the process and queue it for delivery. `columns` maps a target's to its sources."""
    if not sources:
        raise UsageError("Name at least one dataset that the data comes from.")
    inputs = {end.id: end for end in (_end(store, settings, text) for text in sources)}
    output = _end(store, settings, target)
    if list(inputs) == [output.id]:
        raise UsageError(f"{output.id} is both ends of the link. Name two different datasets.")
    flows = tuple(
        ColumnLineage(
            _column([output], name),
            tuple(sorted({_column(list(inputs.values()), each) for each in feeding})),
            kind,
        )
        for name, feeding in columns.items()
    )
    described = tuple(each for each in {**inputs, output.id: output}.values() if each.columns)
    lineage = Lineage(Operation.LINK, output.id, tuple(sorted(inputs)), flows, datasets=described)
    route = Route.of(settings)
    write = Write(Run(settings.job or "link", now()), lineage)
    if isinstance(skip := route.admit(write), Skip):
        raise UsageError(f"{output.id} is not recorded, as {skip.reason}.")
    store.commit([write], route)
    return lineage


def _end(store: Store, settings: Settings, given: str) -> Dataset:
    text = names.checked(given)
    # A name in another cluster is another table, and only Atlas can know it.
    elsewhere = names.without_cluster(text) != text and not text.endswith(f"@{settings.cluster}")
    if not elsewhere and (table := names.find_table(store, text)):
        dataset = names.dataset_id(store, table)
        return store.datasets.get(dataset) or Dataset(dataset)
    if not elsewhere and (column := names.find_column(store, text)):
        raise UsageError(
            f"{column.name} is a column. Link its table, and pair it with --column TARGET=SOURCE."
        )
    missing = names.unknown(store, text)
    if not settings.url:
        raise UsageError(f"{missing} To look for it in Atlas, give --url.")
    from spark_atlas_bridge.destinations import atlas  # slow to import

    catalog = atlas.connect(settings)
    if _PLAIN_TABLE.fullmatch(text):
        text, _ = catalog.locate(naming.table(text.replace("`", "").split(".")))
    try:
        return catalog.resolve(text)
    except BridgeError as error:
        if type(error) is not BridgeError:  # Atlas could not be asked
            raise
        raise UsageError(f"{missing} {error}") from None


def _column(ends: Sequence[Dataset], text: str) -> ColumnId:
    """`text` is a column of just one of `ends`, or has its dataset's name in front."""
    name = text.strip().replace("`", "").lower()
    for end in ends:
        if name.startswith(prefix := f"{end.id}.".lower()):
            ends, name = [end], name.removeprefix(prefix)
    holders = [e for e in ends if not e.columns or name in (c.name.lower() for c in e.columns)]
    if len(holders) > 1:
        raise UsageError(
            f"The column {name} may be of several sources. Write it as {holders[0].id}.{name}."
        )
    if not (holders and name):
        known = [column.name for end in ends for column in end.columns]
        raise names.UnknownName(
            f"There is no column {name!r} in {' or '.join(str(end.id) for end in ends)}.",
            names.closest(name, known),
            "A pair is written TARGET=SOURCE.",
        )
    return ColumnId(holders[0].id, name)
