"""`make deploy` against a real API server, scheduler and controllers."""

import base64
import json
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.programs import PATH
from tests.support import wait_until

GPU_TAINT = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
PODS = dict.fromkeys(
    ("preferences", "training", "scoring", "evaluation", "orchestrator", "redis", "minio"), 1
) | {
    "proxy": 2,
    "cpu-worker": 2,
}


@pytest.fixture(scope="module", autouse=True)
def cpu_node(kubernetes):
    kubernetes.add_node("cpu-node")


def deployed(kubernetes, namespace, **variables):
    result = kubernetes.deploy(namespace, **variables)
    assert result.returncode == 0, result.stderr
    return result


def component(pod):
    return pod["metadata"]["labels"]["app.kubernetes.io/component"]


def placed(kubernetes, namespace, name):
    return [
        pod["spec"].get("nodeName") for pod in kubernetes.items("pods", namespace) if component(pod) == name
    ]


def values(folder, content):
    (folder / "my values.json").write_text(json.dumps(content))
    return f"'{folder}/my values.json'"


def test_every_pod_is_admitted_under_restricted(kubernetes):
    printed = deployed(kubernetes, "admitted")
    assert "no default StorageClass" in printed.stderr
    wait_until(lambda: Counter(map(component, kubernetes.items("pods", "admitted"))) == PODS)
    assert {each["spec"]["type"] for each in kubernetes.items("services", "admitted")} == {"ClusterIP"}
    ordinary = kubernetes.run("kubectl", "run", "ordinary", "--image=any", "--namespace=admitted")
    assert 'violates PodSecurity "restricted' in ordinary.stderr

    (secret,) = (each for each in kubernetes.items("secrets", "admitted") if each["type"] == "Opaque")
    plain = {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
    assert not any(value in printed.stdout + printed.stderr for value in plain.values())
    (line,) = re.findall("export KEYSTATE_TOKEN=.*", printed.stdout)
    environment = kubernetes.variables | {"PATH": PATH}
    token = subprocess.run(
        ["bash", "-c", f"{line}; echo $KEYSTATE_TOKEN"], env=environment, capture_output=True
    )
    assert token.stdout.decode().strip() == plain["token"]


def test_the_labelling_page_is_admitted_with_its_ingress(kubernetes, tmp_path):
    label = {"dataset": "a", "name": "b", "ingress": {"host": "label.example.org", "tlsSecret": "tls"}}
    printed = deployed(kubernetes, "labelling", VALUES=values(tmp_path, {"label": label})).stdout
    wait_until(lambda: "label" in map(component, kubernetes.items("pods", "labelling")))
    assert len(kubernetes.items("ingresses", "labelling")) == 1
    (line,) = re.findall(".*label-token.*", printed)
    token = subprocess.check_output(["bash", "-c", line], env=kubernetes.variables | {"PATH": PATH})
    assert (len(token), token.decode() in printed) == (40, False)


def test_gpu_workers_bind_to_a_gpu_node_only(kubernetes, tmp_path):
    deployed(kubernetes, "early", VALUES=values(tmp_path, {"workers": {"gpu": {"replicas": 1}}}))
    wait_until(lambda: "Insufficient nvidia.com/gpu" in kubernetes.kubectl("events", "--namespace=early"))
    assert placed(kubernetes, "early", "gpu-worker") == [None]
    kubernetes.add_node("gpu-node", [GPU_TAINT], **{"nvidia.com/gpu": "2"})
    # Once there is such a node, a GPU worker is the default.
    deployed(kubernetes, "late")
    for namespace in ("early", "late"):
        wait_until(lambda namespace=namespace: placed(kubernetes, namespace, "gpu-worker") == ["gpu-node"])
        wait_until(
            lambda namespace=namespace: placed(kubernetes, namespace, "cpu-worker") == ["cpu-node"] * 2
        )
    kubernetes.kubectl("delete", "node", "gpu-node")


def test_deploying_again_keeps_the_secrets_and_the_values(kubernetes, tmp_path):
    def state():
        (secret,) = (each for each in kubernetes.items("secrets", "again") if each["type"] == "Opaque")
        (scoring,) = (
            each for each in kubernetes.items("deployments", "again") if component(each) == "scoring"
        )
        image = scoring["spec"]["template"]["spec"]["containers"][0]["image"]
        return secret["data"], scoring["spec"]["replicas"], image

    chosen = values(tmp_path, {"services": {"scoring": {"replicas": 3}}})
    deployed(kubernetes, "again", VALUES=chosen, REGISTRY="registry.example.org/lab", TAG="1.10")
    secrets, *rest = state()
    assert rest == [3, "registry.example.org/lab/keystate-cpu:1.10"]
    assert len(set(secrets.values())) == 6
    kubernetes.kubectl("scale", "deployment/keystate-scoring", "--replicas=5", "--namespace=again")
    deployed(kubernetes, "again")
    assert state() == (secrets, *rest)
    assert kubernetes.run("helm", "uninstall", "keystate", "--namespace=again").returncode == 0
    deployed(kubernetes, "again")
    assert state()[0] == secrets


def test_it_waits_until_every_workload_is_ready_and_says_which_is_not(kubernetes):
    result = kubernetes.deploy("waiting", WAIT=1, TIMEOUT=2)
    assert result.returncode != 0
    assert re.search(r"keystate-\S+ is not ready after 2 s", result.stderr)
    assert "Pending" in result.stdout

    # What a kubelet would report.
    ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(deployed, kubernetes, "waiting", WAIT=1, TIMEOUT=120)
        wait_until(lambda: len(kubernetes.items("pods", "waiting")) == sum(PODS.values()))
        for pod in kubernetes.items("pods", "waiting"):
            assert not waiting.done()
            name = pod["metadata"]["name"]
            kubernetes.kubectl(
                "patch", "pod", name, "-n", "waiting", "--subresource=status", "-p", json.dumps(ready)
            )
        assert "keystate is ready.\nTo connect" in waiting.result().stdout


@pytest.mark.parametrize(
    ("variables", "content", "message"),
    [
        ({"BUILD": 1}, {}, "needs a registry to pull from"),
        ({"CONTEXT": "elsewhere"}, {}, "context elsewhere does not answer"),
        ({"WAIT": "maybe"}, {}, "Give 1 or 0"),
        ({"RELEASE": "My Release"}, {}, "RELEASE must be"),
        ({}, {"proxy": {"service": {"type": "LoadBalancer"}}}, "Set proxy.tlsSecret"),
        (
            {},
            {"label": {"dataset": "a", "name": "b", "ingress": {"host": "c"}}},
            "Set label.ingress.tlsSecret",
        ),
        ({}, {"s3": {"url": "https://s3.example.org/bucket"}}, "needs s3.existingSecret"),
        ({}, {"s3": {"URL": "https://s3.example.org/bucket"}}, "no value called s3.URL"),
        ({}, {"workers": {"gpu": {"autoscaling": {"enabled": True}}}}, "needs KEDA"),
    ],
)
def test_a_missing_prerequisite_is_named_and_nothing_is_made(
    kubernetes, tmp_path, variables, content, message
):
    result = kubernetes.deploy("refused", VALUES=values(tmp_path, content), **variables)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert kubernetes.run("kubectl", "get", "namespace", "refused").returncode != 0
