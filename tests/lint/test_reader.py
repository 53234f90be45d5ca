"""What goes wrong for a reader who takes the steps in order, in one shell."""

import pytest

from guidecheck.kinds import Kind, registered
from guides.docs_tree import config_map, fence, heredoc, notebook, pod


def run(command):
    return fence("bash", command)


def job(script="a", pod_fields=""):
    containers = f"containers: [{{name: main, image: a, command: [{script}]}}]"
    spec = f"{{restartPolicy: Never, {pod_fields}{containers}}}"
    return f"apiVersion: batch/v1\nkind: Job\nmetadata: {{name: train}}\nspec:\n  template: {{spec: {spec}}}\n"


def into(namespace, manifest):
    return heredoc(manifest, f"kubectl -n {namespace} apply -f - <<EOF")


NAMESPACE = run("kubectl create namespace lab")
READER = pod(extra="envFrom:\n- configMapRef: {name: settings}")
TEMPLATE = heredoc(config_map(value="$MODEL"), "cat > a.yaml <<'EOF'")
SUBSTITUTE = "envsubst < a.yaml | kubectl apply -f -"
SERVICE = heredoc("apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}]}\n")


def encodes(length, flags=""):
    manifest = config_map(value=f"$(echo -n $TEXT | base64{flags})")
    return run(f"TEXT={'k' * length}") + heredoc(manifest)


@pytest.mark.parametrize(
    ("text", "needle", "rule"),
    [
        (NAMESPACE + into("lab", config_map()) + heredoc(READER), "configMapRef", "undefined-name"),
        (NAMESPACE + heredoc(config_map()) + into("lab", READER), "configMapRef", "undefined-name"),
        (NAMESPACE + into("lab", job()) + run("kubectl logs job/train"), "logs", "undefined-name"),
        (NAMESPACE + into("lab", job(pod_fields="serviceAccountName: editor, ")), "editor", "undefined-name"),
        (SERVICE + run("kubectl port-forward svc/web 8080"), "8080", "undefined-name"),
        (
            heredoc("apiVersion: a.example/v1\nkind: Model\nmetadata: {name: chat}\nspec: {a: b}\n")
            + run("kubectl get model summariser"),
            "summariser",
            "undefined-name",
        ),
        (into("lab", config_map()) + NAMESPACE, "-n lab", "step-order"),
        (NAMESPACE + run("kubectl create ns lab"), "ns lab", "step-order"),
        (heredoc(job()) + heredoc(job("b"), "kubectl apply -f - <<END").replace("EOF", "END"), "<<END", "step-order"),
        (heredoc(config_map()) + run("kubectl delete cm settings") + heredoc(READER), "configMapRef", "step-order"),
        (TEMPLATE + run(f"MODEL=a\n{SUBSTITUTE}"), "envsubst", "shell-state"),
        (TEMPLATE + run("export MODEL=a\nenvsubst < a.yaml > a.yaml"), "envsubst", "shell-state"),
        (TEMPLATE + run("mkdir work; cd work\nkubectl apply -f a.yaml"), "kubectl", "shell-state"),
        (run("export MODEL_NAME=a\necho $MODELNAME"), "echo", "shell-state"),
    ],
)
def test_errors(docs, text, needle, rule):
    found = docs.one(text, needle)
    assert (found.rule, found.severity) == (rule, "error")


def test_base64_wraps_after_57_bytes(docs):
    assert docs.lint(encodes(57)) == docs.lint(encodes(58, " -w0")) == []
    assert ("shell-state", docs.line_of("base64")) in [(each.rule, each.line) for each in docs.lint(encodes(58))]


@pytest.mark.parametrize(
    "text",
    [
        NAMESPACE
        + run("kubectl config set-context --current --namespace lab")
        + into("lab", job())
        + run("kubectl logs job/train"),
        NAMESPACE + run("helm install a b/c -n lab") + into("lab", job(pod_fields="serviceAccountName: editor, ")),
        NAMESPACE + "Or, with a short name:\n" + run("kubectl create ns lab"),
        NAMESPACE + "## On a second cluster\n" + run("kubectl create ns lab"),
        NAMESPACE + run("kubectl create ns lab || true"),
        heredoc(job()) + run("kubectl delete job train") + heredoc(job("b")),
        heredoc(config_map()) + run("kubectl delete cm settings") + heredoc(config_map()) + heredoc(READER),
        SERVICE + run("kubectl port-forward svc/web 8080:80"),
        TEMPLATE + run(f"MODEL=a\nexport MODEL\n{SUBSTITUTE}"),
        TEMPLATE + run(f"set -a\nMODEL=a\n{SUBSTITUTE}"),
        TEMPLATE + run(f"MODEL=a\nMODEL=$MODEL {SUBSTITUTE}"),
        TEMPLATE + run("(cd work && ls)\nkubectl apply -f a.yaml"),
        TEMPLATE + run("cd work\ncd ..\nkubectl apply -f a.yaml"),
        run("export NODE_1=a\necho $NODE_2"),
        fence("yaml", "namePrefix: dev-") + heredoc(config_map()) + heredoc(READER.replace("settings", "dev-settings")),
    ],
)
def test_no_false_error(docs, text):
    assert [each for each in docs.lint(text) if each.severity == "error"] == []


def test_a_kind_with_one_record_is_linted(docs):
    def manifest(kind, spec):
        return heredoc(f"apiVersion: a.example/v1\nkind: {kind}\nmetadata: {{name: corpus}}\nspec: {spec}\n")

    text = manifest("Shelf", "{size: 1}") + manifest("Reader", "{shelfName: corpsu}") + run("kubectl get sh corups")
    assert [each.rule for each in docs.lint(text)] == ["misspelling"] * 2  # all that shows without the record
    with registered(Kind("Shelf", "a.example", ("sh",), required=("path",), named_by=(("shelfName",),))):
        found = [(each.rule, each.line) for each in docs.lint(text)]
    lines = map(docs.line_of, ("size", "corpsu", "corups"))
    assert found == list(zip(("missing-field", "undefined-name", "undefined-name"), lines, strict=True))


def python(code):
    return fence("python", code)


@pytest.mark.parametrize(
    ("text", "needle", "severity"),
    [
        (python("from trl import SFTConfig") + python("a = SFTConifg()"), "SFTConifg", "error"),
        (python("import katib\nclient = KatibClient()"), "KatibClient", "error"),
        (python("import json\nprint(json.dumps(os.environ))"), "environ", "error"),
        (python("import torch\nloader = DataLoader(torch.ones(1), *MORE)"), "DataLoader", "warning"),
        (python("import torch\ntorch.save(model, 'a')"), "save", "warning"),
        (fence("yaml", pod(script="python -c 'import os; print(sys.argv)'")), "argv", "error"),
    ],
)
def test_undefined_python_names(docs, text, needle, severity):
    found = docs.one(text, needle)
    assert (found.rule, found.severity) == ("python-name", severity)


@pytest.mark.parametrize(
    "text",
    [
        python("import os\nprint(os.sep, rate)") + python("rate = 1"),
        python("from a import *\nTrainer()"),
        python("import os\ndef f(path: Input('Tarball')): ...\nfrom a import Input"),
        python("client.get(name)"),
        python("import os\nos.chdir(<your-folder>)"),
    ],
)
def test_python_excerpts_may_leave_names_out(docs, text):
    assert docs.lint(text) == []


def test_cells_run_in_order(docs):
    cells = ("import os\nfiles = !ls\ndisplay(files, os)", "print(rate)", "rate = 1")
    found = docs.one(notebook(*cells), "print", "docs/a.ipynb")
    assert (found.rule, found.severity) == ("python-name", "error")
