"""Values, names, derivation, and the one rule over facts. All of it is pure."""
