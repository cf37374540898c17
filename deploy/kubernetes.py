"""`make deploy`: check the cluster, get the images to it, install or upgrade the chart, and wait."""

import json
import re
import shlex
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from deploy import images
from deploy.shell import DEPLOY, output, require, run, switch, variable

CHART = DEPLOY / "chart"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


class Release:
    def __init__(self) -> None:
        for program in ("kubectl", "helm"):
            require(program, "to deploy")
        self.name, self.namespace = variable("RELEASE", "keystate"), variable("NAMESPACE", "keystate")
        if not re.fullmatch(r"[a-z]([-a-z0-9]{0,38}[a-z0-9])?", self.name):
            sys.exit(
                "RELEASE must be up to 40 lower-case letters, digits and hyphens, and begin with a letter."
            )
        # Fixed now, so that changing the current context during a long build cannot redirect the rest.
        unset = "kubectl has no current context. Give one as CONTEXT."
        self.context = variable("CONTEXT") or str(
            output("kubectl", "config", "current-context", failure=unset)
        )
        self.kubectl = ["kubectl", f"--context={self.context}", f"--namespace={self.namespace}"]
        self.helm = ["helm", f"--kube-context={self.context}", f"--namespace={self.namespace}"]
        unreachable = f"The cluster of the context {self.context} does not answer."
        output(*self.kubectl, "version", "--request-timeout=10s", failure=unreachable)

    def items(self, kind: str) -> list[dict[str, Any]] | None:
        """None for a user who may not list them."""
        text = output(*self.kubectl, "get", kind, "--output=json", failure=None)
        return json.loads(text)["items"] if text else None

    def earlier_values(self) -> dict[str, Any]:
        text = output(*self.helm, "get", "values", self.name, "--output=json", failure=None)
        return json.loads(text or "null") or {}

    def upgrade_command(self, settings: dict[str, Any], folder: Path) -> list[str]:
        """Earlier values stay, under `settings`, under the user's files."""
        text = output("helm", "version", "--template={{.Version}}", failure="helm does not work.")
        version = tuple(map(int, re.findall(r"\d+", str(text))[:2]))
        if version < (3, 14):
            sys.exit(f"Helm 3.14 or later is needed, and this is {text}.")
        (folder / "values.json").write_text(json.dumps(settings))
        files = [
            folder / "values.json",
            *(Path(each).expanduser() for each in shlex.split(variable("VALUES"))),
        ]
        return [
            *self.helm,
            *("upgrade", "--install", self.name, str(CHART), "--reset-then-reuse-values"),
            *(f"--values={file}" for file in files),
            # Otherwise Helm 4 refuses to upgrade a Deployment that `kubectl scale` has touched.
            *["--force-conflicts"] * (version >= (4, 0)),
        ]

    def make_namespace(self) -> None:
        if output(*self.kubectl, "create", "namespace", self.namespace, failure=None):
            run(
                *self.kubectl,
                "label",
                "namespace",
                self.namespace,
                "pod-security.kubernetes.io/enforce=restricted",
            )

    def wait(self, seconds: int) -> None:
        """For all but the GPU workers, whose nodes may be away. Jobs do without them."""
        selector = f"app.kubernetes.io/instance={self.name},app.kubernetes.io/component!=gpu-worker"
        listing = [*self.kubectl, "get", "statefulsets,deployments", "--selector", selector, "--output=name"]
        deadline = time.monotonic() + seconds
        for workload in str(output(*listing, failure="The workloads cannot be listed.")).split():
            print(f"Waiting for {workload}", flush=True)
            timeout = f"--timeout={max(1, round(deadline - time.monotonic()))}s"
            if output(*self.kubectl, "rollout", "status", workload, timeout, failure=None) is None:
                run(*self.kubectl, "get", "pods,persistentvolumeclaims", "--selector", selector)
                run(*self.kubectl, "events", "--types=Warning")
                sys.exit(
                    f"{workload} is not ready after {seconds} s. Mend the cause above, and deploy again."
                )


def loader(context: str) -> list[str] | None:
    """The command that puts an image's archive on the nodes of a kind or minikube cluster."""
    if context.startswith("kind-"):
        require("kind", "to load images into this cluster")
        return ["kind", "load", "image-archive", f"--name={context.removeprefix('kind-')}"]
    profiles = shutil.which("minikube") and output(
        "minikube", "profile", "list", "--output=json", failure=None
    )
    if context in (each["Name"] for each in json.loads(profiles or "{}").get("valid") or ()):
        return ["minikube", f"--profile={context}", "image", "load"]
    return None


def deliver(flavours: list[str], registry: str, load: list[str] | None, folder: Path) -> None:
    engine = images.engine()
    for image in images.build(flavours, registry):
        archive = folder / "image.tar"
        if load is None:
            run(engine, "push", image)
            continue
        if Path(engine).name == "buildah":
            run(engine, "push", image, f"docker-archive:{archive}:{image}")
        else:
            run(engine, "save", "--output", archive, image)
        run(*load, archive)
        archive.unlink()


def wants_gpu_worker(release: Release, earlier: dict[str, Any]) -> bool:
    if "replicas" in earlier.get("workers", {}).get("gpu", {}):
        return False
    nodes = release.items("nodes") or ()
    return any(node["status"].get("allocatable", {}).get("nvidia.com/gpu", "0") != "0" for node in nodes)


def flavours_used(plan: dict[str, Any], registry: str) -> list[str]:
    """The CUDA image is several gigabytes, so it is left out while no pod would run it."""
    idle = re.compile(r"^  replicas: 0$", re.MULTILINE)
    running = "".join(part for part in plan["manifest"].split("\n---\n") if not idle.search(part))
    return [flavour for flavour in images.FLAVOURS if images.reference(flavour, registry) in running]


def warn_of_volumes(release: Release, plan: dict[str, Any]) -> None:
    """Not an error, since volumes may have been made beforehand."""
    classes = release.items("storageclasses")
    unnamed = plan["manifest"].count("volumeClaimTemplates") > plan["manifest"].count("storageClassName")
    marks = [each["metadata"].get("annotations", {}).get(DEFAULT_CLASS) for each in classes or ()]
    if unnamed and classes is not None and "true" not in marks:
        print(
            "The cluster has no default StorageClass, so MinIO and Redis will wait for volumes. Make those, "
            "or set s3.storageClass and redis.storageClass.",
            file=sys.stderr,
        )


def main() -> None:
    building, waiting = switch("BUILD", default=True), switch("WAIT", default=True)
    if not (seconds := variable("TIMEOUT", "900")).isdecimal():
        sys.exit("TIMEOUT must be a number of seconds.")
    release = Release()
    print(f"Deploying {release.name} to the namespace {release.namespace} of {release.context}", flush=True)
    earlier = release.earlier_values()
    registry = variable("REGISTRY", earlier.get("images", {}).get("registry", images.LOCAL)).rstrip("/")
    load = loader(release.context) if building and registry == images.LOCAL else None
    if building and registry == images.LOCAL and load is None:
        sys.exit(
            "This is not a kind or minikube cluster, so it needs a registry to pull from. Give one that you "
            "can push to, as in REGISTRY=registry.example.org/team, or BUILD=0 if the images are there."
        )
    # Without a build, the source here says nothing of which images there are.
    tag = images.tag() if building else variable("TAG", earlier.get("images", {}).get("tag", images.tag()))
    settings: dict[str, Any] = {"images": {"registry": registry, "tag": tag}}
    if wants_gpu_worker(release, earlier):
        settings["workers"] = {"gpu": {"replicas": 1}}
    with tempfile.TemporaryDirectory() as name:
        upgrade = release.upgrade_command(settings, Path(name))
        trial = output(
            *upgrade, "--dry-run=server", "--output=json", failure="The chart cannot be installed."
        )
        plan = json.loads(str(trial))
        warn_of_volumes(release, plan)
        if building:
            deliver(flavours_used(plan, registry), registry, load, Path(name))
        release.make_namespace()
        installed = output(*upgrade, "--output=json", failure="Helm could not install the chart.")
    if waiting:
        release.wait(int(seconds))
    print("keystate is ready." if waiting else "keystate is installed, and may not be ready yet.")
    print(json.loads(str(installed))["info"]["notes"])


if __name__ == "__main__":
    main()
