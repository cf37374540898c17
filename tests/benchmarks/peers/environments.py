"""Each peer's own virtual environment, with the torch that keystate has."""

import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from keystate_services.runtime.job_process import ALLOCATOR
from tests.support import ROOT

PEERS = {
    "imitation": ["imitation==1.0.1"],
    "d3rlpy": ["d3rlpy==2.8.1", "minari[hdf5]==0.6.*", "mujoco", "imageio", "pillow"],
    "mlserver": ["mlserver==1.7.*", "safetensors"],
}
HERE = Path(__file__).parent


def program(peer, name="python"):
    """A program of the peer's environment, which is made if need be."""
    folder = ROOT / f".venv-{peer}"
    wanted = [*PEERS[peer], f"torch=={version('torch').partition('+')[0]}"]
    stamp = folder / "installed.txt"
    if not stamp.exists() or stamp.read_text().split() != wanted:
        print(f"Installing {peer}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder.resolve()], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *wanted], check=True)
        stamp.write_text(" ".join(wanted))
    return folder / "bin" / name


def variables(threads):
    limits = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    return {**os.environ, **limits, "CUDA_VISIBLE_DEVICES": ""}


def run_peer(peer, folder, threads, **settings):
    """Run the script for a peer on the arrays in `folder`. Its last line of output is its result."""
    command = [program(peer), HERE / f"with_{peer}.py", json.dumps(settings)]
    done = subprocess.run(command, cwd=folder, env=variables(threads), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return json.loads(done.stdout.splitlines()[-1])


def run_own(function, folder, *arguments):
    """Call a function of keystate's side in a process that is set up as a worker's is, with one thread."""
    module, name = function.__module__, function.__name__
    command = [sys.executable, "-c", f"from {module} import {name}; print({name}(*{arguments!r}))"]
    environment = variables(1) | ALLOCATOR | {"PYTHONPATH": str(ROOT)}
    return float(subprocess.check_output(command, cwd=folder, env=environment))
