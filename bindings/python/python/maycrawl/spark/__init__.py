"""Decides Spark tables of URLs, against an archive or against a table of robots.txt bodies."""

from ._archives import build_archive, decide_as_of, filter_as_of
from ._bodies import decide

__all__ = ["build_archive", "decide", "decide_as_of", "filter_as_of"]
