"""The SQL reader against Spark's parser and analyzer, with Spark's keywords as names.

SAB_KEYWORD_ROUNDS (a count) and SAB_RANDOM_SEED choose other statements.
"""

import pytest

from tests.plan import analyzed
from tests.support import keyword_queries
from tests.support.spark import spark_version

pytestmark = pytest.mark.spark


def test_keywords_are_read_as_spark_reads_them(without_hive, analyzed_folder):
    if spark_version() < (3, 5):
        pytest.skip("this Spark does not list its keywords")
    job = without_hive[analyzed.KEYWORDS.id]
    assert job.error == ""
    keywords, answers = keyword_queries.load(analyzed_folder / "keywords.json")
    assert {name.upper() for each in answers for name in each.names.values()} == set(keywords)
    least = 0.8 if spark_version() >= (4, 3) else 0.7  # Spark 3.5 takes fewer of them as names
    assert sum(each.as_names for each in answers) > least * len(answers)
    assert sum(bool(each.view) for each in answers) > 0.5 * len(answers)
    assert list(keyword_queries.misread(answers, job)) == []
