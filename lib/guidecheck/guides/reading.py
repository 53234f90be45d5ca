"""What has been found so far in the reading of one page."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from guidecheck.errors import GuideError, Location
from guidecheck.guides.directives import STEP_KEYS, Directive, parse_directives
from guidecheck.guides.documents.placeholders import Slots
from guidecheck.guides.limits import MAX_ACTIONS, MAX_EXPANDED_CHARS, MAX_STEPS, LimitExceeded
from guidecheck.guides.model import Command, Document, Link, Listing, Remark, Script, Suppression
from guidecheck.guides.repository import TEXT_SUFFIXES, NotText, Repository, read_text
from guidecheck.guides.text import Text

MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
SENDING_VERBS = ("apply", "create", "replace")
WHOLE_FILE = range(1, 2**31)
_HASH_COMMENT = re.compile(r"(?:^|\s)#\s*(guidecheck\s*:.*)", re.I)


def one_line(error: GuideError) -> str:
    return f"{error.message}; {error.fix}" if error.fix else error.message


@dataclass(eq=False)
class BlockDraft:
    """A block while the page is still being read. It becomes a `Block` at the end."""

    where: Location
    language: str
    summary: str = ""
    name: str | None = None
    skipped: bool = False
    expectations: list[Directive] = field(default_factory=list)
    is_code_cell: bool = False
    shown_at: Location | None = None  # of an asset: the line of the page that includes or links it
    is_replaced: bool = False  # by the command of a `run=`
    directives: list[Directive] = field(default_factory=list)  # about steps, from comments inside the block

    def obey(self, directive: Directive) -> None:
        if directive.key == "skip":
            self.skipped = True
        elif directive.key == "name":
            self.name = directive.value
        elif directive.key == "expect-log":
            self.expectations.append(directive)
        elif directive.key in STEP_KEYS:
            self.directives.append(directive)


@dataclass(frozen=True)
class Content:
    """The content of a block, a file or a pipe, which may hold manifests.

    A filter such as `sed` changes `text` and keeps `origin`, so that the result is known to be the same manifest.
    """

    text: Text
    draft: BlockDraft
    origin: object
    altered_by: str = ""  # a program that it has been through, and that cannot be followed
    is_generated: bool = False  # by a command such as `kubectl create secret`


def altered(sources: list[Content], program: str) -> list[Content]:
    return [replace(source, altered_by=program) for source in sources]


@dataclass(eq=False)
class Action:
    """A step while the page is still being read. `Step` says what the fields mean."""

    kind: Literal["command", "python", "file", "manifest"]
    draft: BlockDraft
    text: Text
    path: str = ""  # the name that a file or a manifest is saved under
    shown: str | None = None
    shown_by: Action | None = None  # an "or" variant that follows, whose output stands for both
    commands: list[Command] = field(default_factory=list)
    saves: dict[str, Content] = field(default_factory=dict)  # blocks that the reader saves first, by path
    local_files: dict[str, str] = field(default_factory=dict)
    own_urls: dict[str, str] = field(default_factory=dict)  # of `local_files`, by a word that builds one from variables
    unset: dict[str, None] = field(default_factory=dict)
    syntax_error: str = ""
    is_fragment: bool = False
    is_added: bool = False
    is_skipped: bool = False
    is_replaced: bool = False
    cleans_up: bool = False
    alternative_to: Location | None = None

    @property
    def is_left_out(self) -> bool:
        return self.is_skipped or self.is_replaced or (self.draft.skipped and not self.is_added)


@dataclass(frozen=True)
class Use:
    """A place where the page shows a source or gives it to kubectl."""

    source: Content
    by: BlockDraft
    where: Location
    # One of SENDING_VERBS; `read` for a file that is run as it is; `print` for a sample; or `patch`, `delete`, `check`.
    verb: str = "show"
    namespace: str = ""
    action: Action | None = None  # the step that creates its objects

    @property
    def creates(self) -> bool:
        return self.verb in (*SENDING_VERBS, "read")

    @property
    def skipped(self) -> bool:
        return self.by.skipped or self.source.draft.skipped


class PageReading:
    def __init__(self, path: str, repository: Repository, values: Mapping[str, str]) -> None:
        self.path = path
        self.repository = repository
        self.slots = Slots(values)
        self.files = [path]
        self.drafts: list[BlockDraft] = []
        self.uses: list[Use] = []
        self.timeline: list[Action | Directive] = []
        self.action: Action | None = None  # the command that is being followed
        self.is_cleaning_up = False
        self.requires: list[Link] = []
        self.kustomizations: list[str] = []  # the text of those that the page writes
        self.scripts: list[Script] = []
        self.listings: list[Listing] = []
        self.commands: list[Command] = []
        self.mentions: list[Command] = []
        self.snippets: list[Document] = []
        self.links: list[Link] = []
        self.unread: list[Link] = []
        self.remarks: list[Remark] = []
        self.problems: list[GuideError] = []
        self.suppressions: list[Suppression] = []
        self.prose: list[str] = []
        self.chars_left = MAX_EXPANDED_CHARS
        self._steps_left = MAX_STEPS
        self._assets: dict[Path, Content] = {}

    def spend(self, where: Location, chars: int, steps: int = 0) -> None:
        self.chars_left -= chars
        self._steps_left -= steps
        if self.chars_left < 0:
            raise LimitExceeded(f"the page expands past the limit of {MAX_EXPANDED_CHARS >> 20} MiB", where=where)
        if self._steps_left < 0:
            raise LimitExceeded(f"the page includes or applies more than {MAX_STEPS:,} things", where=where)

    def draft(self, where: Location, language: str, summary: str = "") -> BlockDraft:
        self.drafts.append(BlockDraft(where, language, summary))
        return self.drafts[-1]

    def act(self, action: Action) -> Action:
        if len(self.timeline) >= MAX_ACTIONS:
            raise LimitExceeded(f"the page has more than {MAX_ACTIONS:,} steps", where=action.text.where())
        action.cleans_up = self.is_cleaning_up
        action.is_replaced |= action.draft.is_replaced and not action.is_added
        self.timeline.append(action)
        return action

    def use(self, use: Use, saved_as: str = "") -> None:
        # Deleting parses the text once at most, which was paid for when it was read.
        self.spend(use.where, 0 if use.verb == "delete" else len(use.source.text.content), steps=1)
        if use.verb in ("show", "read"):
            use = replace(use, action=self.act(Action("manifest", use.source.draft, use.source.text, saved_as)))
        if saved_as.endswith(("kustomization.yaml", "kustomization.yml")):
            self.kustomizations.append(use.source.text.content)
        self.uses.append(use)

    def fail(
        self, rule: str, error: GuideError, edits: tuple[tuple[int, str, str], ...] = (), *, certain: bool = True
    ) -> None:
        """Records a mistake that both lint and a run must report. Unless it is certain, lint only warns of it."""
        self.problems.append(error)
        self.remarks.append(Remark(rule, error.where or Location(self.path), one_line(error), certain, edits))

    def read(self, path: Path) -> Text | None:
        """Read a file that `Repository.find` returned. If that fails, record a problem and return None."""
        try:
            text = read_text(path)
        except GuideError as error:
            if isinstance(error, NotText) and not path.name.lower().endswith(TEXT_SUFFIXES):
                fix = "put `guidecheck: skip` before the block that uses it"
                error = GuideError("is a binary file, which a run cannot send", where=error.where, fix=fix)
            self.fail("limit" if isinstance(error, LimitExceeded) else "unreadable", error)
            return None
        self.spend(text.where(), len(text.content), steps=1)
        self.files.append(text.path)
        return text

    def asset(self, path: Path) -> Content | None:
        """Return the content of an included or linked file. It is read once, however often the page refers to it."""
        if path not in self._assets and (text := self.read(path)):
            draft = self.draft(text.where(), path.suffix.lower().lstrip("."), path.name)
            self._assets[path] = Content(text, draft, path)
            self.obey_hash_comments(text, draft)
        return self._assets.get(path)

    def directives(self, comment: str, where: Location) -> list[Directive]:
        try:
            return list(parse_directives(comment, where))
        except GuideError as error:
            self.fail("directive", error)
            return []

    def obey_hash_comments(self, text: Text, draft: BlockDraft) -> None:
        """Apply the `# guidecheck: ...` comments inside YAML, shell or Python to their block."""
        if "guidecheck" not in text.content.lower():
            return
        for index, (line, row) in enumerate(text.rows()):
            comment = _HASH_COMMENT.search(row)
            for directive in self.directives(comment[1], text.where(index)) if comment else ():
                draft.obey(directive)
                if directive.key.startswith("disable"):
                    last = text.line(index + 1) if directive.key == "disable" and row.lstrip()[0] == "#" else line
                    self.suppress(directive, WHOLE_FILE if directive.key == "disable-file" else range(line, last + 1))

    def suppress(self, directive: Directive, lines: range) -> None:
        self.suppressions.append(Suppression(directive.where, lines, directive.rules))
