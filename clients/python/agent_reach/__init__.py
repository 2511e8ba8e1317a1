"""Call and provide Agent-Reach capabilities, through a gateway."""

from ._async import AsyncAgent
from ._context import Caller, Context, Handoff
from ._errors import ReachError
from ._handles import AsyncSession, AsyncSubscription, AsyncTask, Message
from ._sync import Agent
from ._sync_handles import Session, Subscription, Task

__all__ = [
    "Agent",
    "AsyncAgent",
    "AsyncSession",
    "AsyncSubscription",
    "AsyncTask",
    "Caller",
    "Context",
    "Handoff",
    "Message",
    "ReachError",
    "Session",
    "Subscription",
    "Task",
]
