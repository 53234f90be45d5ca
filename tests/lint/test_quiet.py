"""Pages that are right, though they look like mistakes. Lint says nothing at all about them."""

from pathlib import Path

import pytest

from guidecheck.lint import LintSettings, lint_paths
from guides.docs_tree import bash, config_map, definition, fence, heredoc

JOB = """apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: busybox}]}}}
"""
DEFINITION = definition("db.example", "Database", "{type: object}", "v1beta1")


def custom(kind, rest="", version="db.example/v1"):
    return fence("yaml", f"apiVersion: {version}\nkind: {kind}\nmetadata: {{name: a}}\n{rest}")


@pytest.mark.parametrize(
    "page",
    [
        bash("az aks nodepool add \\\n  # highlight-next-line\n  --gpu-driver none"),
        bash("kubectl create configmap settings --from-file /PATH/TO/YOUR/settings.py"),
        heredoc(JOB) + bash("kubectl describe pod train"),
        fence("cue", '"part": {\n  output: {\n    apiVersion: "apps/v1"\n    kind: "Deployment"\n  }\n}'),
        custom("Policy", "spec:\n  generate: {apiVersion: v1, kind: ConfigMap, name: b, data: {data: {a: b}}}"),
        custom("Source", "spec:\n  selector:\n    matchLabels: [{key: a, type: Value}]"),
        fence("yaml", "apiVersion: scaffolder.backstage.io/v1beta3\nkind: Template\nmetadata: {name: a, title: A}"),
        bash("kubectl --context one create namespace lab\nkubectl --context two create namespace lab"),
        bash("kubectl exec -n source kafka-0 -- ls\nkubectl exec -n target kafka-0 -- ls"),
        bash("define pull\n\toras pull $(IMAGE_NAME)\nendef"),
        bash("export NAMESPACE=lab\n" + "kubectl get pods -n {NAMESPACE}\n" * 3),
        fence("python", "pipeline.add_stage(1)"),
        bash("git clone ssh://git@github.com/other/tool.git"),
        fence("yaml", '  "data-path": "./data",\n  "split": "9,1",'),
        fence("yaml", config_map("secretName")),
        bash("python -m venv venv\nuv venv --seed\nsource .venv/bin/activate"),
        custom("Cluster", "spec: {}", version="db.example/v1-5-0"),
        heredoc(config_map(), "cat > sealed-secret.yaml <<EOF")
        + bash("kubeseal -w mysealedsecret.yaml\nkubectl create -f mysealedsecret.yaml"),
        fence("python", "import os\nstages = [stage1, stage2, stage3]\nprint(os.sep, AnotherStage())"),
        bash("tool login certificate certificate certificate\ntool login <certifcate>"),
        heredoc("apiVersion: v1\nkind: Secret\nmetadata: {name: scrape-configs}\n")
        + custom("Agent", "spec: {imagePullSecrets: [{name: registry-login}]}"),
        fence("yaml", "# One way\nversion: 1\nservices: a\n\n# With a key\nversion: 1\nservices: b"),
    ],
)
def test_nothing_is_reported(docs, page):
    assert docs.lint(page) == []


def test_a_binary_file_is_no_mistake_but_a_run_never_sends_it_empty(docs):
    (docs.write("docs/store.jks", "")).write_bytes(b"0\x82\0\0\x01")
    page = bash("kubectl create secret generic store --from-file=./store.jks")
    assert docs.lint(page) == []
    assert [problem.message for problem in docs.read(page).problems] == ["is a binary file, which a run cannot send"]


def test_a_copied_definition_may_be_older_than_the_page(docs):
    docs.write("api/v1/doc.go", "// +groupName=other.example\n")
    docs.write("config/database.yaml", DEFINITION)
    docs.assert_reports(custom("Database", version="db.example/«v1alpha1¦v1»"), "warning unknown-kind defines no")


def test_a_composite_definition_is_no_list_of_kinds(docs):
    docs.write("apis/database.yaml", DEFINITION.replace("Custom", "Composite").replace(": Database", ": XDatabase"))
    assert docs.lint(custom("Database")) == []


def test_a_link_to_another_repository_tells_where_a_target_is(docs):
    docs.write("Makefile", "build-image:\n\ttrue\n")
    link = "See [its Makefile](https://github.com/other/tool/blob/main/Makefile).\n\n"
    assert [found.severity for found in docs.lint(bash("make build-images"))] == ["error"]
    assert [found.severity for found in docs.lint(link + bash("make build-images"))] == ["warning"]


def test_keywords_after_a_class_are_that_classes(docs):
    docs.write("runner/__init__.py", "def configure(target, **values):\n    value2 = 1\n")
    code = "import runner\nfrom other import Model\nrunner.configure(«¦Model, »value_2=1)"
    docs.assert_reports(fence("python", code), "warning python-name has no `value_2`")


@pytest.mark.parametrize("name", ["tests/snapshots/a.yaml", "cmd/helmify/a.yaml", "config/crd/patches/a.yaml"])
def test_generated_files_are_passed_over(docs, name):
    docs.write(name, config_map(value="1"))
    docs.write("docs/a.yaml", config_map(value="1"))
    assert [found.path for found in lint_paths([Path(".")], LintSettings())] == ["docs/a.yaml"]


def test_a_folder_in_a_namespace_package_is_not_the_package_of_its_name(docs):
    docs.write("optimum/exporters/openvino/__init__.py", "from ..base import Exporter\ndef export(): ...\n")
    docs.write("src/own/__init__.py", "def export(): ...\n")
    docs.assert_reports(fence("python", "from «own¦openvino» import Core"), "error python-name has no `Core`")


def test_a_class_from_nowhere_is_an_error_only_beside_an_idle_import(docs):
    code = "from tool import Manager{}\nManager().add(MetricsCallback())"
    assert [found.severity for found in docs.lint(fence("python", code.format("")))] == ["warning"]
    assert [found.severity for found in docs.lint(fence("python", code.format(", Timer")))] == ["error"]


def test_snippets_lie_where_inherited_settings_say(docs):
    docs.write("mkdocs.yml", "INHERIT: base.yml\n")
    docs.write("base.yml", "markdown_extensions:\n  pymdownx.snippets:\n    base_path:\n      - fragments\n")
    docs.write("fragments/setting.txt", "a\n")
    docs.assert_reports('--8<-- "«other¦setting».txt"\n', "error broken-include other.txt")


@pytest.mark.parametrize(
    ("name", "severity"),
    [
        ("npeps/a.md", "warning"),
        ("docs/okep-5085-api.md", "warning"),
        ("e2e-tests/a.md", "warning"),
        ("docs/steps/step-01.md", "error"),
        ("deps/a.md", "error"),
    ],
)
def test_which_paths_need_not_be_current(docs, name, severity):
    assert [found.severity for found in docs.lint(fence("yaml", config_map() + "spec: {}"), name)] == [severity]
