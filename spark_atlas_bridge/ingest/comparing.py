"""Whether two readers say the same of a column's fields, though each may say it in its own way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from spark_atlas_bridge.lineage import paths, types
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import ColumnId, ColumnLineage, Lineage, Operation, Strand
from spark_atlas_bridge.lineage.paths import KEYS, VALUES, Path
from spark_atlas_bridge.lineage.privacy.columns import shown

ASSIGNING = frozenset({Operation.MERGE, Operation.UPDATE})


def field_differences(plan: Lineage, text: Lineage) -> Iterator[str]:
    """For the columns that have the same sources in both."""
    said = {column.target: column for column in text.columns}
    type_of = column_types(plan)
    for ran in plan.columns:
        if (typed := said.get(ran.target)) and typed.sources == ran.sources:
            only_ran, only_typed = unmatched(ran, typed, type_of.get(ran.target.name, ""))
            # The text does not show whether a format assigns a struct by name or by position.
            differs = only_ran or (only_typed and plan.operation not in ASSIGNING)
            if differs and not _runs_unknown_code(ran):
                target = min(strand.target for strand in only_ran | only_typed)
                yield (
                    f"{paths.shown(shown(ran.target.name), target)} takes "
                    f"{_listed(only_ran, target)} in the plan, "
                    f"{_listed(only_typed, target)} in the text"
                )


def column_types(lineage: Lineage) -> dict[str, str]:
    outputs = (each for each in lineage.datasets if each.id == lineage.output)
    return {column.name.lower(): column.type for each in outputs for column in each.columns}


def unmatched(
    one: ColumnLineage, other: ColumnLineage, type_: str
) -> tuple[set[Strand], set[Strand]]:
    """The strands that only the one has, and those that only the other has."""
    ours, theirs = one.strands(), other.strands()
    if ours == theirs:
        return set(), set()
    first, second = (_telling(set(_by_leaf(each, type_, ()))) for each in (ours, theirs))
    return first - second, second - first


def _runs_unknown_code(column: ColumnLineage) -> bool:
    """Only Spark knows that a site's function has taken the name of one of its own."""
    return any(strand.function not in ("", "aes_decrypt") for strand in column.strands())


def _by_leaf(strands: Iterable[Strand], type_: str, at: Path) -> Iterator[Strand]:
    """Spark takes a struct apart to fit it to a table, where the text copies it whole."""
    type_ = types.innermost(type_)
    members = [(paths.step(name), inner) for name, inner in types.fields(type_) or ()]
    if types.is_a(type_, "map"):
        members = list(zip((KEYS, VALUES), types.entry(type_), strict=True))
    if not members or len(at) >= paths.DEEPEST:
        yield from strands
        return
    within: dict[str, list[Strand]] = defaultdict(list)
    for strand in strands:
        if strand.target != at:
            within[strand.target[len(at)]].append(strand)
            continue
        for step, _ in members:
            path = (*strand.path, step) if strand.effect is Effect.INTACT else strand.path
            within[step].append(strand._replace(target=(*at, step), path=path))
    type_of = dict(members)
    for step, found in within.items():
        yield from _by_leaf(found, type_of.get(step, ""), (*at, step))


def _telling(strands: set[Strand]) -> set[Strand]:
    """Spark's own tests of a value, as in what it makes of NULLIF, add nothing to the value."""
    held: dict[ColumnId, set[Path]] = defaultdict(set)
    around: dict[ColumnId, set[Path]] = defaultdict(set)
    for _, source, path, effect, _ in strands:
        if effect is not Effect.DERIVED:
            held[source].add(path)
            around[source].update(path[:length] for length in range(len(path)))

    def is_held(source: ColumnId, path: Path) -> bool:
        outer = (path[:length] for length in range(len(path) + 1))
        return path in around[source] or not held[source].isdisjoint(outer)

    return {s for s in strands if s.effect is not Effect.DERIVED or not is_held(s.source, s.path)}


def _listed(strands: Iterable[Strand], target: Path) -> str:
    found = [
        f"{paths.shown(s.source._replace(name=shown(s.source.name)), s.path)} ({s.effect.value})"
        for s in sorted(strands)
        if s.target == target
    ]
    return ", ".join(found[:3]) or "nothing more"
