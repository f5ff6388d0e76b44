"""maycrawl conform -- python3 examples/adapters/urllib_oracle.py"""

from urllib.robotparser import RobotFileParser

from oracle_loop import serve


def allows(body: bytes, agents: list[str], url: str) -> bool:
    parser = RobotFileParser()
    parser.parse(body.decode(errors="replace").splitlines())
    return parser.can_fetch(agents[0], url)


serve(allows)
