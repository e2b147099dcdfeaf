"""A request that the collector does not take."""

from __future__ import annotations


class Refusal(Exception):
    """Its text names the cause and the next step. `retry_after` is in seconds."""

    def __init__(self, status: int, text: str, retry_after: int = 0) -> None:
        super().__init__(status, text, retry_after)
        self.status = status
        self.text = text
        self.retry_after = retry_after
