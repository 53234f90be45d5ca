"""A docs repository in a temporary folder, and manifests to put in it."""

import json
import textwrap
from pathlib import Path

from guidecheck.guides import read_page

RAW = "https://raw.githubusercontent.com/acme/handbook/main"


class DocsTree:
    def __init__(self, root: Path):
        self.root = root
        self.write(".git/config", '[remote "origin"]\n\turl = git@github.com:acme/handbook.git\n')

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def read(self, text, name="docs/page.md", /, **values):
        return read_page(self.write(name, text), values)

    def line_of(self, needle, name="docs/page.md"):
        (line,) = (n for n, row in enumerate((self.root / name).read_text().split("\n"), 1) if needle in row)
        return line


def fence(language, text):
    return f"```{language}\n{text.rstrip(chr(10))}\n```\n"


def bash(text):
    return fence("bash", text)


def heredoc(text, opener="kubectl apply -f - <<EOF"):
    return fence("bash", f"{opener}\n{text}EOF")


def config_map(name="settings", value="one"):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: {value}\n"


def pod(name="worker", script="echo hi", extra=""):
    """`extra` holds more fields of the container."""
    return (
        f"apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\nspec:\n  containers:\n  - name: main\n"
        f"    image: busybox\n    command:\n    - sh\n    - -c\n    - |\n{textwrap.indent(script, ' ' * 6)}\n"
        + (textwrap.indent(extra, " " * 4) + "\n" if extra else "")
    )


def definition(group, kind, schema, version="v1"):
    """A CustomResourceDefinition. `schema` is YAML on one line."""
    return (
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n"
        f"metadata: {{name: {kind.lower()}s.{group}}}\nspec:\n  group: {group}\n  names: {{kind: {kind}}}\n"
        f"  versions:\n  - name: {version}\n    schema: {{openAPIV3Schema: {schema}}}\n"
    )


def notebook(*cells, language="python"):
    """A cell that starts with `md:` is Markdown."""
    listed = [
        {
            "cell_type": "markdown" if cell.startswith("md:") else "code",
            "metadata": {},
            "source": cell.removeprefix("md:").splitlines(keepends=True),
        }
        for cell in cells
    ]
    return json.dumps({"cells": listed, "metadata": {"kernelspec": {"language": language}}, "nbformat": 4}, indent=1)


def names(page):
    assert not page.problems
    return [document.name for document in page.documents]
