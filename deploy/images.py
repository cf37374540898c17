"""`make images`: build the service image, and the CPU and CUDA worker images."""

import hashlib
import shlex
import shutil
import sys
from collections.abc import Iterable

from deploy.shell import DEPLOY, ROOT, output, require, run, variable

# Podman gives this registry to a name that has none, so with it both engines agree on a name.
LOCAL = "localhost"
FLAVOURS = {
    "service": {"EXTRA": "cluster"},
    "cpu": {"EXTRA": "all", "TORCH_INDEX": variable("TORCH_INDEX", "https://download.pytorch.org/whl/cpu")},
    "cuda": {"EXTRA": "all"},
}


def engine() -> str:
    chosen = variable("ENGINE") or next(filter(shutil.which, ("docker", "podman", "buildah")), "docker")
    require(chosen, "to build images")
    output(chosen, "info", failure=f"{chosen} does not work. Start it, or choose another as ENGINE.")
    return chosen


def tag() -> str:
    """By default a digest of what goes into the images, so that pods restart exactly when that changes."""
    sources = [*(ROOT / "shared/keystate").rglob("*"), *(ROOT / "services/keystate_services").rglob("*")]
    digest = hashlib.sha256(repr([FLAVOURS, variable("PACKAGES"), variable("BUILD_OPTIONS")]).encode())
    for path in sorted([*sources, ROOT / "pyproject.toml", ROOT / "constraints.txt", DEPLOY / "Dockerfile"]):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(bytes(path.relative_to(ROOT)) + hashlib.sha256(path.read_bytes()).digest())
    return variable("TAG", f"src-{digest.hexdigest()[:12]}")


def reference(flavour: str, registry: str) -> str:
    return f"{registry}/keystate-{flavour}:{tag()}"


def build(flavours: Iterable[str], registry: str = LOCAL) -> list[str]:
    program, built = engine(), []
    for flavour in flavours:
        arguments = FLAVOURS[flavour] | {"PACKAGES": "" if flavour == "service" else variable("PACKAGES")}
        options = [f"--build-arg={name}={value}" for name, value in arguments.items()]
        built.append(reference(flavour, registry))
        print(f"Building {built[-1]}", flush=True)
        own = shlex.split(variable("BUILD_OPTIONS"))
        run(program, "build", "--file", DEPLOY / "Dockerfile", "--tag", built[-1], *options, *own, ROOT)
    return built


def main() -> None:
    flavours = variable("IMAGES", " ".join(FLAVOURS)).replace(",", " ").split()
    if not set(flavours) <= set(FLAVOURS):
        sys.exit(f"IMAGES can hold {', '.join(FLAVOURS)}.")
    print("Built", *build(flavours, variable("REGISTRY", LOCAL).rstrip("/")), sep="\n  ")


if __name__ == "__main__":
    main()
