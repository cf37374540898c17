"""The job behind `keystate explain`: the paper's Figures 2 to 5, for any model."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from keystate.atari import boxes_of
from keystate.core.features import reliance, separation
from keystate.core.ranking import descending
from keystate.core.scorer import Scorer
from keystate.core.segments import Segments, default_length
from keystate.specs.jobs import ExplainScores, canonical_json
from keystate.specs.results import ExplanationInfo, Feature, Moment
from keystate.storage.artifacts import Draft
from keystate.storage.datasets import Dataset
from keystate.storage.models import read_scorer
from keystate.storage.preferences import Preferences, read_preferences
from keystate_services.reporting.bodies import Body
from keystate_services.reporting.frames import stored_frame
from keystate_services.reporting.moments import ScoredData
from keystate_services.reporting.poses import robot_for
from keystate_services.runtime.workspace import Workspace
from keystate_services.scoring import figures

SEGMENTS = 750
TOP_SHARE, FEWEST_TOP_STATES, MOST_TOP_STATES, FEATURES = 0.02, 10, 2000, 8
CONTEXT_STEPS, FRAME_OFFSETS, FRAME_PIXELS = 30, (-8, -3, -1, 0, 1, 3, 8), 180

Side = Literal["good", "bad"]


def segment_weights(
    scorer: Scorer, data: ScoredData, preferences: Preferences | None, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The weights along some labelled segments and some unseen ones, a row each, with NaN past its end."""
    length = preferences.length if preferences else default_length(data.dataset.episodes.lengths)

    def weights(dataset: Dataset, segments: Segments) -> np.ndarray:
        segments = Segments(segments.starts, np.minimum(segments.lengths, length))[
            rng.permutation(len(segments))
        ]
        table = np.full((len(segments), length), np.nan)
        inputs = dataset.table(segments.rows(), actions=data.model.actions)
        table[np.arange(length) < segments.lengths[:, None]] = scorer.member_weights(inputs).mean(axis=0)
        return table

    unseen = data.dataset.episodes
    if not preferences:
        return {"Sampled": weights(data.dataset, unseen.sample(SEGMENTS, length, rng))}
    if data.info.dataset == data.model.dataset:
        unseen = preferences.unseen_episodes() or preferences.segments.gaps(unseen)
    seen = preferences.segments[rng.permutation(len(preferences.segments))[:SEGMENTS]]
    tables = {
        "Seen": weights(preferences.dataset, seen),
        "Unseen": weights(data.dataset, unseen.sample(SEGMENTS, length, rng)),
    }
    return {name: table for name, table in tables.items() if len(table)}


def top_inputs(data: ScoredData, rng: np.random.Generator) -> dict[Side, np.ndarray]:
    """Good and bad top states are kept apart, or their features would cancel."""
    importance, rewards = data.scores["importance"], data.scores["reward"]
    candidates = np.flatnonzero(importance >= np.quantile(importance, 1 - TOP_SHARE))
    count = max(1, round(TOP_SHARE * len(importance)))
    top = rng.permutation(candidates[descending(importance[candidates], rng)[:count]])[:MOST_TOP_STATES]
    good = rewards[top] > np.median(rewards)
    sides: dict[Side, np.ndarray] = {"good": top[good], "bad": top[~good]}
    return {side: data.inputs(rows) for side, rows in sides.items() if len(rows) >= FEWEST_TOP_STATES}


def features_of(
    side: Side,
    chosen: np.ndarray,
    usual: np.ndarray,
    scorer: Scorer,
    names: list[str],
    rng: np.random.Generator,
) -> Iterator[Feature]:
    def importance(inputs: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(scorer.member_weights(inputs).mean(axis=0)))

    separations = np.array([separation(*columns) for columns in zip(chosen.T, usual.T, strict=True)])
    for column in np.argsort(-separations, kind="stable")[:FEATURES].tolist():
        yield Feature(
            name=names[column],
            column=column,
            side=side,
            separation=separations[column],
            reliance=reliance(importance, chosen, usual, column, rng),
            top_median=np.median(chosen[:, column]),
            median=np.median(usual[:, column]),
        )


def draw_moment(
    draft: Draft, name: str, moment: dict[str, Any], data: ScoredData, body: Body | None
) -> list[dict[str, Any]]:
    """Add a moment's plot and frames, and return the steps around it. None lies in another episode."""
    offsets = np.arange(-min(CONTEXT_STEPS, moment["step"]), min(CONTEXT_STEPS, moment["steps_left"]) + 1)
    rows = moment["row"] + offsets
    inputs = data.inputs(rows)
    scores = {score: values[rows] for score, values in data.scores.items()}
    unusual = {each["name"]: inputs[:, each["column"]] for each in moment["unusual"]}
    plot = figures.around_a_moment(moment["step"] + offsets, moment["step"], scores, unusual)
    draft.file(f"{name}/plot.svg").write_bytes(plot)
    around, poses = [], body.robot.poses(rows) if body else ()
    for index in np.flatnonzero(np.isin(offsets, FRAME_OFFSETS)):
        step = moment["step"] + int(offsets[index])
        around.append({"step": step, "importance": float(scores["importance"][index])})
        if body:
            body.frame(poses[index], FRAME_PIXELS).save(draft.file(f"{name}/{step}.png"), "png")
        elif data.dataset.has_images:
            frame = stored_frame(data.dataset, rows[index], boxes_of(data.model.mask))
            frame.save(draft.file(f"{name}/{step}.png"), "png")
    return around


def explain_scores(spec: ExplainScores, work: Workspace) -> str:
    data, rng = ScoredData(work.artifacts, work.inputs["scores"]), np.random.default_rng(0)
    scorer = read_scorer(work.artifacts, data.model.digest)
    labelled = data.model.preferences
    preferences = read_preferences(work.artifacts, labelled) if work.artifacts.has(labelled) else None
    seen = preferences.segments if preferences and data.info.dataset == data.model.dataset else None
    robot = robot_for(data.dataset, spec.env, work.environment_modules)
    body = Body(robot) if robot else None
    names, weights = data.input_names(robot), segment_weights(scorer, data, preferences, rng)
    moments, top = data.distinct_moments(spec.moments, names), top_inputs(data, rng) if names else {}
    features = {side: list(features_of(side, top[side], data.usual, scorer, names, rng)) for side in top}
    with work.artifacts.draft() as draft:
        draft.file("weights.svg").write_bytes(figures.weight_boxes(weights))
        draft.file("heatmap.svg").write_bytes(figures.heatmap(weights))
        for side, found in features.items():
            draft.file(f"features-{side}.svg").write_bytes(
                figures.distributions(found, top[side], data.usual)
            )
        for number, moment in enumerate(moments):
            work.progress(number / len(moments))
            moment["around"] = draw_moment(draft, f"moment-{number}", moment, data, body)
            moment["seen"] = bool(seen and seen.covers(moment["row"])) if preferences else None
        quartiles = {name: np.nanpercentile(table, [25, 50, 75]).tolist() for name, table in weights.items()}
        draft.file("details.json").write_bytes(canonical_json({"moments": moments, "quartiles": quartiles}))
        info = ExplanationInfo(
            model=data.model.digest,
            dataset=data.info.dataset,
            scores=data.info.digest,
            moments=tuple(Moment(**{name: each[name] for name in Moment.model_fields}) for each in moments),
            features=tuple(feature for found in features.values() for feature in found),
            frames=body is not None or data.dataset.has_images,
            learned_nothing=data.model.learned_nothing,
        )
        return draft.commit(info)
