"""A study's report. Only the title is added here: artifacts hold digests, never names."""

import base64
import json

from jinja2 import Environment, PackageLoader, StrictUndefined

from keystate.specs.options import RANKING_TITLES, WEIGHTED_METHODS
from keystate.specs.results import DatasetInfo, ModelInfo, PreferencesInfo, StudyInfo
from keystate.storage.artifacts import Artifacts
from keystate.wording import estimate

_TEMPLATES = Environment(
    loader=PackageLoader("keystate_services.evaluation", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(artifacts: Artifacts, digest: str, title: str) -> tuple[str, str]:
    """The page, and the raw returns as JSON."""
    study, blobs = artifacts.info(digest, StudyInfo), artifacts.manifest(digest, StudyInfo).blobs
    model = artifacts.info(study.model, ModelInfo)

    def image(name: str) -> str:
        return (
            "data:image/svg+xml;base64," + base64.b64encode(artifacts.path(blobs[name]).read_bytes()).decode()
        )

    html = _TEMPLATES.get_template("report.html").render(
        title=title,
        study=study,
        model=model,
        weighted=model.method in WEIGHTED_METHODS,
        dataset=artifacts.info(study.dataset, DatasetInfo),
        preferences=artifacts.info(model.preferences, PreferencesInfo),
        top_states=json.loads(artifacts.path(blobs["top_states.json"]).read_bytes()),
        image=image,
        estimate=estimate,
        titles=RANKING_TITLES,
    )
    baseline, *removed = artifacts.array(blobs["returns"]).tolist()
    returns = study.model_dump(mode="json", exclude={"name"})
    returns["baseline_episode_returns"] = baseline
    for arm, episode_returns in zip(returns["arms"], removed, strict=True):
        arm["episode_returns"] = episode_returns
    return html, json.dumps(returns) + "\n"
