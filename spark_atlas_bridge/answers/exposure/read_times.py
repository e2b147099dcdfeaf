"""A write is recorded when it ends, and mostly reads its inputs as they are then. Some do not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from spark_atlas_bridge.answers.exposure.sharing import Sharing
from spark_atlas_bridge.answers.exposure.tracks import Track
from spark_atlas_bridge.lineage.facts import What
from spark_atlas_bridge.store.journal import Noted


def between_batches(batch: Noted, output: Track, inputs: Iterable[Track]) -> Iterator[int]:
    """A stream is recorded only every few minutes, and has read its inputs all the while."""
    earlier = (each for _, each in output.facts(output.before(batch.at)))
    last = next((e for e in earlier if (e.what, e.content) == (What.WRITE, batch.content)), None)
    if last and last.application == batch.application:
        for track in inputs:
            start, end = track.before(batch.at), track.before(last.at)
            yield from (moment[0][1].at for moment in track.moments[start:end])


def before_removals(
    write: Noted, is_kept: bool, inputs: Iterable[Track], sharing: Sharing
) -> Iterator[int]:
    """Rows may have left an input since a long statement, a cache or a checkpoint read them.

    Spark renews a cache after its own application's writes, but no checkpoint (`is_kept`).
    """
    for track in inputs:
        for owner, fact in track.facts(track.before(write.at)):
            if write.read_for is not None and fact.at < write.at - write.read_for:
                break
            is_own = fact.application == write.application
            if (is_kept or not is_own) and sharing.empties(track.timeline, owner, fact):
                if write.read_for is None and not is_own:  # an older listener gave no time
                    break
                yield fact.at
