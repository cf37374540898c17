"""The reports of studies, evaluations and reproductions."""

import json

from keystate.specs.results import EvaluationInfo, ReproductionInfo, StudyInfo
from keystate.storage.artifacts import Artifacts
from keystate_services.reporting.pages import render, render_with_model


def study_files(artifacts: Artifacts, digest: str, title: str) -> dict[str, bytes]:
    study = artifacts.info(digest, StudyInfo)
    baseline, *removed = artifacts.array(artifacts.manifest(digest, StudyInfo).blobs["returns"]).tolist()
    returns = study.model_dump(mode="json", exclude={"name"})
    returns["baseline_episode_returns"] = baseline
    for arm, episode_returns in zip(returns["arms"], removed, strict=True):
        arm["episode_returns"] = episode_returns
    return {
        "index.html": render_with_model("evaluation/report.html", artifacts, study, title),
        "returns.json": json.dumps(returns).encode() + b"\n",
    }


def evaluation_files(artifacts: Artifacts, digest: str, title: str) -> dict[str, bytes]:
    info = artifacts.info(digest, EvaluationInfo)
    fields = info.model_dump(mode="json", exclude={"name"})
    returns = artifacts.array(artifacts.manifest(digest, EvaluationInfo).blobs["returns"])
    for arm, by_checkpoint in zip(fields["arms"], returns.tolist(), strict=True):
        arm["episode_returns"] = by_checkpoint
    return {
        "index.html": render("evaluation/evaluation.html", artifacts, info, title),
        "returns.json": json.dumps(fields).encode() + b"\n",
    }


def reproduction_files(artifacts: Artifacts, digest: str, title: str) -> dict[str, bytes]:
    info = artifacts.info(digest, ReproductionInfo)
    return {
        "index.html": render("evaluation/reproduction.html", artifacts, info, title),
        "results.json": info.model_dump_json(exclude={"name"}).encode() + b"\n",
    }
