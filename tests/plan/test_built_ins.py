"""Our list of Spark's own functions, against Spark's."""

import pytest

from spark_atlas_bridge.lineage.built_ins import BUILT_IN
from tests.plan import analyzed
from tests.support.spark import spark_version

pytestmark = pytest.mark.spark

LISTED_FOR = (4, 3)
ONLY_SYNTAX = {"timestampadd", "timestampdiff"}


def test_sparks_own_functions_are_listed(without_hive, analyzed_folder):
    assert without_hive[analyzed.FUNCTIONS.id].error == ""
    names = set(filter(str.isidentifier, (analyzed_folder / "functions.txt").read_text().split()))
    assert len(names) > 300
    if spark_version()[:2] <= LISTED_FOR:  # a later one's count as a site's, which is safe
        assert names - BUILT_IN == set()
    if spark_version()[:2] >= LISTED_FOR:
        assert BUILT_IN - names == ONLY_SYNTAX
