"""Finds the code, includes, links and comments of Markdown, MDX, MyST and Hugo pages.

This is a line scanner and not a CommonMark parser: sites indent fences in tabs and components in ways that CommonMark
takes for plain text, and a fence must be found at any indentation.
"""

from __future__ import annotations

import html
import re
import textwrap
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.guides.limits import MAX_INCLUDE_DEPTH
from guidecheck.guides.markup.elements import Comment, Element, Fence, Include, Prose, TabMark
from guidecheck.guides.markup.excerpt import Excerpt
from guidecheck.guides.markup.includes import Includes
from guidecheck.guides.markup.links import link_targets
from guidecheck.guides.markup.tabs import TabFinder
from guidecheck.guides.model import Link
from guidecheck.guides.text import Text

_FENCE = re.compile(
    r"(?P<lead>[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t][ \t>]*+){0,4})(?P<tag><[A-Z][^<>`]{0,200}>)?"
    r"(?P<mark>`{3,}(?=[^`]*$)|~{3,}|:{3,}(?=\{code(?:-block)?\}))(?P<info>.*)"
)
_AFTER_CLOSER = re.compile(r"(?:\s*(?:</\w+>|\{\{[<%]\s*/[^}]*\}\}))*\s*")
_SHORTCODE_FENCE = re.compile(
    r"""[ \t]*\{\{[<%]\s*(?:(highlight|text)\s+"?([\w-]+)|(tab|card|code)\s[^}]*?\b(?:code)?lang(?:uage)?="([\w-]+)")"""
    r"[^}]*(?<!/)[>%]\}\}\s*$"
    r"|[ \t]*\{%-?\s*(highlight)\s+([\w-]+)[^}]*%\}\s*$"
)
_TAGGED_CODE = re.compile(r"[ \t]*<(pre|CodeBlock)\b[^<>]{0,200}>(?:<code\b[^<>]{0,200}>)?")
_LIQUID_RAW = re.compile(r"\{%-? ?(?:end)?raw ?-?%\}")
_INDENTED_CODE = re.compile(
    r"( {4,}|\t+)(?:apiVersion: |kind: [A-Z]\w+$|(?:\$ )?(?:(?:cat|kubectl)\b.*<<|kubectl (?:apply|create) .*-f ))"
)
_OPEN_TAG = re.compile(r"[ \t]*(?:\{\{[<%](?!.*\}\})|<(?:img|a)\b(?!.*>))")
_MAX_TAG_ROWS = 8
# MyST writes a directive's options after colons, or as YAML between two lines of dashes.
_DIRECTIVE_OPTION = re.compile(r"(?m)^[ \t]*:?([\w-]+): *(.*)")
_DIRECTIVE_HEADER = re.compile(
    r"---\n(?:(?:caption|name|class|force|dedent|linenos|lineno-start|emphasize-lines|substitutions):.*\n)+---\n"
    r"|(?:[ \t]*:[\w-]+:.*\n)*"
)
_CODE_DIRECTIVES = ("code-block", "code", "sourcecode", "code-cell", "prompt")
_OPAQUE_DIRECTIVES = ("raw", "math", "mermaid", "toctree", "eval-rst", "image", "figure", "graphviz")
_TITLE = re.compile(r"""(?:\b(?:title|filename|caption|name|label)[=:]\s*["']?|^[\w-]+:|\[)([\w./-]+\.\w+)""")
_FENCE_FILE = re.compile(r"""\bfile=["']?(?:<root(?:Dir)?>)?([^\s"']+)""")
_CODE_SPAN = re.compile(r"`(?<!``)(`{0,2})(?!`).{1,500}?`(?<!``)\1(?!`)")
_COMMENT_OPENER = re.compile(r"""<!--|\{\s?/\*|^\[(?://|comment)\]: (?:#|<>) [("]|^% (?=guidecheck)""")


def scan(text: Text, depth: int = 0) -> Iterator[Element]:
    return _Scanner(text, depth).elements()


class _Scanner:
    def __init__(self, text: Text, depth: int) -> None:
        self._text = text
        self._depth = depth
        self._rows = text.content.split("\n")
        self._index = 0
        self._includes = Includes()
        self._tabs = TabFinder()
        self._unclosed: set[str] = set()  # closers that the rest of the text lacks

    def elements(self) -> Iterator[Element]:
        while self._index < len(self._rows):
            row, where = self._rows[self._index], self._text.where(self._index)
            self._index += 1
            if not row.strip():
                continue
            yield from self._tabs.marks(row)
            if fence := _FENCE.match(row):
                yield from self._fence(fence, where)
            elif shortcode := _SHORTCODE_FENCE.match(row):
                name, language = filter(None, shortcode.groups())
                yield from self._shortcode(name, language, where)
            elif (tag := _TAGGED_CODE.match(row)) and (code := self._tagged(tag, where)):
                yield code
            elif row[0] in " \t" and self._starts_indented_code(row):
                yield self._indented(row, where)
            else:
                yield from self._prose(self._whole_tag(row) if _OPEN_TAG.match(row) else row, where)

    def _starts_indented_code(self, row: str) -> bool:
        if row.lstrip().startswith(("# ", "---")) and row.startswith(("    ", "\t")):
            row = "".join(self._rows[self._index : self._index + 1])
        return bool(_INDENTED_CODE.match(row)) and not self._rows[self._index - 2].strip()

    def _whole_tag(self, row: str) -> str:
        """Join a tag or shortcode with the lines that its attributes stand on."""
        following = self._rows[self._index : self._index + _MAX_TAG_ROWS]
        count = next((n for n, each in enumerate(following, start=1) if ">" in each or "}}" in each), 0)
        if any(map(_FENCE.match, following[:count])):
            return row
        self._index += count
        return " ".join([row, *following[:count]])

    def _tagged(self, tag: re.Match[str], where: Location) -> Fence | None:
        """Read a `<pre>` or `<CodeBlock>` as a fence, if it holds a manifest or kubectl."""
        start, closer = self._index - 1, f"</{tag[1]}>"
        head = "\n".join([tag.string[tag.end() :], *self._rows[self._index : self._index + 2]])
        end = self._find(closer) if closer not in tag.string and re.search(r"apiVersion: |kubectl ", head) else None
        if end is None or "```" in head:
            return None
        content = "\n".join([tag.string[tag.end() :], *self._rows[self._index : end + 1]]).partition(closer)[0]
        if tag[1] == "pre":
            content = html.unescape(re.sub(r"</?(?:code|b|strong|i|em|span)\b[^<>]*>", "", content))
        else:
            content = re.sub(r"\A(\s*)\{`|`\}\s*\Z|\\([$`\\])", lambda mark: mark[1] or mark[2] or "", content)
        self._index = end + 1
        return Fence(where, "", "", self._body(start, textwrap.dedent(content).split("\n")), self._text.line(end))

    def _body(self, start: int, rows: list[str]) -> Text:
        lines = self._text.lines[start : start + len(rows)] or [self._text.line(start)]
        return Text(self._text.path, "".join(f"{row}\n" for row in rows), lines)

    def _fence(self, opening: re.Match[str], where: Location) -> Iterator[Element]:
        lead, mark = opening["lead"], opening["mark"]
        quotes = re.compile(rf"(?:[ \t]*> ?){{0,{lead.count('>')}}}")
        width = len(lead.rpartition(">")[2].removeprefix(" ") if ">" in lead else lead)
        start, rows = self._index, []
        while self._index < len(self._rows):
            row = self._rows[self._index]
            if ">" in lead:
                if not row.lstrip().startswith(">"):
                    break
                row = quotes.sub("", row, count=1)
            self._index += 1
            stripped = row.lstrip(" \t")
            indent = len(row) - len(stripped)
            if stripped.startswith(mark) and _AFTER_CLOSER.fullmatch(stripped.lstrip(mark[0])) and indent < width + 4:
                break
            rows.append(_LIQUID_RAW.sub("", row) if "raw" in row else row)
        # Text that starts left of its fence keeps its shape.
        cut = min([width, *(len(row) - len(row.lstrip(" \t")) for row in rows if row.strip())]) if width else 0
        yield from self._interpret(opening["info"].strip(), self._body(start, [row[cut:] for row in rows]), where, mark)

    def _interpret(self, info: str, body: Text, where: Location, mark: str = "") -> Iterator[Element]:
        directive = re.match(r"\{([a-z][\w-]*)\}\s*(.*)", info)
        if directive and directive[1] in ("literalinclude", "include"):
            named = {name: _unquoted(value) for name, value in _DIRECTIVE_OPTION.findall(body.content)}
            shown_as = named.get("language", "") if directive[1] == "literalinclude" else None
            yield Include(where, directive[2], excerpt=Excerpt.of(where, named), language=shown_as)
        elif directive and directive[1] in _CODE_DIRECTIVES:
            options = _DIRECTIVE_HEADER.match(body.content)
            header = options[0] if options else ""
            named_options = "".join(f":{name}: {value}\n" for name, value in _DIRECTIVE_OPTION.findall(header))
            yield from self._interpret(f"{directive[2]} {named_options}", body.after(header.count("\n")), where)
        elif self._depth < MAX_INCLUDE_DEPTH and (
            directive[1] not in _OPAQUE_DIRECTIVES if directive else info == "mdx-code-block"
        ):
            yield from self._container(directive[1] if directive else "", directive[2] if directive else "", body)
        elif not body.content.strip() and (file := _FENCE_FILE.search(info)):
            yield Include(where, file[1])
        elif "reference" in info.split() and re.fullmatch(r"https://\S+", body.content.strip()):
            yield Prose(where, "", (Link(body.content.strip(), where),))  # the site shows the file at that URL
        else:
            word = re.match(r"[{ .]*([\w+#-]+)(?![\w=])", info)
            language = word[1].lower() if word else ""
            is_quoted = language in ("markdown", "md", "mdx", "text")
            if not is_quoted and (includes := self._includes.in_fence(body.content, where)):
                yield from includes
            else:
                title = _TITLE.search(info)
                yield Fence(where, language, title[1] if title else "", body, self._text.line(self._index - 1), mark)

    def _container(self, name: str, argument: str, body: Text) -> Iterator[Element]:
        """Yield the elements of a note or a tab, which holds Markdown."""
        is_set = name in ("tab-set", "tabs")
        if is_set or name in ("tab-item", "tab"):
            yield TabMark("open" if is_set else "tab", argument)
        yield from scan(body, self._depth + 1)
        if is_set:
            yield TabMark("close")

    def _find(self, closer: str) -> int | None:
        """Return the index of the next line that matches `closer`."""
        if closer not in self._unclosed:
            pattern = re.compile(closer)
            for index in range(self._index, len(self._rows)):
                if pattern.search(self._rows[index]):
                    return index
            self._unclosed.add(closer)
        return None

    def _shortcode(self, name: str, language: str, where: Location) -> Iterator[Element]:
        start, end = self._index, self._find(rf"\{{\{{[<%]\s*/\s*{name}\b|\{{%-?\s*end{name}\b")
        if end is not None and not any(_FENCE.match(row) for row in self._rows[start:end]):
            self._index = end + 1
            rows = textwrap.dedent("\n".join(self._rows[start:end])).split("\n")
            yield from self._interpret(language, self._body(start, rows), where)

    def _indented(self, first: str, where: Location) -> Fence:
        indent = first[: len(first) - len(first.lstrip())]
        start = self._index - 1
        while self._index < len(self._rows) and (not (row := self._rows[self._index]) or row.startswith(indent)):
            if _FENCE.match(row[len(indent) :]) and not row[len(indent) :].startswith(" "):
                break
            self._index += 1
        rows = [row[len(indent) :] for row in self._rows[start : self._index]]
        return Fence(where, "", "", self._body(start, rows), self._text.line(self._index - 1))

    def _prose(self, row: str, where: Location) -> Iterator[Element]:
        has_spans = "`" in row and not row.lstrip().startswith("{{")  # a shortcode's arguments may be in backquotes
        visible = _CODE_SPAN.sub(lambda span: "_" * len(span[0]), row) if has_spans else row
        position, shown, words = 0, "", ""
        comments: list[tuple[str, int]] = []
        may_have_comment = "<!--" in row or "/*" in row or row.startswith(("[", "%"))
        while may_have_comment and (opener := _COMMENT_OPENER.search(visible, position)):
            closer = {"<": "-->", "{": r"\*/\s?\}", "[": r'[)"]\s*$', "%": "$"}[opener[0][0]]
            shown += visible[position : opener.start()]
            words += row[position : opener.start()]
            if end := re.compile(closer).search(row, opener.end()):
                comments.append((row[opener.end() : end.start()], where.line))
                position = end.end()
                continue
            position = len(row)
            if (last := self._find(closer)) is not None:
                inner, after = re.split(closer, self._rows[last], maxsplit=1)
                content = "\n".join([row[opener.end() :], *self._rows[self._index : last], inner])
                comments.append((content, self._text.line(last)))
                self._rows[last], self._index = after, last
        shown += visible[position:]
        words += row[position:]
        yield from (Comment(where, content, last, not shown.strip(" \t>-*")) for content, last in comments)
        if includes := self._includes.in_row(shown, where):
            yield from includes
        elif words.strip():
            targets = dict.fromkeys(link_targets(shown, words))
            yield Prose(where, words, tuple(Link(target, where, by_generator=named) for target, named in targets))


def _unquoted(value: str) -> str:
    quoted = re.fullmatch(r"""(["'])(.*)\1 *""", value)
    return quoted[2] if quoted else value
