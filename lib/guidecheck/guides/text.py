"""Text that remembers where each of its lines stands in a file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from guidecheck.errors import Location


@dataclass(frozen=True)
class Text:
    path: str
    content: str
    lines: Sequence[int]  # the file's line for each line of `content`; never empty

    @classmethod
    def of_file(cls, path: str, content: str) -> Text:
        return cls(path, content, range(1, content.count("\n") + 2))

    @classmethod
    def at(cls, where: Location, content: str) -> Text:
        """Return text whose lines are all placed on one line of a file."""
        return cls(where.path, content, (where.line,))

    @classmethod
    def of_rows(cls, path: str, rows: Iterable[tuple[int, str]]) -> Text:
        listed = list(rows)
        return cls(path, "".join(f"{row}\n" for _, row in listed), [line for line, _ in listed] or [1])

    def line(self, index: int) -> int:
        """Return the file's line for a line of the text, counted from 0. Past the end, return the last."""
        return self.lines[min(index, len(self.lines) - 1)]

    def where(self, index: int = 0) -> Location:
        return Location(self.path, self.line(index))

    def where_at(self, offset: int) -> Location:
        """Return the place of the character at an offset into the content."""
        return self.where(self.content.count("\n", 0, offset))

    def rows(self) -> list[tuple[int, str]]:
        return [(self.line(index), row) for index, row in enumerate(self.content.removesuffix("\n").split("\n"))]

    def with_content(self, content: str) -> Text:
        """Return other text that stands on the same lines."""
        return Text(self.path, content, self.lines)

    def then(self, other: Text) -> Text:
        """Return the text with more text of the same file appended."""
        return Text.of_rows(self.path, [*self.rows(), *other.rows()])

    def after(self, count: int) -> Text:
        """Return the text without its first `count` lines."""
        pieces = self.content.split("\n", count)
        return Text(self.path, pieces[count] if len(pieces) > count else "", self.lines[count:] or self.lines[-1:])
