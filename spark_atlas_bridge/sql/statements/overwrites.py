"""Whether a statement leaves no older rows. Where its text cannot tell, it leaves some."""

from __future__ import annotations

from collections.abc import Iterable

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Dataset, System, TableType
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql.catalog import (
    BRANCH_SETTINGS,
    FILE_FORMATS,
    OVERWRITE_MODE,
    Catalog,
    is_path,
)
from spark_atlas_bridge.sql.resolve.scope import Name

_LAKEHOUSES = ("delta", "iceberg", "paimon")
_DOTTED_NAME = regex(r"\w+(?:\.\w+){0,3}")
_PATH_AS_TABLE = regex(rf"\b(?:{'|'.join(sorted(FILE_FORMATS))})\.\S*/")


def names_all(name: Name, catalog: Catalog) -> bool:
    """Not so the name of one run's folder, of a branch, or of a table over another system's."""
    if is_path(name):
        return catalog.is_whole(name[-1])
    target = catalog.target(name).id
    return target.system is System.TABLE and target.parts[-1:] == catalog.full_name(name)[-1:]


def empties(name: Name, target: Dataset, catalog: Catalog) -> bool:
    """Whether removing every row by this name leaves none in the dataset."""
    if target.id.system is System.RDBMS:
        return True
    on_branch = any(catalog.settings.get(key, "") not in ("", "main") for key in BRANCH_SETTINGS)
    is_view = catalog.view_named(name) is not None
    return not (is_view or (on_branch and is_lakehouse(target))) and names_all(name, catalog)


def is_dynamic(catalog: Catalog) -> bool:
    return catalog.settings.get(OVERWRITE_MODE, "").lower() == "dynamic"


def is_lakehouse(table: Dataset) -> bool:
    """Or any other table outside the session's catalog, whose format may not be known."""
    is_plain = table.id.system is System.TABLE and len(table.id.parts) == 2
    return not is_plain or any(name in table.provider for name in _LAKEHOUSES)


def is_unpartitioned(table: Dataset) -> bool:
    """For certain. A lakehouse table's partitions need not be columns."""
    has_partitions = any(column.partition for column in table.columns)
    return bool(table.columns) and not has_partitions and not is_lakehouse(table)


def spares_no_partition(table: Dataset, catalog: Catalog) -> bool:
    """Of INSERT OVERWRITE. Hive and Hudi replace only the partitions that they have rows for."""
    if is_unpartitioned(table) or table.id.system is System.RDBMS:
        return True
    follows_mode = is_lakehouse(table) or table.provider in FILE_FORMATS - {"hudi"}
    return follows_mode and not is_dynamic(catalog) and "hudi" not in table.provider


def reads_through_views(table: Dataset, inputs: Iterable[Dataset], catalog: Catalog) -> bool:
    """Whether it may. Any name in a view's text counts, as does a folder or a lack of text."""
    if table.type is TableType.VIEW:  # which holds no rows
        return False
    views = [each for each in inputs if each.type is TableType.VIEW]
    seen = {view.id for view in views}
    while views:
        view = views.pop()
        text = view.view_sql.lower().replace("`", "")
        if not text or _PATH_AS_TABLE.search(text):
            return True
        home = catalog.full_name(view.id.parts)[:-1]
        for word in set(_DOTTED_NAME.findall(text)):
            name = catalog.identify(tuple(word.split(".")), home)
            read = catalog.find(name) or Dataset(name)
            if (word,) == table.id.parts[-1:] or naming.shares_rows(table, read):
                return True
            if read.type is TableType.VIEW and name not in seen:
                seen.add(name)
                views.append(read)
    return False
