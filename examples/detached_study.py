"""Queue a perturbation study, leave it running, and collect its report later.

    python examples/detached_study.py start MODEL [--seeds N]
    python examples/detached_study.py collect RUN_ID FOLDER

Set KEYSTATE_ADDRESS to use a server on another machine.
"""

import argparse
import sys

from keystate import Client
from keystate.errors import KeystateError
from keystate.specs.requests import Perturb


def start(model: str, **options: int) -> None:
    with Client() as client:
        print(client.runs.submit(Perturb.checked(model=model, **options)).id)


def collect(run_id: str, folder: str) -> None:
    with Client() as client:
        study = client.result(client.runs.wait(run_id))
        print(client.write_report(study, folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    steps = parser.add_subparsers(dest="step", required=True)
    starting = steps.add_parser("start", argument_default=argparse.SUPPRESS)
    starting.add_argument("model")
    starting.add_argument("--seeds", type=int)
    starting.add_argument("--bc-steps", type=int)
    collecting = steps.add_parser("collect")
    collecting.add_argument("run_id")
    collecting.add_argument("folder")
    arguments = vars(parser.parse_args())
    try:
        {"start": start, "collect": collect}[arguments.pop("step")](**arguments)
    except KeystateError as error:
        sys.exit(str(error))
