"""Walks a page or a notebook from top to bottom, as its reader does."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from guidecheck.errors import GuideError, Location
from guidecheck.guides.comments import Comments
from guidecheck.guides.documents.shapes import looks_like_manifest, starts_as_yaml, without_callouts
from guidecheck.guides.limits import MAX_INCLUDE_DEPTH, LimitExceeded
from guidecheck.guides.markup import markdown
from guidecheck.guides.markup.captions import file_name_of, is_to_be_saved, verb_for
from guidecheck.guides.markup.elements import Comment, Element, Fence, Include, Prose, TabMark
from guidecheck.guides.markup.languages import (
    SHELL_LABELS,
    after_diff,
    as_rendered,
    content_of,
    may_be_output,
    says_nothing,
    split_commands,
)
from guidecheck.guides.markup.links import forge_urls
from guidecheck.guides.markup.notebook import NotebookCell, read_notebook
from guidecheck.guides.model import Command, Listing
from guidecheck.guides.reading import MANIFEST_SUFFIXES, Action, BlockDraft, Content, PageReading, Use
from guidecheck.guides.shell.call import Shell
from guidecheck.guides.shell.output import introduces_output
from guidecheck.guides.shell.transcript import printed_files
from guidecheck.guides.sites import find_include, find_linked, may_be_supplied, sphinx_settings
from guidecheck.guides.steps.cells import CellReader, split_words
from guidecheck.guides.steps.python import is_python_output, split_session
from guidecheck.guides.steps.recorder import Recorder
from guidecheck.guides.steps.told import ToldSteps
from guidecheck.guides.text import Text

MARKDOWN_SUFFIXES = (".md", ".mdx", ".markdown")
_HEADING = re.compile(r" {0,3}(#{1,6}) +(.*)")
_CLEAN_UP = re.compile(
    r"\b(?:clean(?:ing)?[ -]?up|tear(?:ing)?[ -]?down|uninstall\w*)\b|\u6e05\u7406|\u5378\u8f7d", re.I
)
_FENCE_OPENER = re.compile(r"^ {0,3}``` ?[a-z]+[ \t]*$", re.M)
_MENTIONED_COMMAND = re.compile(r"`((?:kubectl|oc) [^`]{1,300})`")
_ONLY_MARKUP = re.compile(r"\s*(?:(?:</?\w[^<>]*>|\{\{[<%][^{}]*\}\}|:{3,})\s*)+")


class Walker:
    def __init__(self, reading: PageReading, folder: Path, told: ToldSteps) -> None:
        self.cells: list[tuple[NotebookCell, BlockDraft]] = []
        self._reading = reading
        self._shell = Shell(reading, folder)
        self._recorder = Recorder(reading, self._shell, told)
        self.choices = self._recorder.choices
        self._comments = Comments(reading, self._recorder)
        self._cell_reader = CellReader(self._recorder)
        self._folders = [folder]  # of the page, and of the includes being read
        self._substitutions: dict[str, str] = {}  # of reStructuredText
        self._lead_in = ""  # the prose since the last block
        self._line_after_prose = 0
        self._last_actions: list[Action] = []  # of the last block
        self._clean_up_level = 0  # of the heading of the clean-up section that is being read

    @property
    def start_folder(self) -> str:
        return os.path.relpath(self._shell.files.start_folder or self._folders[0], self._reading.repository.root)

    def markdown(self, text: Text) -> None:
        self._walk(markdown.scan(text))

    def restructured_text(self, text: Text) -> None:
        from guidecheck.guides.markup import rst  # docutils is slow to import

        if len(self._folders) == 1:
            self._substitutions.update(rst.definitions(sphinx_settings(self._reading.repository, self._folders[0])))
        self._walk(rst.scan(text, self._substitutions))

    def notebook(self, text: Text) -> None:
        notebook = read_notebook(text)
        for cell in notebook.cells:
            if cell.type == "markdown":
                self.markdown(cell.text)
            elif cell.type == "code":
                self._code_cell(cell, notebook.language)

    def manifest_file(self, text: Text, language: str) -> None:
        draft = self._reading.draft(text.where(), language, os.path.basename(text.path))
        self._reading.obey_hash_comments(text, draft)
        self._recorder.tell_block(text, draft)
        is_manifest = looks_like_manifest(text.content) or '"apiVersion"' in text.content
        self._reading.use(Use(Content(text, draft, draft), draft, draft.where, "read" if is_manifest else "check"))

    def finish(self) -> None:
        self._comments.finish()
        self.choices.end_sections()
        self._shell.files.report_missing()

    def _walk(self, elements: Iterable[Element]) -> None:
        for element in elements:
            start, lead_in = len(self._reading.timeline), self._lead_in
            if isinstance(element, Prose):
                self._prose(element)
            elif isinstance(element, Fence):
                self._fence(replace(element, text=as_rendered(element.text)))
            elif isinstance(element, Include):
                self._include(element)
            elif isinstance(element, Comment):
                self._comments.read(element, self._folders[-1])
            else:
                self._tab(element)
            if len(self._reading.timeline) > start:
                self._note_choices(start, lead_in if isinstance(element, Fence) else "")

    def _tab(self, mark: TabMark) -> None:
        self._comments.direct_steps()
        self.choices.mark(mark)
        if mark.kind == "tab" and not introduces_output(mark.label):
            self._recorder.no_output()

    def _note_choices(self, start: int, lead_in: str) -> None:
        """Note the actions that were recorded from an index on as part of a tab, or as an "or" variant."""
        if actions := [each for each in self._reading.timeline[start:] if isinstance(each, Action)]:
            self.choices.add(actions)
            self.choices.offer(self._last_actions, actions, lead_in)
            self._last_actions = actions

    def _start_block(self, where: Location, language: str, summary: str, last_line: int, text: str = "") -> BlockDraft:
        self._comments.suppress_through(last_line)
        draft = self._reading.draft(where, language, summary)
        self._comments.apply_to(draft)
        self._comments.direct_steps(where, draft, text)
        return draft

    def _prose(self, prose: Prose) -> None:
        self._comments.suppress_through(prose.where.line)
        self._comments.direct_steps()
        if self._reading.prose and prose.where.line != self._line_after_prose:
            self._reading.prose.append("")  # a new paragraph
        self._reading.prose.append(prose.content)
        self._line_after_prose = prose.where.line + prose.content.count("\n") + 1
        if "#" in prose.content[:4] and (heading := _HEADING.match(prose.content)):
            self._heading(len(heading[1]), heading[2])
        if prose.content and not (
            prose.content.endswith((">", "}", ":")) and _ONLY_MARKUP.fullmatch(prose.content[:300])
        ):
            self._lead_in = f"{self._lead_in[-400:]}\n{prose.content[-1000:]}"
        if prose.links:
            self._links(prose)
        for command in _MENTIONED_COMMAND.findall(prose.content) if "`" in prose.content else ():
            words = tuple(split_words(command))
            self._reading.mentions.append(Command(words, (prose.where.line,) * len(words), prose.where))
            self._reading.links += forge_urls(Text.at(prose.where, command))

    def _heading(self, level: int, title: str) -> None:
        self.choices.heading(level, title)
        if not 0 < self._clean_up_level < level:
            self._clean_up_level = level if _CLEAN_UP.search(title) else 0
        self._reading.is_cleaning_up = self._clean_up_level > 0

    def _links(self, prose: Prose) -> None:
        self._reading.links += prose.links
        targets = (unquote(re.split(r"[?#]", link.target)[0]) for link in prose.links)
        names = [target for target in targets if target.lower().endswith(MANIFEST_SUFFIXES[:2])]
        paths = (find_linked(self._reading.repository, self._folders[-1], name) for name in names)
        if sources := [source for path in paths if path and (source := self._reading.asset(path))]:
            self._show_assets(sources, prose.where)

    def _show_assets(self, sources: list[Content], where: Location) -> None:
        self._comments.apply_to(*(source.draft for source in sources))
        self._comments.direct_steps(where, sources[0].draft)
        self._recorder.no_output()
        for source in sources:
            source.draft.shown_at = source.draft.shown_at or where
            self._recorder.tell_block(source.text, source.draft, where)
            self._shell.files.suggest(source.text.path, source)
            self._reading.use(Use(source, source.draft, where))

    def _include(self, include: Include) -> None:
        self._comments.suppress_through(include.where.line)
        target, _, part = re.sub(r"(?<=\w):[\w:-]+$", "#part", include.target).partition("#")
        if "://" in target or "{{" in target:
            return
        path = find_include(self._reading.repository, self._folders[-1], target, include.where.path)
        suffix = path.suffix.lower() if path else ""
        is_whole = not (part or include.excerpt)
        if path is None:
            self._report_missing(include, target)
        elif include.is_markup or (suffix in (*MARKDOWN_SUFFIXES, ".rst") and include.language is None):
            self._include_page(path, include)
        elif suffix in MANIFEST_SUFFIXES and is_whole and (source := self._reading.asset(path)):
            self._show_assets([source], include.where)
            self._shell.last_shown, self._lead_in = source, ""
        elif include.language is not None and (text := self._included_text(path, include)):
            title = path.name if is_whole and suffix in (".py", ".sh") else ""
            self._fence(Fence(include.where, include.language or suffix[1:], title, text, include.where.line))
        else:
            draft = self._start_block(include.where, suffix[1:], path.name, include.where.line)
            if is_whole and suffix in (".py", ".sh") and not draft.skipped and (text := self._reading.read(path)):
                draft.shown_at = include.where
                self._shell.files.offer(path.name, Content(text, draft, path))

    def _report_missing(self, include: Include, target: str) -> None:
        if self._comments.skips_next:
            self._comments.apply_to()
        elif not include.is_guess:
            message = f"the included file `{target}` is not in the repository"
            error = GuideError(message, where=include.where, fix="correct the path")
            is_elsewhere = may_be_supplied(self._reading.repository, self._folders[-1], target)
            self._reading.fail("broken-include", error, certain=not is_elsewhere)

    def _included_text(self, path: Path, include: Include) -> Text | None:
        text = self._reading.read(path)
        try:
            return include.excerpt.select(text) if text and include.excerpt else text
        except GuideError as error:
            self._reading.fail("broken-include", error)
            return None

    def _include_page(self, path: Path, include: Include) -> None:
        if len(self._folders) > MAX_INCLUDE_DEPTH:
            message = f"includes are nested deeper than the limit of {MAX_INCLUDE_DEPTH}"
            raise LimitExceeded(message, where=include.where, fix="look for a file that includes itself")
        if self._comments.skips_next:
            self._start_block(include.where, "markdown", path.name, include.where.line)
        elif text := self._included_text(path, include):
            is_markdown = path.suffix.lower() in MARKDOWN_SUFFIXES
            # Sphinx resolves the paths in an included file from the page that includes it.
            self._folders.append(path.parent if is_markdown else self._folders[-1])
            (self.markdown if is_markdown else self.restructured_text)(text)
            self._folders.pop()

    def _fence(self, fence: Fence) -> None:
        text, content = fence.text, content_of(fence.language, fence.text)
        summary = f"{fence.language or 'text'} block"
        draft = self._start_block(fence.where, fence.language, summary, fence.last_line, text.content)
        lead_in, self._lead_in = self._lead_in, ""
        # The settings name a block of code by its opening line. Its text names the steps inside it.
        self._recorder.tell_block(text if content == "yaml" else None, draft, fence.where)
        if content != "other":
            self._reading.obey_hash_comments(text, draft)
            self._check_closed(fence, draft)
        name = fence.title or file_name_of(text, lead_in, content)
        if name and content != "yaml":
            self._shell.files.suggest(name, Content(text, draft, draft))
        if content == "yaml":
            self._yaml_fence(text, draft, name, lead_in)
        elif content == "shell":
            self._shell_fence(fence, draft, lead_in)
        elif content == "python":
            self._python_fence(text, draft, lead_in)
        else:
            self._other_fence(fence, draft, lead_in)
        if name and content in ("yaml", "other") and is_to_be_saved(fence.title, text, lead_in):
            self._reading.act(Action("file", draft, text, name))
        if content != "other" and not draft.skipped:
            self._reading.links += forge_urls(text)

    def _check_closed(self, fence: Fence, draft: BlockDraft) -> None:
        may_run_on = fence.mark == "```" and "```" in fence.text.content and not draft.skipped
        if may_run_on and (inner := _FENCE_OPENER.search(fence.text.content)):
            line = fence.text.where_at(inner.start()).line
            message = f"this fence is still open where the next starts, at line {line}"
            self._reading.fail("unclosed-fence", GuideError(message, where=fence.where, fix="close it with ```"))

    def _yaml_fence(self, text: Text, draft: BlockDraft, name: str, lead_in: str) -> None:
        text, commands = split_commands(text)
        verb = verb_for(text, lead_in, self._recorder.has_printed_yaml)
        self._yaml(Content(without_callouts(text), draft, draft), name, verb)
        if verb == "print" or not (name or looks_like_manifest(text.content)):
            self._recorder.output(text, lead_in)
        self._recorder.no_output()
        if commands:
            self._recorder.shell(commands, draft, "guess")

    def _yaml(self, source: Content, name: str, verb: str) -> None:
        self._reading.use(Use(source, source.draft, source.draft.where, verb), saved_as=name)
        is_manifest = looks_like_manifest(source.text.content)
        self._shell.last_shown = source if is_manifest else None
        if name and is_manifest and "metadata" in source.text.content:
            self._shell.files.suggest(name, source)
            if verb == "show":
                self._shell.files.supply(name, source)
        elif name and verb != "print":  # it may be an excerpt, which does not take the place of its file
            self._shell.files.offer(name, source)

    def _shell_fence(self, fence: Fence, draft: BlockDraft, lead_in: str) -> None:
        for name, body in printed_files(fence.text):
            if looks_like_manifest(body.content) and not self._shell.files.open(name):
                self._yaml(Content(body, draft, object()), name, "show")
        self._recorder.shell(fence.text, draft, "fence" if fence.language in SHELL_LABELS else "guess", lead_in)
        self._recorder.end_code(draft)

    def _python_fence(self, text: Text, draft: BlockDraft, lead_in: str) -> None:
        self._recorder.script("python", text, draft, "fence")
        code, shown = split_session(text)
        if is_python_output(text.content):
            self._recorder.output(text, lead_in)
        elif shown:
            self._recorder.tell_block(code, draft)
            self._recorder.python(code, draft, shown)
        else:
            self._cell_reader.python(code, draft)
        self._recorder.end_code(draft)

    def _other_fence(self, fence: Fence, draft: BlockDraft, lead_in: str) -> None:
        if (changed := after_diff(fence.language, fence.text)) and starts_as_yaml(changed.content):
            self._reading.use(Use(Content(changed, draft, object()), draft, draft.where, "diff"))
        is_output = says_nothing(fence.language) and introduces_output(lead_in)
        if not (draft.skipped or is_output):
            self._reading.listings.append(Listing(fence.language, fence.text))
        if may_be_output(fence.language):
            self._recorder.output(fence.text, lead_in)
        self._recorder.no_output()

    def _code_cell(self, cell: NotebookCell, language: str) -> None:
        text = cell.text
        draft = self._start_block(text.where(), language, f"cell {len(self.cells) + 1}", text.lines[-1], text.content)
        draft.is_code_cell = bool(text.content.strip())
        self._lead_in = ""
        self._reading.obey_hash_comments(text, draft)
        self.cells.append((cell, draft))
        self._cell_reader.cell(text, draft, language)
        self._recorder.end_code(draft)
        if not draft.skipped:
            self._reading.links += forge_urls(text)
