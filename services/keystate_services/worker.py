"""The program inside a job process: `python -m keystate_services.worker HOME SCRATCH`."""

import os
import pkgutil
import queue
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from keystate.errors import NotPossible, Unavailable
from keystate.home import Home
from keystate.settings import Settings
from keystate.specs import jobs
from keystate.storage.artifacts import Artifacts
from keystate.storage.folder import FolderStore
from keystate.storage.store import Store
from keystate_services.runtime.failures import as_failure
from keystate_services.runtime.logs import start_logging
from keystate_services.runtime.queue import Event, Failed, Finished, Listener, Lost, Order, Progressed
from keystate_services.runtime.workspace import Workspace

# By name, so that a job loads only what it needs: reading a sheet does not wait for torch.
FUNCTIONS: dict[type[jobs.JobSpec], str] = {
    jobs.ReadDataset: "preferences.importing:read_dataset",
    jobs.RecordEpisodes: "preferences.recording:record_episodes",
    jobs.PlayEpisodes: "preferences.recording:play_episodes",
    jobs.LabelPairs: "preferences.labelling:label_pairs",
    jobs.LabelQueries: "preferences.labelling:label_queries",
    jobs.DrawClip: "preferences.clips:draw_clip",
    jobs.ChooseQueries: "training.selecting:choose_queries",
    jobs.ReadLabels: "preferences.importing:read_labels",
    jobs.TryPenalties: "training.search:try_penalties",
    jobs.FitModel: "training.search:fit_model",
    jobs.AssessModel: "training.assessment:assess_model",
    jobs.ReadModelFile: "training.importing:read_model",
    jobs.WriteExport: "scoring.exporting:write_export",
    jobs.ScoreSteps: "scoring.jobs:score_steps",
    jobs.ExplainScores: "scoring.explanation:explain_scores",
    jobs.ClonePolicies: "evaluation.perturbation:clone_policies",
    jobs.TrainPolicies: "evaluation.offline:train_policies",
    jobs.CheckPolicies: "evaluation.fallback:check_policies",
    jobs.RollOut: "evaluation.testing:roll_out",
    jobs.SummariseStudy: "evaluation.summary:summarise_study",
    jobs.SummariseEvaluation: "evaluation.outcome:summarise_evaluation",
    jobs.SummariseReproduction: "evaluation.outcome:summarise_reproduction",
}
PROGRESS_SECONDS = 0.1


def function_for(kind: type[jobs.JobSpec]) -> Callable[[jobs.JobSpec, Workspace], str]:
    function: Callable[..., str] = pkgutil.resolve_name(f"keystate_services.{FUNCTIONS[kind]}")
    return function


def _throttled(report: Listener) -> Callable[[float], None]:
    due = 0.0

    def progress(done: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + PROGRESS_SECONDS
            report(Progressed(done=done))

    return progress


def execute(job: jobs.Job, artifacts: Artifacts, settings: Settings, report: Listener) -> Event:
    try:
        kind = {(kind.__name__, kind.version): kind for kind in FUNCTIONS}.get((job.kind, job.version))
        if kind is None:
            raise NotPossible(f"This worker has no version {job.version} of {job.kind}. Restart the server.")
        function = function_for(kind)
        workspace = Workspace(artifacts, job.inputs, _throttled(report), settings.environment_modules)
        started = time.time()
        artifact = function(kind(**job.spec), workspace)
        return Finished(result=jobs.JobResult(artifact=artifact, started=started, finished=time.time()))
    except Unavailable as error:
        return Lost(cause=str(error), interrupted=True)
    except Exception as error:
        return Failed(failure=as_failure(error, f"The job {job.kind}"))


def take_orders(
    store: Store, settings: Settings, scratch: Path, prepare: Callable[[], None] = lambda: None
) -> None:
    # Libraries print, and MuJoCo leaves a log in the working folder. Neither may reach the user.
    events = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.chdir(scratch)
    inbox: queue.SimpleQueue[str] = queue.SimpleQueue()

    def leave() -> None:
        """The server has gone, perhaps in the middle of a job. Either pipe may be the first to show it."""
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(os.getpid(), signal.SIGKILL)

    def listen() -> None:
        for line in sys.stdin:
            inbox.put(line)
        leave()

    def report(event: Event) -> None:
        try:
            print(event.model_dump_json(), file=events, flush=True)
        except BrokenPipeError:
            leave()

    threading.Thread(target=listen, daemon=True).start()
    prepare()
    artifacts = Artifacts(store)
    while True:
        order = Order.model_validate_json(inbox.get())
        with order.logged():
            report(execute(order.job, artifacts, settings, report))


if __name__ == "__main__":
    start_logging("job")
    home, scratch = map(Path, sys.argv[1:])
    take_orders(FolderStore(Home(home).store, scratch), Settings.read(), scratch)
