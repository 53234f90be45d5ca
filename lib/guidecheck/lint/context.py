"""A page as the checks see it."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from guidecheck.errors import Location
from guidecheck.guides import Document, Page
from guidecheck.guides.markup.languages import says_nothing
from guidecheck.guides.model import Command, Listing
from guidecheck.guides.reading import MANIFEST_SUFFIXES
from guidecheck.guides.shell.kubectl import Kubectl
from guidecheck.guides.text import Text
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.editor import Editor
from guidecheck.lint.finding import Finding, as_warning
from guidecheck.lint.genres import need_not_be_current
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.settings import LintSettings
from guidecheck.objects import FieldPath, Obj, dig

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")

_INSTALLER = re.compile(
    r"helm|make|terraform|python|bash |sh |\S+\.sh\b|\./|kustomize|skaffold|\w+ctl (?:install|run)|arena|kn "
)
_SYSTEM_NAMESPACE = re.compile(r".*-(?:system|operator)|kube-.*|kubeflow|monitoring|cert-manager|openshift-.*")
_SAYS_IT_EXISTS = re.compile(
    r"(?i)exist|already|prerequisite|assum|creat|replac|need|requir|\bhas\b|\bhave\b|your|^\W*[|*-] "
)
_SWITCHES_NAMESPACE = re.compile(r"set-context|use-context|kubens|kubectx|kubectl ns |oc (?:new-)?project|alias ")
_FORK = re.compile(
    r"^\s*(?:#+ |=== |\*\*|[=~^-]{4,}$|\.\. tab|else\b|elif\b|OR\b|Or\b|or\b|For\b|On\b|With\b|To\b|If\b)"
    r"|</?(?:Tab|details)|\{\{[<%] ?/?tab|\{tab"
    r"|\b(?i:alternativ\w+|instead|otherwise|option(?:al\w*)?|either|if you|can also"
    r"|(?:method|approach) \d|(?:other|each|second) cluster)\b"
)
_NUMBERED_STEP = re.compile(r"\s*#+ (?:Step )?\d+[.:) ](?!.*(?i:option|alternativ))")
SETTING_ROW = re.compile(r"""[\s{}\[\],]*$|\s*(?:#|- |"?[a-z][\w./-]*"?:(?: |$))""")
_LONGEST_ROW = 1000


class Section(NamedTuple):
    """One mapping inside a manifest, at any depth."""

    document: Document
    path: FieldPath
    value: Obj

    def locate(self, *keys: str | int) -> Location:
        return self.document.locate((*self.path, *keys))


@dataclass
class Context:
    page: Page
    settings: LintSettings
    checkout: Checkout | None  # shared by the pages of one run
    editor: Editor = field(default_factory=Editor)

    @cached_property
    def objects(self) -> list[Document]:
        """The manifests that the author wrote, complete or not. Sample output and tools' settings are left out."""
        shown = (*self.page.documents, *self.page.excerpts)
        return [document for document in shown if document.shape not in ("output", "configuration", "sketch")]

    @cached_property
    def sections(self) -> list[Section]:
        return [mapping for document in self.objects for mapping in sections_of(document)]

    @cached_property
    def snippet_sections(self) -> list[Section]:
        return [mapping for document in self.page.snippets for mapping in sections_of(document)]

    @cached_property
    def source(self) -> str:
        """The text of the page's own file."""
        return "\n".join(self.editor.rows(self.page.path))

    @cached_property
    def source_with_assets(self) -> str:
        """The text of the page, and of every file that it includes or applies."""
        return "\n".join(row for path in self.page.files for row in self.editor.rows(path))

    @cached_property
    def shell_texts(self) -> list[Text]:
        """The shell that the reader types, without the scripts that the page writes to files."""
        return [each.text for each in self.page.scripts if each.language == "shell" and each.origin != "file"]

    @cached_property
    def code_rows(self) -> list[tuple[int, str]]:
        """The numbered lines of the page's own file that hold code or settings, without comments and output."""
        page, rows = self.page, self.editor.rows(self.page.path)
        texts = [script.text for script in page.scripts if script.language == "python"]
        texts += (each.text for each in page.listings if _is_code(each))
        lines = {line for text in texts if text.path == page.path for line in text.lines}
        for command in (each for each in page.commands if each.where.path == page.path):
            lines.update(command.lines)
        for document in (*self.objects, *page.snippets, *(e for e in page.excerpts if e.shape == "configuration")):
            if document.where.path == page.path:
                own = {document.where.line, *document.lines.values()}.union(*document.text_lines.values())
                # A value may go on between two keys, though a heredoc may also take its lines from far apart.
                lines.update(range(min(own), max(own) + 1) if max(own) - min(own) < 3 * len(own) else own)
        numbered = ((line, rows[line][:_LONGEST_ROW]) for line in sorted(lines) if line < len(rows))
        return [(line, row) for line, row in numbered if not row.lstrip().startswith(("#", "//"))]

    @cached_property
    def mentioned_kubectl(self) -> list[tuple[Command, Kubectl]]:
        return [(command, parsed) for command in self.page.mentions if (parsed := Kubectl.parse(command.words))]

    @cached_property
    def _unseen_steps(self) -> list[int]:
        """The lines where the reader may create objects that lint cannot see, as with a chart or a script."""
        lines = [link.where.line for link in self.page.unread]
        lines += (command.where.line for command in self.page.commands if _INSTALLER.match(" ".join(command.words[:3])))
        return sorted(lines)

    def is_fresh(self, document: Document, where: Location) -> bool:
        """Whether the reader has created the object before `where`, and has run no installer or script since."""
        made = document.sent_at
        if not made or made.path != where.path or made.line > where.line:
            return False
        return self.sees_all_between(made.line, where.line)

    @property
    def has_unseen_steps(self) -> bool:
        return bool(self._unseen_steps)

    def is_in_same_sequence(self, first: Location, second: Location) -> bool:
        """Whether a reader who takes one step also takes the other, as far as the text between them tells.

        They may be alternatives if a heading, a tab or a word such as "instead" stands between them.
        """
        if first.path != self.page.path or second.path != self.page.path:
            return False
        return bisect_right(self._forks, first.line) == bisect_right(self._forks, second.line)

    @cached_property
    def _forks(self) -> list[int]:
        rows = enumerate(self.editor.rows(self.page.path))
        return [line for line, row in rows if _FORK.search(row) and not _NUMBERED_STEP.match(row)]

    def sees_all_between(self, first_line: int, last_line: int) -> bool:
        """Whether lint knows every object that the reader creates between two lines of the page."""
        return bisect_left(self._unseen_steps, first_line) == bisect_left(self._unseen_steps, last_line)

    @cached_property
    def kubectl(self) -> list[tuple[Command, Kubectl]]:
        return [(command, parsed) for command in self.page.commands if (parsed := Kubectl.parse(command.words))]

    @property
    def is_manifest_file(self) -> bool:
        return self.page.path.lower().endswith(MANIFEST_SUFFIXES)

    @cached_property
    def is_part_of_bundle(self) -> bool:
        """Whether the page is a manifest file that Kustomize or a like tool completes before it is applied."""
        if not self.is_manifest_file:
            return False
        path = Path(self.page.path).absolute()
        is_kustomized = any((folder / name).exists() for folder in path.parents[:2] for name in KUSTOMIZATIONS)
        is_listed_sample = path.parent.name in ("samples", "examples")  # each of which is also applied alone
        return (is_kustomized and not is_listed_sample) or bool(
            re.search(r"patch|overlay|template", "/".join(path.parts[-2:]), re.I)
        )

    @cached_property
    def is_dated(self) -> bool:
        """Whether the page is a proposal, a blog post or about an old release, and so need not match today's API."""
        return self.is_dated_file(self.page.path)

    def is_dated_file(self, path: str) -> bool:
        root = str(self.page.repository.root) if self.page.repository else ""
        return need_not_be_current(path.removeprefix(root))

    @cached_property
    def block_starts(self) -> list[int]:
        """The first line of each block in the page's own file, in order."""
        return sorted(block.where.line for block in self.page.blocks if block.where.path == self.page.path)

    def files_beside(self, where: Location) -> Iterator[str]:
        """For a place in a manifest file, the text of each other manifest file in that folder."""
        file = Path(where.path)
        if self.checkout and file.suffix in (".yaml", ".yml"):
            yield from (self.checkout.read(path) for path in file.parent.glob("*.y*ml") if path != file)

    def softened(self, found: Finding) -> Finding:
        """Makes the finding a warning on a dated page, which may invent flags, or show what was right at the time."""
        return as_warning(found) if self.is_dated else found

    @cached_property
    def _prose_words(self) -> set[str]:
        return {word.rstrip(".") for word in re.findall(r"[\w.-]+", self.page.prose)}

    @cached_property
    def is_walkthrough(self) -> bool:
        """Whether the reader is told to create what the page shows."""
        is_told = re.search(r"kubectl (?:apply|create)", self.page.prose)
        return bool(is_told) or any(document.verb for document in self.page.documents)

    @cached_property
    def may_switch_namespace(self) -> bool:
        """Whether the page may change the namespace that commands use by default."""
        scripts = (script.text.content for script in self.page.scripts)
        return any(map(_SWITCHES_NAMESPACE.search, (self.page.prose, *scripts)))

    @cached_property
    def may_use_other_cluster(self) -> bool:
        return any(kubectl.flag("context") or kubectl.flag("kubeconfig") for _, kubectl in self.kubectl)

    def mentions(self, name: str) -> bool:
        """Whether the prose has the name as a word."""
        return name in self._prose_words

    @cached_property
    def _words_of_prerequisites(self) -> set[str]:
        rows = filter(_SAYS_IT_EXISTS.search, self.page.prose.split("\n"))
        return {word.rstrip(".") for row in rows for word in re.findall(r"[\w.-]+", row)}

    def takes_for_granted(self, name: str) -> bool:
        """Whether the prose speaks of the name as of something that the reader has or makes."""
        return self.mentions(name) and name in self._words_of_prerequisites


def _is_code(listing: Listing) -> bool:
    """Whether a fence is code by its label, or settings by the look of each line."""
    if not says_nothing(listing.language):
        return listing.language in ("json", "toml", "ini", "go", "docker", "dockerfile", "hcl", "terraform")
    return all(SETTING_ROW.match(row[:_LONGEST_ROW]) for _, row in listing.text.rows())


def namespace_of(document: Document) -> str:
    namespace = str(dig(document.body, "metadata", "namespace") or "")
    return "" if is_placeholder(namespace) else namespace


def may_lie_in(document: Document, namespace: str) -> bool:
    """Whether the object may be in that namespace. One that names none is in the reader's, never a controller's."""
    if not namespace or is_placeholder(namespace):
        return True
    home = namespace_of(document)
    return namespace == home if home else not _SYSTEM_NAMESPACE.fullmatch(namespace)


def sections_of(document: Document) -> list[Section]:
    if document.kind == "CustomResourceDefinition":  # its keys are the names of fields, not fields
        return []
    found: list[Section] = []
    _collect(found, document, document.body, ())
    return found


def text_at(document: Document, path: FieldPath) -> Text:
    """A string of a manifest, with the file's line for each of its lines."""
    lines = document.text_lines.get(path) or [document.locate(path).line]
    return Text(document.where.path, dig(document.body, *path), lines)


def line_of(command: Command, fragment: str) -> Location:
    """Where the word that holds `fragment` stands, in a command of several lines."""
    lines = (line for word, line in zip(command.words, command.lines, strict=True) if fragment in word)
    return Location(command.where.path, next(lines, command.where.line))


def _collect(found: list[Section], document: Document, value: Any, path: FieldPath) -> None:
    if isinstance(value, dict):
        found.append(Section(document, path, value))
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, (dict, list)):
            _collect(found, document, item, (*path, key))
