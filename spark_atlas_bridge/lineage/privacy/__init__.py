"""The rule for what may leave a name, which docs/privacy.md states.

The listener needs it too, for the spool, and has it as Addresses, Jdbc, Masks and Words. The cases
in tests/fixtures/names.txt hold both languages to it.
"""
