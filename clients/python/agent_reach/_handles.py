"""What the async verbs give: tasks, sessions and subscriptions."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from ._context import Caller
from ._errors import CallFailed
from ._link import Request, log
from ._requests import Requests


class AsyncTask:
    """A durable task, which the gateway keeps. Waiting for it goes on across the gateway's restarts."""

    def __init__(self, requests: Requests, told: dict[str, Any]) -> None:
        self.id: str = told["id"]
        self.capability: str = told["capability"]
        self._requests = requests

    async def state(self) -> str:
        return str((await self._requests.result({"type": "task", "task": self.id}))["state"])

    async def result(self, timeout: float | None = None) -> Any:
        """The timeout ends the wait, not the task."""
        requests = self._requests
        waiting = requests.across_restarts(lambda: requests.result({"type": "task.result", "task": self.id}))
        try:
            return await asyncio.wait_for(waiting, timeout)
        except asyncio.TimeoutError:
            raise CallFailed("TIMEOUT", f"task {self.id} has not ended within {timeout} s. It goes on.") from None

    async def events(self, start: int = 0) -> AsyncGenerator[dict[str, Any], None]:
        while True:
            try:
                frame = {"type": "task.events", "task": self.id}
                async with aclosing(self._requests.items(frame, {"from": start})) as events:
                    async for event in events:
                        start = event["index"] + 1
                        yield event
                return
            except CallFailed as error:
                await self._requests.outwait(error)

    async def cancel(self) -> None:
        await self._requests.result({"type": "task.cancel", "task": self.id})


class AsyncSession:
    """The state that the agents in one conversation share."""

    def __init__(self, requests: Requests, id: str | None) -> None:
        self._requests = requests
        self._named = {} if id is None else {"session": id}

    async def get(self, key: str) -> Any:
        return await self._ask("get", key=key)

    async def set(self, key: str, value: Any) -> None:
        await self._ask("set", key=key, value=value)

    async def delete(self, key: str) -> None:
        await self._ask("set", key=key)

    async def state(self) -> dict[str, Any]:
        return dict(await self._ask("state"))

    async def append(self, type: str, value: Any = None) -> int:
        return int(await self._ask("append", key=type, value=value))

    async def events(self, start: int = 0) -> list[dict[str, Any]]:
        return list(await self._ask("events", options={"from": start}))

    async def _ask(self, verb: str, **fields: Any) -> Any:
        return await self._requests.result({"type": f"session.{verb}", **self._named, **fields})


@dataclass(frozen=True)
class Message:
    topic: str
    data: Any
    sender: Caller
    trace_id: str | None


class AsyncSubscription:
    """The messages on some topics. It subscribes again after a break, and reports that it may have missed some."""

    def __init__(self, requests: Requests, pattern: str, on_missed: Callable[[dict[str, Any]], object] | None) -> None:
        self._requests, self._pattern = requests, pattern
        self._on_missed = on_missed or (lambda missed: log.warning("a subscription missed messages: %s", missed))
        self._request: Request | None = None
        self._is_closed = False

    async def _open(self) -> None:
        self._request = await self._requests.open({"type": "subscribe", "topic": self._pattern})
        try:
            await self._request.next()
        except BaseException:
            self._request.close()
            self._request = None
            raise

    def __aiter__(self) -> AsyncSubscription:
        return self

    async def __anext__(self) -> Message:
        while not self._is_closed and not self._requests.connection.is_closed:
            try:
                if self._request is None:
                    await self._open()
                    self._on_missed({"pattern": self._pattern, "reason": "reconnected"})
                    continue
                frame = await self._request.next()
            except CallFailed as error:
                self._request = None
                if not self._is_closed and not self._requests.connection.is_closed:
                    await self._requests.outwait(error)
                continue
            told = frame["value"]
            if frame["type"] == "message":
                return Message(told["topic"], told["data"], Caller(**told["from"]), told.get("traceId"))
            self._on_missed(told)
        await self.close()
        raise StopAsyncIteration

    async def close(self) -> None:
        self._is_closed = True
        if self._request is not None:
            self._request.close()

    async def __aenter__(self) -> AsyncSubscription:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
