"""Reads the Kubernetes objects out of one use of a YAML text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from guidecheck.errors import GuideError, Location
from guidecheck.guides.documents.excerpts import error_in_any_setting
from guidecheck.guides.documents.odd_spaces import OddSpaceError
from guidecheck.guides.documents.placeholders import Filler
from guidecheck.guides.documents.shapes import (
    first_elision,
    is_addressable,
    is_template,
    looks_like_manifest,
    looks_like_output,
    shape_of,
    without_elisions,
)
from guidecheck.guides.documents.yamlread import Tree, YamlReader, split_documents
from guidecheck.guides.limits import LimitExceeded
from guidecheck.guides.model import Block, Document, Link, Placeholder, Remark, Shape
from guidecheck.guides.reading import SENDING_VERBS, PageReading, Use, one_line
from guidecheck.guides.text import Text
from guidecheck.objects import FieldPath, dig

_YAML_ROW = re.compile(r"""\s*(?:#|-(?:\s|$)|["']?[\w./-]+["']?:(?:\s|$))""")
_KUBERNETES_KEY = re.compile(r"^[ -]*(?:spec|metadata|containers|resources|env|volumes|template):", re.M)
_JSON_MEMBER = re.compile(r'\s*"[\w-]+": [^\n]*[,{\[]$', re.M)  # of settings that are written in braces
_NAME = re.compile(r"[a-z0-9-]+")
# A comment with one of these starts a variant, or another file.
_ALTERNATIVE = re.compile(
    r"\s*#\W*(?:or|alternative\w*|after|option|instead|example|good|correct|new|cat|.*\.ya?ml)\b", re.I
)
_SHAPE_BY_USE: dict[str, Shape] = {"patch": "patch", "print": "output", "diff": "fragment"}
_MAX_DUPLICATES = 50  # each costs a pass over its document
_NEARBY_LINES = 15
_NO_BLOCK = Block(Location(""), "", "", runnable=False)


@dataclass
class ObjectEntry:
    document: Document
    use: Use
    created: bool


class ManifestReader:
    def __init__(self, reading: PageReading) -> None:
        self._reading = reading
        self._yaml = YamlReader()

    def entries(self, use: Use) -> Iterator[ObjectEntry]:
        is_judged = not use.skipped
        for chunk in split_documents(use.source.text):
            text, elided = without_elisions(chunk)
            if use.creates:  # to kubectl a comment is only a comment, and a last `...` ends the document
                elided = text.content.rstrip() != chunk.content.rstrip().removesuffix("\n...").rstrip()
                if elided and is_judged:
                    self._refuse_elision(chunk, text)
            try:
                tree = self._yaml.read(text.with_content(self._reading.slots.mask(text.content)))
            except GuideError as error:
                if is_judged:
                    self._report(error, use, chunk, elided)
                continue
            if is_judged and tree.duplicates:
                self._report_duplicates(tree, chunk, use)
            written = "" if use.source.is_generated else self._reading.slots.as_written(chunk.content)
            for item in _items(tree):
                document = self._document(item, use, elided, written if item is tree else "")
                if document and is_addressable(document.body):
                    wanted = use.verb == "show" and document.shape == "complete"
                    yield ObjectEntry(document, use, wanted or (use.creates and document.shape != "configuration"))
                    continue
                if is_judged and use.verb in SENDING_VERBS and item.value is not None and not elided:
                    self._report_headless(item, use)
                if document:
                    yield ObjectEntry(document, use, created=False)
                elif is_judged and use.verb in ("show", "diff", "check"):
                    self._keep_snippets(item)

    def _keep_snippets(self, whole: Tree) -> None:
        for tree in _split(whole, ()) if isinstance(whole.value, list) else [whole]:
            if isinstance(tree.value, dict):
                body = Filler(self._reading.slots, tree).fill(tree.value)
                piece = Document(body, tree.where, _NO_BLOCK, tree.lines, tree.text_lines, shape="fragment")
                self._reading.snippets.append(piece)

    def _refuse_elision(self, written: Text, read: Text) -> None:
        line = next(one[0] for one, other in zip_longest(written.rows(), read.rows()) if one != other)
        fix = "write the manifest in full, or put `guidecheck: skip` before the block"
        where = Location(written.path, line)
        self._reading.problems.append(GuideError("a manifest to be applied leaves lines out", where=where, fix=fix))

    def _report(self, error: GuideError, use: Use, text: Text, elided: bool) -> None:
        if isinstance(error, LimitExceeded):
            self._reading.fail("limit", error)
        elif use.verb in ("print", "diff"):
            return
        elif not use.creates and (looks_like_output(text.content) or _is_in_transcript(use, text)):
            if error.where and not elided:
                self._reading.remarks.append(Remark("yaml-parse", error.where, one_line(error), certain=False))
        elif elided or is_template(text.content):
            if use.creates:
                self._reading.problems.append(error)
            # What is left out further down excuses nothing above it.
            is_above = error.where and error.where.line < first_elision(text) and not is_template(text.content)
            if error.where and is_above and looks_like_manifest(text.content):
                self._reading.remarks.append(Remark("yaml-parse", error.where, one_line(error)))
            elif not is_template(text.content):
                self._report_in_excerpt(text)
        elif use.creates or looks_like_manifest(text.content):
            self._reading.fail("yaml-parse", error, self._edits_for(error))
        elif error.where and not _JSON_MEMBER.match(text.content):
            rows = [row for row in text.content.split("\n") if row.strip()]
            share = sum(bool(_YAML_ROW.match(row)) for row in rows) / len(rows)
            indents = [len(row) - len(row.lstrip(" ")) for row in rows if not row.lstrip().startswith("#")]
            starts_midway = bool(indents) and indents[0] > min(indents)  # as an excerpt may
            has_tab = "not tabs" in one_line(error)  # which no missing line above can explain
            if share >= 0.5 and (has_tab or not starts_midway):  # with a smaller share it is prose or output
                is_one_piece = not (starts_midway or re.search(r"\n\n#|\{\{", text.content))
                is_pod_part = share > 0.8 and is_one_piece and bool(_KUBERNETES_KEY.search(text.content))
                self._reading.remarks.append(
                    Remark("yaml-parse", error.where, one_line(error), is_pod_part, self._edits_for(error))
                )
            elif share > 0.5:
                self._report_in_excerpt(text)

    def _report_in_excerpt(self, text: Text) -> None:
        error = error_in_any_setting(text)
        if error and error.where:
            self._reading.remarks.append(Remark("yaml-parse", error.where, one_line(error), certain=False))

    def _edits_for(self, error: GuideError) -> tuple[tuple[int, str, str], ...]:
        written = self._reading.slots.as_written
        edits = error.edits if isinstance(error, OddSpaceError) else ()
        return tuple((line, written(old), written(new)) for line, old, new in edits)

    def _report_duplicates(self, tree: Tree, text: Text, use: Use) -> None:
        is_object = isinstance(tree.value, dict) and "kind" in tree.value
        is_two_objects = is_object and {"apiVersion", "kind"} <= {key for key, _, _ in tree.duplicates}
        rows = text.rows()
        for key, line, earlier in tree.duplicates[: 1 if is_two_objects else _MAX_DUPLICATES]:
            between = Text.of_rows(text.path, (row for row in rows if earlier <= row[0] < line))
            if use.verb in ("print", "diff") or (not use.creates and without_elisions(between)[1]):
                continue
            is_choice = not use.creates and any(_ALTERNATIVE.match(row) for _, row in between.rows())
            is_titled = _has_title(text, line) or _has_title(text, line - 1)
            if not is_object and not use.creates and (is_choice or is_titled or key.istitle()):
                continue  # alternatives or several files in one block, or what `kubectl describe` prints
            message = f"duplicate key `{self._reading.slots.as_written(key)}` hides the one at line {earlier}"
            message += "; put `---` between two objects" if is_two_objects else ""
            where = Location(tree.where.path, line)
            # Two objects that the page only shows may be two files, each under its title or as `cat` prints them.
            is_shown_pair = (
                is_two_objects and use.verb == "show" and (self._follows_cat(text) or _has_title(text, line))
            )
            is_harmless = is_choice or is_shown_pair or (line in tree.repeats and not is_two_objects)
            self._reading.remarks.append(Remark("duplicate-key", where, message, is_object and not is_harmless))

    def _follows_cat(self, text: Text) -> bool:
        earlier = [each for each in self._reading.commands if each.where < text.where()]
        return any(each.words[0] == "cat" and text.line(0) - each.where.line < _NEARBY_LINES for each in earlier[-3:])

    def _report_headless(self, tree: Tree, use: Use) -> None:
        if isinstance(tree.value, dict):
            missing = next((key for key in ("apiVersion", "kind") if not tree.value.get(key)), "metadata.name")
            error = GuideError(f"kubectl is given an object with no `{missing}`", where=tree.where)
            if missing == "metadata.name" and str(tree.value["kind"]).endswith("Review"):  # a question, with no name
                self._reading.unread.append(Link("-", tree.where))
            else:  # the reader may fill in a variable first, or stand in a folder with other files
                certain = tree.where.path == use.where.path and not _has_blank_name(tree)
                is_excerpt = use.by is not use.source.draft and tree.value.keys().isdisjoint(("apiVersion", "kind"))
                certain = certain and not is_excerpt
                self._reading.fail("missing-field", error, certain=certain)
        else:
            self._reading.unread.append(Link("-", tree.where))

    def _check_namespace(self, own: str, use: Use) -> None:
        if own != use.namespace and use.creates and not use.skipped and all(map(_NAME.fullmatch, (own, use.namespace))):
            message = f"kubectl is given `-n {use.namespace}` for an object whose own namespace is `{own}`"
            self._reading.remarks.append(Remark("undefined-name", use.where, message))

    def _document(self, tree: Tree, use: Use, elided: bool, written: str) -> Document | None:
        if not isinstance(tree.value, dict) or not ("kind" in tree.value or "apiVersion" in tree.value):
            return None
        metadata = tree.value.get("metadata")
        if use.namespace and isinstance(metadata, dict) and tree.value.get("kind") != "Namespace":
            metadata.setdefault("namespace", self._reading.slots.mask_declared(use.namespace))
            self._check_namespace(str(metadata["namespace"]), use)
        filler = Filler(self._reading.slots, tree)
        body = filler.fill(tree.value)
        is_sent = use.verb in SENDING_VERBS
        document = Document(
            body,
            tree.where,
            _NO_BLOCK,
            tree.lines,
            tree.text_lines,
            shape=_SHAPE_BY_USE.get(use.verb) or shape_of(body, elided),
            source=written,
            verb=use.verb if is_sent else "",
            sent_at=use.where if is_sent else None,
        )

        def located(found: list[tuple[str, FieldPath, int]]) -> tuple[Placeholder, ...]:
            placeholders = (
                Placeholder(name, document.locate(path, row), path, name in filler.for_shell)
                for name, path, row in found
            )
            return tuple(dict.fromkeys(placeholders))

        return replace(document, filled=located(filler.filled), unfilled=located(filler.unfilled))


def _is_in_transcript(use: Use, text: Text) -> bool:
    """Whether a fence for a terminal holds JSON, which is then a command's output."""
    return use.source.draft.language in ("console", "shell-session") and text.content.lstrip().startswith("{")


def _has_title(text: Text, line: int) -> bool:
    """Whether a blank line and a comment set a line apart from what is above it."""
    above = [row.strip() for number, row in text.rows() if line - 2 <= number < line]
    return len(above) == 2 and not above[0] and above[1].startswith("#")


def _has_blank_name(tree: Tree) -> bool:
    metadata = tree.value.get("metadata")
    return isinstance(metadata, dict) and "name" in metadata and not metadata["name"]


def _items(tree: Tree) -> Iterator[Tree]:
    """Yield the items of a `kind: List`, or else the tree itself."""
    items = dig(tree.value, "items")
    if not (isinstance(items, list) and str(tree.value.get("kind")).endswith("List")):
        yield tree
        return
    for each in _split(tree, ("items",)):
        yield from _items(each)


def _split(tree: Tree, way: FieldPath) -> list[Tree]:
    """Make a tree of each item of the list that `way` leads to."""
    path, depth = tree.where.path, len(way)
    items = enumerate(dig(tree.value, *way))
    trees = [Tree(Location(path, tree.lines.get((*way, index), tree.where.line)), item) for index, item in items]

    def owner(field: FieldPath) -> Tree:
        index = field[depth] if len(field) > depth + 1 and field[:depth] == way else None
        return trees[index] if isinstance(index, int) and index < len(trees) else Tree(tree.where)

    for field, line in tree.lines.items():
        owner(field).lines[field[depth + 1 :]] = line
    for field, lines in tree.text_lines.items():
        owner(field).text_lines[field[depth + 1 :]] = lines
    for field in tree.quoted:
        owner(field).quoted.add(field[depth + 1 :])
    return trees
