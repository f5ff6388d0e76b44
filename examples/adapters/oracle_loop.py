"""The oracle protocol, for the Python adapters."""

import base64
import json
import sys
from collections.abc import Callable


def serve(allows: Callable[[bytes, list[str], str], bool]) -> None:
    """Answers each request with `allows(body, agents, url)`."""
    for line in sys.stdin.buffer:
        request = json.loads(line)
        text = request.get("robots")
        body = base64.b64decode(request["robots_base64"]) if text is None else text.encode()
        allowed = [allows(body, request["agents"], url) for url in request["urls"]]
        print(json.dumps({"id": request.get("id"), "allowed": allowed}), flush=True)
