import pytest

from guides.docs_tree import config_map, fence, heredoc, notebook, pod

BOOK = "docs/book.ipynb"
SET_ENV = "source /usr/local/Ascend/ascend-toolkit/set_env.sh"


@pytest.mark.parametrize(
    ("text", "needle", "rule"),
    [
        (fence("bash", "kubectl get pods\necho 'open"), "open", "shell-syntax"),
        (fence("console", "$ ls\nfile (1)\n$ echo a | | b"), "echo", "shell-syntax"),
        (fence("bash", "if true; then\n  ls"), "if true", "shell-syntax"),
        (fence("bash", "helm install a b \\ \n  --set c=d"), "--set", "shell-syntax"),
        (fence("bash", "docker run a\nclient = Client(a=1)"), "Client", "shell-syntax"),
        (fence("yaml", pod(script="if true; then\n  cat <<END\n  a\n  END\nfi")), "        END", "shell-syntax"),
        (fence("yaml", pod(script="python - <<'PY'\nimport os\nprint(os\nPY")), "print", "python-syntax"),
        (fence("yaml", pod(script='python3 -c "\nimport os\nif os\n"')), "if os", "python-syntax"),
        (fence("yaml", pod(script="import os\nprint os").replace("- sh", "- python")), "print", "python-syntax"),
        (fence("yaml", config_map(value="|\n    def f(:").replace("key", "train.py")), "def", "python-syntax"),
        (fence("python", "run(\n  a=1\n  b=2,\n)"), "a=1", "python-syntax"),
        (heredoc("import os\nprint os\n", "cat > a.py <<EOF"), "print", "python-syntax"),
        (fence("yaml", pod(script="tee a.py <<PY\nprint(a\nPY")), "print", "python-syntax"),
        (fence("yaml", pod(script="cat <<PY | python\nprint(a\nPY")), "print", "python-syntax"),
        (fence("python", "run(\n  a=1,\n  a=2,\n)"), "a=2", "python-syntax"),
        (fence("yaml", pod(script="cat > a <<END\nb")), "END", "shell-syntax"),
        (fence("yaml", pod(script="echo 'a").replace("command", "args")), "echo", "shell-syntax"),
        (fence("yaml", pod(script="echo 'a").replace("- -c", "- -o\n    - errexit\n    - -c")), "echo", "shell-syntax"),
        (fence("yaml", "command: [sh, -c]\nargs: [echo 'a]"), "echo", "shell-syntax"),
        (fence("console", "$ helm install a \\\n  --set b=1\n  --set c=1"), "set c", "shell-syntax"),
        (fence("bash", "docker run \\\n  --rm \\ \n  image"), "image", "shell-syntax"),
        (fence("bash", "helm install a \\\nkubectl get pods"), "kubectl", "shell-syntax"),
        (fence("bash", "kubectl apply \u2013f a"), "kubectl", "shell-syntax"),
        (fence("bash", "curl -H \u201ca: b\u201d c"), "curl", "shell-syntax"),
        (fence("bash", "tool init\n  --a b \\\n  --c d"), "--a", "shell-syntax"),
        (fence("bash", "A=$(tool list \\\n  --a b\n  --c d)"), "--c", "shell-syntax"),
        (fence("bash", 'tool create \\\n  --a "b \\\n  --c d'), "--a", "shell-syntax"),
        (fence("bash", "export A = b"), "export", "shell-syntax"),
        (fence("bash", 'if [ -z "$A"]; then ls; fi'), "if", "shell-syntax"),
        (fence("bash", './run.sh "a'), "run", "shell-syntax"),
        (fence("", "ls a\nif [ -z a ]\n  ls\nelse\n  pwd\nfi"), "else", "shell-syntax"),
    ],
)
def test_errors(docs, text, needle, rule):
    found = docs.one(text, needle)
    assert (found.rule, found.severity) == (rule, "error")


@pytest.mark.parametrize(
    "text",
    [
        fence("bash", "kubectl get svc -n <your-namespace> <name>\nNAME  PORT(S)\nweb   it's <none>"),
        fence("sh", "Runtime(name='torch', nodes=2)"),
        fence("bash", 'sum(rate(requests{pod="a"}[5m]))'),
        fence("bash", "kubectl cp (SRC | DEST) [flags]"),
        fence("bash", "kubectl logs a\nloss=0.3 (mean)\nif you see this, it's done\ngo to the job's page"),
        fence("bash", "torchrun a.py \\\n  ...\n  --b 1 \\\n  --c 2"),
        fence("bash", "python a.py --help\n  --lr  the rate"),
        fence("bash", "kubectl exec a -- \\\nkubectl get pods"),
        fence("bash", 'if [ -n "$A" ]; then\n  ls') + "Else:\n" + fence("bash", "else\n  pwd\nfi"),
        fence("python", "print(a)\n[1 2 3]"),
        fence("python", 'Traceback (most recent call last):\n  File "a"\n    b = c()'),
        fence("python", "client.get(name: str) -> Job"),
        fence("python", "token = <YOUR_TOKEN (from the hub)>"),
        fence("python", "Epoch 1: loss 0.5 (12s)\nDone."),
        fence("python", ">>> print(1)\n1 item(s) it's"),
        fence("python", "!pip install a\n%env A=1\nrun(<your model>, a=1, ...)"),
        fence("python", "    nodes = 2,\n    memory = '1Gi',"),
        fence("python", "def train(epochs: int)"),
        fence("python", "  import a\n- b = 1\n+ b = 2"),
        heredoc(pod(script="n=\\$(nproc); echo \\$((n + 1))")),
        fence("yaml", pod(script="print($(RANK))").replace("- sh", "- python")),
        fence("yaml", pod(script="python train.py <<END\nnot ( python\nEND")),
        *(
            fence("yaml", pod(script=guard.format(SET_ENV)))
            for guard in ("{} || true", "[ -f a ] && {}", "if a; then {}; fi", "set +e\n{}")
        ),
    ],
)
def test_no_false_alarm(docs, text):
    assert docs.lint(text) == []


@pytest.mark.parametrize(
    "script",
    [
        f"set -eu\n{SET_ENV}",
        f"cd /work && {SET_ENV} --cxx_abi=1",
        "T=/usr/local/Ascend/toolkit\nsource $T/set_env.sh",
        "for f in /usr/local/Ascend/*/set_env.sh; do source $f; done",
    ],
)
def test_an_unguarded_set_env(docs, script):
    found = docs.one(fence("yaml", pod(script=script)), "source")
    assert (found.rule, found.severity) == ("unguarded-set-env", "warning")


def test_python_in_a_heredoc_in_yaml_in_a_notebook(docs):
    cell = "%%writefile job.yaml\n" + pod(script="python - <<PY\nimport os\n\nprint os\nPY")
    assert docs.one(notebook("md:# Title", cell), "print os", BOOK).rule == "python-syntax"


def test_a_bare_command_in_a_python_cell(docs):
    assert "%%bash" in docs.one(notebook("# look\nkubectl get pods"), "kubectl", BOOK).message


def test_magics_are_fine_in_cells(docs):
    cells = (
        "!pip install \\\n  a",
        "%%bash\nls",
        "%%sql\nselect 1",
        "if a:\n  x = !ls\n  %time f()\nlen?",
        "await f()",
        "pip install torch",
        'a = (b\n  %c)\nd = """\n!it is \'open\n"""',
        '!echo {d["a"]} {f(x)} {a,b}',
    )
    assert docs.lint(notebook(*cells), BOOK) == []


def test_the_shell_of_a_magic_is_checked(docs):
    assert docs.one(notebook("a = 1\n!echo 'open"), "open", BOOK).rule == "shell-syntax"
