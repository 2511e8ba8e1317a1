from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Callable
from ssl import SSLContext
from typing import TYPE_CHECKING, Any, TypeVar

from ._connection import Connection, Settings
from ._errors import ReachError
from ._handles import AsyncSession, AsyncSubscription, AsyncTask
from ._link import Frame, log
from ._offer import Offer
from ._requests import Requests
from ._serving import Server

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import BroadcastOptions, CallOptions, FanoutOptions, FindOptions, ProvideOptions, SubmitOptions

Handler = TypeVar("Handler", bound=Callable[..., Any])


def _about(type: str, capability: str, input: Any) -> Frame:
    return {"type": type, "capability": capability, "input": input}


class AsyncAgent:
    """A program's place on the network, through a gateway. It connects when it is first used.

    With no `url` and `token` it takes REACH_GATEWAY_URL and REACH_GATEWAY_TOKEN, or else finds the gateway on this
    host. With a `name` and an `invite` (or REACH_INVITE) it is an agent of its own, and else it acts as the gateway's.
    """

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
        if name is None and invite is not None:
            raise ReachError("INVALID_CONFIG", "an agent that joins with an invite needs a name too.")
        self._server = Server()
        self._connection = Connection(Settings(url, token, name, invite, ssl, connect_timeout), self._server)
        self._requests = Requests(self._connection)
        self._closed = asyncio.Event()
        self._offering: set[asyncio.Task[bool]] = set()

    def provide(self, capability: str, **options: Unpack[ProvideOptions]) -> Callable[[Handler], Handler]:
        """Makes a function a capability, described by its docstring and hints. `start` waits until it is found."""

        def decorate(handler: Handler) -> Handler:
            self._add(capability, handler, options)
            if (link := self._connection.current) is not None:
                offering = asyncio.create_task(self._server.offer_quietly(link, complain=True))
                self._offering.add(offering)
                offering.add_done_callback(self._offering.discard)
            return handler

        return decorate

    def _add(self, capability: str, handler: Callable[..., Any], options: ProvideOptions) -> None:
        self._server.add(Offer(capability, handler, options))

    async def withdraw(self, capability: str) -> None:
        await self._server.withdraw(self._connection.current, capability)

    async def start(self) -> None:
        """Connects, and returns once others can find all that is provided so far."""
        await self._server.offer(await self._connection.link())

    async def serve(self) -> None:
        """Waits for the gateway, however long, and serves until it is cancelled or closed."""
        try:
            await self._serve()
        finally:
            await self.close()

    async def _serve(self) -> None:
        while not self._connection.is_closed:
            try:
                await self.start()
                await self._closed.wait()
            except ReachError as error:
                if not error.retryable and error.code != "STOPPED":
                    raise
                log.warning("waiting for the gateway: %s", error)
                await asyncio.sleep(0.1)

    async def close(self, grace: float = 10) -> None:
        """Withdraws everything, gives running handlers `grace` seconds, and disconnects."""
        await self._server.stop(self._connection.current, grace)
        await self._connection.close()
        self._closed.set()

    async def __aenter__(self) -> AsyncAgent:
        try:
            await self.start()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def call(self, capability: str, input: Any = None, **options: Unpack[CallOptions]) -> Any:
        """The handler's result; for a generator, its items as a list."""
        return await self._requests.result(_about("call", capability, input), options)

    def stream(self, capability: str, input: Any = None, **options: Unpack[CallOptions]) -> AsyncGenerator[Any, None]:
        """What the handler yields. Closing it cancels the call."""
        return self._requests.items(_about("stream", capability, input), options)

    def fanout(
        self, capability: str, input: Any = None, **options: Unpack[FanoutOptions]
    ) -> AsyncGenerator[dict[str, Any], None]:
        """Calls every provider, and yields each outcome: `provider`, `ok`, and `value` or `error`."""
        return self._requests.items(_about("fanout", capability, input), options)

    async def notify(self, capability: str, input: Any = None, **options: Unpack[CallOptions]) -> None:
        """Returns once a provider has accepted it."""
        await self._requests.result(_about("notify", capability, input), options)

    async def ask(self, text: str, input: Any = None, **options: Unpack[CallOptions]) -> Any:
        """Calls the capability that a text means."""
        return await self._requests.result({"type": "ask", "text": text, "input": input}, options)

    async def match(self, text: str, *, tenant: str | None = None) -> list[dict[str, Any]]:
        return list(await self._requests.result({"type": "match", "text": text}, {"tenant": tenant}))

    async def find(self, capability: str, **options: Unpack[FindOptions]) -> list[dict[str, Any]]:
        return list(await self._requests.result({"type": "find", "capability": capability}, options))

    async def capabilities(self, *, tenant: str | None = None) -> list[dict[str, Any]]:
        return list(await self._requests.result({"type": "capabilities"}, {"tenant": tenant}))

    async def submit(self, capability: str, input: Any = None, **options: Unpack[SubmitOptions]) -> AsyncTask:
        """Returns once the task is on the gateway's disk."""
        return AsyncTask(self._requests, await self._requests.result(_about("submit", capability, input), options))

    async def task(self, id: str) -> AsyncTask:
        return AsyncTask(self._requests, await self._requests.result({"type": "task", "task": id}))

    def session(self, id: str | None = None) -> AsyncSession:
        """With no id, the session of the call that is being served."""
        return AsyncSession(self._requests, id)

    async def publish(self, topic: str, data: Any = None) -> None:
        await self._requests.result({"type": "publish", "topic": topic, "value": data})

    async def broadcast(self, topic: str, data: Any = None, **options: Unpack[BroadcastOptions]) -> dict[str, Any]:
        """Publishes, and returns the names of those who `confirmed` and of those who are `missing`."""
        return dict(await self._requests.result({"type": "broadcast", "topic": topic, "value": data}, options))

    async def subscribe(
        self, pattern: str, *, on_missed: Callable[[dict[str, Any]], object] | None = None
    ) -> AsyncSubscription:
        """Returns once messages will arrive."""
        subscription = AsyncSubscription(self._requests, pattern, on_missed)
        await subscription._open()
        return subscription
