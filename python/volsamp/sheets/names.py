"""When two spellings are one name."""

import unicodedata
from collections.abc import Sequence
from typing import Any


def clean(cell: Any) -> Any:
    """Without the spaces around text, which nobody sees."""
    return cell.replace("\u00a0", " ").replace("\u202f", " ").strip() if type(cell) is str else cell


def spaced(text: Any) -> str:
    """With single spaces, and accents composed."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def key(text: Any) -> str:
    """The same without regard to case."""
    return unicodedata.normalize("NFKC", spaced(text)).casefold().rstrip(".")


def matches(wanted: Any, spellings: Sequence[Any]) -> list[int]:
    """The places of the spellings that fit best: exactly, but for spaces, or but for case."""
    for loosened in str, spaced, key:
        if places := [j for j, spelling in enumerate(spellings) if loosened(spelling) == loosened(wanted)]:
            return places
    return []
