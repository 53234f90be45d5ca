"""A kubectl command line, taken apart."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

_PROGRAM = re.compile(r"(?:microk8s\.)?kubectl(?:\.exe|-v?[\d.]+)?|oc|k|\$KUBECTL|\$\{KUBECTL\}")
_LAUNCHERS = frozenset(("microk8s", "minikube", "k3s", "k0s"))
_SHORT = {
    "n": "namespace", "f": "filename", "k": "kustomize", "l": "selector", "o": "output", "c": "container",
    "s": "server", "v": "v", "p": "patch", "L": "label-columns",
}  # fmt: skip
_TAKES_VALUE = re.compile(
    r"namespace|filename|kustomize|(field-)?selector|output|container|context|kubeconfig|cluster|user|server|token"
    r"|as(-group)?|for|(request-)?timeout|type|from(-.+)?|docker-.+|cert|key|field-manager|image|tail|since"
    r"|patch(-file)?|replicas|sort-by|template|port|address|subresource|label-columns|max-log-requests|pod-running-timeout|grace-period"
)


@dataclass(frozen=True)
class Kubectl:
    operands: tuple[str, ...]  # the verb first
    flags: tuple[tuple[str, str], ...]  # long names, without dashes

    @classmethod
    def parse(cls, words: Sequence[str]) -> Kubectl | None:
        """Parse the words of a command. Return None if the program is not kubectl."""
        if len(words) > 1 and words[0] in _LAUNCHERS:
            words = [word for word in words[1:] if word != "--"]
        if not words or not _PROGRAM.fullmatch(words[0].rpartition("/")[2]):
            return None
        operands: list[str] = []
        flags: list[tuple[str, str]] = []
        rest = iter(words[1:])
        for word in rest:
            if word == "--":
                break
            if word.startswith("--"):
                name, equals, value = word[2:].partition("=")
                flags.append((name, value if equals else next(rest, "") if _TAKES_VALUE.fullmatch(name) else "true"))
            elif word.startswith("-Rf"):
                flags += [("R", "true"), ("filename", next(rest, ""))]
            elif word.startswith("-") and len(word) > 1:
                if word[1] in _SHORT and not (word[1] in "fp" and operands[:1] == ["logs"]):
                    flags.append((_SHORT[word[1]], word[2:].removeprefix("=").lstrip() or next(rest, "")))
                else:
                    flags.append((word[1:], "true"))
            else:
                operands.append(word)
        return cls(tuple(operands), tuple(flags))

    @property
    def verb(self) -> str:
        return self.operands[0] if self.operands else ""

    @property
    def is_dry_run(self) -> bool:
        return self.flag("dry-run") not in ("", "none", "false")

    def all(self, name: str) -> list[str]:
        return [value for key, value in self.flags if key == name]

    def flag(self, name: str) -> str:
        return "".join(self.all(name)[-1:])
