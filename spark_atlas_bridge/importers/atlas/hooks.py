"""The processes of the Hive and Impala hooks, and of any other tool, as facts.

They do not say whether an overwrite was whole, so they end nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spark_atlas_bridge.destinations.datasets import is_foreign
from spark_atlas_bridge.destinations.entities import Stored
from spark_atlas_bridge.importers.atlas.server import Server, is_live
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.lineage.facts import Fact, What
from spark_atlas_bridge.lineage.model import (
    ColumnLineage,
    Gap,
    Kind,
    Lineage,
    Operation,
    Strand,
    System,
)
from spark_atlas_bridge.sql.masking import mask

_OPERATIONS = {
    "CREATETABLE_AS_SELECT": Operation.CREATE_TABLE_AS,
    "CREATE_MATERIALIZED_VIEW": Operation.CREATE_TABLE_AS,
    "CREATEVIEW": Operation.CREATE_VIEW,
    "ALTERVIEW_AS": Operation.ALTER_VIEW,
    "LOAD": Operation.LOAD_DATA,
}
_LOCATING = frozenset({"CREATETABLE", "ALTERTABLE_LOCATION"})
_NO_COLUMNS = Gap("the tool that sent it to Atlas recorded no columns")


def facts_of(server: Server, process: Stored, children: Sequence[Stored]) -> Iterator[Fact]:
    if not is_live(process):
        return
    attributes = process.attributes
    columns = [each for part in (process, *children) for each in _columns(server, part)]
    read = set(server.datasets(process, "inputs").values())
    written = {*server.datasets(process, "outputs").values(), *(c.target.dataset for c in columns)}
    job = process.json["typeName"].removesuffix("_process")
    user = attributes.get("userName") or process.json.get("updatedBy") or ""
    for output in sorted(written):
        own = tuple(sorted({each for each in columns if each.target.dataset == output}))
        inputs = tuple(sorted(read | {source.dataset for each in own for source in each.sources}))
        if all(map(is_foreign, (output, *inputs))):  # as those of another cluster are
            continue
        kind = str(attributes.get("operationType"))
        operation = _OPERATIONS.get(kind, Operation.INSERT)
        if kind in _LOCATING and [each.system for each in inputs] == [System.PATH]:
            operation = Operation.LOCATION
        gaps = (_NO_COLUMNS,) if inputs and not own and operation is not Operation.LOCATION else ()
        lineage = Lineage(operation, output, inputs, own, gaps=gaps)
        for at in _times(process):
            yield Fact(What.WRITE, output, Run(job, at, True, str(user)), lineage)


def statement(process: Stored) -> str:
    """Its last statement, masked."""
    attributes = process.attributes
    texts = [attributes.get("queryText"), *reversed(attributes.get("recentQueries") or [])]
    return mask(next((each for each in texts if each and isinstance(each, str)), ""))


def _times(process: Stored) -> set[int]:
    """Its first run and its last."""
    ended = process.attributes.get("endTime")
    last = ended if ended and isinstance(ended, int) else process.json["updateTime"]
    return {min(process.json["createTime"], last), last}


def _columns(server: Server, part: Stored) -> Iterator[ColumnLineage]:
    """Whatever is not a plain copy may be a decryption, for all that a hook says."""
    sources = tuple(server.columns(part, "inputs"))
    expression = mask(str(part.attributes.get("expression") or ""))
    for target in server.columns(part, "outputs"):
        if part.attributes.get("depenendencyType") == "SIMPLE":  # Atlas spells it so
            yield ColumnLineage(target, sources, Kind.COPY, expression)
        else:
            fields = tuple(Strand((), source, (), Effect.OPENED) for source in sources)
            yield ColumnLineage(target, sources, Kind.TRANSFORM, expression, fields)
