"""Every operation, once. The commands and Python users call the same functions.

Each takes settings as keywords, such as `store="lineage.db"`, over those of the environment, and
raises `errors.BridgeError` where the command would print an error. Times are epoch milliseconds.
This file imports nothing, so that a command loads only the module that it needs.
"""
