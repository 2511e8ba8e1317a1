from __future__ import annotations

import asyncio
import itertools
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from websockets.exceptions import ConnectionClosed

from ._errors import CallFailed, LinkLost, ReachError
from ._values import to_json

log = logging.getLogger("agent_reach")

Frame = dict[str, Any]

WINDOW = 64
BEHIND = 1 << 20
_HARMLESS = {
    *("join", "provide", "find", "match", "capabilities", "subscribe"),
    *("task", "task.result", "task.events"),
    *("session.get", "session.state", "session.events"),
}


class Request:
    """One request, and the frames that answer it. Closing it early cancels it."""

    def __init__(self, link: Link, id: int, type: str, on_progress: Callable[[Any], object] | None) -> None:
        self.link, self.id, self.type, self.on_progress = link, id, type, on_progress
        self.frames: asyncio.Queue[Frame | ReachError] = asyncio.Queue()
        self._taken = 0
        self._timer: asyncio.TimerHandle | None = None

    def give_up_after(self, seconds: float) -> None:
        late = CallFailed("TIMEOUT", "the time ran out, and the gateway has not answered.")
        self._timer = asyncio.get_running_loop().call_later(seconds, self.frames.put_nowait, late)

    async def next(self) -> Frame:
        while True:
            frame = await self.frames.get()
            if isinstance(frame, ReachError):
                raise frame
            if frame["type"] != "progress":
                break
            if self.on_progress is not None:
                self.on_progress(frame.get("value"))
        self._taken += frame["type"] in ("item", "message")
        if self._taken == WINDOW // 2:
            self._taken = 0
            self.link.send({"type": "more", "id": self.id, "count": WINDOW // 2})
        return frame

    async def result(self) -> Any:
        try:
            return (await self.next())["value"]
        finally:
            self.close()

    def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self.link.requests.pop(self.id, None) is not None:
            self.link.send({"type": "cancel", "id": self.id})
            self.frames.put_nowait(CallFailed("CANCELLED", "the request was closed."))


class Link:
    """One socket to the gateway, from its hello to its end."""

    def __init__(self, socket: Any, on_run_frame: Callable[[Link, Frame], None]) -> None:
        self.requests: dict[int, Request] = {}
        self.backlog = 0
        self.hello: asyncio.Future[Frame] = asyncio.get_running_loop().create_future()
        self.is_open = True
        self.why_closed = "closed the connection"
        self._socket = socket
        self._on_run_frame = on_run_frame
        self._ids = itertools.count(1)
        # One queue keeps frames in order, and lets one be sent where nothing can be awaited.
        self._outbox: asyncio.Queue[str | None] = asyncio.Queue()
        self._writing = asyncio.create_task(self._write())
        self.ended = asyncio.create_task(self._read())

    def encode(self, frame: Frame, invalid: str = "INVALID_INPUT") -> str:
        try:
            text = to_json(frame)
        except (TypeError, ValueError, RecursionError) as error:
            raise CallFailed(invalid, f"the value cannot be sent: {error}.") from error
        limit = self.hello.result()["maxMessage"]
        if len(text) > limit:
            raise CallFailed("TOO_LARGE", f"the value takes {len(text):,} bytes, and the gateway's limit is {limit:,}.")
        return text

    def send(self, frame: Frame | str) -> None:
        if self.is_open:
            text = frame if isinstance(frame, str) else self.encode(frame)
            self.backlog += len(text)
            self._outbox.put_nowait(text)

    def request(self, frame: Frame, on_progress: Callable[[Any], object] | None = None) -> Request:
        if not self.is_open:
            raise LinkLost("UNREACHABLE", f"the gateway {self.why_closed}. Nothing was sent.", True)
        request = Request(self, next(self._ids), frame["type"], on_progress)
        self.send({**frame, "id": request.id, "window": WINDOW})
        self.requests[request.id] = request
        return request

    async def close(self) -> None:
        """What was sent so far goes first."""
        self._outbox.put_nowait(None)
        await asyncio.wait([self.ended])

    async def _write(self) -> None:
        with suppress(ConnectionClosed):
            while (text := await self._outbox.get()) is not None:
                await self._socket.send(text)
                self.backlog -= len(text)
            await self._socket.close()

    async def _read(self) -> None:
        try:
            with suppress(ConnectionClosed):
                async for text in self._socket:
                    self._take(json.loads(text))
        finally:
            self.is_open = False
            self._outbox.put_nowait(None)
            if not self.hello.done():
                self.hello.set_exception(LinkLost("UNREACHABLE", f"the gateway {self.why_closed}.", True))
            for request in self.requests.values():
                harmless = request.type in _HARMLESS
                message = f"the gateway {self.why_closed} before it answered."
                request.frames.put_nowait(LinkLost("UNREACHABLE" if harmless else "OUTCOME_UNKNOWN", message, harmless))
            self.requests.clear()

    def _take(self, frame: Frame) -> None:
        type = frame["type"]
        if "run" in frame:
            self._on_run_frame(self, frame)
        elif type == "hello":
            self.hello.set_result(frame)
        elif "id" not in frame:
            self.why_closed = f"closed the connection ({frame['error']['message']})"
        elif request := self.requests.get(frame["id"]):
            if type in ("result", "end", "error"):
                del self.requests[request.id]
            request.frames.put_nowait(CallFailed(**frame["error"]) if type == "error" else frame)
