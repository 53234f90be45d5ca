import textwrap

import pytest

from guidecheck.errors import UsageError
from guidecheck.lint import LintSettings, known_kind
from guides.docs_tree import config_map, definition, fence, heredoc, pod


def manifest(api_version, kind, spec):
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: a\nspec:\n  {spec}\n"


def runtime(policy):
    return manifest(
        "trainer.kubeflow.org/v1alpha1", "TrainingRuntime", f"template: {{spec: {{}}}}\n  mlPolicy: {policy}"
    )


WIDGET = definition(
    "acme.example", "Widget", "{properties: {spec: {type: object, properties: {colour: {type: string}}}}}"
)


@pytest.mark.parametrize(
    ("text", "needle", "rule", "said"),
    [
        (pod(extra="imagePullPolcy: Always"), "Polcy", "unknown-field", "did you mean `imagePullPolicy`"),
        (pod(extra="limits: {cpu: 1}"), "limits", "unknown-field", "under `spec.containers[0].resources`"),
        (runtime("{torch: {numNodes: 2}}"), "numNodes", "unknown-field", "under `spec.mlPolicy`"),
        (
            manifest("jobset.x-k8s.io/v1alpha2", "JobSet", "replicatedJob: []"),
            "replicatedJob",
            "unknown-field",
            "Jobs`",
        ),
        (manifest("batch.volcano.sh/v1alpha1", "Job", "minAvailable: '2'"), "minAv", "wrong-type", "an integer"),
        (
            manifest("kueue.x-k8s.io/v1beta2", "ClusterQueue", "queueingStrategy: Fifo"),
            "Fifo",
            "invalid-value",
            "StrictFIFO",
        ),
        (pod(extra="env: [{name: A, value: yes}]"), "yes", "wrong-type", "quote it"),
        (pod(extra="resources: {limits: {memory: 4GB}}"), "4GB", "invalid-value", "quantity"),
        (pod(extra="imagePullPolicy: always"), "always", "invalid-value", "`Always`"),
        (pod(name="my_pod"), "my_pod", "invalid-value", "valid name"),
        (pod(extra="image: other"), "other", "duplicate-key", "line 9"),
        (config_map().replace("apiVersion", "apiversion"), "apiversion", "unknown-field", "`apiVersion`"),
        (config_map().replace("ConfigMap", "Configmap"), "kind", "unknown-kind", "`ConfigMap`"),
        (manifest("batch/v1beta1", "CronJob", "schedule: x"), "batch", "unknown-kind", "`batch/v1`"),
        (manifest("jobset.k8s.io/v1alpha2", "JobSet", "suspend: true"), "k8s", "unknown-kind", "x-k8s"),
        ("spec:\n  containers:\n  - name: a\n     image: b\n", "image", "yaml-parse", "does not parse"),
        (config_map().replace("  key", "  a: b\n\xa0 c:\n  - d\n  key"), "\xa0", "yaml-parse", "no-break"),
    ],
)
def test_errors(docs, text, needle, rule, said):
    found = docs.one(fence("yaml", text), needle)
    assert (found.rule, found.severity) == (rule, "error")
    assert said in found.message


@pytest.mark.parametrize(
    "text",
    [
        pod(extra="ports:\n- containerPort: <port>\nenv: ...\nresources: {limits: {cpu: 0.5, memory: $MEM}}"),
        config_map(value="[YOUR_KEY]"),
        f"...\n{pod()}    ...\n",
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: string\nspec:\n  priority: integer\n",
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Name }}\n{{- if .On }}\nspec: {}\n{{- end }}\n",
        manifest("acme.example/v1", "Widget", "anything: 1"),
        manifest("scheduling.x-k8s.io/v1alpha1", "PodGroup", "minMember: 1"),
        manifest("kubeflow.org/v2beta1", "MPIJob", "slotsPerWorker: 1"),
        "NAME   READY\nweb: 1/1: ok\nsome output\n",
    ],
)
def test_no_false_alarm(docs, text):
    assert docs.lint(fence("yaml", text)) == []


def test_an_excerpt_may_skip_levels_but_not_misspell(docs):
    text = manifest("batch/v1", "Job", "...\n  containers: []\n  backofLimit: 1")
    assert [each.severity for each in docs.lint(fence("yaml", text))] == ["warning", "error"]


def test_a_proposal_may_invent_fields(docs):
    assert docs.one(fence("yaml", pod(extra="teleport: true")), "teleport", "keps/1/README.md").severity == "warning"


@pytest.mark.parametrize(("pin", "severities"), [(None, ["warning"]), ("2.2", ["error"]), ("2.1", []), ("v2.0.1", [])])
def test_a_field_of_another_release(docs, pin, severities):
    found = docs.lint(heredoc(runtime("{torch: {numProcPerNode: 1}}")), schemas={"trainer": pin} if pin else {})
    assert [each.severity for each in found] == severities
    assert all(each.rule == "other-release" and "Trainer 2.0, Trainer 2.1" in each.message for each in found)


def test_a_slip_inside_a_field_of_another_release_is_still_an_error(docs):
    spec = "runtimeRef: {name: a}\n  podTemplateOverrides:\n  - targetJob: []"
    found = docs.lint(fence("yaml", manifest("trainer.kubeflow.org/v1alpha1", "TrainJob", spec)))
    assert [(each.rule, each.severity) for each in found] == [("other-release", "warning"), ("unknown-field", "error")]


@pytest.mark.parametrize(("folder", "given"), [("elsewhere", True), ("config/crd/bases", False)])
def test_definitions_given_or_in_the_repository(docs, folder, given):
    written = docs.write(f"{folder}/acme.example_widgets.yaml", WIDGET)
    crds = (written.parent,) if given else ()
    found = docs.one(fence("yaml", manifest("acme.example/v1", "Widget", "color: red")), "color", crds=crds)
    assert "`colour`" in found.message


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"disable": ("noop-sad",)}, "noop-sed"),
        ({"schemas": {"trainer": "9"}}, "2.1"),
        ({"schemas": {"x": "1"}}, "kueue"),
    ],
)
def test_bad_settings(settings, said):
    with pytest.raises(UsageError, match=said):
        LintSettings(**settings).validate()


def test_known_kind():
    assert known_kind("kueue.x-k8s.io/v1beta1", "LocalQueue")
    assert known_kind("scheduling.volcano.sh/v1beta1", "Queue")
    assert not known_kind("v1", "Deployment")
    assert not known_kind("acme.example/v1", "Widget")


WORKER = "{spec: {containers: [{name: a, image: b}]}}"
LEADER_SET = "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"
MISSPELT_JOB = manifest("batch/v1", "Job", "backofLimit: 1")


@pytest.mark.parametrize(
    ("text", "rule", "said"),
    [
        (
            manifest("serving.kserve.io/v1beta1", "InferenceService", "predictor: {minReplica: 1}"),
            "unknown-field",
            "s`",
        ),
        (manifest("ray.io/v1", "RayJob", "entryPoint: a"), "unknown-field", "`entrypoint`"),
        (manifest("ray.io/v1", "RayCluster", "rayVersion: '2'"), "missing-field", "`headGroupSpec`"),
        (
            manifest(*LEADER_SET, f"leaderWorkerTemplate: {{leaderTemplate: {WORKER}}}"),
            "missing-field",
            "workerTemplate",
        ),
        (manifest("kubeflow.org/v2beta1", "MPIJob", "slotPerWorker: 1"), "unknown-field", "`slotsPerWorker`"),
        (manifest("gateway.networking.k8s.io/v1", "HTTPRoute", "hostnames: a"), "wrong-type", "a list"),
        (manifest("v1", "Service", "ports: [{targetPort: 80}]"), "missing-field", "`port`"),
        (manifest("kubeflow.org/v1alpha2", "TFJob", "a: b"), "unknown-kind", "`kubeflow.org/v1`"),
        (manifest("kubeflow.org/v9", "TFJob", "a: b"), "unknown-kind", "`kubeflow.org/v1`"),
        (manifest("kueue.x-k8s.io/v1beta2", "ResourceFlavor", "nodeLabels: {a.example/: b}"), "invalid-value", "key"),
        (pod(extra="resources: {limits: {nvidia.com/gpu/a100: 1}}"), "invalid-value", "resource name"),
        (
            manifest("a.example/v1", "Study", "trial:\n" + textwrap.indent(MISSPELT_JOB, "    ")),
            "unknown-field",
            "Limit",
        ),
        (
            manifest("a.example/v1", "Flow", "step: |\n" + textwrap.indent(MISSPELT_JOB, "    ")),
            "unknown-field",
            "Limit",
        ),
    ],
)
def test_errors_in_what_is_applied(docs, text, rule, said):
    (found,) = docs.lint(heredoc(text))
    assert (found.rule, found.severity) == (rule, "error")
    assert said in found.message


def test_a_field_that_a_webhook_or_a_default_supplies_is_not_required(docs):
    groups = f"leaderWorkerTemplate: {{restartPolicy: RecreateGroupOnPodRestart, workerTemplate: {WORKER}}}"
    jobs = f"replicatedJobs: [{{name: a, template: {{spec: {{template: {WORKER}}}}}}}]"
    jobset = manifest(
        "jobset.x-k8s.io/v1alpha2", "JobSet", f"failurePolicy: {{rules: [{{action: FailJobSet}}]}}\n  {jobs}"
    )
    assert docs.lint(heredoc(manifest(*LEADER_SET, groups)) + heredoc(jobset)) == []


def test_a_diff_is_judged_by_its_new_side(docs):
    rows = manifest("kubeflow.org/v2beta1", "MPIJob", "runPolicy:").splitlines()
    added = "+    schedulingPolicy:\n+      minResources:\n+        requests: {cpu: 3}"
    assert docs.one(fence("diff", "".join(f" {row}\n" for row in rows) + added), "requests").rule == "wrong-type"


def test_definitions_are_found_wherever_they_lie(docs):
    docs.write("operator/chart/templates/all.yaml", f"{{{{- if .Values.crds }}}}\n{WIDGET}{{{{- end }}}}\n")
    assert docs.one(fence("yaml", manifest("acme.example/v1", "Widget", "size: 1")), "size").severity == "error"
    assert docs.one(fence("yaml", manifest("acme.example/v2", "Widget", "colour: a")), "v2").rule == "unknown-kind"


def test_a_copy_of_another_projects_definition_may_be_stale(docs):
    docs.write("deploy/widgets.yaml", WIDGET)
    docs.write("api/v1/groupversion_info.go", "// +groupName=handbook.example\n")
    assert docs.one(fence("yaml", manifest("acme.example/v1", "Widget", "size: 1")), "size").severity == "warning"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (fence("yaml", config_map("one") + config_map("other")), "docs/proposals/a.md"),
        (manifest("batch/v1beta1", "CronJob", "schedule: x"), "test/upgrade/old.yaml"),
    ],
)
def test_sketches_and_fixtures_get_only_warnings(docs, text, name):
    assert {each.severity for each in docs.lint(text, name)} == {"warning"}


def worker(container):
    template = f"{{spec: {{containers: [{{name: a, image: vllm, {container}}}], volumes: [{{name: cache}}]}}}}"
    return manifest(*LEADER_SET, f"leaderWorkerTemplate: {{workerTemplate: {template}}}")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (worker("resources: {limits: {nvidia.com.gpu: 1}}"), "no resource"),
        (worker("resources: {limits: {memory: 1Pi}, requests: {memory: 2Pi}}"), "not exceed"),
        (worker("volumeMounts: [{name: model-cache, mountPath: /a}]"), "no volume"),
        (worker("args: [--model, a, -max-model-len, '1', --port, '2']"), "one dash"),
        (manifest("v1", "Pod", "containers: [{name: a, image: b, command: [python train.py]}]"), "taken whole"),
        (manifest("v1", "Pod", "containers: [{name: a, image: vllm, args: [--model a]}]"), "one word"),
        (manifest("v1", "Service", "ports: [{port: 80}]").replace("name: a", "name: qwen2.5"), "host name"),
        (
            manifest(
                "kueue.x-k8s.io/v1beta2",
                "ClusterQueue",
                "resourceGroups: [{coveredResources: [cpu, memory], flavors: [{name: a, resources: [{name: cpu}]}]}]",
            ),
            "covers",
        ),
    ],
)
def test_what_a_schema_allows_and_still_fails(docs, text, said):
    (found,) = docs.lint(heredoc(text))
    assert found.severity == "error"
    assert said in found.message


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (manifest("a.example/v1", "Rollout", "workloadRef:\n  name: web"), "indent `name`"),
        (
            manifest(
                "a.example/v1",
                "Game",
                "containers: [{name: a, volumeMounts: [{name: state, mountPath: /a}]}]\n  volumes: [{name: info}]",
            ),
            "no volume",
        ),
        ("kind: PriorityClass\nmetadata:\n  name: a\n  annotation: {}\nvalue: 1\n", "`annotations`"),
        (
            manifest("v1", "Pod", "containers: [{name: a, image: b, command: [c, $IP], env: [{name: IP, value: d}]}]"),
            "`$(IP)`",
        ),
    ],
)
def test_what_needs_no_schema(docs, text, said):
    (found,) = docs.lint(fence("yaml", text))
    assert found.severity == "error"
    assert said in found.message


def test_a_ray_job_runs_as_a_job_of_its_own_name(docs):
    ray_job = heredoc(manifest("ray.io/v1", "RayJob", "entrypoint: b"))
    assert docs.lint(ray_job + fence("bash", "kubectl logs -l job-name=a")) == []


@pytest.mark.parametrize(
    "text",
    [
        fence(
            "yaml", manifest("kueue.x-k8s.io/v1beta2", "ClusterQueue", "queueingStrategy: StrictFIFO or BestEffortFIFO")
        ),
        fence("yaml", config_map(value="[FileSystemId]")),
        fence("yaml", textwrap.indent(config_map(), "    ") + "+     added: a"),
        fence("yaml", manifest("batch/v1", "Job", "parallelism: '**the count goes here**'")),
        fence("yaml", manifest("v1", "Pod", "volumes:\n  - name: a\n    xxx\n  hostname: b")),
        heredoc(config_map())
        + heredoc(manifest("a.example/v1", "Mirror", "target: {name: settings-copy}"))
        + fence("bash", "kubectl get configmap settings-copy"),
    ],
)
def test_stand_ins_and_objects_that_a_controller_makes_are_no_errors(docs, text):
    assert [each for each in docs.lint(text) if each.severity == "error"] == []


def test_a_mistake_that_is_shown_on_purpose_is_a_warning(docs):
    found = docs.one(fence("yaml", pod(extra="# Wrong: misspelt\nimagePullPolcy: Always")), "Polcy")
    assert (found.severity, found.edits) == ("warning", ())


def test_a_manifest_file_may_use_what_its_neighbour_creates(docs):
    text = config_map("settings-job") + "---\n" + pod(extra="envFrom: [{configMapRef: {name: settings}}]")
    assert docs.one(text, "envFrom", "examples/job.yaml").severity == "error"
    docs.write("examples/shared.yaml", config_map())
    assert docs.lint(text, "examples/job.yaml") == []
