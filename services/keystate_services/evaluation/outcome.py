"""The last jobs of an evaluation and of a reproduction: their figures over all seeds, and their verdicts."""

from collections.abc import Iterator, Sequence

import numpy as np

from keystate.core.ranking import standard_error
from keystate.simulation.catalogue import reference_returns
from keystate.specs.jobs import SummariseEvaluation, SummariseReproduction
from keystate.specs.results import (
    DatasetInfo,
    EvaluationInfo,
    ModelInfo,
    PoliciesInfo,
    Reproduced,
    ReproductionInfo,
    ReturnsInfo,
    RewardArm,
    ScoresInfo,
    StudyInfo,
)
from keystate.storage.policies import blob_name
from keystate.wording import estimate, learned_nothing, reward_titles
from keystate_services.evaluation import figures
from keystate_services.evaluation.verdict import CONFIDENCE, margin_of
from keystate_services.runtime.workspace import Workspace


def _difference(arm: RewardArm, other: RewardArm) -> tuple[bool, str]:
    """Whether `arm` is clearly ahead, and how they differ. A seed's arms share their batches and tests."""
    differences = np.subtract(arm.returns, other.returns)
    mean, margin = float(differences.mean()), margin_of(differences)
    words = f"{estimate(abs(mean), None)} {'less' if mean < 0 else 'more'} than the {other.reward} one"
    if margin is None:
        return False, words
    low, high = (estimate(abs(mean) + end, None) for end in (-margin, margin))
    return mean > margin, f"{words} ({CONFIDENCE:.0%} confidence interval {low} to {high})"


def reward_verdict(arms: Sequence[RewardArm], models: Sequence[ModelInfo]) -> Iterator[str]:
    learned, controls = arms[: len(models)], arms[len(models) :]
    if len(controls) == 2:
        ahead, words = _difference(*controls)
        yield f"The true reward gives {words}."
        if not ahead:
            yield "That is not a clear lead, so this run cannot tell a good reward from a useless one."
    for title, arm, model in zip(reward_titles(arms), learned, models, strict=False):
        if model.learned_nothing:
            yield f"{title}: {learned_nothing(model)}"
        yield f"{title} gives {', and '.join(_difference(arm, each)[1] for each in controls[::-1])}."
    if weakened := sum(strength < 1 for arm in arms for strength in arm.strengths):
        yield (
            f"{weakened} of the {len(arms) * len(arms[0].returns)} policies earned less of their own reward "
            "than the data's clone, and fell back towards it. --checks 0 turns that off."
        )
    if len(arms[0].returns) == 1:
        yield "One seed gives no confidence interval, and any difference may be chance."


def _on_endings(dataset: DatasetInfo, ending: str) -> Iterator[str]:
    if dataset.terminated:
        meaning, other = (
            ("a failure", "the goal, give --ending good")
            if ending == "bad"
            else ("the goal", "a failure, give --ending bad")
        )
        yield (
            f"{dataset.terminated:,} of the dataset's episodes end early. Labels cannot say what that is "
            f"worth, and it was taken for {meaning}. If it is {other}."
        )


def _arm(
    reward: str, model: ModelInfo | None, returns: np.ndarray, references: tuple[float, float] | None
) -> RewardArm:
    """`returns` are by checkpoint and seed."""
    mean, error = returns[-1].mean(), standard_error(returns[-1])
    fields: dict[str, object] = {"model": model.digest, "method": model.method} if model else {}
    if references:
        unit = (references[1] - references[0]) / 100
        fields |= {"normalised": (mean - references[0]) / unit, "normalised_stderr": error and error / unit}
    curve = returns.mean(axis=1).tolist()
    return RewardArm.checked(
        reward=reward, mean=mean, stderr=error, returns=returns[-1].tolist(), curve=curve, **fields
    )


def summarise_evaluation(spec: SummariseEvaluation, work: Workspace) -> str:
    assert spec.algo
    artifacts, stops = work.artifacts, spec.stops()
    scored = [artifacts.info(digest, ScoresInfo) for digest in work.numbered("scores")]
    models = [artifacts.info(each.model, ModelInfo) for each in scored]
    dataset = artifacts.info(scored[0].dataset, DatasetInfo)
    tests = [work.numbered(f"returns-{stop}") for stop in stops]
    # By arm, checkpoint, seed and test episode.
    returns = np.array(
        [[artifacts.arrays(each, ReturnsInfo)["returns"] for each in row] for row in tests]
    ).transpose(2, 0, 1, 3)
    environment = artifacts.info(tests[0][0], ReturnsInfo).environment
    # The reference returns are those of whole episodes.
    references = None if spec.episode_steps else reference_returns(environment)
    controls = ["constant"] if dataset.mean_return is None else ["true", "constant"]
    subjects = [*(("learned", model) for model in models), *((name, None) for name in controls)]
    arms = [
        _arm(*each, means, references) for each, means in zip(subjects, returns.mean(axis=3), strict=True)
    ]
    if spec.check_episodes():
        kept = [
            artifacts.manifest(each, PoliciesInfo).blobs["strengths"] for each in work.numbered("policies")
        ]
        strengths = np.stack([artifacts.array(blob) for blob in kept], axis=1).tolist()
        arms = [
            arm.model_copy(update={"strengths": tuple(each)})
            for arm, each in zip(arms, strengths, strict=True)
        ]
    known = "episodes that are cut short" if spec.episode_steps else environment
    raw = f"These are raw returns: there are no reference returns for {known} to normalise them by."
    info = EvaluationInfo.taken_from(
        spec,
        dataset=dataset.digest,
        environment=environment,
        steps=stops[-1],
        checkpoint_steps=stops,
        dataset_return=dataset.mean_return,
        arms=arms,
        verdict=[
            *reward_verdict(arms, models),
            *_on_endings(dataset, spec.ending),
            *[raw] * (not references),
        ],
    )
    with artifacts.draft() as draft:
        draft.add_array("returns", returns)
        draft.file("returns.svg").write_bytes(figures.learning_curves(info, returns.mean(axis=3)))
        for seed, digest in enumerate(work.numbered("policies")):
            name = blob_name(seed)
            draft.add_stored({name: artifacts.manifest(digest, PoliciesInfo).blobs[name]})
        return draft.commit(info)


def summarise_reproduction(spec: SummariseReproduction, work: Workspace) -> str:
    artifacts, rows = work.artifacts, []
    with artifacts.draft() as draft:
        for number, (title, digest) in enumerate(zip(spec.titles, work.numbered("evaluation"), strict=True)):
            study = None
            if studied := work.inputs.get(f"study-{number}"):
                study = artifacts.info(studied, StudyInfo)
                draft.add_stored(
                    {f"{number}.svg": artifacts.manifest(studied, StudyInfo).blobs["curves.svg"]}
                )
            rows.append(
                Reproduced(title=title, evaluation=artifacts.info(digest, EvaluationInfo), study=study)
            )
        return draft.commit(ReproductionInfo(datasets=tuple(rows)))
