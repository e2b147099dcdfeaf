"""Errors whose message is fit for users: it names the cause and the next step, and no secret."""

from __future__ import annotations


class BridgeError(Exception):
    """Something went wrong that the user can put right."""


class UsageError(BridgeError):
    """An argument or a setting is wrong."""


class StoreError(BridgeError):
    """The store cannot be opened, read or written."""


class Unstorable(StoreError):
    """The store works, but cannot hold this value."""


class DeliveryError(BridgeError):
    """A destination did not take a batch. The subclass decides what the sender does next."""


class Unavailable(DeliveryError):
    """The destination is busy, starting or silent: try the same batch again later."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unreachable(Unavailable):
    """Nothing listens at the address, so waiting for it is not worth a job's time."""


class ServerError(Unavailable):
    """The server failed, from an outage or because of this batch: retry, then split the batch."""


class Refused(DeliveryError):
    """Something in the batch will never be accepted: split it, and set the culprit aside."""


class Denied(DeliveryError):
    """The login, a certificate or the address is wrong: stop, as retries can lock an account."""


class LoginLapsed(Denied):
    """A ticket or secret has expired. Retrying is safe, as a refused one is not sent again."""


class Forbidden(Denied):
    """The login works, but may not touch something in the batch: set only that change aside."""
