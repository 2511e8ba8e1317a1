from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Generator
from contextlib import suppress
from ssl import SSLContext
from typing import TYPE_CHECKING, Any

from ._async import AsyncAgent, Handler
from ._errors import CallFailed
from ._loop_thread import LoopThread
from ._sync_handles import Session, Subscription, Task

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import BroadcastOptions, CallOptions, FanoutOptions, FindOptions, ProvideOptions, SubmitOptions


class Agent:
    """`AsyncAgent` for code that is not async. Any thread may use it, and its `async def` handlers use `aio`."""

    def __init__(
        self,
        name: str | None = None,
        *,
        invite: str | None = None,
        url: str | None = None,
        token: str | Callable[[], str] | None = None,
        ssl: SSLContext | None = None,
        connect_timeout: float = 5,
    ) -> None:
        self.aio = AsyncAgent(name, invite=invite, url=url, token=token, ssl=ssl, connect_timeout=connect_timeout)
        self._loop = LoopThread()

    def provide(self, capability: str, **options: Unpack[ProvideOptions]) -> Callable[[Handler], Handler]:
        """Makes a function a capability, described by its docstring and hints: now, if connected, or else later."""

        def decorate(handler: Handler) -> Handler:
            self.aio._add(capability, handler, options)
            if self.aio._connection.is_started:
                self.start()
            return handler

        return decorate

    def withdraw(self, capability: str) -> None:
        self._loop.wait(self.aio.withdraw(capability))

    def start(self) -> None:
        """Connects, and returns once others can find all that is provided so far."""
        self._loop.wait(self.aio.start())

    def serve(self) -> None:
        """Waits for the gateway, however long, and serves until Ctrl-C, SIGTERM or `close`."""
        is_main = threading.current_thread() is threading.main_thread()
        before = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
        try:
            with suppress(KeyboardInterrupt):
                self._loop.wait(self.aio._serve())
        except CallFailed:
            if not self._loop.is_stopped:
                raise
        finally:
            if is_main:
                signal.signal(signal.SIGTERM, before)
            self.close()

    def close(self, grace: float = 10) -> None:
        """Withdraws everything, gives running handlers `grace` seconds, and disconnects."""
        # Another thread may have closed it first.
        with suppress(CallFailed):
            self._loop.wait(self.aio.close(grace))
        self._loop.stop()

    def __enter__(self) -> Agent:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, capability: str, input: Any = None, **options: Unpack[CallOptions]) -> Any:
        """The handler's result; for a generator, its items as a list."""
        return self._loop.wait(self.aio.call(capability, input, **options))

    def stream(self, capability: str, input: Any = None, **options: Unpack[CallOptions]) -> Generator[Any, None, None]:
        """What the handler yields. Leaving the loop cancels the call."""
        return self._loop.iterate(self.aio.stream(capability, input, **options))

    def fanout(
        self, capability: str, input: Any = None, **options: Unpack[FanoutOptions]
    ) -> Generator[dict[str, Any], None, None]:
        """Calls every provider, and yields each outcome: `provider`, `ok`, and `value` or `error`."""
        return self._loop.iterate(self.aio.fanout(capability, input, **options))

    def notify(self, capability: str, input: Any = None, **options: Unpack[CallOptions]) -> None:
        """Returns once a provider has accepted it."""
        self._loop.wait(self.aio.notify(capability, input, **options))

    def ask(self, text: str, input: Any = None, **options: Unpack[CallOptions]) -> Any:
        """Calls the capability that a text means."""
        return self._loop.wait(self.aio.ask(text, input, **options))

    def match(self, text: str, *, tenant: str | None = None) -> list[dict[str, Any]]:
        return self._loop.wait(self.aio.match(text, tenant=tenant))

    def find(self, capability: str, **options: Unpack[FindOptions]) -> list[dict[str, Any]]:
        return self._loop.wait(self.aio.find(capability, **options))

    def capabilities(self, *, tenant: str | None = None) -> list[dict[str, Any]]:
        return self._loop.wait(self.aio.capabilities(tenant=tenant))

    def submit(self, capability: str, input: Any = None, **options: Unpack[SubmitOptions]) -> Task:
        """Returns once the task is on the gateway's disk."""
        return Task(self._loop.wait(self.aio.submit(capability, input, **options)), self._loop)

    def task(self, id: str) -> Task:
        return Task(self._loop.wait(self.aio.task(id)), self._loop)

    def session(self, id: str | None = None) -> Session:
        """With no id, the session of the call that is being served."""
        return Session(self.aio.session(id), self._loop)

    def publish(self, topic: str, data: Any = None) -> None:
        self._loop.wait(self.aio.publish(topic, data))

    def broadcast(self, topic: str, data: Any = None, **options: Unpack[BroadcastOptions]) -> dict[str, Any]:
        """Publishes, and returns the names of those who `confirmed` and of those who are `missing`."""
        return self._loop.wait(self.aio.broadcast(topic, data, **options))

    def subscribe(self, pattern: str, *, on_missed: Callable[[dict[str, Any]], object] | None = None) -> Subscription:
        """Returns once messages will arrive."""
        return Subscription(self._loop.wait(self.aio.subscribe(pattern, on_missed=on_missed)), self._loop)
