"""How text is written so that it stays text, and read back as it was."""

import re

# A spreadsheet would run text that starts like this; a lone sign and a plain number are harmless.
# Text that already has apostrophes in front gets one more, so that reading can always take one off.
_FORMULA = re.compile(r"'*(?:(?![-+]?[\d.,]*(?:[eE][-+]?\d+)?\Z)\s*[-+=@]|[\t\r])")
# Every separator that a reader may assume, so that no part of a cell can become a cell of its own.
_NEEDS_QUOTES = re.compile(r'[,;\t|"\r\n]|\A\s|\s\Z')
# What XML cannot hold or would change, and text that looks like the escape for that.
_UNFIT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_XML_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def to_csv(text: str) -> str:
    if _FORMULA.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def from_csv(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text[1:]) else text


def to_xlsx(text: str) -> str:
    return _UNFIT_FOR_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def from_xlsx(text: str) -> str:
    return _XML_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
