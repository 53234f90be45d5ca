"""Finds syntax errors in a piece of YAML that no lines left out around it could explain."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from guidecheck.errors import GuideError
from guidecheck.guides.documents.shapes import without_elisions
from guidecheck.guides.documents.yamlread import YamlReader
from guidecheck.guides.text import Text

_PLAIN_ROW = re.compile(r"""\s*(?:- |["']?[\w./-]+["']?:(?:\s|$))""")
_MAY_BE_NOTATION = re.compile(r"\.\.|\u2026|[<{\[|>*]|^\s*\w+:\s{3}")

_Rows = list[tuple[int, str]]


def error_in_any_setting(text: Text) -> GuideError | None:
    """The first error in a run of lines that are all plain keys and items, and that must belong together."""
    for rows in _pieces(text):
        piece = Text.of_rows(text.path, rows)
        try:
            YamlReader().read(piece.with_content(textwrap.dedent(piece.content)))
        except GuideError as error:
            line = error.where.line if error.where else 0
            above = [row for number, row in rows if number <= line]
            if all(map(_PLAIN_ROW.match, above)) and not any(map(_MAY_BE_NOTATION.search, above[-2:])):
                return error
    return None


def _pieces(text: Text) -> Iterator[_Rows]:
    """Splits where lines are left out, and where a line belongs to a level above the piece's first."""
    piece: _Rows = []
    for line, row in text.rows():
        is_gap = without_elisions(text.with_content(f"{row}\n"))[1]
        if not is_gap and (not row.strip() or row.lstrip().startswith("#")):
            continue
        if piece and (is_gap or _level_of(row) < _level_of(piece[0][1])):
            yield piece
            piece = []
        piece += [] if is_gap else [(line, row)]
    yield from [piece] if piece else ()


def _level_of(row: str) -> tuple[int, bool]:
    """The items of a list may stand right under the key that holds them, and are still a level below it."""
    plain = row.expandtabs(8)
    return len(plain) - len(plain.lstrip()), plain.lstrip().startswith("- ")
