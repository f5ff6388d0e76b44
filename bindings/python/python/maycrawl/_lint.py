"""Problems in a file."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from . import _native


class Diagnostic(NamedTuple):
    """One problem. All its text is safe to show.

    `edit` is the fix or the suggestion: the span of bytes to replace, and the text to put there.
    """

    code: str
    severity: Literal["info", "warning", "error"]
    line: int | None
    message: str
    help: str
    text: str
    span: tuple[int, int] | None
    fixable: bool
    edit: tuple[int, int, str] | None


class LintReport(NamedTuple):
    """The problems in a file. `fixed` is the body with the fixes that change no verdict."""

    status: str
    diagnostics: list[Diagnostic]
    fixed: bytes


def lint(body: str | bytes, ignore: Iterable[str] = ()) -> LintReport:
    """Checks a body. The codes in `ignore` are neither reported nor fixed."""
    status, findings, fixed = _native.lint(body, [ignore] if isinstance(ignore, str) else [*ignore])
    return LintReport(status, [*map(Diagnostic._make, findings)], fixed)
