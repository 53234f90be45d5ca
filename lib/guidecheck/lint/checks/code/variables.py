"""Finds shell variables that a page uses and never sets, sets and never uses, or writes without their `$`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from guidecheck.errors import Location
from guidecheck.guides.shell.script import ParsedScript
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import nearest, slip_of, typo_of

VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
PLAIN_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}")
_WITH_DEFAULT = re.compile(r"\$\{([A-Z_]+):?-")
_RUNS_ELSEWHERE = ("echo", "printf", "ssh", "sed", "awk", "envsubst", "srun", "torchrun", "mpirun", "[", "[[", "test")
_SET_ELSEWHERE = re.compile(
    r"HOME|PWD|USER|PATH|SHELL|OPTARG|GOPATH|TMPDIR|LD_\w+|PYTHONPATH|(?:SLURM|GITHUB|XDG|CONDA)_\w+|RANDOM|UID"
    r"|HOSTNAME|KUBECONFIG|GOOGLE_CLOUD_PROJECT|DEVSHELL_.*|AWS_\w*REGION|(?:YOUR|MY)_.*|.*(?:TOKEN|KEY|PASSWORD|(?i:_proxy))"
)
_LOST_DOLLAR = re.compile(r"(?:--?[\w-]+=)?(?:[\w.:-]*/)*(\{?)([A-Z]+(?:_[A-Z]+)+|(?<=\{)[A-Z]+)\}?(?:[./:][\w./:-]*)?")
_TAKES_NO_NAMES = ("kubectl", "oc", "helm", "gcloud", "gsutil", "aws", "az", "eksctl", "docker", "curl", "git", "cd")
_SET_PER_FORGOTTEN = 2
_MAX_VARIABLES = 200  # comparing them is quadratic


class VariableCheck:
    """`assigned` are those that the page sets, and `exported` those that it passes on to programs."""

    def __init__(self, context: Context, scripts: list[ParsedScript], assigned: set[str], exported: set[str]) -> None:
        self._context = context
        self._scripts = scripts
        self._assigned = sorted(assigned)
        self._exported = exported

    def findings(self) -> Iterator[Finding]:
        if not 0 < len(self._assigned) <= _MAX_VARIABLES:
            return
        for name, where in self._unset.items() if len(self._unset) <= _MAX_VARIABLES else ():
            if not (name.islower() or name.startswith("SLURM_")) and (meant := self._misspelt(name)):
                message = f"nothing sets `{name}`; did you mean `{meant}`?"
                yield finding("shell-state", where, message, certain=not self._context.is_dated)
            elif doubt := self._doubt_about(name):
                yield finding("shell-state", where, doubt, certain=False)
        yield from self._defaults()
        yield from self._lost_dollars()

    @cached_property
    def _unused(self) -> list[str]:
        expanded = set(VARIABLE.findall(self._context.source_with_assets))
        return [name for name in self._assigned if name not in expanded]

    @cached_property
    def _unset(self) -> dict[str, Location]:
        """The first use of each variable that the page nowhere names without `$`, as prose, `read` and `for` would."""
        first_uses: dict[str, Location] = {}
        for script in self._scripts:
            for match in PLAIN_VARIABLE.finditer(script.text.content):
                if (name := match[1] or match[2]) not in first_uses and name not in self._assigned:
                    first_uses[name] = script.text.where(script.row_at(match.start()))
        bare_words = set(re.findall(r"(?<![\w${])\w+", self._context.source_with_assets)) if first_uses else set()
        return {name: where for name, where in first_uses.items() if name not in bare_words}

    def _misspelt(self, name: str) -> str | None:
        unused = (each for each in self._unused if each.isupper() and each[0] == name[0])
        return typo_of(name, filter(str.isupper, self._assigned)) or slip_of(name, unused)

    def _doubt_about(self, name: str) -> str | None:
        if name.islower() and "_" not in name:  # such a name is often for the reader to replace
            return None
        unused = [each for each in self._unused if each.islower() == name.islower()]
        if meant := nearest(name, unused, 0.8 if name.islower() else 0.75):
            return f"nothing sets `{name}`; the page sets `{meant}`, and never uses that"
        if name in self._forgotten:
            return f"nothing sets or mentions `{name}`, though the page sets its other variables"
        return None

    @cached_property
    def _forgotten(self) -> set[str]:
        """The few unset variables that commands are given, on a page that sets most of its own."""
        commands = self._context.page.commands
        sourcing = (each.words for each in commands if each.words[0] in ("source", ".", "eval"))
        if self._context.is_dated or any(not words[-1].endswith("/activate") for words in sourcing):
            return set()
        local = (each for each in commands if each.words[0] not in _RUNS_ELSEWHERE and "--" not in each.words)
        words = (word for each in local for word in each.words if " " not in word)
        given = {plain or braced for word in words for plain, braced in PLAIN_VARIABLE.findall(word)}
        names = {name for name in self._unset.keys() & given if not _SET_ELSEWHERE.fullmatch(name)}
        return names if len(names) * _SET_PER_FORGOTTEN <= len(self._assigned) - len(self._unused) else set()

    def _defaults(self) -> Iterator[Finding]:
        """Reports `${NAME:-default}` where the page has set nearly that name, so that the default always wins."""
        for text in (script.text for script in self._scripts if ":-" in script.text.content):
            for match in _WITH_DEFAULT.finditer(text.content):
                idle = (each for each in self._unused if each not in self._exported)
                if match[1] not in self._assigned and (meant := nearest(match[1], idle, 0.85)):
                    message = f"nothing sets `{match[1]}`; the page sets `{meant}`, and never uses that"
                    yield finding("shell-state", text.where_at(match.start()), message, certain=False)

    def _lost_dollars(self) -> Iterator[Finding]:
        for command in (each for each in self._context.page.commands if each.words[0] in _TAKES_NO_NAMES):
            for before, word in zip(command.words, command.words[1:], strict=False):
                match = _LOST_DOLLAR.fullmatch(word) if not word.islower() and len(word) < 300 else None
                if not match or match[2] not in self._assigned or re.fullmatch(r"-[ex]|--[\w-]*(?:env|arg).*", before):
                    continue
                name, where = match[2], line_of(command, word)
                # The word may also be what another variable has expanded to.
                is_written = re.search(rf"(?<![\w${{]){re.escape(match[1])}{name}", self._context.editor.row(where))
                if is_written and not re.match(r"--[\w-]*(?:env|arg|export)", word) and not self._is_stand_in(name):
                    yield finding("shell-state", where, f"`{name}` has no `$`, so it is not expanded", certain=False)

    def _is_stand_in(self, name: str) -> bool:
        if self._context.source.count(f" {{{name}}}") > 2:  # the page's way to write a value for the reader
            return True
        return bool(re.search(rf"(?i:replace)\W+{name}|{name}=\W?{name}", self._context.source_with_assets))
