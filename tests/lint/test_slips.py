"""Slips in commands, data and manifests that no schema or table of flags shows."""

import pytest

from guides.docs_tree import RAW, config_map, fence, heredoc, pod


def run(command):
    return fence("bash", command)


def yaml(text):
    return fence("yaml", text)


def role(groups='[""]', resources="[pods]", verbs="[get]"):
    header = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: reader}\nrules:\n"
    return yaml(f"{header}- apiGroups: {groups}\n  resources: {resources}\n  verbs: {verbs}")


def served(target="8000"):
    server = pod(extra="ports: [{name: web, containerPort: 8000}]").replace("metadata:", "metadata:\n  labels: {a: b}")
    service = "apiVersion: v1\nkind: Service\nmetadata: {name: scorer, namespace: lab}\nspec:\n  selector: {a: b}\n"
    return yaml(f"{server}---\n{service}  ports:\n  - {{port: 80, targetPort: {target}}}")


def route(backend):
    header = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: a}\n"
    return yaml(f"{header}spec:\n  rules:\n  - backendRefs:\n    - {backend}")


SHELL = pod(script="python").replace("    - |\n      python", "    - python\n    - fit.py")
BLOB = "https://github.com/other/tool/blob/main/job.yaml"
RELEASE = "https://github.com/kubernetes-sigs/jobset/releases/download/v0.9.0/manifests.yaml"


@pytest.mark.parametrize(
    ("text", "needle", "rule", "said"),
    [
        (run("kubetcl get pods"), "kubetcl", "command-usage", "`kubectl`"),
        (run(f"kubectl apply -f {BLOB}"), "blob", "command-usage", "githubusercontent.com/other/tool/main/job.yaml"),
        (run(f"kubectl apply -f {BLOB.replace('blob/main', 'deploy')}"), "apply", "command-usage", "no file"),
        (run("kubectl get pods -l -A"), "-l", "command-usage", "`--selector` has no value"),
        (run("kubectl delete -f kubectl"), "delete", "command-usage", "twice"),
        (run("kubectl get jobsets jobset.x-k8s.io"), "get", "command-usage", "`jobsets.jobset.x-k8s.io`"),
        (run("kubectl get pod a | -o yaml"), "get", "shell-syntax", "`-o`"),
        (run("curl -X -H 'A: b' a.example"), "curl", "command-usage", "`-X` has no value"),
        (run("cd app docker build -t a ."), "cd", "command-usage", "one folder"),
        (run("./setup .sh"), "setup", "command-usage", "`./setup.sh`"),
        (run("python -m tuner.fit.py"), "python", "command-usage", "no `.py`"),
        (run("mkdir -p ${go env GOBIN}/a"), "mkdir", "shell-syntax", "`$(go env GOBIN)`"),
        (run("helm install a b/c --set 'pools[fast].size=1'"), "helm", "command-usage", "`pools.fast`"),
        (route("{name: a, kind: InferencePool}"), "Pool", "missing-field", "`group`"),
        (yaml(pod(extra="ports: [{name: tensorboard-viewer, containerPort: 1}]")), "ports", "invalid-value", "15"),
        (yaml("apiVersion: a.example/v1\nkind: Sweep\nmetdata: {name: a}"), "metdata", "unknown-field", "`metadata`"),
    ],
)
def test_errors(docs, text, needle, rule, said):
    found = docs.one(text, needle)
    assert (found.rule, found.severity) == (rule, "error")
    assert said in found.message


@pytest.mark.parametrize(
    ("text", "needle", "rule", "said"),
    [
        (run("helm install a b/c \\\n  --wait \\"), "--wait", "shell-syntax", "ends in `\\`"),
        (run("docker pull a:$TAG}"), "TAG", "shell-syntax", "with no `{`"),
        (run("kubectl get no -o json | jq .items[].kind"), "jq", "shell-syntax", "zsh"),
        (run("wge https://a.example/b"), "wge", "command-usage", "`wget`"),
        (
            "Push tokenizer-a, then tokenizer-b.\n" + run("docker push tokeinzer-a"),
            "docker",
            "misspelling",
            "`tokenizer`",
        ),
        (run("gsutil ls gs:/bucket"), "gs:", "command-usage", "`gs://`"),
        (run("docker build -t a Dockerfile ."), "docker", "command-usage", "one folder"),
        (run("docker build -t a"), "docker", "command-usage", "needs a folder"),
        (run("chmod +x /tmp/a go.sh\ngo.sh now"), "now", "command-usage", "`./go.sh`"),
        (run("kubectl get pods -o name -o wide"), "get", "command-usage", "twice"),
        (run("kubectl get pods -o jsonpath='{.items'"), "get", "command-usage", "braces"),
        (run(f"kubectl apply -f {RELEASE}"), "apply", "command-usage", "--server-side"),
        (run("helm repo add a https://amce.github.io/handbook"), "amce", "self-link", "`acme/handbook`"),
        (run("kubectl get pods -n kube-sytem"), "get", "undefined-name", "`kube-system`"),
        (run("pool_cidr=a\necho $pool_ip_cidr"), "echo", "shell-state", "`pool_cidr`"),
        (run("docker pull k8s.gcr.io/pause:3"), "pull", "retired", "registry.k8s.io"),
        (fence("json", '{\n  "a": 1, // first\n  "b": 2,\n}'), '"b"', "json-parse", "a comma follows"),
        (heredoc('{\n  "a": 1\n  "b": 2\n}\n', "cat > a.json <<EOF"), '"b"', "json-parse", "delimiter"),
        (yaml(config_map(value='|\n    {"a": 1\n     "b": 2}')), '"b"', "json-parse", "`key`"),
        (fence("toml", "[a]\nb = 1\nc = fast"), "fast", "toml-parse", "invalid value"),
        (role(verbs="[get, wacth]"), "verbs", "rbac-rule", "`watch`"),
        (role(verbs="[apply]"), "verbs", "rbac-rule", "patch"),
        (role(resources="[pod]"), "resources", "rbac-rule", "`pods`"),
        (role(resources="[jobs]"), "resources", "rbac-rule", "`batch`"),
        (role(groups="[batch/v1]", resources="[jobs]"), "apiGroups", "rbac-rule", '`"batch"`'),
        (route("{name: a, kind: Gateway, group: networking.gateway.k8s.io}"), "group", "unknown-kind", "write `gate"),
        (served("9000"), "9000", "undefined-name", "`8000`"),
        (served() + run("curl scorer.prod.svc"), "curl", "undefined-name", "`lab`"),
        (served() + run("curl scorer.lab.svc.cluster.local:8000"), "curl", "undefined-name", "no port 8000"),
        (served() + run("curl scoerr.lab.svc"), "curl", "undefined-name", "`scorer`"),
        (yaml(SHELL), "fit.py", "command-usage", "`-c`"),
        (yaml(pod(extra="env:\n- {name: A, value: $(B)}\n- {name: B, value: c}")), "$(B)", "undefined-name", "later"),
        (
            yaml(pod(extra="args: [$(DATA_DIRS)]\nenv: [{name: DATA_DIR}]")).replace("- -c", "- -e"),
            "args",
            "undefined-name",
            "`DATA_DIR`",
        ),
        (yaml(pod(extra="livenessProbe: {httpGet: {port: web}}")), "Probe", "undefined-name", "`web`"),
        (yaml("tuner:\n  env:\n  - {name: A, value: 1}"), "value", "wrong-type", "quote it"),
        (yaml("tuner:\n  matchLabels:\n  - a: b"), "matchLabels", "wrong-type", "a mapping"),
        (yaml("resources:\n  limits: {cpu: 1}\n  requests: {cpu: 2}"), "requests", "invalid-value", "exceed"),
        (
            "In a JobSet:\n" + yaml("spec:\n  failurePolicy:\n    restarts: 2"),
            "restarts",
            "unknown-field",
            "maxRestarts",
        ),
    ],
)
def test_warnings(docs, text, needle, rule, said):
    found = docs.one(text, needle)
    assert (found.rule, found.severity) == (rule, "warning")
    assert said in found.message


@pytest.mark.parametrize(
    "text",
    [
        run(f"kubectx lab; git clone https://github.com/acme/handbook; open {BLOB}; curl -L {BLOB}?raw=true"),
        run(f"kubectl apply --server-side -f {RELEASE}"),
        run("docker build --push -t a --build-arg B=c .; docker run -v s3:/data a"),
        run("helm install a b/c --set 'pools[0].size=1' --set list={$A,$B}"),
        run("kubectl get crd jobsets.jobset.x-k8s.io -n team-a; kubectl get po -n team-a; kubectl get po -n team-b"),
        fence("json", '{\n  "a": [1, ...],\n  "b": <count>,\n}'),
        "One worker, then another worker.\n" + run("ls workers worked; echo 'a wroker' # wokrer"),
        run("bash " + "a" * 300 + "/b.sh; " + "c" * 300 + " --d"),
        fence("json", '"a": {"b": 1},'),
        fence("json", '{"url": "https://a.example/#b"}\n{"c": 1e5}'),
        heredoc('{"a": $COUNT}\n', "cat > a.json <<EOF"),
        fence("toml", "[a]\n...\nb = <name>"),
        role(groups='["", apps]', resources="[pods/log, deployments, endpoints]", verbs='["*", use, bind]'),
        role(groups="[a.example]", resources="[pod]"),
        served("web") + run("curl scorer.lab.svc:80 other.lab.svc"),
        route("{name: a, kind: InferencePool, group: inference.networking.k8s.io}"),
        yaml("tuner:\n  env: {A: 1}\n  nodeAffinity: {required: {}}"),
        "In a JobSet:\n" + yaml("spec:\n  failurePolicy:\n    maxRestarts: 2"),
        "Beside a JobSet:\n" + yaml("spec:\n  trials:\n    count: 2"),
    ],
)
def test_right_or_no_more_than_a_sketch(docs, text):
    assert docs.lint(text) == []


TYPO = yaml(pod(extra="workdir: /a"))


@pytest.mark.parametrize(
    "text",
    [
        "This manifest will be rejected:\n\n" + TYPO,
        "### Example: an unknown field\n\nSuppose you write:\n\n" + TYPO,
        "**Before (v1):**\n\n" + TYPO,
        TYPO.replace("workdir: /a", "workdir: /a  # this fails"),
        "With Helm 2:\n\n" + run("helm install --name a b/c"),
        run("nvidia-smi -L\n\n# Then, in your code\nmodel = load(\n  1)").replace("nvidia-smi", "ls"),
    ],
)
def test_not_offered_for_use(docs, text):
    assert [found.severity for found in docs.lint(text)] == ["warning"]


@pytest.mark.parametrize(
    "lead_in",
    ["## Before you begin", "If the job is invalid, apply this instead:", "The old one is invalid. Apply this:"],
)
def test_words_of_warning_about_something_else(docs, lead_in):
    assert docs.one(f"{lead_in}\n\n{TYPO}", "workdir").severity == "error"


def test_an_outline_of_a_script(docs):
    assert docs.lint(run("export A=b\nset_up() {\n  # your steps\n}")) == []


def test_a_namesake_in_another_example(docs):
    user = pod(extra="env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: other}}}]")
    assert docs.one(yaml(config_map()) + yaml(user), "other").severity == "error"
    assert docs.lint(yaml(config_map()) + yaml(user.replace("metadata:", "metadata:\n  namespace: lab"))) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("docs/page.md", yaml(config_map(value="[BucketId]::[Folder]"))),
        ("docs/page.md", yaml(config_map(value="[a,{{.Size}}]"))),
        ("docs/page.md", yaml(pod(extra="cpuShares: 1 # the deprecated way"))),
        ("docs/migrating.md", yaml(pod(extra="cpuShares: 1"))),
        ("third_party/README.md", run("helm install --name a b/c")),
    ],
)
def test_stand_ins_and_old_forms(docs, name, text):
    assert [found.severity for found in docs.lint(text, name)] == ["warning"]


def test_a_typo_in_a_guide_to_migrating(docs):
    assert docs.one(yaml(pod(extra="workingdir: /a")), "workingdir", "docs/migrating.md").severity == "error"


@pytest.mark.parametrize(
    "text",
    [
        fence("python", "watch(job)\nNAME    STATE    SINCE\nfit    Ready    2031-01-02T03:04:05Z"),
        yaml(
            pod().replace("- sh", "- mpirun\n    - -bind-to\n    - --a\n    - --b\n    - python").replace("- -c", "- x")
        ),
        yaml(route("{name: a, port: 80}")[8:-4] + "    matches: [{path: {type: Exact or Prefix}}]"),
    ],
)
def test_output_other_programs_flags_and_choices(docs, text):
    assert docs.lint(text) == []


def test_a_service_for_the_pods_of_another_file(docs):
    text = served()[8:-4].replace("selector: {a: b}", "selector: {a: front}")
    assert docs.one(text, "front", "app/service.yaml").severity == "error"
    docs.write("app/front.yaml", "labels:\n  a: front\n")
    assert docs.one(text, "front", "app/service.yaml").severity == "warning"


def test_downloading_a_binary_file_of_the_repository(docs):
    docs.write("samples/cat.png", "\0")
    assert docs.lint(run(f"wget {RAW}/samples/cat.png")) == []


def test_sample_output_that_does_not_parse(docs):
    text = yaml(config_map(value="a: b").replace("metadata:", "metadata:\n  uid: c\n  resourceVersion: d"))
    assert docs.one(text, "a: b").severity == "warning"
    assert not docs.read(text).problems
    assert docs.one(heredoc(text[8:-4]), "a: b").severity == "error"
