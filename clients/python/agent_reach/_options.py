"""The verbs' options. Durations are in seconds, as everywhere in Python, and go to the gateway in milliseconds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

_DURATIONS = {"timeout", "per", "window", "cooldown"}


class FindOptions(TypedDict, total=False):
    to: str
    tenant: str
    where: Mapping[str, Any] | str
    version: str


class HandoffOptions(FindOptions, total=False):
    metadata: Mapping[str, Any]
    context: Any


class _Sending(FindOptions, total=False):
    session: str
    metadata: Mapping[str, Any]
    traceparent: str
    tracestate: str


class CallOptions(_Sending, total=False):
    timeout: float
    priority: Literal["control", "normal", "bulk"]
    on_progress: Callable[[Any], object]


class FanoutOptions(CallOptions, total=False):
    concurrency: int
    first: int


class SubmitOptions(_Sending, total=False):
    key: str
    order: str
    ref: str
    once: str
    callback: str | Mapping[str, Any]


class BroadcastOptions(TypedDict, total=False):
    all: bool
    priority: Literal["control", "normal"]
    timeout: float


class Rate(TypedDict):
    calls: int
    per: float


class Breaker(TypedDict, total=False):
    failure_rate: float
    window: float
    consecutive: int
    cooldown: float


class ProvideOptions(TypedDict, total=False):
    description: str
    examples: Sequence[str]
    input: Mapping[str, Any] | None
    output: Mapping[str, Any] | None
    streams: bool
    version: str
    attributes: Mapping[str, Any]
    idempotent: bool
    timeout: float
    reliability: str
    keys: Literal["per-store"]
    concurrency: int
    queue: int
    rate: float | Rate
    weight: float
    breaker: Breaker | Literal[False]


def to_wire(options: Mapping[str, Any]) -> dict[str, Any]:
    """The gateway checks the names and the values, so that its rules stand in one place."""
    wire = {}
    for name, value in options.items():
        if value is None:
            continue
        if name in _DURATIONS and isinstance(value, int | float):
            value = value * 1000
        elif name in ("rate", "breaker") and isinstance(value, Mapping):
            value = to_wire(value)
        first, *rest = name.split("_")
        wire[first + "".join(word.title() for word in rest)] = value
    return wire
