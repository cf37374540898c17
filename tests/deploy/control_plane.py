"""A real Kubernetes control plane on loopback. It has no kubelet, so its pods are placed but never run."""

import json
import os
import secrets
import subprocess

from tests.programs import PATH, Process, free_port, program
from tests.support import ROOT

PROGRAMS = (
    "etcd",
    "helm",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kubectl",
    "openssl",
)


def make(target, **variables):
    environment = {**os.environ, "PATH": PATH, "MAKEFLAGS": ""} | {k: str(v) for k, v in variables.items()}
    return subprocess.run(["make", "-s", target], cwd=ROOT, env=environment, capture_output=True, text=True)


class ControlPlane:
    def __init__(self, folder):
        for name in PROGRAMS:
            program(name)
        self._folder, self._processes = folder, []
        # A configuration of its own, so that no test can reach the developer's cluster.
        self.variables = {"KUBECONFIG": str(folder / "kubeconfig"), "KUBECACHEDIR": str(folder / "cache")}

    def _start(self, name, *options, ready=lambda: True):
        self._processes.append(Process(self._folder / f"{name}.log", [program(name), *options], ready=ready))
        self._processes[-1].wait_ready()

    def start(self):
        folder, token, port = self._folder, secrets.token_hex(), free_port()
        etcd, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        subprocess.run([program("openssl"), "genrsa", "-out", folder / "sa.key", "2048"], check=True)
        (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        server = {
            "server": f"https://127.0.0.1:{port}",
            "certificate-authority": f"{folder}/certs/apiserver.crt",
        }
        configuration = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [
                {"name": name, "context": {"cluster": "test", "user": "test"}}
                for name in ("test", "kind-test")
            ],
            "current-context": "test",
        }
        (folder / "kubeconfig").touch(mode=0o600)
        (folder / "kubeconfig").write_text(json.dumps(configuration))
        self._start(
            "etcd",
            *("--data-dir=etcd", "--unsafe-no-fsync", f"--listen-peer-urls={peers}"),
            *(f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"),
        )
        self._start(
            "kube-apiserver",
            *(f"--etcd-servers={etcd}", f"--secure-port={port}", "--cert-dir=certs"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
            *("--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key"),
            *(f"--service-account-issuer={server['server']}", "--service-cluster-ip-range=10.96.0.0/22"),
            ready=lambda: not self.run("kubectl", "get", "--raw=/readyz").returncode,
        )
        alone = (f"--kubeconfig={folder}/kubeconfig", "--leader-elect=false", "--secure-port=0")
        self._start(
            "kube-controller-manager",
            *alone,
            *("--service-account-private-key-file=sa.key", "--root-ca-file=certs/apiserver.crt"),
            *(f"--flex-volume-plugin-dir={folder}/flex", "--controllers=*,-node-lifecycle-controller"),
        )
        self._start("kube-scheduler", *alone)

    def run(self, name, *arguments, given=None):
        command, environment = [program(name), *map(str, arguments)], os.environ | self.variables
        return subprocess.run(command, env=environment, input=given, capture_output=True, text=True)

    def kubectl(self, *arguments, given=None):
        result = self.run("kubectl", *arguments, given=given)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def items(self, kind, namespace):
        return json.loads(self.kubectl("get", kind, "--namespace", namespace, "--output=json"))["items"]

    def add_node(self, name, taints=(), **resources):
        room = {"cpu": "64", "memory": "256Gi", "pods": "200", **resources}
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": {"capacity": room}}
        self.kubectl("create", "--filename=-", given=json.dumps(node))
        # In place of the taint that a node has until its kubelet reports.
        self.kubectl(
            "patch", "node", name, "--type=merge", "--patch", json.dumps({"spec": {"taints": taints}})
        )

    def deploy(self, namespace, **variables):
        defaults = {"NAMESPACE": namespace, "BUILD": 0, "WAIT": 0}
        cleared = dict.fromkeys(("CONTEXT", "RELEASE", "REGISTRY", "TAG", "VALUES"), "")
        return make("deploy", **cleared | self.variables | defaults | variables)

    def close(self):
        for process in reversed(self._processes):
            process.kill()
