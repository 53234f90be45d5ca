"""Values of the right type that the server refuses, or that disagree with the rest of their pod."""

import pytest

from guides.docs_tree import bash, fence, heredoc, pod

DEPLOYMENT = """apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec:
      restartPolicy: «Never¦Always»
      containers: [{name: a, image: a}]
"""
SWEEP = "apiVersion: tuning.example/v1\nkind: Sweep\nmetadata: {name: a}\nspec:\n"
SCHEDULE = """apiVersion: batch/v1
kind: CronJob
metadata: {name: a}
spec:
  schedule: "«0 ¦»0 0 * * *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
"""


def container(fields):
    return f"apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  containers:\n  - name: a\n    {fields}\n"


def service(spec):
    return f"apiVersion: v1\nkind: Service\nmetadata: {{name: a}}\nspec: {{{spec}}}\n"


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        (container("image: «https://¦»r.example/a"), "error invalid-value starts with a scheme"),
        (container("image: r.example/a:1«:2¦»"), "error invalid-value two tags"),
        (pod(extra="resources: {limits: {memory: 512«m¦Mi»}}"), "warning invalid-value write `512Mi`"),
        (pod(extra="resources: {limits: {cpu: 500«M¦m»}}"), "warning invalid-value far more CPUs"),
        (
            pod(extra="env: [{name: A, valueFrom: {fieldRef: {fieldPath: «status¦spec».nodeName}}}]"),
            "error invalid-value cannot be given the field",
        ),
        (pod(extra="env: [{name: A, value: a}, {name: «A¦B», value: b}]"), "warning invalid-value only the last"),
        (pod() + "  tolerations: [{key: a, operator: «Exists¦Equal», value: b}]\n", "error invalid-value no `value`"),
        (service("ports: [{name: a, port: 1}, {«¦name: b, »port: 2}]"), "error invalid-value a `name` for each"),
        (service("«¦type: NodePort, »ports: [{port: 1, nodePort: 30001}]"), "error invalid-value `type: NodePort`"),
        (
            "apiVersion: «¦tuning.example/»v1alpha1\nkind: Sweep\nmetadata: {name: a}\nspec: {}\n",
            "warning unknown-kind put the kind's API group before",
        ),
        (SWEEP + "  target: {apiVersion: «apps/¦»v1, kind: Service}\n", "warning unknown-kind it is in `v1`"),
        (SWEEP + "  ref:\n  «¦  »name: a\n", "warning missing-field indent `name`"),
        (SWEEP + "  effect: «\u201cfast\u201d¦fast»\n", "warning invalid-value typographic quotes"),
        (pod("a") + "---\n" + pod("«a¦b»", "true"), "warning step-order has the name of the one at line"),
        (DEPLOYMENT, "error invalid-value only `restartPolicy: Always`"),
        (SCHEDULE, "error invalid-value this one has 6"),
        (
            "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n«data¦stringData»: {user: jo.smith}\n",
            "warning invalid-value is not base64",
        ),
        (
            "apiVersion: tuning.example«.¦/»v1\nkind: Sweep\nmetadata: {name: a}\nspec: {}\n",
            "error unknown-kind is no API version",
        ),
        (
            container("image: a\n    args: [--nproc-per-node=4]\n    resources: {limits: {nvidia.com/gpu: «2¦4»}}"),
            "warning invalid-value asks for 4 GPUs",
        ),
        (
            container("image: a\n    args: [--port=8000]\n    readinessProbe: {httpGet: {port: «8080¦8000»}}"),
            "warning undefined-name told to serve `8000`",
        ),
    ],
)
def test_values(docs, manifest, expected):
    docs.assert_reports(heredoc(manifest), expected)


def test_a_request_for_a_model_that_the_page_does_not_serve(docs):
    request = """curl localhost:8000/v1/completions -d '{"model": "acme/tiny-«7b¦1b»"}'"""
    docs.assert_reports(bash(f"vllm serve acme/tiny-1b\n{request}"), "warning undefined-name serves `acme/tiny-1b`")


def test_an_object_to_apply_with_no_api_version(docs):
    manifest = pod().replace("apiVersion: v1\n", "«¦apiVersion: v1\n»")
    page = "Create it with `kubectl apply`.\n\n" + fence("yaml", manifest)
    docs.assert_reports(page, "warning missing-field no `apiVersion`")


def test_a_header_that_has_lost_its_first_letter(docs):
    docs.assert_reports(fence("", "«¦a»" + pod()[1:]), "error unknown-field did you mean `apiVersion`")
