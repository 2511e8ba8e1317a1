from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from typing import Any, TypeVar

from ._connection import Connection
from ._context import serving
from ._errors import CallFailed, LinkLost
from ._link import Frame, Request
from ._options import to_wire

Result = TypeVar("Result")

_OUTLIVES_HANDLER = {"submit", "notify", "publish", "task.cancel", "withdraw"}


class Requests:
    """Sends requests over whichever link is open, as part of the call that is being served, if one is."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    async def open(self, frame: Frame, given: Mapping[str, Any] | None = None) -> Request:
        options = dict(given or {})
        on_progress, traceparent = options.pop("on_progress", None), options.pop("traceparent", None)
        tracestate = options.pop("tracestate", None)
        timeout, began = options.get("timeout"), time.monotonic()
        context = serving.get()
        if context is not None and context.cancelled.is_set() and frame["type"] not in _OUTLIVES_HANDLER:
            raise CallFailed("CANCELLED", "the call that this handler is serving was cancelled.")
        link = self.connection.current
        if link is None:
            link = await self.connection.link(timeout)
            if timeout is not None:
                options["timeout"] = max(0.001, timeout - (time.monotonic() - began))
        if context is not None and context._link is link and not context._is_over:
            frame = {**frame, "parent": context._run}
        elif context is not None and not traceparent:
            traceparent, tracestate = context.traceparent, context.tracestate
        if traceparent is not None:
            frame = {**frame, "traceparent": traceparent}
        if tracestate is not None:
            frame = {**frame, "tracestate": tracestate}
        wire = to_wire({**options, "progress": on_progress and True})
        request = link.request({**frame, "options": wire} if wire else frame, on_progress)
        # The gateway keeps the time, unless it is frozen. A fan-out's timeout is for each provider.
        if isinstance(timeout, int | float) and frame["type"] != "fanout":
            request.give_up_after(options["timeout"] + 1)
        return request

    async def result(self, frame: Frame, options: Mapping[str, Any] | None = None) -> Any:
        return await (await self.open(frame, options)).result()

    async def items(self, frame: Frame, options: Mapping[str, Any] | None = None) -> AsyncGenerator[Any, None]:
        request = await self.open(frame, options)
        try:
            while (answer := await request.next())["type"] == "item":
                yield answer.get("value")
        finally:
            request.close()

    async def across_restarts(self, work: Callable[[], Awaitable[Result]]) -> Result:
        """For work that is safe to repeat."""
        while True:
            try:
                return await work()
            except CallFailed as error:
                await self.outwait(error)

    async def outwait(self, error: CallFailed) -> None:
        """Returns once there is a link again, if the error is that the gateway went. Else it raises the error."""
        connection = self.connection
        if connection.is_closed or not (isinstance(error, LinkLost) or error.details.get("reason") == "leaving"):
            raise error
        if (leaving := connection.current) is not None and not isinstance(error, LinkLost):
            await asyncio.wait([leaving.ended])
        while connection.current is None:
            try:
                await connection.link()
            except CallFailed as failure:
                if not failure.retryable:
                    raise
