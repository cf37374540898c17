"""Pages about a stored result. Only the title is added here: artifacts hold digests, never names."""

import base64
import json
from pathlib import PurePosixPath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from keystate import wording
from keystate.specs.options import WEIGHTED_METHODS
from keystate.specs.results import DatasetInfo, ExplanationInfo, Info, ModelInfo, PreferencesInfo, StudyInfo
from keystate.storage.artifacts import Artifacts

_TEMPLATES = Environment(
    loader=PackageLoader("keystate_services", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_MEDIA_TYPES = {".svg": "image/svg+xml", ".png": "image/png"}


def render(template: str, artifacts: Artifacts, result: Info, title: str, **more: object) -> bytes:
    blobs = artifacts.manifest(result.digest, type(result)).blobs

    def image(name: str) -> str:
        encoded = base64.b64encode(artifacts.content(blobs[name])).decode()
        return f"data:{_MEDIA_TYPES[PurePosixPath(name).suffix]};base64,{encoded}"

    def data(name: str) -> Any:
        return json.loads(artifacts.content(blobs[name]))

    page = _TEMPLATES.get_template(template).render(
        title=title, result=result, blobs=blobs, image=image, data=data, wording=wording, **more
    )
    return page.encode()


def render_with_model(
    template: str, artifacts: Artifacts, result: StudyInfo | ExplanationInfo, title: str
) -> bytes:
    model = artifacts.info(result.model, ModelInfo)
    return render(
        template,
        artifacts,
        result,
        title,
        model=model,
        weighted=model.method in WEIGHTED_METHODS,
        dataset=artifacts.info(result.dataset, DatasetInfo),
        preferences=artifacts.info(model.preferences, PreferencesInfo)
        if artifacts.has(model.preferences)
        else None,
    )
