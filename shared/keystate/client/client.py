"""Everything that keystate does, from Python."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from keystate.client import downloads, files, sources
from keystate.client.connection import Connection
from keystate.client.listing import listed
from keystate.client.local import Membership
from keystate.client.model import Model
from keystate.client.runs import OnProgress, Runs
from keystate.client.scores import Scores
from keystate.client.scoring import CHUNKS_AT_ONCE, Batch
from keystate.client.stream import ScoreStream
from keystate.client.surveys import Surveys
from keystate.errors import InvalidInput, NotPossible
from keystate.formats import model_file
from keystate.settings import Settings
from keystate.specs import keywords, requests
from keystate.specs.results import (
    ClipInfo,
    DatasetInfo,
    EvaluationInfo,
    ExplanationInfo,
    ExportInfo,
    Info,
    ModelInfo,
    Moment,
    PreferencesInfo,
    QueriesInfo,
    ReproductionInfo,
    ScoresInfo,
    Span,
    StudyInfo,
)
from keystate.specs.runs import Collected, CollectOptions, Run
from keystate.v1 import evaluation_pb2, orchestrator_pb2, scoring_pb2
from keystate.v1.common_pb2 import Deletion, Lookup, Naming, ReportRequest
from keystate.v1.evaluation_pb2_grpc import EvaluationStub
from keystate.v1.orchestrator_pb2_grpc import OrchestratorStub
from keystate.v1.preferences_pb2_grpc import PreferencesStub
from keystate.v1.scoring_pb2_grpc import ScoringStub
from keystate.v1.training_pb2_grpc import TrainingStub
from keystate.values import as_array, check_numbers
from keystate.wire import S, from_message, to_message

_GETTERS: dict[type, tuple[type, str]] = {
    DatasetInfo: (PreferencesStub, "GetDataset"),
    PreferencesInfo: (PreferencesStub, "GetPreferences"),
    ClipInfo: (PreferencesStub, "GetClip"),
    QueriesInfo: (TrainingStub, "GetQueries"),
    ModelInfo: (TrainingStub, "GetModel"),
    ScoresInfo: (ScoringStub, "GetScores"),
    ExportInfo: (ScoringStub, "GetExport"),
    StudyInfo: (EvaluationStub, "GetStudy"),
    ExplanationInfo: (ScoringStub, "GetExplanation"),
    EvaluationInfo: (EvaluationStub, "GetEvaluation"),
    ReproductionInfo: (EvaluationStub, "GetReproduction"),
}
_REPORTERS: dict[type, tuple[type, str]] = {
    StudyInfo: (EvaluationStub, "GetReport"),
    ExplanationInfo: (ScoringStub, "GetExplanationReport"),
    EvaluationInfo: (EvaluationStub, "GetEvaluationReport"),
    ReproductionInfo: (EvaluationStub, "GetReproductionReport"),
}
# Lets a request be checked before its files, which may be large, are sent.
_NO_UPLOAD_YET = "sha256:" + "0" * 64
COLLECT_SECONDS = 6 * 3600


class Client:
    """A connection to keystate. Arguments that are left out come from the KEYSTATE_ variables.

    With no address, it joins or starts the server of `home`. Options are those of the command line, listed
    in docs/reference.md. Wherever a name goes, a digest can too. Failures raise `keystate.errors`.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        ca_file: str | Path | None = None,
        home: str | Path | None = None,
        on_progress: OnProgress = lambda activity, done: None,
    ) -> None:
        settings = Settings.read(address=address, token=token, ca_file=ca_file, home=home)
        # A home given here outranks an address from the environment.
        remote = address or (None if home else settings.address)
        self._membership: Membership | None = None
        if not remote:
            self._membership = Membership(settings.home)
        self._connection = Connection(
            self._membership.locate if self._membership else lambda: (str(remote), settings.secret),
            ca_file=settings.ca_file,
            patience=settings.patience_seconds,
            on_wait=lambda cause: on_progress(f"Waiting: {cause}", 0.0),
        )
        self._on_progress = on_progress
        self.runs = Runs(self._connection, on_progress)
        self.surveys = Surveys(self._connection)

    def close(self) -> None:
        self._connection.close()
        if self._membership:
            self._membership.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def import_dataset(
        self, source: sources.DatasetSource, *, name: str, **options: Unpack[keywords.Import]
    ) -> DatasetInfo:
        """Import a file or folder in any format of docs/formats.md, a Minari id, a dict of arrays with
        D4RL's keys, or episodes that each have such arrays."""
        task = requests.ImportDataset.checked(upload=_NO_UPLOAD_YET, name=name, **options)
        with sources.dataset_upload(source) as paths:
            return self._import(task, paths, DatasetInfo)

    def export_dataset(
        self, dataset: str, out: str | Path, *, model: str | None = None, **options: Unpack[keywords.Export]
    ) -> ExportInfo:
        """Write a D4RL file if `out` ends in .hdf5 or .h5, and otherwise a Minari folder.
        With a `model`, it has that one's reward, and its importance among the infos."""
        kind = downloads.export_format(out)
        path = downloads.new_path(out, folder=kind == "minari")
        named = {"minari_id": downloads.minari_id(path)} if kind == "minari" else {}
        task = requests.ExportDataset.checked(dataset=dataset, model=model, format=kind, **named, **options)
        info = self._make(task, ExportInfo)
        write = downloads.write_minari_folder if kind == "minari" else downloads.write_file
        pieces = self._read(ScoringStub, "ReadExport", info)
        write(pieces, path, lambda size: self._on_progress("Downloading", size / info.size_bytes))
        return info

    def record_demo(self, *, name: str, **options: Unpack[keywords.Record]) -> DatasetInfo:
        """Record Hopper episodes with the policy that comes with keystate."""
        return self._make(requests.RecordDemo.checked(name=name, **options), DatasetInfo)

    def record_dataset(
        self, env: str, *, name: str, policy: str | Path | None = None, **options: Unpack[keywords.Play]
    ) -> DatasetInfo:
        """Play a Gymnasium or Atari environment: at random, or with a file from `write_policies`."""
        task = requests.RecordDataset.checked(env=env, name=name, **options)
        if policy:
            path = files.existing_file(policy, "an exported policy")
            task = task.model_copy(update={"policy": self._upload({"policy.safetensors": path})})
        return self._make(task, DatasetInfo)

    def generate_preferences(
        self, dataset: str, *, name: str, **options: Unpack[keywords.Generate]
    ) -> PreferencesInfo:
        """Sample pairs of segments, and label them from the dataset's own rewards."""
        task = requests.GeneratePreferences.checked(dataset=dataset, name=name, **options)
        return self._make(task, PreferencesInfo)

    def import_preferences(
        self,
        source: str | Path,
        *,
        name: str,
        dataset: str | None = None,
        **options: Unpack[keywords.ImportLabels],
    ) -> PreferencesInfo:
        """Import a label sheet, an IPL file, or the files of Preference Transformer or Uni-RLHF."""
        task = requests.ImportPreferences.checked(
            upload=_NO_UPLOAD_YET, dataset=dataset, name=name, **options
        )
        with sources.labels_upload(source) as paths:
            return self._import(task, paths, PreferencesInfo)

    def export_preferences(self, preferences: str, out: str | Path) -> PreferencesInfo:
        """Write every label to a CSV sheet."""
        if Path(out).suffix.lower() in (".xlsx", ".xls", ".ods", ".tsv", ".npz", ".json"):
            raise InvalidInput("Labels are exported as CSV, which any spreadsheet opens. Give a .csv file.")
        path, info = downloads.new_path(out), self.preferences(preferences)
        downloads.write_file(self._read(PreferencesStub, "ReadSheet", info), path)
        return info

    def select_queries(self, preferences: str, **options: Unpack[keywords.Select]) -> QueriesInfo:
        """The pairs that a model of these preferences would learn most from, the best first."""
        return self._make(
            requests.SelectQueries.checked(preferences=preferences, **options), QueriesInfo, brief=True
        )

    def clip(self, dataset: str, span: Span, *, env: str | None = None) -> bytes:
        """An MP4 video of some steps, with 20 a second."""
        info = self._make(
            requests.RenderClip.checked(dataset=dataset, env=env, **dict(span)), ClipInfo, brief=True
        )
        return b"".join(piece.data for piece in self._read(PreferencesStub, "ReadClip", info))

    def train(self, preferences: str, *, name: str, **options: Unpack[keywords.Train]) -> ModelInfo:
        return self._make(requests.Train.checked(preferences=preferences, name=name, **options), ModelInfo)

    def perturb(
        self, model: str, *, own: Mapping[str, ArrayLike] | None = None, **options: Unpack[keywords.Perturb]
    ) -> StudyInfo:
        """Run a perturbation study to its end. `runs.submit(Perturb(...))` leaves one running instead.

        `own` adds rankings of your own, each a name and a score for every step of the dataset.
        """
        rankings = [self.upload_ranking(name, scores) for name, scores in (own or {}).items()]
        return self._make(requests.Perturb.checked(model=model, own_rankings=rankings, **options), StudyInfo)

    def evaluate(self, *models: str, **options: Unpack[keywords.Evaluate]) -> EvaluationInfo:
        """Train policies offline on each model's reward, on the true one and on a constant, and test them."""
        return self._make(requests.Evaluate.checked(models=models, **options), EvaluationInfo)

    def reproduce(
        self, *datasets: str, experts: Sequence[str] | None = None, **options: Unpack[keywords.Reproduce]
    ) -> ReproductionInfo:
        """The paper's Table 1 on the datasets, and its Figure 6 on `experts`: by default, those so named."""
        task = requests.Reproduce.checked(datasets=requests.subjects(datasets, experts), **options)
        return self._make(task, ReproductionInfo)

    def write_policies(self, evaluation: EvaluationInfo, folder: str | Path) -> list[Path]:
        """Write each arm's policy of each seed, as files for `keystate.policy.Policy`."""
        paths = []
        for (place, arm), seed in product(enumerate(evaluation.arms), range(evaluation.seeds)):
            request = evaluation_pb2.PolicyRequest(evaluation=evaluation.digest, arm=place, seed=seed)
            name = f"learned-{place + 1}" if arm.model else arm.reward
            paths.append(Path(folder).expanduser().absolute() / f"{name}-seed-{seed}.safetensors")
            with files.replacing(paths[-1]) as stream:
                pieces = self._connection.receive(EvaluationStub, "ReadPolicy", request, resume=True)
                stream.writelines(piece.data for piece in pieces)
        return paths

    def upload_ranking(self, name: str, scores: ArrayLike) -> requests.OwnRanking:
        """Send one score for each step of a dataset, as one of a study's `own_rankings`."""
        ranking = requests.OwnRanking.checked(name=name, upload=_NO_UPLOAD_YET)
        values = as_array(scores, f"The scores of {name}")
        check_numbers(np.atleast_1d(values), f"The scores of {name}")
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder) / "scores.npy", values)
            return ranking.model_copy(update={"upload": self._upload({path.name: path})})

    def explain(self, model: str, **options: Unpack[keywords.Explain]) -> ExplanationInfo:
        """Find a model's top moments and what sets them apart. `write_report` gives the pictures."""
        return self._make(requests.Explain.checked(model=model, **options), ExplanationInfo)

    def score(self, model: str, states: ArrayLike, actions: ArrayLike | None = None) -> Scores:
        """Score an array with one state in each row, of any size, or a single state.

        A model that was trained with actions needs one for each state.
        """
        batch = Batch.of(states, actions)
        return Scores.joined(self._score_in_chunks(model, batch), len(batch))

    def stream(self, model: str) -> ScoreStream:
        """For a loop that scores on every step, and should follow the model's name when that moves."""
        return ScoreStream(self._connection, model, self.model(model))

    def load_model(self, model: str) -> Model:
        """Bring a model into this process, where scoring is quickest."""
        info = self.model(model)
        data = b"".join(piece.data for piece in self._read(TrainingStub, "ReadModel", info))
        return Model.checked(info, model_file.unpacked(data, model).scorer)

    def export_model(self, model: str, out: str | Path) -> ModelInfo:
        """Write a file for `import_model` or `Model.load`."""
        path, info = downloads.new_path(out), self.model(model)
        downloads.write_file(self._read(TrainingStub, "ReadModel", info), path)
        return info

    def import_model(self, source: str | Path, *, name: str) -> ModelInfo:
        task = requests.ImportModel.checked(upload=_NO_UPLOAD_YET, name=name)
        path = files.existing_file(source, "an exported model")
        return self._import(task, {path.name: path}, ModelInfo)

    def tag_model(self, model: str, name: str) -> ModelInfo:
        """Point `name` at a model. Every scoring call that begins afterwards gets that model."""
        naming = Naming(name=name, digest=self.model(model).digest)
        return from_message(self._connection.call(TrainingStub, "NameModel", naming), ModelInfo)

    def score_dataset(self, model: str, dataset: str) -> Scores:
        """Score every step of a dataset, in its order."""
        scored = self._scored(model, dataset)
        scores = Scores.joined(self._read(ScoringStub, "ReadScores", scored), scored.steps)
        pieces = self._connection.receive(
            PreferencesStub, "ReadEpisodes", Lookup(reference=scored.dataset), resume=True
        )
        return replace(scores, episode_lengths=np.concatenate([piece.lengths[:] for piece in pieces]))

    def top_states(self, model: str, dataset: str, count: int = 20) -> list[Moment]:
        """The most important moments of a dataset. Neighbouring steps count once."""
        request = scoring_pb2.TopStatesRequest(
            scores=self._scored(model, dataset).digest, count=np.clip(count, 0, 2**31)
        )
        reply = self._connection.call(ScoringStub, "TopStates", request)
        return [from_message(moment, Moment) for moment in reply.moments]

    def write_report(self, result: Info, folder: str | Path, *, title: str = "") -> Path:
        """Write index.html and its data for a result that has a report, and return the page's path."""
        if type(result) not in _REPORTERS:
            raise InvalidInput(
                "Only what `perturb`, `explain`, `evaluate` and `reproduce` return has a report."
            )
        request = ReportRequest(digest=result.digest, title=title)
        report = self._connection.call(*_REPORTERS[type(result)], request)
        return files.write_folder(Path(folder).expanduser().absolute(), report.files) / "index.html"

    def dataset(self, name: str) -> DatasetInfo:
        return self._get(name, DatasetInfo)

    def preferences(self, name: str) -> PreferencesInfo:
        return self._get(name, PreferencesInfo)

    def model(self, name: str) -> ModelInfo:
        return self._get(name, ModelInfo)

    def list_datasets(self) -> Iterator[DatasetInfo]:
        return listed(self._connection, PreferencesStub, "ListDatasets", DatasetInfo)

    def list_preferences(self) -> Iterator[PreferencesInfo]:
        return listed(self._connection, PreferencesStub, "ListPreferences", PreferencesInfo)

    def list_models(self) -> Iterator[ModelInfo]:
        return listed(self._connection, TrainingStub, "ListModels", ModelInfo)

    def delete_dataset(self, name: str) -> None:
        """Delete a name. Its data stays for whatever refers to it, and otherwise until `collect`."""
        self._delete(name, DatasetInfo)

    def delete_preferences(self, name: str) -> None:
        self._delete(name, PreferencesInfo)

    def delete_model(self, name: str) -> None:
        self._delete(name, ModelInfo)

    def collect(self, **options: Unpack[keywords.Collect]) -> Collected:
        """Free the storage that no name, report or unfinished run refers to."""
        request = to_message(CollectOptions.checked(**options), orchestrator_pb2.CollectOptions)
        reply = self._connection.call(OrchestratorStub, "CollectStorage", request, COLLECT_SECONDS)
        return from_message(reply, Collected)

    def result(self, run: Run) -> Info:
        """What a run that has succeeded made."""
        if run.result is None:
            raise NotPossible(f"Run {run.id} has no result: its state is {run.state}.")
        # By digest, since another run may have moved the name already.
        task = run.request.task
        return self._get(run.result, task.makes).model_copy(update={"name": getattr(task, "name", None)})

    def _get(self, reference: str, kind: type[S]) -> S:
        return from_message(self._connection.call(*_GETTERS[kind], Lookup(reference=reference)), kind)

    def _delete(self, name: str, kind: type[Info]) -> None:
        # The call itself passes over an unknown name, so that it can be repeated. A typing error must not.
        self._get(name, kind)
        stub, getter = _GETTERS[kind]
        self._connection.call(stub, getter.replace("Get", "Delete"), Deletion(name=name))

    def _make(self, task: requests.Task, kind: type[S], *, brief: bool = False) -> S:
        """A `brief` run is forgotten, since labelling makes thousands. Its job's result is still kept."""
        result = self.result(run := self.runs.complete(task))
        if brief:
            self.runs.delete(run.id)
        assert isinstance(result, kind)
        return result

    def _import(self, task: requests.Task, paths: dict[str, Path], kind: type[S]) -> S:
        return self._make(task.model_copy(update={"upload": self._upload(paths)}), kind)

    def _read(self, stub: type, method: str, artifact: Info) -> Iterator[Any]:
        return self._connection.receive(stub, method, Lookup(reference=artifact.digest), resume=True)

    def _scored(self, model: str, dataset: str) -> ScoresInfo:
        return self._make(requests.ScoreDataset.checked(model=model, dataset=dataset), ScoresInfo)

    def _upload(self, paths: dict[str, Path]) -> str:
        chunks = partial(files.upload_chunks, paths, partial(self._on_progress, "Uploading"))
        return str(self._connection.send(PreferencesStub, "Upload", chunks).digest)

    def _score_in_chunks(self, model: str, batch: Batch) -> Iterator[scoring_pb2.Scores]:
        def call(model: str, chunk: slice) -> Any:
            return self._connection.call(ScoringStub, "Score", batch.request(model, chunk))

        first, *rest = batch.chunks()
        yield (reply := call(model, first))
        if not rest:
            return
        # The rest goes to the same model, even if its name moves meanwhile.
        with ThreadPoolExecutor(CHUNKS_AT_ONCE) as pool:
            for chunk, later in zip(rest, pool.map(partial(call, reply.model), rest), strict=True):
                self._on_progress("Scoring", chunk.start / len(batch))
                yield later
