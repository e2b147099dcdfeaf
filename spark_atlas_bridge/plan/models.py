"""Spark ML saves a model as many small datasets in one folder. To us they are that folder."""

from __future__ import annotations

import re

from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.model import Dataset, Operation
from spark_atlas_bridge.plan.statement import Statement

# The last folder is `data`, `metadata` or the like. Before it come those of the models within one.
_PIECE = re.compile(
    r"(?:/(?:bestModel|classifier|estimator|evaluator|model_\d+|stages/[^/]+"
    r"|subModels(?:/fold\d+)?/\d+))*/[^/]+/?$"
)


def write_model(piece: str, statement: Statement) -> Write:
    model = Dataset(statement.site.path(_PIECE.sub("", piece)))
    gap = "Spark does not show which data a saved model was fitted to"
    return statement.write_tables(Operation.INSERT, model, (), gap)
