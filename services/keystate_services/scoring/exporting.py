"""The job that writes a dataset as files for other tools: relabelled, filtered, or as it is."""

import numpy as np

from keystate.core.offline.rewards import anchor
from keystate.core.ranking import descending
from keystate.core.segments import Segments
from keystate.errors import NotPossible
from keystate.formats.exports.blocks import Export
from keystate.formats.guards import check_room
from keystate.specs.jobs import WriteExport
from keystate.specs.results import ExportInfo, ModelInfo, ScoresInfo
from keystate.storage.datasets import Dataset
from keystate.wording import learned_nothing
from keystate_services.runtime.workspace import Workspace


def _top(values: np.ndarray, share: float) -> np.ndarray:
    top = np.zeros(len(values), bool)
    top[descending(values, np.random.default_rng(0))[: max(1, round(share * len(values)))]] = True
    return top


def _pieces(spec: WriteExport, dataset: Dataset, added: dict[str, np.ndarray]) -> Segments:
    episodes, kept = dataset.episodes, np.ones(dataset.info.steps, bool)
    if spec.keep_top:
        kept = _top(added["infos/importance"], spec.keep_top)
    if spec.drop_top:
        kept = ~_top(added["infos/importance"], spec.drop_top)
    if spec.best_episodes:
        returns = episodes.totals(added["rewards"]) if "rewards" in added else dataset.returns(episodes)
        kept &= np.repeat(_top(returns, spec.best_episodes), episodes.lengths)
    if not kept.any():
        raise NotPossible("No step passes the filters. Keep a larger share.")
    return episodes.runs_of(kept)


def _relabelling(
    spec: WriteExport, dataset: Dataset, work: Workspace
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The columns that a model adds or replaces, and what the user should know of them."""
    if "scores" not in work.inputs:
        return {}, []
    scores = work.artifacts.arrays(work.inputs["scores"], ScoresInfo)
    model = work.artifacts.info(work.artifacts.info(work.inputs["scores"], ScoresInfo).model, ModelInfo)
    added, notes = (
        {"infos/importance": scores["importance"]},
        [learned_nothing(model)] * model.learned_nothing,
    )
    if spec.rewards == "learned":
        zero = anchor(scores["reward"], dataset.episodes, ending_is_good=spec.ending == "good")
        added["rewards"] = scores["reward"] - np.float32(zero)
        notes.append(
            f"The rewards are the model's, shifted by {-zero:+.4g} so that an early end is {spec.ending}."
        )
        if dataset.has("rewards") and "original_reward" not in dataset.info.infos:
            added["infos/original_reward"] = dataset.read("rewards", dtype=dataset.dtype("rewards"))
    return added, notes


def write_export(spec: WriteExport, work: Workspace) -> str:
    dataset = Dataset(work.artifacts, work.inputs["dataset"])
    added, notes = _relabelling(spec, dataset, work)
    pieces = _pieces(spec, dataset, added)
    if spec.keep_top or spec.drop_top or spec.best_episodes:
        origins = dataset.locate(np.arange(dataset.info.steps))
        added |= dict(zip(("infos/source_episode", "infos/source_step"), origins, strict=True))
    if spec.keep_top or spec.drop_top:
        notes.append("Each run of steps that were kept is an episode of its own.")
    export = Export(dataset, pieces, added)
    with work.artifacts.draft() as draft:
        data = draft.file("data/main_data.hdf5" if spec.format == "minari" else "dataset.hdf5")
        check_room(export.steps * export.row_bytes, data.parent)
        # Each is imported only if it is needed, since Minari is slow to load.
        if spec.format == "minari":
            from keystate.formats.exports.minari_folder import write_minari

            notes += write_minari(
                export, data, draft.file("data/metadata.json"), spec.minari_id, work.progress
            )
        else:
            from keystate.formats.exports.d4rl import write_d4rl

            notes += write_d4rl(export, data, work.progress)
        info = ExportInfo(
            format=spec.format,
            episodes=len(pieces),
            steps=export.steps,
            size_bytes=data.stat().st_size,
            notes=tuple(notes),
        )
        return draft.commit(info)
