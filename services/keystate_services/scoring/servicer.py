"""The Scoring service. protos/keystate/v1/scoring.proto describes each call."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import numpy as np

from keystate.core.inputs import model_inputs
from keystate.errors import InvalidInput
from keystate.specs.requests import Explain, ScoreDataset
from keystate.specs.results import ExplanationInfo, ModelInfo, ScoresInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.holds import hold
from keystate.storage.names import Names
from keystate.storage.scores import top_states
from keystate.v1 import scoring_pb2 as pb
from keystate.v1.common_pb2 import Lookup, Report, ReportRequest
from keystate.v1.scoring_pb2_grpc import ScoringServicer
from keystate.values import check_actions, check_numbers
from keystate.wire import from_message, from_tensor, to_message, to_tensor
from keystate_services.runtime.checks import check_action_shape, check_state_shape, model_and_dataset
from keystate_services.runtime.rpc import Context

MODELS_IN_MEMORY = 16
HOLD_EVERY_SECONDS, HOLDS_REMEMBERED = 3600, 4096
ROWS_IN_A_PIECE = 65_536
# 21 bytes go back for each, and the reply must fit in a message too.
MOST_STATES = 750_000
MOST_TOP_STATES = 10_000


def _reply(model: str, scores: Mapping[str, np.ndarray]) -> pb.Scores:
    return pb.Scores(model=model, **{name: to_tensor(values) for name, values in scores.items()})


def _actions(request: pb.ScoreRequest, model: ModelInfo, count: int) -> np.ndarray | None:
    actions = np.atleast_1d(from_tensor(request.actions)) if request.HasField("actions") else None
    if not model.actions and actions is not None:
        raise InvalidInput("The model looks at states alone. Leave out the actions, or train with --actions.")
    if model.actions:
        check_action_shape(model, None if actions is None else actions.shape[1:])
    if actions is not None:
        check_actions(actions, count)
    return actions


class Scoring(ScoringServicer):
    def __init__(self, artifacts: Artifacts) -> None:
        self._artifacts = artifacts
        self._models = Names(artifacts, ModelInfo)
        self._scorer = lru_cache(MODELS_IN_MEMORY)(self._load)
        self._hold_once = lru_cache(HOLDS_REMEMBERED)(lambda digest, period: hold(artifacts.store, [digest]))

    def _load(self, digest: str) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
        # Only now, so that commands which score nothing do not wait for torch to load.
        import torch

        from keystate.storage.models import read_scorer

        # Calls run side by side already, and a team of threads for each would fight the workers for cores.
        torch.set_num_threads(1)
        return read_scorer(self._artifacts, digest)

    def Score(self, request: pb.ScoreRequest, context: Context) -> pb.Scores:
        model, states = self._models.get(request.model), from_tensor(request.states)
        if model.name is None:
            # No name may keep this model from being collected while a caller relies on it.
            self._hold_once(model.digest, time.monotonic() // HOLD_EVERY_SECONDS)
        check_state_shape(model, states.shape[1:])
        if len(states) > MOST_STATES:
            raise InvalidInput(f"One call scores at most {MOST_STATES:,} states. Send them in parts.")
        check_numbers(states, "The states")
        inputs = model_inputs(states, _actions(request, model, len(states)))
        return _reply(model.digest, self._scorer(model.digest)(inputs))

    def ValidateScoreDataset(self, request: pb.ScoreDataset, context: Context) -> pb.ScoreDataset:
        task = from_message(request, ScoreDataset)
        model, dataset = model_and_dataset(self._artifacts, task.model, task.dataset)
        return pb.ScoreDataset(model=model.digest, dataset=dataset.digest)

    def GetScores(self, request: Lookup, context: Context) -> pb.ScoresInfo:
        return to_message(self._artifacts.info(request.reference, ScoresInfo), pb.ScoresInfo)

    def ReadScores(self, request: Lookup, context: Context) -> Iterator[pb.Scores]:
        info = self._artifacts.info(request.reference, ScoresInfo)
        scores = self._artifacts.arrays(info.digest, ScoresInfo)
        for start in range(0, info.steps, ROWS_IN_A_PIECE):
            yield _reply(
                info.model, {name: values[start:][:ROWS_IN_A_PIECE] for name, values in scores.items()}
            )

    def TopStates(self, request: pb.TopStatesRequest, context: Context) -> pb.TopStatesReply:
        if not 1 <= request.count <= MOST_TOP_STATES:
            raise InvalidInput(f"Ask for 1 to {MOST_TOP_STATES:,} top states.")
        moments = top_states(self._artifacts, request.scores, request.count)
        return pb.TopStatesReply(moments=[to_message(moment, pb.Moment) for moment in moments])

    def ValidateExplain(self, request: pb.Explain, context: Context) -> pb.Explain:
        task = from_message(request, Explain)
        model, dataset = model_and_dataset(self._artifacts, task.model, task.dataset)
        return to_message(task, pb.Explain, model=model.digest, dataset=dataset.digest)

    def GetExplanation(self, request: Lookup, context: Context) -> pb.ExplanationInfo:
        return to_message(self._artifacts.info(request.reference, ExplanationInfo), pb.ExplanationInfo)

    def GetExplanationReport(self, request: ReportRequest, context: Context) -> Report:
        from keystate_services.scoring.page import report_files

        return Report(files=report_files(self._artifacts, request.digest, request.title))
