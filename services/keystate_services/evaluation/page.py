"""A study's report."""

import json

from keystate.specs.results import StudyInfo
from keystate.storage.artifacts import Artifacts
from keystate_services.reporting.pages import render


def report_files(artifacts: Artifacts, digest: str, title: str) -> dict[str, bytes]:
    study = artifacts.info(digest, StudyInfo)
    baseline, *removed = artifacts.array(artifacts.manifest(digest, StudyInfo).blobs["returns"]).tolist()
    returns = study.model_dump(mode="json", exclude={"name"})
    returns["baseline_episode_returns"] = baseline
    for arm, episode_returns in zip(returns["arms"], removed, strict=True):
        arm["episode_returns"] = episode_returns
    return {
        "index.html": render("evaluation/report.html", artifacts, study, title),
        "returns.json": json.dumps(returns).encode() + b"\n",
    }
