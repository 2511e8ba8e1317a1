from __future__ import annotations

from typing import Any


class ReachError(Exception):
    """The one error class. A handler may raise it to give its caller a code, such as INVALID_INPUT."""

    def __init__(
        self, code: str, message: str, retryable: bool | None = None, details: dict[str, Any] | None = None
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.retryable = retryable
        self.details = details or {}

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class CallFailed(ReachError):
    """From a request of this program's. A handler that lets one escape has failed, whatever the code says."""

    def __init__(
        self, code: str, message: str, retryable: bool | None = False, details: dict[str, Any] | None = None
    ) -> None:
        super().__init__(code, message, retryable, details)


class LinkLost(CallFailed):
    """The socket closed before the answer came."""


def describe(error: BaseException) -> dict[str, Any]:
    """What the caller of a handler is told."""
    if isinstance(error, CallFailed):
        return {"message": str(error)}
    if isinstance(error, ReachError):
        marks = {} if error.retryable is None else {"retryable": error.retryable}
        return {"code": error.code, "message": error.message, "details": error.details, **marks}
    return {
        "message": f"{type(error).__name__}: {error}",
        "retryable": getattr(error, "retryable", False) is True,
        "details": {"expected": getattr(error, "expected", False) is True},
    }
