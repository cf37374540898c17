"""The `keystate` program."""

import json
import os
import signal
import sys
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from keystate.errors import Cancelled, InvalidInput, KeystateError, NotPossible

COMMANDS = {
    "demo": ("demo:demo", "Run everything at a small size, on data that it records, and write a report."),
    "dataset": ("datasets:app", "Import, export, record, list and delete datasets."),
    "prefs": ("preferences:app", "Generate, import, export, list and delete preferences."),
    "label": ("label:label", "Serve a page where people compare clips, and see what the model learned."),
    "train": ("models:train", "Learn a reward and state importance from preferences."),
    "model": ("models:app", "List, describe, tag, export, import and delete models."),
    "score": ("score:score", "Score a dataset, or a .npy file of states."),
    "explain": ("explain:explain", "Show a model's weights, its top moments, and what sets them apart."),
    "perturb": ("perturb:perturb", "Test a model's importance by removing states and cloning policies."),
    "evaluate": ("evaluate:evaluate", "Test a model's reward by training policies on it, offline."),
    "reproduce": ("evaluate:reproduce", "Run the paper's protocol, Table 1 and Figure 6, on some datasets."),
    "runs": ("runs:app", "List, follow, cancel, resubmit and delete runs."),
    "storage": ("storage:app", "Free the storage that nothing refers to."),
    "serve": ("serve:serve", "Run every service on this machine, at a fixed address."),
    "cluster": ("cluster:app", "Run one process of a cluster: a service, or a worker."),
}


def _version() -> str:
    from importlib.metadata import version

    return version("keystate")


app = App(
    name="keystate",
    help="Learn a reward, and which states mattered, from preferences between trajectory segments.",
    version=_version,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_dict=False, json_list=False, consume_multiple=True),
    result_action="return_none",
    suppress_keyboard_interrupt=False,
)
for position, (name, (target, summary)) in enumerate(COMMANDS.items()):
    app.command(f"keystate.cli.{target}", name=name, help=summary, sort_key=position)


def _fail(error: KeystateError, status: int) -> NoReturn:
    print(f"keystate: {error.code}: {error}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({"error": {"code": error.code, "message": str(error)}}))
    sys.exit(status)


def _usage_error(error: CycloptsError) -> InvalidInput:
    from pydantic import ValidationError

    from keystate.specs.base import explain

    cause = error.__cause__ or error.__context__
    return InvalidInput(explain(cause) if isinstance(cause, ValidationError) else f"{error} See --help.")


def main() -> None:
    # gRPC's own log would come between the user and the one-line message.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        _fail(_usage_error(error), 2)
    except KeystateError as error:
        _fail(error, 1)
    except KeyboardInterrupt:
        _fail(Cancelled("Interrupted. Finished jobs are kept, so the same command goes on from there."), 130)
    except UnicodeEncodeError as error:
        _fail(InvalidInput(f"{error.object!a:.80} is not {error.encoding} text. Use other characters."), 2)
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python must not try to flush again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(NotPossible(f"{error.strerror}: {error.filename}" if error.filename else str(error)), 1)
