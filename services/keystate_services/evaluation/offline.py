"""The job that trains policies on each reward, from one checkpoint to the next."""

from collections.abc import Iterator

import numpy as np

from keystate.core.devices import best_compute
from keystate.core.inputs import Rows, Table
from keystate.core.offline.agents import Agent, Setup
from keystate.core.offline.brac import Brac
from keystate.core.offline.iql import Iql
from keystate.core.offline.qrdqn import QrDqn
from keystate.core.offline.rewards import anchor, scaled
from keystate.core.offline.transitions import Transitions
from keystate.core.policy import HISTORY
from keystate.core.policy_file import some_policies
from keystate.errors import NotPossible
from keystate.specs.jobs import TrainPolicies
from keystate.specs.results import PoliciesInfo, ScoresInfo
from keystate.storage.datasets import Dataset
from keystate.storage.policies import add_policies
from keystate_services.evaluation.fallback import STRENGTHS
from keystate_services.evaluation.testbed import Actions
from keystate_services.runtime.environments import simulator_for
from keystate_services.runtime.workspace import Workspace

AGENTS: dict[str, type[Agent]] = {"brac": Brac, "iql": Iql, "qrdqn": QrDqn}
_CHECKPOINT = "checkpoint.safetensors"


def _rewards(spec: TrainPolicies, dataset: Dataset, work: Workspace) -> Iterator[np.ndarray]:
    """Each model's, the true one if there is one, and the constant. Only the true one keeps its offset."""
    good = spec.ending == "good"
    for digest in work.numbered("scores"):
        learned = work.artifacts.arrays(digest, ScoresInfo)["reward"]
        yield learned - anchor(learned, dataset.episodes, ending_is_good=good)
    if dataset.info.mean_return is not None:
        yield dataset.read("rewards")
    yield np.full(dataset.info.steps, -1 if good else 1, np.float32)


def _with_final_states(dataset: Dataset) -> Rows:
    states, finals = dataset.table(actions=False), dataset.final_states()
    if finals is None:
        return states
    if not isinstance(states, Table):
        return np.concatenate([states, finals])

    def read(rows: np.ndarray) -> np.ndarray:
        screens, beyond = states[np.minimum(rows, len(states) - 1)], rows >= len(states)
        screens[beyond] = finals[rows[beyond] - len(states)]
        return screens

    return Table((len(states) + len(finals), states.shape[1]), read)


def train_policies(spec: TrainPolicies, work: Workspace) -> str:
    assert spec.algo
    dataset, kind = Dataset(work.artifacts, work.inputs["dataset"]), AGENTS[spec.algo]
    actions = Actions(dataset, simulator_for(dataset, spec.env, work.environment_modules))
    data = Transitions(
        _with_final_states(dataset),
        actions.normalised(),
        [scaled(each, kind.REWARD_DEVIATIONS[spec.recipe]) for each in _rewards(spec, dataset, work)],
        dataset.episodes,
        dataset.terminated,
        HISTORY if dataset.has_images else 1,
    )
    if not len(data):
        raise NotPossible("No step of the dataset has a next state. Import longer episodes.")
    compute = best_compute(allow_bfloat16=spec.recipe == "fast")
    agent = kind(Setup(data, actions.outputs, spec.seeds, spec.total_steps(), compute, spec.recipe))
    if spec.start:
        agent.resume(work.artifacts.blob(work.inputs["checkpoint"], PoliciesInfo, _CHECKPOINT))
    agent.learn(range(spec.start, spec.stop), work.progress)
    if not all(each.isfinite().all() for each in agent.policies.parameters()):
        raise NotPossible("Training diverged. Give fewer --steps, or another --algo.")
    candidates = (
        agent.fallbacks(STRENGTHS) if spec.fallbacks and isinstance(agent, Brac) else [agent.finished()]
    )
    stacks = [actions.fitted_to(each).dump() for each in candidates]
    with work.artifacts.draft() as draft:
        if spec.stop < spec.total_steps():
            draft.file(_CHECKPOINT).write_bytes(agent.checkpoint())
        for place, seed in enumerate(spec.seeds):
            add_policies(draft, seed, some_policies(stacks, place * data.arms + np.arange(data.arms)))
        draft.add_array("policy_of_arm", np.arange(data.arms))
        return draft.commit(PoliciesInfo(dataset=dataset.info.digest), compute.describe())
