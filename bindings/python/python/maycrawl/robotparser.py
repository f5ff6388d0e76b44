"""A drop-in for `urllib.robotparser`, on the `polite` engine."""

import time
import urllib.error
import urllib.request
from collections.abc import Iterable
from urllib.parse import urlsplit
from urllib.robotparser import RequestRate

from ._native import DropIn, Site, join_lines

__all__ = ["RequestRate", "RobotFileParser"]

# Exceeds the encoded size of the 512,000 bytes that are parsed, compressed or not.
_BYTES_TO_READ = 600_000


class RobotFileParser(DropIn):
    """Reads, parses and answers questions about one robots.txt, as the standard class does.

    `can_fetch(useragent, url)` is inherited, and returns False until a file has been read.
    """

    allow_all = False
    disallow_all = False
    last_checked: float = 0
    url = host = path = ""
    _body = b""

    def __init__(self, url: str = "") -> None:
        if url:
            self.set_url(url)

    def __setattr__(self, name: str, value: object) -> None:
        """Updates `can_fetch` when a caller sets `allow_all`, `disallow_all` or `last_checked`."""
        super().__setattr__(name, value)
        if name in ("allow_all", "disallow_all", "last_checked"):
            if self.disallow_all or self.allow_all:
                self._fix_answer(not self.disallow_all)
            else:
                self._fix_answer(None if self.last_checked else False)

    def mtime(self) -> float:
        """Returns the Unix time of the last `read` or `parse`."""
        return self.last_checked

    def modified(self) -> None:
        """Sets `last_checked` to the current time."""
        self.last_checked = time.time()

    def set_url(self, url: str) -> None:
        """Sets the URL of the robots.txt."""
        self.url = url
        self.host, self.path = urlsplit(url)[1:3]

    def read(self) -> None:
        """Fetches the file through `urllib`, with its openers and proxies, and no SSRF filter.

        A 401, 403, 429, 5xx, bot wall or undecodable body disallows everything. Any other 4xx
        allows everything.
        """
        try:
            with urllib.request.urlopen(self.url) as response:
                body = response.read(_BYTES_TO_READ)
                if len(body) < _BYTES_TO_READ:
                    # Only a read to the end raises if the response is truncated.
                    body += response.read()
                # A `file:` URL has no status.
                site = Site.from_response(response.status or 200, body, response.headers)
        except urllib.error.HTTPError as error:
            error.close()
            site = Site.from_response(error.code, b"", error.headers)
        self._body = site.evidence["body"]
        self._load(site)
        self.allow_all = self._allows_whole_site() is True
        self.disallow_all = self._allows_whole_site() is False
        self.modified()

    def parse(self, lines: Iterable[str]) -> None:
        """Parses the lines of a file, with or without line endings, appending to earlier input."""
        self._body = join_lines(self._body, lines)
        self._load(self._body)
        self.modified()

    def crawl_delay(self, useragent: str) -> int | float | None:
        """The agent's Crawl-delay: an int unless it has a fraction."""
        delay = self._crawl_delay(useragent)
        return int(delay) if delay is not None and delay.is_integer() else delay

    def request_rate(self, useragent: str) -> RequestRate | None:
        """The agent's first Request-rate."""
        rate = self._request_rate(useragent)
        return RequestRate(*rate) if rate else None

    def site_maps(self) -> list[str] | None:
        """The sitemaps, or None if there are none."""
        return self._sitemaps() or None
