from __future__ import annotations

import asyncio
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from ssl import SSLContext

from ._dial import dial
from ._errors import CallFailed, ReachError
from ._link import Frame, Link, log
from ._locate import locate, variable
from ._serving import Server

FIRST_WAIT = 0.05
LONGEST_WAIT = 2.0


@dataclass
class Settings:
    url: str | None
    token: str | Callable[[], str] | None = field(repr=False)
    name: str | None
    invite: str | None = field(repr=False)
    ssl: SSLContext | None
    connect_timeout: float


class Connection:
    """Keeps a link to the gateway, and provides everything again on each new one."""

    def __init__(self, settings: Settings, server: Server) -> None:
        self.settings = settings
        self.is_closed = False
        self._server = server
        self._link: Link | None = None
        self._failure: ReachError | None = None
        self._news = asyncio.Event()
        self._keeping: asyncio.Task[None] | None = None

    @property
    def is_started(self) -> bool:
        return self._keeping is not None

    @property
    def current(self) -> Link | None:
        return self._link if self._link is not None and self._link.is_open else None

    async def link(self, patience: float | None = None) -> Link:
        """Waits for a link, unless the gateway refuses this client, which waiting would not mend."""
        if (link := self.current) is not None:
            return link
        if self._keeping is None and not self.is_closed:
            self._keeping = asyncio.create_task(self._keep())
        limit = self.settings.connect_timeout
        try:
            return await asyncio.wait_for(self._next_link(), limit if patience is None else min(limit, patience))
        except asyncio.TimeoutError:
            reason = "the gateway did not answer in time." if self._failure is None else self._failure.message
            raise CallFailed("UNREACHABLE", reason, True) from None

    async def close(self) -> None:
        self.is_closed = True
        self._announce()
        if self._keeping is not None:
            self._keeping.cancel()
            await asyncio.wait([self._keeping])

    async def _next_link(self) -> Link:
        while not self.is_closed:
            if (link := self.current) is not None:
                return link
            await self._news.wait()
            if self._failure is not None and not self._failure.retryable:
                raise CallFailed(self._failure.code, self._failure.message)
        raise CallFailed("STOPPED", "this agent has been closed.")

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def _keep(self) -> None:
        wait = FIRST_WAIT
        while True:
            try:
                await self._use_link()
                wait = FIRST_WAIT
            except Exception as error:
                failure = error if isinstance(error, ReachError) else CallFailed("INVALID_CONFIG", repr(error))
                if self._link is not None and str(failure) != str(self._failure):
                    log.warning("cannot reconnect yet: %s", failure)
                # A gateway that is stopping will have a successor.
                failure.retryable = failure.retryable or failure.code == "STOPPED"
                self._failure = failure
                self._announce()
            await asyncio.sleep(wait * random.uniform(0.5, 1))
            wait = min(2 * wait, LONGEST_WAIT)

    async def _use_link(self) -> None:
        settings = self.settings
        url, token = locate(settings.url, settings.token() if callable(settings.token) else settings.token)
        link = Link(await dial(url, token, settings.ssl), self._server.take)
        try:
            await link.hello
            if settings.name is not None:
                invite = settings.invite or variable("REACH_INVITE") or ""
                join: Frame = {"type": "join", "name": settings.name, "invite": invite}
                await link.request(join).result()
            is_again, self._link, self._failure = self._link is not None, link, None
            self._announce()
            while link.is_open:
                is_whole = await self._server.offer_quietly(link, complain=is_again)
                await asyncio.wait([link.ended], timeout=None if is_whole else LONGEST_WAIT)
            log.warning("the gateway %s. Reconnecting.", link.why_closed)
        finally:
            await link.close()
            self._server.drop(link)
