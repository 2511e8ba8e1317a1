"""Tasks, sessions and subscriptions, for code that is not async."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

from ._handles import AsyncSession, AsyncSubscription, AsyncTask, Message
from ._loop_thread import LoopThread


class Task:
    """A durable task, which the gateway keeps. Waiting for it goes on across the gateway's restarts."""

    def __init__(self, inner: AsyncTask, loop: LoopThread) -> None:
        self.id, self.capability = inner.id, inner.capability
        self._inner, self._loop = inner, loop

    def state(self) -> str:
        return self._loop.wait(self._inner.state())

    def result(self, timeout: float | None = None) -> Any:
        """The timeout ends the wait, not the task."""
        return self._loop.wait(self._inner.result(timeout))

    def events(self, start: int = 0) -> Generator[dict[str, Any], None, None]:
        return self._loop.iterate(self._inner.events(start))

    def cancel(self) -> None:
        self._loop.wait(self._inner.cancel())


class Session:
    """The state that the agents in one conversation share."""

    def __init__(self, inner: AsyncSession, loop: LoopThread) -> None:
        self._inner, self._loop = inner, loop

    def get(self, key: str) -> Any:
        return self._loop.wait(self._inner.get(key))

    def set(self, key: str, value: Any) -> None:
        self._loop.wait(self._inner.set(key, value))

    def delete(self, key: str) -> None:
        self._loop.wait(self._inner.delete(key))

    def state(self) -> dict[str, Any]:
        return self._loop.wait(self._inner.state())

    def append(self, type: str, value: Any = None) -> int:
        return self._loop.wait(self._inner.append(type, value))

    def events(self, start: int = 0) -> list[dict[str, Any]]:
        return self._loop.wait(self._inner.events(start))


class Subscription:
    """The messages on some topics. It subscribes again after a break, and reports that it may have missed some."""

    def __init__(self, inner: AsyncSubscription, loop: LoopThread) -> None:
        self._inner, self._loop = inner, loop

    def __iter__(self) -> Subscription:
        return self

    def __next__(self) -> Message:
        try:
            return self._loop.wait(self._inner.__anext__())
        except StopAsyncIteration:
            raise StopIteration from None

    def close(self) -> None:
        if not self._loop.is_stopped:
            self._loop.wait(self._inner.close())

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
