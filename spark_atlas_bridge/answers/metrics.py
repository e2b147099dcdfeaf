"""The store's counts in Prometheus's text format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from spark_atlas_bridge.store.outbox import Backlog
from spark_atlas_bridge.times import now

_STATEMENT_COUNTS = {
    "captured": "Writes captured.",
    "partial": "Writes captured with gaps.",
    "disagreements": "Writes on which the SQL reader and the plan differed.",
    "skipped": "Statements that make no lineage.",
    "unread": "Statements that may have changed data, but could not be read.",
    "failed_statements": "Statements that failed in Spark.",
}


def metrics(counts: Mapping[str, int], backlogs: Sequence[Backlog]) -> Iterator[str]:
    for name, text in _STATEMENT_COUNTS.items():
        yield from metric(f"{name}_total", "counter", text, {"": counts[name]})
    yield from metric("held", "gauge", "Changes held back as staging.", {"": counts["held"]})
    by_labels = {labels(each.target._asdict()): each for each in backlogs}
    for name, text, values in (
        ("pending", "Changes that wait for delivery.", [b.pending for b in backlogs]),
        ("refused", "Changes set aside after a refusal.", [b.set_aside for b in backlogs]),
        (
            "oldest_pending_age_seconds",
            "How long the oldest pending change has waited.",
            [(now() - b.oldest_pending) // 1000 if b.oldest_pending else 0 for b in backlogs],
        ),
        (
            "last_success_timestamp_seconds",
            "When a batch was last delivered, or 0.",
            [(b.last_success or 0) // 1000 for b in backlogs],
        ),
    ):
        yield from metric(name, "gauge", text, dict(zip(by_labels, values, strict=True)))


def metric(name: str, kind: str, text: str, samples: Mapping[str, float]) -> Iterator[str]:
    name = f"spark_atlas_bridge_{name}"
    yield f"# HELP {name} {text}"
    yield f"# TYPE {name} {kind}"
    yield from (f"{name}{key} {value}" for key, value in samples.items())


def labels(values: Mapping[str, str]) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    pairs = (f'{name}="{text.translate(escapes)}"' for name, text in values.items())
    return "{" + ",".join(pairs) + "}"
