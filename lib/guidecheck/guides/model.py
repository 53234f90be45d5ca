"""What a page holds, each piece with the file and line that it came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from guidecheck.errors import GuideError, Location
from guidecheck.guides.repository import Repository
from guidecheck.guides.text import Text
from guidecheck.objects import FieldPath, HasBody, Obj

# A `fragment` says that it leaves something out, with `...`; a `partial` just lacks what its kind needs.
Shape = Literal["complete", "fragment", "partial", "patch", "sketch", "output", "configuration"]
ScriptOrigin = Literal["fence", "guess", "cell", "file"]  # `guess`: a fence that does not name the language


@dataclass(frozen=True)
class Block:
    """A fence, a code cell or an asset file."""

    where: Location
    language: str
    summary: str  # one short line for reports, free of Secret values
    runnable: bool  # it holds a complete manifest, or is a code cell of a notebook that runs in a pod
    name: str | None = None  # given by a comment in the page
    skipped: bool = False  # by a comment in the page


@dataclass(frozen=True)
class Placeholder:
    name: str  # what `--set` takes
    where: Location
    field: FieldPath = ()
    is_for_shell: bool = False  # a variable or a `$(command)`, which a real shell would expand


@dataclass(frozen=True)
class Document(HasBody):
    """One Kubernetes object, as kubectl would read it from the page."""

    body: Obj
    where: Location
    block: Block
    lines: Mapping[FieldPath, int] = field(default_factory=dict)  # of each key and list item, in `where.path`
    text_lines: Mapping[FieldPath, tuple[int, ...]] = field(default_factory=dict)  # of each line of a long string
    filled: tuple[Placeholder, ...] = ()
    unfilled: tuple[Placeholder, ...] = ()
    expect_logs: tuple[str, ...] = ()  # regular expressions, from comments in the page
    shape: Shape = "complete"
    verb: str = ""  # `apply`, `create` or `replace`, where a command of the page sends it
    sent_at: Location | None = None  # that command
    expect_failed: bool = False  # a directive says that this workload is meant to fail
    # Its YAML as the page has it, with comments and placeholders. Empty for a generated object or an item of a list.
    source: str = field(default="", compare=False, repr=False)

    def with_lines_under(self, field: FieldPath) -> Document:
        """Return the document with only the lines under a field, at the paths that they have from there."""
        depth = len(field)
        lines = {path[depth:]: line for path, line in self.lines.items() if path[:depth] == field}
        text_lines = {path[depth:]: each for path, each in self.text_lines.items() if path[:depth] == field}
        return replace(self, lines=lines, text_lines=text_lines)

    def locate(self, path: FieldPath, text_line: int | None = None) -> Location:
        """Return the line of a field, or of its nearest ancestor. `text_line` counts from 0 inside a string."""
        inner = self.text_lines.get(path, ())
        if text_line is not None and 0 <= text_line < len(inner):
            return Location(self.where.path, inner[text_line])
        while path and path not in self.lines:
            path = path[:-1]
        return Location(self.where.path, self.lines[path]) if path else self.where


@dataclass(frozen=True)
class Cell:
    """A code cell of a notebook, as written."""

    number: int  # among the code cells, from 1
    source: str
    lines: tuple[int, ...]  # the file's line for each line of `source`
    tags: tuple[str, ...]
    block: Block
    expect_logs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Script:
    """Shell or Python that a reader is to run."""

    language: Literal["shell", "python"]
    text: Text
    origin: ScriptOrigin


@dataclass(frozen=True)
class Listing:
    """A fence that is read as no manifest, shell or Python: JSON, a Dockerfile, or text with no label."""

    language: str
    text: Text


@dataclass(frozen=True)
class Command:
    """A simple shell command, with the page's variables expanded. What is unknown stays as written."""

    words: tuple[str, ...]
    lines: tuple[int, ...]  # of each word
    where: Location
    guarded: bool = False  # it runs under a condition, or is followed by `||`


@dataclass(frozen=True)
class Step:
    """One thing that the page asks its reader to do."""

    # `command`: one complete top-level Bash command, such as a pipeline, an `&&` list, an `if` or a here-document.
    # `python`: a Python fence or code cell. `file`: a block that the reader saves as `path`.
    # `manifest`: objects that the page shows, and that no command of it applies.
    kind: Literal["command", "python", "file", "manifest"]
    where: Location
    block: Block
    text: str  # as the reader types or saves it: no prompts or output, and placeholders filled where a value is given
    lines: tuple[int, ...] = ()  # the file's line for each line of `text`
    path: str = ""
    commands: tuple[Command, ...] = ()  # the simple commands inside it, read on paper
    documents: tuple[Document, ...] = ()  # the objects that it sends, read on paper
    unfilled: tuple[Placeholder, ...] = ()
    shown: str | None = None  # the output that the page shows for it
    # URLs and relative paths in the command that mean a file or folder of the repository, each with its path from the
    # repository's root. A URL that the page builds from variables is written out, here and in `text`.
    local_files: Mapping[str, str] = field(default_factory=dict)
    unset: tuple[str, ...] = ()  # variables that the command needs, and that the page has not set
    syntax_error: str = ""  # why Bash would refuse the command, or wait for more of it
    fragment: bool = False  # Python that is a signature or leaves something out, so that nobody can run it
    cleans_up: bool = False  # it stands under a heading such as "Clean up"
    alternative_to: Location | None = None  # the step that a reader takes instead, as in the first of several tabs
    # From directives, in the page or in the settings:
    skipped: bool = False  # by `skip`, or because `run=` takes its place
    added: bool = False  # `run=` supplied this command
    background: bool = False
    expect_output: tuple[str, ...] = ()  # regular expressions
    expect_exit: int | None = None
    expect_failed: bool = False  # the workloads that it creates are meant to fail


@dataclass(frozen=True)
class Link:
    target: str
    where: Location
    by_generator: bool = False  # Hugo's `ref` and the like, which name a source file


@dataclass(frozen=True)
class Remark:
    """A mistake that shows while reading. `rule` is the lint rule that reports it."""

    rule: str
    where: Location
    message: str
    certain: bool = True
    edits: tuple[tuple[int, str, str], ...] = ()  # the correction, if only one is right: a line, old text and new text


@dataclass(frozen=True)
class Suppression:
    """Lint rules that a comment turns off. An empty `rules` turns off all of them."""

    where: Location  # of the comment
    lines: range
    rules: tuple[str, ...]


@dataclass(frozen=True)
class Page:
    path: str
    blocks: tuple[Block, ...]
    documents: tuple[Document, ...]  # in the order that a reader would create them; none from a skipped block
    cells: tuple[Cell, ...] = ()
    files: tuple[str, ...] = ()  # the page, then every asset and include that was read
    problems: tuple[GuideError, ...] = ()  # why `documents` may lack something; a run must refuse on any
    unread: tuple[Link, ...] = ()  # what the page applies from elsewhere, which a run therefore leaves out
    steps: tuple[Step, ...] = ()  # in the order that a reader takes them
    requires: tuple[Link, ...] = ()  # pages to follow first; each target is a path that can be opened as it is
    folder: str = "."  # where the reader stands at first, from the repository's root

    # The rest is for lint. Skipped blocks add nothing to it.
    excerpts: tuple[Document, ...] = ()  # objects that the page shows and a reader does not create
    snippets: tuple[Document, ...] = ()  # pieces of objects, with no `apiVersion` and no `kind`
    scripts: tuple[Script, ...] = ()
    listings: tuple[Listing, ...] = ()
    commands: tuple[Command, ...] = ()
    mentions: tuple[Command, ...] = ()  # kubectl commands inside sentences
    links: tuple[Link, ...] = ()
    remarks: tuple[Remark, ...] = ()
    suppressions: tuple[Suppression, ...] = ()
    prose: str = ""
    repository: Repository | None = None
