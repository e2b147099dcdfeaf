"""Finds the SQL in a repository's files, with its real lines, and never runs anything."""
