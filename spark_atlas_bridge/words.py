"""Small pieces of the sentences that users read."""

from __future__ import annotations


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"
