"""Errors whose message is fit for users: it names the cause and the next step, and no secret."""

from __future__ import annotations


class BridgeError(Exception):
    """Something went wrong that the user can put right."""


class UsageError(BridgeError):
    """An argument or a setting is wrong."""


class StoreError(BridgeError):
    """The store cannot be opened, read or written."""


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
    """A server error that may be an outage or this batch's fault: retry, then split the batch."""


class Refused(DeliveryError):
    """Something in the batch will never be accepted: split it, and set the culprit aside."""


class Denied(DeliveryError):
    """The login, a certificate or the address is wrong: stop, as retries can lock an account."""


class LoginLapsed(Denied):
    """A new ticket or a rotated file may mend it, and a retry repeats no login that was refused."""


class Forbidden(Denied):
    """The login works, but may not touch something in the batch: set only that change aside."""
