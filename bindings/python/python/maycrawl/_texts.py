"""Arguments that take one text or several."""

from collections.abc import Sequence


def listed(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else [*texts]
