"""maycrawl conform -- python3 examples/adapters/protego_oracle.py"""

from oracle_loop import serve
from protego import Protego


def allows(body: bytes, agents: list[str], url: str) -> bool:
    return Protego.parse(body.decode(errors="replace")).can_fetch(url, agents[0])


serve(allows)
