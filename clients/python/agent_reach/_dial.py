"""Opens the socket, with any release of websockets from 10.4 on."""

import asyncio
import inspect
import logging
from ssl import SSLContext
from typing import Any

import websockets
from websockets.exceptions import WebSocketException

from ._errors import CallFailed

# Its debugging lines would hold the token and the invite.
_QUIET = logging.getLogger("agent_reach.socket")
_QUIET.setLevel(logging.INFO)

_REFUSALS = {
    401: ("DENIED", "refused the token. `reach gateway token` prints the right one"),
    403: ("DENIED", 'does not answer to that host. Add it to "hosts" in its settings'),
    404: ("INVALID_CONFIG", "has no WebSocket door there"),
}


async def dial(url: str, token: str, ssl: SSLContext | None) -> Any:
    connect: Any = websockets.connect
    known = inspect.signature(connect.__init__).parameters
    options: dict[str, Any] = {
        "additional_headers" if "additional_headers" in known else "extra_headers": {"Authorization": f"Bearer {token}"}
    }
    if "proxy" in known:
        options["proxy"] = None
    if ssl is not None:
        options["ssl"] = ssl
    address = f"ws{url[4:]}" if url.startswith("http") else url
    try:
        return await connect(
            f"{address}/v1/ws", max_size=None, compression=None, ping_timeout=60, logger=_QUIET, **options
        )
    except (OSError, EOFError, asyncio.TimeoutError, WebSocketException) as error:
        status = getattr(getattr(error, "response", error), "status_code", 0)
        code, problem = _REFUSALS.get(status, ("UNREACHABLE", f"did not answer: {error}. Is `reach gateway` running"))
        end = "?" if code == "UNREACHABLE" else "."
        raise CallFailed(code, f"the gateway at {url} {problem}{end}", code == "UNREACHABLE") from None
