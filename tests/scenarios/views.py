"""Each destination, as something that takes changes and shows its active flows."""

from spark_atlas_bridge import destinations
from spark_atlas_bridge.settings.routing import targets
from spark_atlas_bridge.store import Store
from tests.scenarios import stores
from tests.support.values import queued


class View:
    """`settings` lead to it. `edges()` gives its active table edges and column edges."""

    def __init__(self, settings, edges, has_folder_columns):
        self.settings = settings
        self._edges = edges
        self.has_folder_columns = has_folder_columns

    def changes(self, applications):
        """What one store queues for it."""
        (target,) = targets(self.settings)
        changes = []
        with Store(None) as store:
            for events in applications:
                stores.record(store, events, self.settings)
                changes += queued(store, target)
                for batch in store.outbox.batches(target):
                    store.outbox.delivered(target, batch)
        return changes

    def deliver(self, changes):
        """As a new driver would, which remembers nothing."""
        destinations.connect(*targets(self.settings), self.settings).deliver(changes)

    def flows(self, warehouse):
        return [
            {f"{warehouse.short(target)} <- {warehouse.short(source)}" for source, target in edges}
            for edges in self._edges()
        ]


def of_atlas(atlas):
    def edges():
        tables, columns = set(), set()
        processes = atlas.fetch(each["guid"] for each in atlas.headers("Process"))
        active = [p for p in processes if "superseded" not in (p.get("customAttributes") or {})]
        guids = {end["guid"] for p in active for side in _SIDES for end in _ends(p, side)}
        names = {each["guid"]: each["attributes"]["qualifiedName"] for each in atlas.fetch(guids)}
        for process in active:
            sources, (target,) = (
                [
                    names[end["guid"]].removesuffix(f"@{atlas.cluster}")
                    for end in _ends(process, side)
                ]
                for side in _SIDES
            )
            found = columns if process["typeName"] == "spark_column_lineage" else tables
            found.update((source, target) for source in sources)
        return tables, columns

    return View(atlas.settings(), edges, has_folder_columns=False)


_SIDES = ("inputs", "outputs")


def _ends(process, side):
    ends = process["relationshipAttributes"].get(side, [])
    return [end for end in ends if end["relationshipStatus"] == "ACTIVE"]
