"""Tells from a line that what seems a mistake in it is a stand-in, output or markup, which nobody pastes as it is."""

from __future__ import annotations

import re

from guidecheck.guides.documents.shapes import is_ellipsis
from guidecheck.lint.finding import Finding


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_BRACKETED_STAND_IN = r": [\w./-]*\[[a-zA-Z][\w -]*\]"  # as in `host: [name].example.com`
_WORDS_IN_BRACES = r"\{\w+(?: \w+)+\}"
_CALLOUT = r": <\d+>\s*$|\S \[\d\d?\]\s*$"  # of AsciiDoc, or a footnote's mark
_COMMENTED_JSON = r'^\s*(?://|#)[^\n]*\n\s*"\w+":'
_SAYS_TO_REPLACE = r"(?i:#.*\b(?:replace|change (?:this|me|to your)|your own)\b)"
_SCAFFOLD = r"# (?:TODO\(user\): )?Add fields here|^\s*foo: bar$"  # as Kubebuilder writes a sample
_PROMPTED_COMMAND = r"^\s*[#$%] ?(?:k|kubectl|oc|helm|cat) \w"  # so the block is a terminal's transcript

# By rule, what excuses a finding if it stands on the finding's own line.
_ON_ITS_LINE = {
    "yaml-parse": _any_of(
        r"^\s*(?:x{3,}|-{4,}|etc\.?|\w+:\.{3})\s*$",
        rf"{_BRACKETED_STAND_IN}[^\s,\]]|^\s*\[\w[\w -]*\]:|^\s*\*- ",
        r": \*(?:int\d*|bool|string)\s*$|: \[\]\w",  # Go's types
        r"""</\w+>|^\s*(?:```|//|\+ )|" // """,  # markup, a comment or a diff
        r"""\{\{-? ?(?:\.[A-Za-z]|\w+(?: ["(.$]|\(["']))""",  # a field or a function of a Go template
        r"^\s*[A-Z]\w+: {3}|^\s*(?:Name|Namespace|Labels|Annotations|API Version): {2}",  # what `describe` prints
        rf"\{{ \{{ [\w.-]+ \}} \}}|{_WORDS_IN_BRACES}|{_CALLOUT}",
        _PROMPTED_COMMAND,
    ),
    "command-usage": _any_of(rf"(?<!\S){_WORDS_IN_BRACES}", r"^\W*kubectl(?: --(?:kubeconfig|context)[= ]\S+)+\s*$"),
    "missing-file": _any_of(r"/(?:directory|folder|location)/of/"),
    "wrong-type": _any_of(
        r"^[\s-]*[\w./-]*(?i:name|namespace|password|user|token|key|host|id|value): \[[a-zA-Z][\w -]*\]\s*$",
        r": \[[a-zA-Z]+ [a-zA-Z]+[ :][^,\]]+\]",  # a sentence that describes the value
        r"(?i:(port|number|replicas|count): [a-z_-]*(?:\1|num)[a-z_-]*\s*$)",  # as in `number: port-number`
    ),
    "invalid-value": _any_of(
        r"^\s*[\w.]+/\w+=\w+:",  # a device, as `podman kube play` names it
        r"\s(?:<{3,}|<-{2,}|\u2190)(?:\s|$)",  # an arrow at the line
    ),
    "unknown-field": _any_of(_SCAFFOLD, r"^sops:"),  # SOPS takes its own field out again
    "undefined-name": _any_of(_SAYS_TO_REPLACE, r": (?:my|your|example)-(?:app-)?(?:service|svc)\s*$"),
    "python-syntax": _any_of(r"^\s*\w+: [\w.\[\], ]+ = \S+\)?,?$"),  # a signature's parameter
    "broken-include": _any_of(r"path[/_-]to[/_-]"),
    "shell-syntax": _any_of(
        r"<<[\w-]+(?: [\w-]+)*>", r"\[[A-Z][A-Z' ]+\]|=\[[A-Za-z]+ [\w' ]+\]", r"^\s*\+-{3}|^\s*\| .* \| .* \|"
    ),  # a stand-in, or a table
}
# The same for the line above.
_ON_LINE_ABOVE = {
    "yaml-parse": _any_of(
        r"""^\s*(?:echo ["']apiVersion|(?:echo|printf) ["']$|<<-?[A-Z]+$|@@ -\d|(?:xxx|-{4,})\s*$)""",
        r"^\s*// ",
        _CALLOUT,
        _PROMPTED_COMMAND,
    ),
    "unknown-field": _any_of(_SCAFFOLD),
    "undefined-name": _any_of(_SAYS_TO_REPLACE),
    "shell-syntax": _any_of(r"^\s*\| .* \| .* \|"),
}
_SAYS_IT_IS_ADDED = re.compile(r"(?i)#.*\b(?:injected|(?:added|created|generated) by)\b")
_IS_SHELL = re.compile(r"(?:\$ )?(?:cat|kubectl)\b.*<<")  # so a YAML file is a command that a page includes


def is_notation(rows: list[str], found: Finding) -> bool:
    """`rows` are the lines of the finding's file, from index 1."""
    second_above, above, own = (
        "".join(rows[line : line + 1])[:1000] if line > 0 else "" for line in range(found.line - 2, found.line + 1)
    )
    for table, row in ((_ON_ITS_LINE, own), (_ON_LINE_ABOVE, above)):
        if found.rule in table and table[found.rule].search(row):
            return True
    if found.rule == "undefined-name":
        return bool(_SAYS_IT_IS_ADDED.search(f"{second_above}\n{above}\n{own}"))
    if found.rule == "yaml-parse":
        is_command_file = found.path.endswith((".yaml", ".yml")) and _IS_SHELL.match("".join(rows[1:2]))
        is_json = own.rstrip().endswith(("{", "[")) and re.match(_COMMENTED_JSON, "\n".join(rows[found.line + 1 :][:2]))
        return bool(
            is_command_file or is_json or re.match(_PROMPTED_COMMAND, second_above) or is_ellipsis(above.strip())
        )
    return found.rule == "shell-syntax" and is_ellipsis(above.strip())
