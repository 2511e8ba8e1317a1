"""Calls the TypeScript agent of python.spec.ts."""

import asyncio
import logging
import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Any
from unittest import mock

from agent_reach import Agent, AsyncAgent, Context, ReachError


class Plain(unittest.TestCase):
    def setUp(self) -> None:
        self.agent = Agent()
        self.addCleanup(self.agent.close)

    def test_sends_values_and_options(self) -> None:
        self.assertEqual(
            self.agent.call("ts.echo", {"北京": [b"\1\2", date(2030, 1, 2)]}), {"北京": ["AQI=", "2030-01-02"]}
        )
        self.assertEqual(len(self.agent.call("ts.echo", "x" * 20_000_000)), 20_000_000)
        traceparent = f"00-{'a' * 32}-{'b' * 16}-01"
        seen = self.agent.call("ts.context", timeout=20, session="s", traceparent=traceparent, tracestate="rojo=1")
        self.assertEqual((seen["session"], seen["traceId"], seen["tracestate"]), ("s", "a" * 32, "rojo=1"))
        self.assertTrue(1000 < seen["timeLeft"] <= 20_000)
        self.assertEqual(self.agent.ask("echo the input back", 1), 1)
        self.assertEqual([outcome["value"] for outcome in self.agent.fanout("ts.echo", 2)], [2])

    def test_fails_one_call_and_keeps_the_socket(self) -> None:
        for code, input in [("INVALID_INPUT", 2**60), ("INVALID_INPUT", float("nan")), ("TOO_LARGE", "x" * (64 << 20))]:
            with self.assertRaises(ReachError) as raised:
                self.agent.call("ts.echo", input)
            self.assertEqual(raised.exception.code, code)
        with self.assertRaisesRegex(ReachError, 'NO_PROVIDER.*Did you mean "ts.echo"'):
            self.agent.call("ts.ecoh")

    def test_serves_many_threads(self) -> None:
        with ThreadPoolExecutor(8) as threads:
            self.assertEqual(list(threads.map(lambda n: self.agent.call("ts.echo", n), range(200))), list(range(200)))

    def test_streams_and_cancels_when_the_loop_is_left(self) -> None:
        progress: list[Any] = []
        self.assertEqual(list(self.agent.stream("ts.count", 500, on_progress=progress.append)), list(range(500)))
        self.assertEqual(progress, ["counting"])
        with self.agent.subscribe("count.stopped") as stops:
            for _ in self.agent.stream("ts.count", 10**9):
                break
            self.assertEqual(next(stops).sender.name, "typescript")

    def test_runs_a_task(self) -> None:
        task = self.agent.submit("ts.echo", 7, key=f"key-{os.getpid()}")
        self.assertEqual([event["type"] for event in task.events()][-1], "succeeded")
        self.assertEqual((self.agent.task(task.id).result(), task.state()), (7, "succeeded"))

    def test_joins_as_an_agent_of_its_own_and_logs_no_secret(self) -> None:
        invite = os.environ["INVITE"]
        with self.assertLogs(level="DEBUG") as logs, Agent("guest", invite=invite) as guest:
            logging.debug("so that there is a line")
            self.assertEqual(guest.call("ts.context")["caller"], "guest")
        self.assertNotRegex("".join(logs.output), f"Bearer|{invite[:20]}")

    def test_says_what_is_wrong_with_its_settings(self) -> None:
        with self.assertRaisesRegex(ReachError, "DENIED.*refused the token"), Agent(token="wrong"):
            pass
        with self.assertRaisesRegex(ReachError, "needs an invite"), Agent("guest"):
            pass
        elsewhere = mock.patch.dict(os.environ, REACH_HOME=os.devnull)
        with elsewhere, self.assertRaisesRegex(ReachError, "no gateway runs under"), Agent(connect_timeout=0.5):
            pass

    def test_refuses_a_capability_that_cannot_be(self) -> None:
        def odd(socket: unittest.TestCase) -> None: ...

        with self.assertRaisesRegex(ReachError, "no JSON Schema is known"):
            self.agent.provide("odd")(odd)
        self.agent.start()
        with self.assertRaisesRegex(ReachError, "concurrency"):
            self.agent.provide("odd", concurrency=-1)(lambda: 1)
        self.agent.provide("odd")(lambda: 1)
        self.assertEqual(self.agent.call("odd"), 1)
        self.agent.withdraw("odd")
        self.assertEqual(self.agent.find("odd"), [])


class Async(unittest.IsolatedAsyncioTestCase):
    async def test_provides_and_calls_at_once(self) -> None:
        async with AsyncAgent() as agent:

            @agent.provide("py.double")
            async def double(number: int) -> int:
                return 2 * number

            await agent.start()
            results = await asyncio.gather(*(agent.call("py.double", {"number": n}) for n in range(200)))
            self.assertEqual(results, list(range(0, 400, 2)))
            self.assertEqual([item async for item in agent.stream("ts.count", 3)], [0, 1, 2])
        with self.assertRaisesRegex(ReachError, "STOPPED"):
            await agent.call("ts.echo")

    async def test_cancelling_the_caller_reaches_the_handlers_below(self) -> None:
        agent, started, stopped = AsyncAgent(), asyncio.Event(), asyncio.Event()

        @agent.provide("py.outer")
        def outer(ctx: Context) -> Any:
            return ctx.handoff("py.inner")

        @agent.provide("py.inner")
        async def inner() -> None:
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                stopped.set()

        async with agent:
            call = asyncio.create_task(agent.call("py.outer"))
            await started.wait()
            call.cancel()
            await stopped.wait()


if __name__ == "__main__":
    unittest.main()
