"""Recording a flow that we did not see."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from spark_atlas_bridge.answers import field_names, names
from spark_atlas_bridge.api import remote, shapes
from spark_atlas_bridge.api.arguments import (
    Tell,
    for_this_store,
    is_cluster_set,
    listed,
    names_cluster,
    quietly,
)
from spark_atlas_bridge.api.sending import send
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
    Strand,
    implied_effect,
)
from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.times import now

_PLAIN_TABLE = re.compile(r"[\w`]+(\.[\w`]+)+")


class Link(NamedTuple):
    """A flow that ran elsewhere. `columns` maps the target's columns or fields to their sources."""

    sources: list[str]
    target: str
    columns: Mapping[str, list[str]] = MappingProxyType({})
    kind: Kind = Kind.TRANSFORM
    job: str = ""
    cluster: str = ""


class Linked(NamedTuple):
    lineage: Lineage
    delivered: bool
    notes: tuple[str, ...] = ()  # a collector's, on what is left undone


def link(
    sources: str | Sequence[str],
    target: str,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    kind: str = "transform",
    **settings: object,
) -> Lineage:
    """Records a flow that we did not see. `columns` maps columns or fields to their sources.

    It waits for delivery, and `why(target)` tells how that went.
    For example: `link("landing.orders", "ods.orders", {"id": "order_id"}, kind="copy")`.
    """
    return link_and_send(sources, target, columns or {}, kind, quietly, settings).lineage


def link_and_send(
    sources: str | Sequence[str],
    target: str,
    columns: Mapping[str, str | Sequence[str]],
    kind: str,
    tell: Tell,
    given: Mapping[str, object],
) -> Linked:
    """Does the work of `link`, and also says whether the destinations took it."""
    if kind not in list(Kind):
        raise UsageError(f"The kind must be one of {', '.join(Kind)}, not {kind!r}.")
    pairs = {name: listed(feeding) for name, feeding in columns.items()}
    asked = Link(listed(sources), target, pairs, Kind(kind))
    if settings := remote.settings_of(given, also=("job", "cluster")):
        cluster = settings.cluster if names_cluster(given) or is_cluster_set(settings) else ""
        body = shapes.encoder(Link)(asked._replace(job=settings.job, cluster=cluster))
        linked: Linked = remote.call(settings, "link", body, Linked)
        for note in linked.notes:
            tell(note)
        return linked
    settings = for_this_store(given)
    with Store.open(settings, create=bool(settings.url)) as store:  # Atlas may know both ends
        return Linked(record(store, settings, asked), send(store, settings, tell))


def record(store: Store, settings: Settings, asked: Link) -> Lineage:
    """Stores and queues it."""
    sources, target, columns, kind, job, cluster = asked
    settings = replace(settings, job=job or settings.job, cluster=cluster or settings.cluster)
    if not sources:
        raise UsageError("Name at least one dataset that the data comes from.")
    inputs = {end.id: end for end in (_end(store, settings, text) for text in sources)}
    output = _end(store, settings, target)
    if list(inputs) == [output.id]:
        raise UsageError(f"{output.id} is both ends of the link. Name two different datasets.")
    flows = tuple(_flows(list(inputs.values()), output, columns, kind))
    described = tuple(each for each in {**inputs, output.id: output}.values() if each.columns)
    lineage = Lineage(Operation.LINK, output.id, tuple(sorted(inputs)), flows, datasets=described)
    route = Route.of(settings)
    write = Write(Run(settings.job or "link", now()), lineage)
    if isinstance(skip := route.admit(write), Skip):
        raise UsageError(f"{output.id} is not recorded, as {skip.reason}.")
    store.commit([_as_first_linked(store, route, write)], route)
    return lineage


def _flows(
    inputs: Sequence[Dataset], output: Dataset, pairs: Mapping[str, Sequence[str]], kind: Kind
) -> Iterator[ColumnLineage]:
    effect = implied_effect(kind, "")
    strands: dict[ColumnId, set[Strand]] = defaultdict(set)
    for name, feeding in pairs.items():
        target, path = _column([output], name)
        strands[target] |= {Strand(path, *_column(inputs, each), effect) for each in feeding}
    for target, found in strands.items():
        fields = tuple(sorted(found)) if any(s.target or s.path for s in found) else ()
        yield ColumnLineage(target, tuple(sorted({s.source for s in found})), kind, "", fields)


def _as_first_linked(store: Store, route: Route, write: Write) -> Write:
    """A link that the store has keeps its time, so that it is no new fact, but is sent again."""
    admitted = route.admit(write)
    assert isinstance(admitted, Write)
    stated = admitted.lineage.bare()
    for flows in store.processes.flows_into(stated.output, Scope(cluster=route.cluster)):
        for flow in flows:
            if flow.job == write.run.job and store.processes.of([flow]).lineage == stated:
                return replace(write, run=replace(write.run, at=flow.written_at))
    return write


def _end(store: Store, settings: Settings, given: str) -> Dataset:
    text = names.checked(given)
    # A name in another cluster is another table, and only Atlas can know it.
    elsewhere = names.without_cluster(text) != text and not text.endswith(f"@{settings.cluster}")
    if not elsewhere and (table := names.find_table(store, text)):
        dataset = names.dataset_id(store, table)
        return store.datasets.get(dataset) or Dataset(dataset)
    if not elsewhere and (column := names.find_column(store, text)):
        raise UsageError(
            f"{column.name} is a {'field' if column.path else 'column'}. "
            "Link its table, and pair it with --column TARGET=SOURCE."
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


def _column(ends: Sequence[Dataset], text: str) -> tuple[ColumnId, Path]:
    """`text` is a column or field of just one of `ends`, or has its dataset's name in front."""
    parts = field_names.split(text.strip())
    for end in ends:
        prefix = str(end.id).lower().split(".")
        if len(parts) > len(prefix) and parts[: len(prefix)] == prefix:
            ends, parts = [end], parts[len(prefix) :]
    name = ".".join(parts)
    holders = []
    for end in ends:
        types = {column.name.lower(): column.type for column in end.columns} or {parts[0]: ""}
        if found := names.column_and_field(parts, types):
            holders.append((ColumnId(end.id, found[0]), found[1], types[found[0]]))
    if len(holders) > 1:
        raise UsageError(
            f"The column {name} may be of several sources. "
            f"Write it as {holders[0][0].dataset}.{name}."
        )
    if not (holders and parts[0]):
        known = [column.name for end in ends for column in end.columns]
        raise names.UnknownName(
            f"There is no column {name!r} in {' or '.join(str(end.id) for end in ends)}.",
            names.closest(name, known),
            "A pair is written TARGET=SOURCE.",
        )
    column, within, type_ = holders[0]
    return column, names.field_path(str(column), within, type_)
