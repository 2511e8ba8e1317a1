from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor

from ._errors import LinkLost, ReachError
from ._link import Frame, Link, log
from ._offer import Offer
from ._run import Run

#: Plain functions each take one while they run. More calls wait for one.
MAX_THREADS = 256


class Server:
    """What this program provides, and the calls to it that are running."""

    def __init__(self) -> None:
        self._offers: dict[str, Offer] = {}
        #: A call may be on its way when its capability is withdrawn.
        self._withdrawn: dict[str, Offer] = {}
        self._offered: dict[tuple[Link, str], asyncio.Task[object]] = {}
        self._runs: dict[tuple[Link, int], Run] = {}
        self._threads = ThreadPoolExecutor(MAX_THREADS, "agent-reach-handler")

    def add(self, offer: Offer) -> None:
        if offer.name in self._offers:
            raise ReachError("INVALID_CONFIG", f'this agent already provides "{offer.name}". Withdraw that first.')
        self._offers[offer.name] = offer

    async def offer(self, link: Link) -> None:
        """Resolves once all can be found. One that the gateway refuses is dropped, and raised."""
        for name, error in await self._offer_all(link):
            if not error.retryable and error.code != "STOPPED":
                self._offers.pop(name, None)
            raise error

    async def offer_quietly(self, link: Link, complain: bool) -> bool:
        """Returns whether all can be found."""
        failures = await self._offer_all(link)
        for name, error in failures:
            if complain and not isinstance(error, LinkLost):
                log.error('cannot provide "%s": %s', name, error)
        return not failures

    async def withdraw(self, link: Link | None, name: str) -> None:
        if offer := self._offers.pop(name, None):
            self._withdrawn[name] = offer
        if link is not None and self._offered.pop((link, name), None) is not None:
            await link.request({"type": "withdraw", "capability": name}).result()

    async def stop(self, link: Link | None, grace: float) -> None:
        async def finish() -> None:
            await asyncio.gather(*(self.withdraw(link, name) for name in list(self._offers)), return_exceptions=True)
            while running := [run.task for run in self._runs.values()]:
                await asyncio.wait(running)

        _, unfinished = await asyncio.wait([asyncio.create_task(finish())], timeout=grace)
        for task in unfinished:
            task.cancel()
        self._threads.shutdown(wait=False)

    def take(self, link: Link, frame: Frame) -> None:
        key = (link, frame["run"])
        if frame["type"] == "run":
            name = frame["capability"]
            run = self._runs[key] = Run(link, frame, self._offers.get(name) or self._withdrawn[name], self._threads)
            run.task.add_done_callback(lambda _: self._runs.pop(key))
        elif key in self._runs and frame["type"] == "more":
            self._runs[key].more(frame["count"])
        elif key in self._runs:
            self._runs[key].cancel()

    def drop(self, link: Link) -> None:
        self._offered = {key: task for key, task in self._offered.items() if key[0] is not link}
        for (owner, _), run in self._runs.items():
            if owner is link:
                run.cancel()

    async def _offer_all(self, link: Link) -> list[tuple[str, ReachError]]:
        async def provide(offer: Offer) -> object:
            try:
                await link.request({"type": "provide", "capability": offer.name, "options": offer.options}).result()
            except ReachError as error:
                self._offered.pop((link, offer.name), None)
                return error
            return None

        for name, offer in list(self._offers.items()):
            if (link, name) not in self._offered:
                self._offered[link, name] = asyncio.create_task(provide(offer))
        tasks = {name: task for (owner, name), task in self._offered.items() if owner is link}
        outcomes = [(name, await asyncio.shield(task)) for name, task in tasks.items()]
        return [(name, outcome) for name, outcome in outcomes if isinstance(outcome, ReachError)]
