"""Finds the gateway on this host, and its token."""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ._errors import CallFailed

DEFAULT_URL = "http://127.0.0.1:8502"


def variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _home() -> Path:
    if home := variable("REACH_HOME"):
        return Path(home)
    fallback = Path.home() / ("Library/Application Support" if sys.platform == "darwin" else ".local/state")
    return Path(variable("XDG_STATE_HOME") or variable("LOCALAPPDATA") or fallback) / "agent-reach"


def _read(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) and found.get("version") == 1 else {}


def _is_alive(pid: int) -> bool:
    try:
        # On Windows this would end the process.
        if os.name != "nt":
            os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def locate(url: str | None, token: str | None) -> tuple[str, str]:
    """A token that is found on disk is sent to no host but its own gateway's, or this one."""
    url, token = url or variable("REACH_GATEWAY_URL"), token or variable("REACH_GATEWAY_TOKEN")
    if url is not None and not re.match(r"(http|ws)s?://[^/@?#]+(/[^?#]*)?$", url):
        raise CallFailed("INVALID_CONFIG", f"the gateway's URL must be one such as {DEFAULT_URL}.")
    if url is None or token is None:
        notices = [found for path in (_home() / "gateways").glob("*.json") if (found := _read(path))]
        for notice in sorted(notices, key=lambda found: -found["started"]):
            if _is_alive(notice["pid"]) and (url is None or url.rstrip("/") == notice["url"]):
                url, token = notice["url"], token or notice["token"]
                break
    if url is None and token is None:
        advice = "Start one with `reach gateway`, or set REACH_GATEWAY_URL and REACH_GATEWAY_TOKEN."
        raise CallFailed("UNREACHABLE", f"no gateway runs under {_home()}. {advice}", True)
    url = url or DEFAULT_URL
    if token is None and urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1"):
        token = _read(_home() / "gateway-token.json").get("token")
    if token is None or not re.fullmatch(r"[\w.~+/=-]+", token.strip(), re.ASCII):
        advice = "Set REACH_GATEWAY_TOKEN to what `reach gateway token` prints there."
        raise CallFailed("INVALID_CONFIG", f"the gateway at {url} needs a token. {advice}")
    return url.rstrip("/"), token.strip()
