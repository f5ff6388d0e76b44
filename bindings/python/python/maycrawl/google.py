"""Google's matcher and parser, quirks and all, on untouched input.

The matcher expects a bare name and an encoded URL, and answers wrongly, in silence, when it gets
anything else. `maycrawl.Robots` prepares both for you.
"""

from collections.abc import Sequence
from typing import NamedTuple

from . import _native
from ._native import exact_rules as rules

__all__ = ["LineMetadata", "Matcher", "RobotsParseHandler", "parse_robotstxt", "rules"]


class Matcher:
    """Checks one URL against one body, and remembers how the last check went."""

    _last = (True, 0, False, False)
    is_valid_user_agent_to_obey = staticmethod(_native.is_valid_user_agent_to_obey)

    def allowed_by_robots(
        self, body: str | bytes, agents: Sequence[str | bytes], url: str | bytes
    ) -> bool:
        """Whether `url` is allowed once the groups that name any of `agents` are merged."""
        self._last = _native.exact_answer(body, agents, url)
        return self._last[0]

    def one_agent_allowed_by_robots(
        self, body: str | bytes, agent: str | bytes, url: str | bytes
    ) -> bool:
        """Whether `url` is allowed for one agent."""
        return self.allowed_by_robots(body, [agent], url)

    def disallow(self) -> bool:
        """Whether the last URL was disallowed."""
        return not self._last[0]

    def matching_line(self) -> int:
        """The line of the rule that decided the last URL, or 0."""
        return self._last[1]

    def disallow_ignore_global(self) -> bool:
        """Whether the groups that name the agent, taken alone, disallowed the last URL."""
        return self._last[2]

    def ever_seen_specific_agent(self) -> bool:
        """Whether any group of the last body named the agent."""
        return self._last[3]


class LineMetadata(NamedTuple):
    """What the parser noticed about a line."""

    is_empty: bool
    has_comment: bool
    is_comment: bool
    has_directive: bool
    is_acceptable_typo: bool
    is_line_too_long: bool
    is_missing_colon_separator: bool


class RobotsParseHandler:
    """Override what you need. Bytes that are not UTF-8 arrive as `surrogateescape` gives them."""

    def handle_robots_start(self) -> None:
        """Called first."""

    def handle_robots_end(self) -> None:
        """Called last."""

    def handle_user_agent(self, line: int, value: str) -> None:
        """A user-agent line, with its whole value."""

    def handle_allow(self, line: int, value: str) -> None:
        """An allow line, with its escaped pattern."""

    def handle_disallow(self, line: int, value: str) -> None:
        """A disallow line, with its escaped pattern."""

    def handle_sitemap(self, line: int, value: str) -> None:
        """A sitemap line."""

    def handle_unknown_action(self, line: int, action: str, value: str) -> None:
        """A line with any other key, with its escaped value."""

    def report_line_metadata(self, line: int, metadata: LineMetadata) -> None:
        """Called for every line, after its directive."""


def parse_robotstxt(body: str | bytes, handler: RobotsParseHandler) -> None:
    """Parses a body and reports each line to `handler`."""
    known = {
        1: handler.handle_user_agent,
        2: handler.handle_allow,
        3: handler.handle_disallow,
        4: handler.handle_sitemap,
    }
    handler.handle_robots_start()
    for line, directive, flags in _native.parse_events(body):
        if directive:
            key, value = (text.decode(errors="surrogateescape") for text in directive[1:])
            if directive[0] in known:
                known[directive[0]](line, value)
            else:
                handler.handle_unknown_action(line, key, value)
        handler.report_line_metadata(line, LineMetadata._make(flags))
    handler.handle_robots_end()
