"""The Python agent that python.spec.ts calls."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Annotated, Any, Literal

from agent_reach import Agent, Context, Handoff, ReachError
from pydantic import BaseModel, Field

agent = Agent()


class Unit(Enum):
    CELSIUS = "C"
    FAHRENHEIT = "F"


@dataclass
class Tree:
    name: str
    children: list["Tree"] = field(default_factory=list)


class Line(BaseModel):
    count: int = Field(gt=0)


class Order(BaseModel):
    lines: list[Line]
    note: str | None = None


@agent.provide("py.weather", idempotent=True, timeout=30, version="1.2.0", rate={"calls": 500, "per": 0.5})
def weather(city: Annotated[str, "In any language"], unit: Unit = Unit.CELSIUS, days: int | None = None) -> str:
    """Current weather for a city"""
    return f"{city} {unit.name} {days}"


@agent.provide("py.tree")
def tree(root: Tree) -> Tree:
    return Tree(root.children[0].name, [root])


@agent.provide("py.order")
def order(order: Order) -> Order:
    return Order(lines=[Line(count=sum(line.count for line in order.lines))])


@agent.provide("py.rich")
def rich(data: bytes, at: datetime, pair: tuple[int, float]) -> list[Any]:
    return [list(data), at.year, repr(pair)]


@agent.provide("py.rows")
def rows(count: int, /) -> Iterator[int]:
    # SQLite refuses to be used from a second thread.
    database = sqlite3.connect(":memory:")
    try:
        for number in range(count):
            yield database.execute("SELECT ?", [number]).fetchone()[0]
    finally:
        print(f"rows stopped at {number}", flush=True)


@agent.provide("py.cut", breaker=False)
async def cut(ctx: Context) -> AsyncIterator[str]:
    ctx.progress("starting")
    yield "first"
    raise ValueError("it broke")


@agent.provide("py.fail", breaker=False)
def fail(how: Literal["coded", "nested", "unsendable", "exit", "empty"], /) -> Any:
    if how == "coded":
        raise ReachError("DENIED", "not for you")
    if how == "exit":
        raise SystemExit(1)
    if how == "empty":
        raise StopIteration
    return agent.call("nobody") if how == "nested" else object()


@agent.provide("py.nested")
def nested(ctx: Context) -> dict[str, Any]:
    agent.session().set("by", ctx.caller.name)
    return {"inner": agent.call("ts.context"), "trace": ctx.trace_id, "left": ctx.time_left}


@agent.provide("py.nested.async")
async def nested_async(ctx: Context) -> dict[str, Any]:
    await agent.aio.session().set("by", ctx.caller.name)
    return {"inner": await agent.aio.call("ts.context"), "trace": ctx.trace_id, "left": ctx.time_left}


@agent.provide("py.wait")
def wait(ctx: Context) -> None:
    ctx.progress("waiting")
    ctx.cancelled.wait()
    print("the thread was told", flush=True)


@agent.provide("py.wait.async")
async def wait_async(ctx: Context) -> None:
    ctx.progress("waiting")
    try:
        await asyncio.Event().wait()
    finally:
        print("the coroutine was cancelled", flush=True)


@agent.provide("py.pass")
def pass_on(ctx: Context) -> Handoff:
    return ctx.handoff("ts.echo", "passed")


@agent.provide("py.last")
def last(ctx: Context) -> Any:
    ctx.progress("running")
    return agent.call("ts.gate")


agent.start()
print("Ready", flush=True)
agent.serve()
