"""The known crawlers, and what each may fetch."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from . import _native

if TYPE_CHECKING:
    from ._native import _Engine


class Crawler(NamedTuple):
    """A crawler that maycrawl knows. `operator` is empty where it is not known."""

    token: str
    operator: str
    purpose: str
    also_for: str | None
    fallback: str | None
    follows_global: bool
    global_is_a_guess: bool
    obedience: Literal["obeys", "may-ignore", "governs-use"]
    replaced_by: str | None
    is_major: bool
    second_hand: bool


class Access(NamedTuple):
    """What one crawler may do. `group` is the name on the groups that bind it."""

    agent: str
    crawler: Crawler | None
    group: str | None
    line: int | None
    access: Literal["all", "part", "none", "undecided", "not stated"]
    delay: float | None
    preferences: list[str]
    notes: list[str]


def crawlers() -> list[Crawler]:
    """Every known crawler."""
    return [Crawler(**fields) for fields in _native.crawlers()]


def agents(
    robots: _native.Robots | str | bytes,
    urls: Iterable[str | bytes] = (),
    *,
    engine: _Engine = "google",
    purpose: str | None = None,
) -> list[Access]:
    """One row for each known crawler, each other name in the file, and `*`.

    `access` is to `urls`, or with none to the whole site. `purpose` keeps only its crawlers.
    """
    file = robots if isinstance(robots, _native.Robots) else _native.Robots(robots)
    return [
        Access(agent, Crawler(**crawler) if crawler else None, *rest)
        for agent, crawler, *rest in _native.agents(file, urls, engine, purpose)
    ]
