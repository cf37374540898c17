"""What the README, the docs and the examples tell users to do."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from keystate.formats.labels.sheet import read_sheet
from keystate.specs.results import SCORE_NAMES
from keystate.storage.models import read_scorer
from tests.programs import program
from tests.support import ROOT, artifacts_of, environment, served, stored_dataset, write_hdf5

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def run(home, folder, *command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        command, env=environment(home) | {"PATH": path}, cwd=folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_demo(demo):
    demo, folder = demo
    assert demo["report"] == str(folder / "keystate-demo/index.html")
    assert "Which states mattered" in Path(demo["report"]).read_text()
    assert demo["model"]["unseen_accuracy"] > 0.95
    assert demo["study"]["baseline"] > 0.9 * demo["dataset"]["mean_return"]
    assert [len(arm["returns"]) for arm in demo["study"]["arms"]] == [3] * 16


def test_the_readmes_examples(home, hopper, own_home, tmp_path):
    recorded = stored_dataset(home, hopper.dataset)
    steps = recorded.info.steps
    write_hdf5(
        tmp_path / "hopper_expert-v2.hdf5",
        observations=recorded.read("states"),
        actions=recorded.read("actions"),
        rewards=recorded.read("rewards"),
        timeouts=np.isin(np.arange(steps) + 1, recorded.episodes.starts),
    )
    (tmp_path / "labels.csv").write_text(*code_blocks("docs/formats.md", "csv"))
    assert read_sheet(tmp_path / "labels.csv").preference.tolist() == [1, 0.5]

    run(own_home, tmp_path, "bash", "-ec", *code_blocks("README.md", "sh"))
    assert (tmp_path / "report/index.html").is_file()
    assert (tmp_path / "explanation/index.html").is_file()
    printed = run(own_home, tmp_path, sys.executable, "-c", *code_blocks("README.md", "python"))
    with np.load(tmp_path / "scores.npz") as scores:
        assert len(scores["importance"]) == steps
        assert float(printed.splitlines()[-5].split()[2]) == scores["importance"].max()


def test_the_formats_pages_examples(client, home, hopper, tmp_path):
    run(home, tmp_path, "bash", "-ec", *code_blocks("docs/formats.md", "sh"))
    assert len(list(tmp_path.iterdir())) == 5
    assert client.model("copy").digest == hopper.digest
    assert run(home, tmp_path, sys.executable, "-c", *code_blocks("docs/formats.md", "python")) == "4\n4\n"


def test_the_labelling_pages_example(client, home, hopper, tmp_path):
    assert run(home, tmp_path, sys.executable, "-c", *code_blocks("docs/labelling.md", "python")) == "50 20\n"


def test_the_example_client_leaves_a_study_running_and_collects_it(client, home, hopper, tmp_path):
    script = [sys.executable, ROOT / "examples/detached_study.py"]
    run_id = run(home, tmp_path, *script, "start", "hopper", "--seeds", "1", "--bc-steps", "7").strip()
    assert client.runs.get(run_id).detached
    assert run(home, tmp_path, *script, "collect", run_id, "out") == f"{tmp_path / 'out/index.html'}\n"
    assert json.loads((tmp_path / "out/returns.json").read_text())["bc_steps"] == 7


def test_the_scoring_pages_examples(home, hopper, own_home, tmp_path):
    shutil.copytree(home / "store", own_home / "store", ignore=shutil.ignore_patterns("unfinished"))
    page, rows = "docs/scoring.md", stored_dataset(home, hopper.dataset).read("states", np.arange(5000))
    np.save(tmp_path / "states.npy", rows)
    with served(own_home) as server:

        def printed(block, *command):
            script = block.replace("127.0.0.1:50051", server.address).replace(
                "grpcurl ", f"{program('grpcurl')} "
            )
            return run(own_home, tmp_path, *command, script)

        tagging, grpcurl = (printed(block, "bash", "-ec") for block in code_blocks(page, "sh"))
        *examples, triton = code_blocks(page, "python")
        outputs = [printed(block, sys.executable, "-c") for block in examples]
        everything = f"np.savez('triton.npz', **{{name: reply.as_numpy(name) for name in {SCORE_NAMES}}})"
        assert hopper.digest in printed(triton + everything, sys.executable, "-c")
        run(own_home, tmp_path, "keystate", "score", "prod", "states.npy", "--out", "scores.npz")
    assert "Model prod" in tagging
    assert hopper.digest in outputs[0]
    assert all(outputs)
    np.testing.assert_equal(*(dict(np.load(tmp_path / name)) for name in ("triton.npz", "scores.npz")))
    assert "keystate.v1.Scoring" in grpcurl
    assert '"SERVING"' in grpcurl
    reply = json.loads(grpcurl[grpcurl.rindex("\n{") :])
    expected = read_scorer(artifacts_of(home), hopper.digest)(np.array([[1.25] + [0] * 10]))["importance"]
    (values,) = reply["outputs"][0]["contents"].values()
    assert values == pytest.approx(expected)


def test_the_keyword_arguments_are_current():
    written = runpy.run_path(ROOT / "scripts/write_keywords.py")["keywords"]()
    assert (ROOT / "shared/keystate/specs/keywords.py").read_text() == written + "\n", "run `make generate`"


def test_the_reference_is_current():
    written = runpy.run_path(ROOT / "scripts/write_reference.py")["reference"]()
    assert (ROOT / "docs/reference.md").read_text() == written + "\n", "run `make generate`"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "](" in page.read_text()], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]+)', page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
