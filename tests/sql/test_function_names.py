"""A user's function is not trusted for its name."""

import pytest

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.plan import expressions
from spark_atlas_bridge.plan.nodes import Node
from tests.support.values import column


@pytest.mark.parametrize(
    ("type_", "function", "kind"),
    [("Md5", "md5", "hash"), ("PythonUDF", "mask", "transform"), ("ScalaUDF", "md5", "transform")],
)
def test_only_sparks_own_functions_conceal(type_, function, kind):
    email = expressions.Value(derivation.read(column("raw.users.email")), "email")
    value = expressions.combine(Node({"_": type_, "function": function}), [email])
    assert value.derivation.kind.value == kind
