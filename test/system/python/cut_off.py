"""Loses its connection in the middle of each request."""

from collections.abc import Callable

from agent_reach import Agent, ReachError

with Agent() as agent:
    session = agent.session("chat")
    verbs: list[Callable[[], object]] = [
        lambda: session.get("name"),
        session.state,
        session.events,
        lambda: session.set("name", "Ann"),
    ]
    for verb in verbs:
        try:
            verb()
        except ReachError as error:
            print(error.code, error.retryable)
