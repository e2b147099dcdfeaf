"""The collector: the worker's pipeline behind HTTP, for a whole site.

One process serves HTTP and answers questions. Others read records, write the store and deliver,
since threads that share an interpreter would wait for each other at every call of SQLite.
This file imports nothing, so that each process loads only its own part.
"""
