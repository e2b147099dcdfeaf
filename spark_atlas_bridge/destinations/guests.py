"""Shared by the catalogs whose datasets are named by their own scanners."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from spark_atlas_bridge.destinations.datasets import mentioned
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.model import Dataset, DatasetId


def rule_for(dataset: DatasetId, rules: Mapping[str, str]) -> str:
    """The value of the first glob that matches, or ""."""
    name = str(dataset).lower()
    return next((value for glob, value in rules.items() if fnmatchcase(name, glob.lower())), "")


def ends(write: Write) -> list[Dataset]:
    """A write's inputs and output, with at least the columns that it names."""
    linked = {*write.lineage.inputs, write.lineage.output}
    return [each for each in mentioned(replace(write, through_folders=())) if each.id in linked]
