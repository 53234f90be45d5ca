"""Mistakes in parts of files: excerpts, diffs, fences with no label, and settings with no schema."""

import pytest

from guides.docs_tree import bash, fence, heredoc

SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: store-login}\nstringData: {password: a}\n"
CHART_VALUES = "webhook:\n  cert:\n    managed: false\nextraEnv: []\n"


def custom(spec):
    return f"apiVersion: db.example/v1\nkind: Database\nmetadata: {{name: a}}\nspec:\n  {spec}\n"


def release(values):
    header = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a}\n"
    return fence("yaml", f"{header}spec:\n  chart: {{spec: {{chart: store}}}}\n  values: {values}\n")


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (
            fence("yaml", "kind: tool\n...\nrun:\n  mounts:\n    - name: a\n      path: /a\n«  ¦    »- name: b\n"),
            "warning yaml-parse does not parse",
        ),
        (fence("yaml", "    size: 1\n  cache:\n    ttl: 1\n    «  ¦»path: a\n"), "warning yaml-parse does not parse"),
        (fence("", "spec:\n  devices:\n  - name: a\n«\t¦    »tag: b\n"), "warning yaml-parse not tabs"),
        (
            fence("text", "containers:\n- name: a\n  «imagePulPolicy¦imagePullPolicy»: Always\n"),
            "warning unknown-field did you mean `imagePullPolicy`?",
        ),
        (
            fence("diff", "  import torch\n- net = 1\n+ network = torch.nn.Linear(1, 1)\n+ print(«netwrok¦network»)"),
            "warning python-name did you mean `network`?",
        ),
        (
            fence("python", "import os\nimport sys\nimport json\nprint(os, sys, json)")
            + fence("python", "import os\nimport sys\n«¦import json\n»print(os.name, sys, json)"),
            "warning python-name this block repeats the other imports",
        ),
        (
            fence("python", "import os\ndef train():\n    pass\nif __name__ == '__main__':\n    «my_job¦train»()"),
            "warning python-name did you mean `train`?",
        ),
        (
            heredoc(SECRET) + heredoc(custom("login: {name: store-login, key: «secret¦password»}")),
            "warning undefined-name has no key `secret`",
        ),
        (
            heredoc(SECRET) + heredoc(custom("login: {name: «other¦store-login», key: password}")),
            "warning undefined-name did you mean `store-login`?",
        ),
        (
            heredoc(SECRET) + heredoc(custom("existingSecret: store-«logn¦login»")),
            "warning undefined-name did you mean `store-login`?",
        ),
        (bash("kubectl «get ¦»logs <POD>"), "error command-usage write `kubectl logs`"),
        (bash("docker build -t <registry>/a«¦ .»"), "warning command-usage needs a folder"),
        (bash("cat pod.«ymal¦yaml»"), "warning command-usage misspelt"),
        (
            bash("helm repo add a https://a.example\nhelm install a a/a\n«¦helm repo add b https://b.example\n»")
            + bash("helm install b b/tool"),
            "warning undefined-name no step adds the Helm repository `b`",
        ),
    ],
)
def test_mistakes(docs, page, expected):
    docs.assert_reports(page, expected)


@pytest.mark.parametrize(
    "page",
    [
        fence("yaml", "  - a\n  - b\n  next: 1\nlast: 2\n"),
        fence("yaml", "cache:\n  ...\n      deep: 1\n  shallow: 2\n"),
        fence("yaml", "store:\n  type: a\n\n# With a socket\nstore:\n  type: b\n"),
        fence("yaml", "Probes:\n  Name:   a\n  Type:   b\n  Name:   c\n"),
        fence("python", "import math\ntokens = batch \u00d7 length"),
        fence("python", "import base\ndef ports(value):\n  if value:\n  ...\n  end\nend"),
        fence("python", "encode(name: str, raw: bool = True, kwargs) -> bytes"),
        fence("python", "import torch\ntorch.save(model, target)"),
        fence("python", "import os\nimport json\nrate = 1") + fence("python", "import os\nprint(os, json, rate)"),
    ],
)
def test_excerpts_that_are_right(docs, page):
    assert docs.lint(page) == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("{webhook: «{managed: true}¦{cert: {managed: true}}»}", "has no value `webhook.managed`"),
        ("{extraEnv: «{A: b}¦[{name: A, value: b}]»}", "`extraEnv` is a list, and not a mapping"),
    ],
)
def test_the_values_of_a_flux_release(docs, values, expected):
    docs.write("charts/store/Chart.yaml", "name: store\n")
    docs.write("charts/store/values.yaml", CHART_VALUES)
    docs.assert_reports(release(values), f"warning helm-value {expected}")


def test_a_setting_that_the_sources_have_renamed(docs):
    docs.write("tuner/loss.py", 'KEYS = ["kl_penalty", "token_level", "use_baseline", "ratio_clip_min"]\n')
    settings = "loss:\n  kl_penalty: 1\n  token_level: true\n  use_baseline: true\n  ratio_«eps¦clip»_min: 1\n"
    expected = "warning unknown-term unlike the settings beside it; did you mean `ratio_clip_min`?"
    docs.assert_reports(fence("yaml", settings), expected)
    docs.assert_reports(settings, expected, "examples/train.yaml")
    docs.write("tuner/train.py", "")
    command = "python tuner/train.py kl_penalty=1 token_level=1 --use_baseline loss.ratio_«eps¦clip»_min=1"
    docs.assert_reports(bash(command), expected)


def test_a_keyword_whose_words_have_changed_places(docs):
    docs.write("tuner/__init__.py", "class Config(Base):\n    enable_sleep_mode = False\n")
    page = fence("python", "from tuner import Config\nConfig(«sleep_mode_enabled¦enable_sleep_mode»=True)")
    docs.assert_reports(page, "warning python-name did you mean `enable_sleep_mode`?")


def test_a_name_that_a_compiled_extension_supplies(docs):
    docs.write("tuner/__init__.py", "class Backend: ...\n")
    page = fence("python", "import tuner\nprint(tuner.BackendSet)")
    assert "did you mean `Backend`?" in docs.one(page, "print").message
    docs.write("src/bindings.cpp", 'module.def("BackendSet");\n')
    assert docs.lint(page) == []
