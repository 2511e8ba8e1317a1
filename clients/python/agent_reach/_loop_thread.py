from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncGenerator, Awaitable, Coroutine, Generator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar

from ._errors import CallFailed, ReachError

Result = TypeVar("Result")


async def _awaited(work: Awaitable[Result]) -> Result:
    return await work


class LoopThread:
    """An event loop on a thread of its own, from first use, so that plain code can wait for coroutines."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread = threading.Thread(target=self._spin, name="agent-reach", daemon=True)
        self.is_stopped = False

    def wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        with self._lock:
            if self.is_stopped or threading.current_thread() is self._thread:
                work.close()
                if self.is_stopped:
                    raise CallFailed("STOPPED", "this agent has been closed.")
                raise ReachError("INVALID_CONFIG", "this would block the agent's event loop. Await agent.aio instead.")
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._thread.start()
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        except CancelledError:
            raise CallFailed("STOPPED", "this agent has been closed.") from None
        finally:
            # As after Ctrl-C.
            future.cancel()

    def iterate(self, items: AsyncGenerator[Result, None]) -> Generator[Result, None, None]:
        try:
            while True:
                yield self.wait(_awaited(anext(items)))
        except StopAsyncIteration:
            return
        finally:
            # The garbage collector may run this on any thread, so it waits for nothing.
            if self._loop is not None and not self.is_stopped:
                with suppress(RuntimeError):
                    self._loop.call_soon_threadsafe(_close, items)

    def stop(self) -> None:
        with self._lock:
            was_running, self.is_stopped = not self.is_stopped, True
        if self._loop is not None and was_running:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()

    def _spin(self) -> None:
        loop = self._loop
        assert loop is not None
        loop.run_forever()
        if left := asyncio.all_tasks(loop):
            for task in left:
                task.cancel()
            loop.run_until_complete(asyncio.wait(left, timeout=1))
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()


def _close(items: AsyncGenerator[Any, None]) -> None:
    # One that is still running was interrupted, and is being cancelled.
    if not getattr(items, "ag_running", False):
        asyncio.create_task(_awaited(items.aclose()))  # noqa: RUF006 - it ends in its first step
