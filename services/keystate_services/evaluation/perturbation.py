"""One seed of a perturbation study (section 4.3): remove states, and clone policies from the rest."""

from itertools import chain

import numpy as np

from keystate.core.cloning import clone
from keystate.core.devices import best_compute
from keystate.core.inputs import Rows, Table
from keystate.core.policy import HISTORY
from keystate.core.ranking import descending, distinct, without_top
from keystate.core.reward_model import untrained
from keystate.core.scorer import Scorer, calibration
from keystate.core.screens import PIXELS
from keystate.specs.jobs import ClonePolicies
from keystate.specs.options import Ranking
from keystate.specs.results import ModelInfo, PoliciesInfo, ScoresInfo
from keystate.storage.datasets import Dataset
from keystate.storage.models import read_scorer
from keystate.storage.policies import add_policies
from keystate_services.evaluation.own_rankings import read_ranking
from keystate_services.evaluation.testbed import Actions
from keystate_services.runtime.environments import simulator_for
from keystate_services.runtime.workspace import Workspace

_TIES_STREAM, _UNTRAINED_STREAM = 1, 2


def removal_order(
    ranking: Ranking, scores: dict[str, np.ndarray], scorer: Scorer, inputs: Rows, seed: int
) -> np.ndarray:
    match ranking:
        case "importance":
            values = scores["importance"]
        case "reward":
            values = np.abs(scores["reward"])
        case "random":
            values = np.zeros(len(inputs))
        case "untrained":
            control = untrained(scorer.ensemble, np.random.default_rng([seed, _UNTRAINED_STREAM]))
            _, values = calibration(control, inputs)
    return descending(values, np.random.default_rng([seed, _TIES_STREAM]))


def _histories(dataset: Dataset) -> Table:
    """Each step's latest screens. A removed step is never imitated, but is still seen from the next ones."""

    def read(rows: np.ndarray) -> np.ndarray:
        return dataset.states(dataset.episodes.recent(rows, HISTORY).ravel()).reshape(len(rows), -1)

    return Table((dataset.info.steps, HISTORY * PIXELS), read)


def clone_policies(spec: ClonePolicies, work: Workspace) -> str:
    scored = work.artifacts.info(work.inputs["scores"], ScoresInfo)
    scores = work.artifacts.arrays(scored.digest, ScoresInfo)
    if own := work.inputs.get("own"):
        scores["importance"] = read_ranking(work.artifacts, own, scored.steps)
    dataset, scorer = Dataset(work.artifacts, scored.dataset), read_scorer(work.artifacts, scored.model)
    simulator = simulator_for(dataset, spec.env, work.environment_modules)
    inputs = dataset.table(actions=work.artifacts.info(scored.model, ModelInfo).actions)
    # One order at a time, and before the actions are read, which keeps the peak of memory low.
    orders = (removal_order(ranking, scores, scorer, inputs, spec.seed) for ranking in spec.rankings)
    kept = (without_top(order, share) for order in orders for share in spec.fractions)
    subsets, policy_of_arm = distinct(chain([np.arange(len(inputs), dtype=np.int32)], kept))
    states = _histories(dataset) if isinstance(inputs, Table) else inputs[:, : simulator.state_width]
    actions = Actions(dataset, simulator)
    compute = best_compute()
    policies = clone(
        states,
        actions.targets,
        subsets,
        outputs=actions.outputs,
        steps=spec.bc_steps,
        seed=spec.seed,
        compute=compute,
        progress=work.progress,
    )
    with work.artifacts.draft() as draft:
        add_policies(draft, spec.seed, policies.dump())
        draft.add_array("policy_of_arm", policy_of_arm)
        return draft.commit(PoliciesInfo(dataset=scored.dataset), compute.describe())
