"""What must stay allowed and disallowed."""

from typing import Literal, NamedTuple

from . import _native


class Outcome(NamedTuple):
    """One URL or shape, for one agent. Unless it is met, `url` is a path that shows why."""

    shape: str
    agent: str
    engine: str
    expected: Literal["allowed", "disallowed"]
    status: Literal["met", "unmet", "undecided"]
    url: str | None
    line: int | None
    rule: str | None
    detail: str | None


def test(robots: _native.Robots | str | bytes, expectations: str) -> list[Outcome]:
    """Proves the `[[expect]]` tables of a TOML text. A text that is none raises `SettingError`."""
    file = robots if isinstance(robots, _native.Robots) else _native.Robots(robots)
    return [Outcome(**fields) for fields in _native.test(file, expectations)]


# pytest would take it for a test in any module that imports it.
test.__test__ = False  # type: ignore[attr-defined]
