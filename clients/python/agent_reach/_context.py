from __future__ import annotations

import asyncio
import threading
import time
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._link import BEHIND, Frame, Link
from ._options import to_wire

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import HandoffOptions


@dataclass(frozen=True)
class Caller:
    """Proven by the caller's key and credential, never claimed."""

    id: str
    name: str
    tenant: str
    roles: list[str]


@dataclass(frozen=True)
class Handoff:
    """What `Context.handoff` gives, for a handler to return."""

    frame: Frame


class Context:
    """The call that a handler is serving. A handler gets it by having a parameter of this type."""

    def __init__(self, link: Link, run: int, told: Frame) -> None:
        self.caller = Caller(**told["caller"])
        self.trace_id: str = told["traceId"]
        self.traceparent: str = told["traceparent"]
        self.tracestate: str | None = told.get("tracestate")
        self.session: str | None = told.get("session")
        self.metadata: dict[str, Any] = told["metadata"]
        self.task_id: str | None = told.get("taskId")
        self.key: str | None = told.get("key")
        self.attempt: int = told["attempt"]
        self.handed_off: dict[str, Any] | None = told.get("handedOff")
        #: Set when the caller cancels, the deadline passes, or the gateway goes. A thread can wait on it.
        self.cancelled = threading.Event()
        self._link, self._run = link, run
        self._is_over = False
        self._loop = asyncio.get_running_loop()
        self._deadline = time.monotonic() + told["timeLeft"] / 1000 if "timeLeft" in told else None

    @property
    def time_left(self) -> float | None:
        """Seconds until the deadline, if there is one."""
        return None if self._deadline is None else max(0.0, self._deadline - time.monotonic())

    def progress(self, value: Any) -> None:
        """Tells the caller how it is going. It never waits, and is dropped if the gateway is behind."""
        if self._link.backlog < BEHIND and not self._is_over:
            text = self._link.encode({"type": "progress", "run": self._run, "value": value})
            try:
                is_on_loop = asyncio.get_running_loop() is self._loop
            except RuntimeError:
                is_on_loop = False
            if is_on_loop:
                self._link.send(text)
            else:
                self._loop.call_soon_threadsafe(self._link.send, text)

    def handoff(self, capability: str, input: Any = None, **options: Unpack[HandoffOptions]) -> Handoff:
        """Return this to pass the call on. Its caller gets the next agent's answer."""
        return Handoff({"type": "handoff", "capability": capability, "input": input, "options": to_wire(options)})


#: Through this, what a handler calls inherits its deadline, cancellation, trace and session.
serving: ContextVar[Context | None] = ContextVar("agent_reach.serving", default=None)
