"""Drafts a repository's file of variables."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from spark_atlas_bridge.api.arguments import Path
from spark_atlas_bridge.api.loading import script_options
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.repository import variables_file
from spark_atlas_bridge.repository.draft import draft
from spark_atlas_bridge.repository.reading import Reading
from spark_atlas_bridge.repository.search import files_in, nothing_in
from spark_atlas_bridge.sql import Site


def variables(folder: Path = ".", /, *, from_comments: bool = False, **options: Any) -> str:
    """The text of a spark-atlas-bridge.ini for the folder. The options are those of `load`."""
    path, chosen = str(folder), script_options(options)
    if options:
        raise UsageError(f"There is no option {min(options)}. See docs/repositories.md.")
    file = variables_file.find(chosen.var_file, [path])
    if not file.path and os.path.isdir(path):  # noqa: PTH112
        file = replace(file, folder=path)
    reading = Reading(chosen, Site({}, {}, chosen.default_fs))
    found = reading.find(files_in([path]), file)
    if not found.scripts:
        raise UsageError(nothing_in([path], found))
    return "".join(f"{line}\n" for line in draft(found.scripts, reading, file, from_comments))
