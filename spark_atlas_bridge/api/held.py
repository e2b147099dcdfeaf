"""Says which changes are held, why, and until when."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from spark_atlas_bridge.api.arguments import Tell
from spark_atlas_bridge.ingest.recording import application_of
from spark_atlas_bridge.store.holds import Waiting
from spark_atlas_bridge.times import timestamp
from spark_atlas_bridge.words import counted

_MOST_NAMED = 5


def tell_held(stored: Sequence[Waiting], spooled: Sequence[Waiting], tell: Tell) -> int:
    """Returns how many changes are held. A job on this store has its own in the spool too."""
    applications = {each.application for each in stored}
    held = [*stored, *(each for each in spooled if each.application not in applications)]
    groups = defaultdict(list)
    for each in held:
        groups[application_of(each.application), each.job].append(each)
    for (application, job), group in groups.items():
        names = list(dict.fromkeys(each.dataset for each in group))
        named = ", ".join(names[:_MOST_NAMED] + ["..."] * (len(names) > _MOST_NAMED))
        what = f"Held: {counted(len(group), 'change')} to {named}"
        tell(
            f"{what}, since job {job} ({application}) may still be running, and may yet drop "
            "or rename a staging table. The job delivers what it holds when it ends. If it has "
            f"died, a flush does so after {timestamp(max(each.until for each in group))}, "
            "or at once with --release-held."
        )
    return len(held)
