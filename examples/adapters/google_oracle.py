"""maycrawl conform -- python3 examples/adapters/google_oracle.py"""

from jwm.robotstxt.googlebot import RobotsMatcher
from oracle_loop import serve


def allows(body: bytes, agents: list[str], url: str) -> bool:
    return bool(RobotsMatcher().AllowedByRobots(body, agents, url))


serve(allows)
