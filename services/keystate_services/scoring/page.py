"""An explanation's report."""

import json

from keystate.specs.results import ExplanationInfo
from keystate.storage.artifacts import Artifacts
from keystate_services.reporting.pages import render_with_model


def report_files(artifacts: Artifacts, digest: str, title: str) -> dict[str, bytes]:
    info, blobs = artifacts.info(digest, ExplanationInfo), artifacts.manifest(digest, ExplanationInfo).blobs
    files = {name: artifacts.content(blob) for name, blob in blobs.items() if "/" not in name}
    fields = info.model_dump(mode="json", exclude={"name"}) | json.loads(files.pop("details.json"))
    return files | {
        "index.html": render_with_model("scoring/explanation.html", artifacts, info, title),
        "explanation.json": json.dumps(fields).encode() + b"\n",
    }
