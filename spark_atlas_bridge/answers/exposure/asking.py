"""The tables, columns and fields that a question starts from."""

from __future__ import annotations

from collections.abc import Sequence

from spark_atlas_bridge.answers import names
from spark_atlas_bridge.answers.basis import at_most_ten
from spark_atlas_bridge.answers.names import Node, UnknownName
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.store.tags import Tagged


def starts(
    store: Store, scope: Scope, asked: Sequence[str], tags: Sequence[str]
) -> tuple[list[Node], list[str]]:
    """Also returns notes on what bears a tag and cannot be followed."""
    if not (asked or tags):
        raise UsageError("Give a NAME, such as crm.people.email, or a --tag.")
    nodes = [names.find(store, each, scope.cluster) for each in asked]
    known, lacking = Names(store.database), []
    for tag in tags:
        count = len(nodes)
        for dataset, column, _ in _bearers(store, names.checked(tag)):
            node = Node(store.datasets.row(dataset) or 0, str(dataset), column)
            if {scope.cluster} & {None, *known.clusters(node.row)} and known.clusters(node.row):
                nodes.append(node)
            else:
                lacking.append(f"{node.name} bears {tag}, but no lineage of it is known here.")
        if len(nodes) == count:
            where = f" in the cluster {scope.cluster}" if scope.cluster else ""
            raise UsageError(
                f"Nothing that the store knows{where} bears the tag {tag}. "
                "Run `import atlas` again, or give names."
            )
    return list(dict.fromkeys(nodes)), at_most_ten(lacking)


def _bearers(store: Store, tag: str) -> list[Tagged]:
    known = {each.lower(): each for each in store.tags.names()}
    if tag.lower() not in known:
        raise UnknownName(
            f"The store knows no tag {tag}.",
            (known[each] for each in names.closest(tag.lower(), known)),
            "`spark-atlas-bridge import atlas` brings in the tags that Atlas has.",
        )
    return store.tags.bearers(tag)
