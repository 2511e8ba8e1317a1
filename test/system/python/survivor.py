"""Outlives its gateway."""

from agent_reach import Agent, ReachError

with Agent() as agent:
    agent.provide("py.alive")(lambda: True)
    task = agent.submit("ts.later")
    news = agent.subscribe("news", on_missed=lambda missed: print(missed["reason"], flush=True))
    try:
        agent.call("ts.held")
    except ReachError as error:
        print(error.code, flush=True)
    print(task.result(), flush=True)
    print(next(news).data, flush=True)
