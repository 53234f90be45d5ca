"""Puts values into the text of a step, and finds the placeholders that are left in it."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator

from guidecheck.guides.documents.placeholders import ADDRESSES_READER, ANGLED, MODEL_TOKEN, OWN_WORDS, SHOUTED, Slots
from guidecheck.guides.documents.scalars import resolve
from guidecheck.guides.model import Placeholder
from guidecheck.guides.shell.script import ParsedScript, parse_script
from guidecheck.guides.text import Text

_YAML_KEY = re.compile(r"[ \t]*(?:- +)?([\w./-]+): +")
_WANTS_STRING = re.compile(r"value|image|name|namespace|\w+Name|.*[./].*")
_PLAIN_SCALAR = re.compile(r"[\w./][\w./@=+-]*(?::[\w./@=+-]+)*")
_SITE_PARAMETER = r"""\{\{[<%]\s*param\s+"?(?P<parameter>[\w.]+)"?\s*[>%]\}\}"""
_IN_ANY_QUOTES = re.compile(
    rf"{_SITE_PARAMETER}|(?P<angled>{ANGLED.pattern})|(?P<shouted>{SHOUTED.pattern})|(?P<words>{OWN_WORDS.pattern})"
)
# Outside quotes Bash would take these for redirections, or pass them on as they stand.
_OUTSIDE_QUOTES = re.compile(
    r"(?<!<)<([^\W\d](?:[\w .,:/|@=*'+-]{0,80}[\w.])?|\.\.\.)>|\$?\{\{ *\.?([\w. -]+?) *\}\}"
    r"|(?<![$%@{])\{([A-Za-z_][\w -]*)\}|(?<=[ =/-])\[([A-Za-z][\w -]{2,}|--?[a-z][^\]\n]*)\]"
    r"|(?<= )(\.\.\.|\u2026)(?!\S)"
)
_MAY_HOLD_PLACEHOLDER = re.compile(
    r"[<{\[\u2026]|\.\.\.|PLACEHOLDER|REPLACE_|CHANGE_?ME|(?i:your[-_]|xxx)|path/to/|[A-Z]{3}"
)
_SED_SEARCH = re.compile(r"""(?<![\w/.-])s([/|#@,~])(?:\\.|(?!\1).)*\1""")
_OUTPUT_FORMAT = re.compile(r"(?:jsonpath|template|format|custom-columns|--set)[= ]\S*$")
# No object has a name in capitals, so in `kubectl logs POD_NAME` it stands for one.
_CAPITALS = r"(?<=[ /])([A-Z][A-Z0-9_]{2,})(?!\S)"
_AS_AN_OPERAND = re.compile(r"\b(?:kubectl|oc|helm|kueuectl|vcctl) (?!.*(?:set env| -- ))[^|;&<>()]*$")
_COMMAND_FORMS = re.compile(rf"(?<=[ =/-])\[([^\[\]\n]+)\]|{_CAPITALS}")


def fill_command(text: Text, slots: Slots) -> Text:
    """Fill in the given values, quoted so that Bash reads each one as plain text."""
    if not slots.values:
        return text
    script = parse_script(text)

    def value(match: re.Match[str], name: str) -> str:
        quoting = script.quoting_at(match.start())
        is_escaped = match[0].startswith("$") and text.content.endswith("\\", 0, match.start())
        if quoting == "comment" or is_escaped or _is_sed_search(text.content, match.start()):
            return match[0]
        if quoting == "none":
            return shlex.quote(slots.values[name])
        if quoting == "single":
            return slots.values[name].replace("'", "'\\''")
        if quoting == "double":
            return re.sub(r'[$`"\\]', r"\\\g<0>", slots.values[name])
        is_expanded = quoting == "heredoc"
        if _is_for_container(match, name) and not (is_expanded and match[0].startswith("$")):
            return match[0]
        scalar = _as_scalar(match, slots.values[name])
        return re.sub(r"[$`\\]", r"\\\g<0>", scalar) if is_expanded else scalar

    def word(match: re.Match[str], name: str) -> str:
        is_placeholder = script.quoting_at(match.start()) == "none" and (match[1] or _is_operand(match))
        return shlex.quote(slots.values[name]) if is_placeholder else match[0]

    text = slots.fill(text, word, _COMMAND_FORMS)
    script = parse_script(text)
    return slots.fill(text, value)


def _is_operand(match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - 500, 0) : match.start()].replace("\\\n", " ")
    is_flags_value = re.search(r" (?!-n |-c |--namespace |--context )-[\w-]+ +$", before)
    return not is_flags_value and bool(_AS_AN_OPERAND.search(before.rpartition("\n")[2]))


def fill_file(text: Text, slots: Slots) -> Text:
    def value(match: re.Match[str], name: str) -> str:
        return match[0] if _is_for_container(match, name) else _as_scalar(match, slots.values[name])

    return slots.fill(text, value)


def fill_python(text: Text, slots: Slots) -> Text:
    def value(match: re.Match[str], name: str) -> str:
        if match[0] in (f"{{{name}}}", f"[{name}]"):  # an f-string's field, or an index
            return match[0]
        return re.sub(r"""["'\\]""", r"\\\g<0>", slots.values[name]).replace("\n", "\\n")

    return slots.fill(text, value)


def _around(content: str, start: int, end: int) -> tuple[str, str]:
    """Return the rest of the line before and after a span."""
    return content[content.rfind("\n", 0, start) + 1 : start], content[end : end + 200].partition("\n")[0]


def _is_sed_search(content: str, offset: int) -> bool:
    """Whether the offset is in the text that a `sed` looks for, where a placeholder is meant as it stands."""
    before, after = _around(content, offset, offset)
    searches = _SED_SEARCH.finditer(before[-500:] + after) if "sed " in content else ()
    return any(search.start() < len(before[-500:]) < search.end() for search in searches)


def _is_for_container(match: re.Match[str], name: str) -> bool:
    """Whether this is a variable of a script inside a manifest, which the container is to expand."""
    key = _YAML_KEY.match(_around(match.string, *match.span())[0])
    if key and key[1] not in ("command", "args"):
        return False
    if match[0] in (f"{{{name}}}", f"[{name}]"):
        return True
    return match[0].startswith("$") and bool(re.search(rf"""name: ["']?{re.escape(name)}\b""", match.string))


def _as_scalar(match: re.Match[str], value: str) -> str:
    """Quote a value that is a whole YAML scalar, if it would otherwise change the structure or its own type."""
    before, after = _around(match.string, *match.span())
    key = _YAML_KEY.fullmatch(before)
    if not key or after.partition(" #")[0].strip():
        return value
    if not _PLAIN_SCALAR.fullmatch(value) or value.lower() in (".inf", ".nan"):
        return json.dumps(value, ensure_ascii=False)
    return json.dumps(value) if _WANTS_STRING.fullmatch(key[1]) and not isinstance(resolve(value), str) else value


def unfilled_in_command(text: Text) -> Iterator[Placeholder]:
    """Yield the placeholders in a command's words. Those in a here-document belong to the manifest that it holds."""
    if not _MAY_HOLD_PLACEHOLDER.search(text.content):
        return
    script = parse_script(text)
    found = {**dict(_outside_quotes(script)), **dict(_in_any_quotes(text.content))}
    for offset, name in sorted(found.items()):
        quoting = script.quoting_at(offset)
        is_data = quoting != "none" and "apiVersion:" in text.content
        if quoting in ("none", "single", "double") and not is_data and not _is_sed_search(text.content, offset):
            yield Placeholder(name, text.where(script.row_at(offset)))


def unfilled_in_python(text: Text) -> Iterator[Placeholder]:
    for offset, name in _in_any_quotes(text.content) if _MAY_HOLD_PLACEHOLDER.search(text.content) else ():
        before = _around(text.content, offset, offset)[0]
        is_variable = text.content[offset] != "<" and not (before.count('"') % 2 or before.count("'") % 2)
        if not is_variable and not re.search(r"(?:^|\s)# ", before):
            yield Placeholder(name, text.where_at(offset))


def _outside_quotes(script: ParsedScript) -> Iterator[tuple[int, str]]:
    content = script.text.content
    for match in _OUTSIDE_QUOTES.finditer(content):
        is_format = match[0][0] != "<" and _OUTPUT_FORMAT.search(_around(content, *match.span())[0][-200:])
        if script.quoting_at(match.start()) == "none" and not is_format:
            yield match.start(), next(filter(None, match.groups()))
    for match in re.finditer(_CAPITALS, content):
        if _is_operand(match) and script.quoting_at(match.start()) == "none":
            yield match.start(), match[1]


def _in_any_quotes(content: str) -> Iterator[tuple[int, str]]:
    for match in _IN_ANY_QUOTES.finditer(content):
        if match["angled"]:
            name = match["angled"][1:-1]
            is_markup = MODEL_TOKEN.fullmatch(name) or f"</{name.split()[0]}>" in content
            if ADDRESSES_READER.match(name) or not is_markup:
                yield match.start(), name
        elif not content.startswith("=", match.end()):  # else it is the name of a variable
            yield match.start(), match["parameter"] or match["shouted"] or match["words"]
