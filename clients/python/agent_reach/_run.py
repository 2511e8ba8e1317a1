from __future__ import annotations

import asyncio
import inspect
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Executor
from contextvars import copy_context
from typing import Any

from ._context import Context, Handoff, serving
from ._errors import CallFailed, ReachError, describe
from ._link import WINDOW, Frame, Link, log
from ._offer import Offer

WINDOW_SIZE = 256 << 10
_ENDED = object()


class Run:
    """One call to a handler. A coroutine runs on the event loop, and a plain function on a thread."""

    def __init__(self, link: Link, frame: Frame, offer: Offer, threads: Executor) -> None:
        self._link, self._id, self._offer, self._threads = link, frame["run"], offer, threads
        self._context = Context(link, self._id, frame["context"])
        self._loop = asyncio.get_running_loop()
        #: The sizes of the items that the caller has yet to take.
        self._ahead: deque[int] = deque()
        self._room = asyncio.Event()
        self.task = asyncio.create_task(self._serve(frame.get("input")))

    def more(self, count: int) -> None:
        for _ in range(count):
            self._ahead.popleft()
        self._room.set()

    def cancel(self) -> None:
        if not self._context.cancelled.is_set():
            self._context.cancelled.set()
            self._room.set()
            self.task.cancel()

    async def _serve(self, input: Any) -> None:
        context = self._context
        serving.set(context)
        try:
            self._link.send(self._encode(await self._answer(input)))
        except BaseException as error:
            # Even SystemExit is that call's failure, and not the end of every other.
            if not context.cancelled.is_set():
                self._fail(error)
            if isinstance(error, KeyboardInterrupt):
                raise
        finally:
            context._is_over = True

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, CallFailed) or not isinstance(error, ReachError):
            log.error('"%s" failed', self._offer.name, exc_info=error)
        try:
            self._link.send(self._encode({"type": "error", "error": describe(error)}))
        except ReachError as unsendable:
            self._link.send(self._encode({"type": "error", "error": describe(unsendable)}))

    def _encode(self, frame: Frame) -> str:
        try:
            return self._link.encode({**frame, "run": self._id}, "INVALID_OUTPUT")
        except CallFailed as error:
            raise ReachError(error.code, f'"{self._offer.name}" ran, but {error.message}') from error

    async def _answer(self, input: Any) -> Frame:
        call = self._offer.bind(input, self._context)
        result = call() if self._offer.is_async else await self._on_thread(call)
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, Iterator):
            items = result
            result = await self._on_thread(lambda: items)
        elif isinstance(result, AsyncIterator):
            result = await self._pour(result)
        if result is _ENDED:
            return {"type": "end"}
        return result.frame if isinstance(result, Handoff) else {"type": "result", "value": result}

    async def _on_thread(self, call: Callable[[], Any]) -> Any:
        """A generator stays on its thread, since what it holds, such as a database cursor, may be tied to that."""

        def work() -> Any:
            result = call()
            if not isinstance(result, Iterator):
                return result
            try:
                for item in result:
                    text = self._encode({"type": "item", "value": item})
                    if self._context.cancelled.is_set():
                        break
                    asyncio.run_coroutine_threadsafe(self._send_item(text), self._loop).result()
            finally:
                if inspect.isgenerator(result):
                    result.close()
            return _ENDED

        def guarded() -> Any:
            try:
                return work()
            except StopIteration as error:
                # A future cannot carry this one, and would never settle.
                raise RuntimeError("the handler raised StopIteration") from error

        return await self._loop.run_in_executor(self._threads, copy_context().run, guarded)

    async def _pour(self, items: AsyncIterator[Any]) -> object:
        try:
            async for item in items:
                await self._send_item(self._encode({"type": "item", "value": item}))
        finally:
            if inspect.isasyncgen(items):
                await items.aclose()
        return _ENDED

    async def _send_item(self, text: str) -> None:
        self._link.send(text)
        self._ahead.append(len(text))
        while (len(self._ahead) >= WINDOW or sum(self._ahead) >= WINDOW_SIZE) and not self._context.cancelled.is_set():
            self._room.clear()
            await self._room.wait()
