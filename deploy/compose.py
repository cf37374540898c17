"""`make up` and `make down`: the cluster mode on one machine."""

import os
import secrets
import shlex
import sys
from pathlib import Path

from deploy import images
from deploy.shell import DEPLOY, output, run, switch, variable

SECRETS = DEPLOY / ".env"


def write_secrets(path: Path) -> None:
    """Only the first time, so that the token stays good."""
    if not path.exists():
        sizes = {"TOKEN": 20, "REDIS_PASSWORD": 20, "S3_ACCESS_KEY": 10, "S3_SECRET_KEY": 20}
        path.touch(mode=0o600)
        path.write_text("".join(f"{name}={secrets.token_hex(size)}\n" for name, size in sizes.items()))


def main(action: str) -> None:
    engine = images.engine()
    output(engine, "compose", "version", failure=f"{engine} has no compose command. Install Docker Compose.")
    write_secrets(SECRETS)
    os.environ["TAG"] = images.tag()
    # Compose would prefer a variable of the same name, such as a TOKEN meant for something else.
    os.environ.update(line.partition("=")[::2] for line in SECRETS.read_text().split())
    compose = [engine, "compose", "--file", str(DEPLOY / "compose.yaml")]
    if action == "down":
        run(*compose, "--profile", "gpu", "down")
        print("Stopped. The data stays in the volume keystate_minio, for the next `make up`.")
        return
    gpu = switch("GPU", default=False)
    images.build(["service", "cpu", *["cuda"] * gpu])
    run(*compose, *["--profile", "gpu"] * gpu, "up", "--detach", "--wait", "--remove-orphans")
    print(
        "To connect:\n\n"
        f"  export KEYSTATE_TOKEN=$(sed -n 's/^TOKEN=//p' {shlex.quote(str(SECRETS))})\n"
        f"  export KEYSTATE_ADDRESS=127.0.0.1:{variable('PORT', '50051')}\n"
        "  keystate demo"
    )


if __name__ == "__main__":
    main(sys.argv[1])
