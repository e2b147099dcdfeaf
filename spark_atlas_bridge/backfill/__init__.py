"""Lineage that no listener saw: from SQL scripts and from Spark's event logs."""
