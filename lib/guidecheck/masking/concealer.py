"""Learns the secrets of a run, and masks them in text, objects, logs and results."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from guidecheck import textfile
from guidecheck.kinds.shapes import walk
from guidecheck.masking.forms import decoded, forms_of
from guidecheck.masking.known import KnownValues
from guidecheck.masking.patterns import find_shapes, is_secret_name, may_be_secret, unfinished_key
from guidecheck.masking.source import ReadPage, find_literals, mask_secret_data, secrets_in
from guidecheck.masking.spans import MASK, looks_random, masked, without_terminal_codes
from guidecheck.objects import Obj
from guidecheck.results import CaseResult

Data = TypeVar("Data")

_SECRET_SECTIONS = ("data", "stringData")
_QUOTED = re.compile(r"`[^`]*`?|(?<!\w)'[^']*'|\"[^\"]*\"")
_LOOK_BACK = 64  # characters of a log that are searched again with its next lines
# Programs read these fields of a result, so they must stay exact even if a Secret holds the word "failed".
_IDENTIFIERS = frozenset(
    ("id", "target", "outcome", "cause", "blame", "path", "guide", "log", "files", "started", "timeline", "line_hashes")
)


def mask_shapes(text: str) -> str:
    """Mask what has the shape of a secret, for callers that know no secret's value. Colour codes are removed."""
    text = without_terminal_codes(text)
    return masked(text, find_shapes(text))


class Concealer:
    """Call it with a text to get that text without colour codes and without secrets. Threads may share it."""

    def __init__(self) -> None:
        self._learnt: set[str] = set()
        self._known = KnownValues()

    def learn_secret(self, value: str) -> None:
        if value not in self._learnt:
            for form, in_pieces in forms_of(value):
                self._known.add(form, in_pieces=in_pieces)
            self._learnt.add(value)

    def learn_values(self, values: Mapping[str, str]) -> None:
        """Learn the values with names like `HF_TOKEN`. They are secret wherever the guide puts them."""
        for name, value in values.items():
            if is_secret_name(name):
                self.learn_secret(value)

    def learn(self, body: Obj) -> None:
        """Learn a Secret's values, or those of another object's variables with names like `HF_TOKEN`."""
        is_secret = body.get("kind") == "Secret"
        for path, value in walk(body):
            if _is_secret_variable(value):
                self.learn_secret(value["value"])
            # Any section but the metadata counts: a misspelt `stringData` is just as secret.
            elif is_secret and len(path) > 1 and path[0] != "metadata" and isinstance(value, str | int | float):
                plain = decoded(str(value)) if path[0] != "stringData" else ""
                if not (path[-1] == "namespace" and body.get("type") == "kubernetes.io/service-account-token"):
                    self.learn_secret(str(value))
                    self.learn_secret(plain)

    def learn_page(self, page: ReadPage) -> None:
        """Learn from a page's objects, and from its text, where a Secret may stand in a block that does not parse."""
        for document in (*page.documents, *page.excerpts):
            self.learn(document.body)
        for path in page.files:
            for value in secrets_in(_read(path)):
                self.learn_secret(value)

    def __call__(self, text: str) -> str:
        text = without_terminal_codes(text)
        return masked(text, [*self._known.find(text), *find_shapes(text)])

    def sentence(self, text: str) -> str:
        """Mask a message of guidecheck's own, in which all that comes from a page stands in quotes.

        A secret that is a plain word, such as `value`, is masked only as a whole word in quotes. A mask in the
        message's own wording would garble it, and give the secret away.
        """
        text = without_terminal_codes(text)
        quoted = [each.span() for each in _QUOTED.finditer(text)]

        def is_secret_here(start: int, end: int) -> bool:
            if not text[start:end].isalpha() or looks_random(text[start:end]):
                return True
            is_whole_word = not (text[start - 1 : start].isalpha() or text[end : end + 1].isalpha())
            return is_whole_word and any(first < start < last for first, last in quoted)

        known = (stretch for stretch in self._known.find(text) if is_secret_here(*stretch))
        return masked(text, [*known, *find_shapes(text)])

    def shorten(self, text: str, width: int) -> str:
        """Mask the whole text, and then cut it to `width` characters."""
        shown = self(text)
        return shown if len(shown) <= width else f"{shown[: width - 3]}..."

    def stream(self) -> MaskedStream:
        return MaskedStream(self._known)

    def file_lines(self, path: str, page: ReadPage | None) -> list[str]:
        """Return the lines of one of a page's files, fit to be shown. A file that cannot be read has none."""
        text = _read(path)
        text = masked(text, find_literals(text))
        documents = [each for each in (*page.documents, *page.excerpts) if each.where.path == path] if page else []
        return mask_secret_data(self(text).split("\n"), documents) if text else []

    def everywhere(self, value: Any) -> Any:
        """Return a copy of plain data with every text masked. A Secret's values are masked however short they are."""
        if isinstance(value, list):
            return [self.everywhere(item) for item in value]
        if not isinstance(value, dict):
            return self(value) if isinstance(value, str) else value
        shown = {key: item if key == "apiVersion" else self.everywhere(item) for key, item in value.items()}
        if _is_secret_variable(value):
            shown["value"] = MASK
        if value.get("kind") == "Secret":
            sections = [key for key in _SECRET_SECTIONS if isinstance(value.get(key), dict)]
            shown |= {key: dict.fromkeys(value[key], MASK) for key in sections}
        return shown

    def messages(self, objects: Data) -> Data:
        """Return an object, or a list of them, with the messages of events and statuses masked. Names stay exact."""
        if isinstance(objects, list | tuple):
            return cast(Data, [self.messages(item) for item in objects])
        if not isinstance(objects, dict):
            return objects
        shown = dict(objects)
        for key, item in objects.items():
            if key == "message" and isinstance(item, str):
                shown[key] = self(item)
            elif key not in ("metadata", "spec"):
                shown[key] = self.messages(item)
        return cast(Data, shown)

    def result(self, result: CaseResult) -> None:
        """Mask every text of a result, in place. Fields that are added to results later are covered too."""
        self._mask_fields(result)

    def _mask_fields(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._mask_fields(item) for item in value]
        if not dataclasses.is_dataclass(value):
            return self.everywhere(value)
        for field in dataclasses.fields(value):
            if field.name not in _IDENTIFIERS:
                setattr(value, field.name, self._mask_fields(getattr(value, field.name)))
        return value


class MaskedStream:
    """Masks one log as its lines arrive. It remembers their end, since a secret may go on in the next lines."""

    def __init__(self, known: KnownValues) -> None:
        self._known = known
        self._before = ""

    def __call__(self, lines: Sequence[str]) -> list[str]:
        if not lines:
            return []
        before = self._before
        new = without_terminal_codes("\n".join(lines))
        text = before + new
        found = list(find_shapes(text))
        if self._known.may_be_in(text):
            found += self._known.find(text)
        self._before = (unfinished_key(text) or text[-_LOOK_BACK:]) + "\n"
        offset = len(before)
        return masked(new, [(max(0, start - offset), end - offset) for start, end in found if end > offset]).split("\n")


def _is_secret_variable(value: Any) -> bool:
    """Tell whether it is an entry of `env` such as `{name: HF_TOKEN, value: ...}`."""
    if not isinstance(value, dict) or not isinstance(value.get("value"), str):
        return False
    return is_secret_name(str(value.get("name"))) and may_be_secret(value["value"])


def _read(path: str) -> str:
    with contextlib.suppress(OSError):
        return textfile.decode(Path(path).read_bytes())
    return ""
