"""Each controller runs its own kinds, and the cluster has what a usual install of it has."""

import pytest

from guidecheck.local import IMAGE_NAMES
from local.kubectl import SHELL, TORCH, pod, resource
from support.project import eventually

pytestmark = pytest.mark.cluster

KUEUE = "kueue.x-k8s.io"
QUEUED = {f"{KUEUE}/queue-name": "queue"}
ONE_CPU = {"resources": {"requests": {"cpu": 1}}}


def template(name, script, **options):
    return {"metadata": {"labels": {"app": name}}, "spec": pod(name, script, **options)["spec"]}


def server(name):
    return template(name, "sleep 600", restartPolicy="Always", container=ONE_CPU)


def queued(obj):
    obj["metadata"].setdefault("labels", {}).update(QUEUED)
    return obj


def pytorchjob(script, image):
    def replica():
        return {"replicas": 1, "template": template("t", script, image=image, container={"name": "pytorch", **ONE_CPU})}

    replicas = {"pytorchReplicaSpecs": {"Master": replica(), "Worker": replica()}}
    return resource("kubeflow.org/v1", "PyTorchJob", "train", spec=replicas)


def leader_worker_set(leader, worker):
    group = {"size": 2, "leaderTemplate": leader, "workerTemplate": worker}
    return resource("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "serve", spec={"leaderWorkerTemplate": group})


ALL_REDUCE = """python -c '
import torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor([dist.get_rank() + 1])
dist.all_reduce(total)
print("sum", int(total))
dist.destroy_process_group()'"""


def test_a_pytorchjob_sums_across_its_master_and_worker(cluster, kubectl):
    cluster.provide(["kubeflow.org"], [TORCH])
    job = pytorchjob(ALL_REDUCE, TORCH)
    kubectl.create(job)
    kubectl.wait("pytorchjob/train", "condition=Succeeded")
    assert "sum 3" in kubectl("logs", "train-master-0")

    job["metadata"]["name"] = "misnamed"
    job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["containers"][0]["name"] = "main"
    assert "must have at least one container with name pytorch" in kubectl.refusal("create", send=job)


def test_a_tfjob_gets_its_cluster_description(cluster, kubectl):
    cluster.provide(["kubeflow.org"], [])
    workers = {"replicas": 2, "template": template("t", "echo $TF_CONFIG", container={"name": "tensorflow"})}
    kubectl.create(resource("kubeflow.org/v1", "TFJob", "train", spec={"tfReplicaSpecs": {"Worker": workers}}))
    kubectl.wait("tfjob/train", "condition=Succeeded")
    assert f"train-worker-1.{kubectl.namespace}.svc:2222" in kubectl("logs", "train-worker-0")


@pytest.mark.slow
@pytest.mark.alone
def test_a_rayjob_runs_a_task_on_its_own_ray_cluster(cluster, kubectl):
    cluster.provide(["ray.io"], [IMAGE_NAMES["ray"]])
    head = {"name": "head", "image": IMAGE_NAMES["ray"], "resources": {"limits": {"cpu": 1, "memory": "3Gi"}}}
    spec = {
        "entrypoint": "python -c \"import ray; print('answer', ray.get(ray.remote(lambda: 6 * 7).remote()))\"",
        "rayClusterSpec": {
            "rayVersion": "2.52.1",
            "headGroupSpec": {"template": {"spec": {"terminationGracePeriodSeconds": 0, "containers": [head]}}},
        },
    }
    kubectl.create(resource("ray.io/v1", "RayJob", "task", spec=spec))
    eventually(lambda: kubectl.get("rayjob/task").get("status", {}).get("jobDeploymentStatus") == "Complete", 400)
    assert kubectl.get("rayjob/task")["status"]["jobStatus"] == "SUCCEEDED"
    assert "answer 42" in kubectl("logs", "job/task", "--tail=-1")


def test_a_leader_worker_sets_worker_finds_its_leader(cluster, kubectl):
    cluster.provide(["leaderworkerset.x-k8s.io"], [])
    serve = "cd /tmp; echo group of $LWS_GROUP_SIZE > page; exec python -m http.server"
    fetch = "python -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())'"
    ask = f"until {fetch} http://$LWS_LEADER_ADDRESS:8000/page 2>/dev/null; do sleep .2; done; sleep 600"
    leader, worker = (template("t", script, restartPolicy="Always") for script in (serve, ask))
    kubectl.create(leader_worker_set(leader, worker))
    kubectl.wait("leaderworkerset/serve", "condition=Available")
    # The set can be called available before its worker's container has started, and until then `logs` is refused.
    assert eventually(lambda: kubectl.attempt("logs", "serve-0-1").stdout).strip() == "group of 2"


def test_a_trainjob_runs_on_the_stock_torch_runtime(cluster, kubectl):
    cluster.provide(["trainer.kubeflow.org"], [TORCH])
    runtimes = {each["metadata"]["name"] for each in kubectl.get("clustertrainingruntimes")["items"]}
    assert runtimes >= {"torch-distributed", "deepspeed-distributed", "mlx-distributed", "torchtune-llama3.2-1b"}
    as_anyone = ("--as=someone", "--namespace=kubeflow-system")
    assert kubectl.get("configmap/kubeflow-trainer-public", *as_anyone)["data"] == {
        "kubeflow_trainer_version": "v2.2.0"
    }

    trainer = {"command": ["bash", "-c", "command -v torchrun; echo $PET_NNODES"]}
    spec = {"runtimeRef": {"name": "torch-distributed"}, "trainer": trainer}
    kubectl.create(resource("trainer.kubeflow.org/v1alpha1", "TrainJob", "stock", spec=spec))
    kubectl.wait("trainjob/stock", "condition=Complete")
    assert kubectl("logs", "job/stock-node-0").split() == ["/usr/bin/torchrun", "1"]


def test_kueue_holds_pods_servers_and_the_operators_kinds_until_their_queue_exists(cluster, kubectl):
    cluster.provide([KUEUE, "kubeflow.org", "leaderworkerset.x-k8s.io"], [])
    name, version = kubectl.namespace, f"{KUEUE}/v1beta2"

    def replicated(kind, app):
        spec = {"replicas": 1, "selector": {"matchLabels": {"app": app}}, "template": server(app)}
        return resource("apps/v1", kind, app, spec=spec)

    held = (
        pod("bare", container=ONE_CPU),
        replicated("Deployment", "web"),
        replicated("StatefulSet", "db"),
        pytorchjob("true", SHELL),
        leader_worker_set(server("leader"), server("worker")),
    )
    kubectl.create(*map(queued, held))
    eventually(lambda: len(kubectl.get("workloads")["items"]) == len(held))
    assert kubectl.output_of(pod("unqueued", "echo ran")) == "ran\n"
    scheduled = [each["metadata"]["name"] for each in kubectl.get("pods")["items"] if each["spec"].get("nodeName")]
    assert scheduled == ["unqueued"]

    quotas = [{"name": "cpu", "nominalQuota": 8}, {"name": "memory", "nominalQuota": "1Gi"}]
    group = {"coveredResources": ["cpu", "memory"], "flavors": [{"name": name, "resources": quotas}]}
    kubectl.create(
        resource(version, "ResourceFlavor", name),
        resource(version, "ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": [group]}),
        resource(version, "LocalQueue", "queue", spec={"clusterQueue": name}),
    )
    try:
        kubectl.wait("pod/bare", "jsonpath={.status.phase}=Succeeded")
        kubectl.wait("deployment/web", "condition=Available")
        kubectl.wait("statefulset/db", "jsonpath={.status.readyReplicas}=1")
        kubectl.wait("pytorchjob/train", "condition=Succeeded")
        kubectl.wait("leaderworkerset/serve", "condition=Available")
    finally:
        kubectl("delete", f"clusterqueue/{name}", f"resourceflavor/{name}", "--wait=false")


def test_pods_can_be_placed_by_zone_and_region(kubectl):
    keys = ("topology.kubernetes.io/zone", "topology.kubernetes.io/region", "kubernetes.io/hostname")
    spread = [{"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"} for key in keys]
    assert kubectl.output_of(pod("spread", "echo placed", topologySpreadConstraints=spread)) == "placed\n"
