import base64
import json
import re
from html import unescape

import numpy as np
import pytest

from keystate.core.player import Player
from keystate.core.reward_model import untrained
from keystate.core.scorer import Scorer
from keystate.errors import InvalidInput, NotPossible
from keystate.simulation.rollouts import record
from keystate.simulation.simulator import Simulator
from keystate.specs.requests import Perturb
from keystate.storage.models import read_scorer
from keystate_services.evaluation.perturbation import removal_order
from tests.support import artifacts_of, write_hdf5

SMALL = {"model": "hopper", "fractions": (0.2, 0.4), "bc_steps": 20, "episodes": 2}


@pytest.fixture(scope="module")
def study(client, hopper):
    return client.perturb(**SMALL, seeds=2)


def test_a_study_has_every_arm_and_honest_statistics(study):
    rankings = ["importance", "reward", "random", "untrained"]
    assert [(arm.ranking, arm.fraction) for arm in study.arms] == [
        (r, f) for r in rankings for f in (0.2, 0.4)
    ]
    for arm in study.arms:
        first, second = arm.returns
        assert first != second
        assert (arm.mean, arm.stderr) == pytest.approx(((first + second) / 2, abs(first - second) / 2))


def test_a_repeat_computes_nothing_and_more_seeds_only_the_new_ones(client, study):
    again = client.runs.complete(Perturb(**SMALL, seeds=2))
    assert (again.jobs_computed, again.result) == (0, study.digest)
    longer = client.runs.complete(Perturb(**SMALL, seeds=3))
    # Cloning and testing for the new seed, and the summary.
    assert (longer.jobs_computed, longer.jobs_reused) == (3, 5)
    assert [arm.returns[:2] for arm in client.result(longer).arms] == [arm.returns for arm in study.arms]


def test_an_own_ranking_costs_only_its_own_policies(client, study):
    reversed_importance = client.upload_ranking("least", -client.score_dataset("hopper", "hopper").importance)
    run = client.runs.complete(Perturb(**SMALL, seeds=2, own_rankings=[reversed_importance]))
    assert (run.jobs_computed, run.jobs_reused) == (5, 5)
    *same, first, second = client.result(run).arms
    assert tuple(same) == study.arms
    assert [(arm.ranking, arm.fraction) for arm in (first, second)] == [("least", 0.2), ("least", 0.4)]
    assert first.returns != study.arms[0].returns


def test_bad_own_rankings_are_explained(client, hopper):
    steps = client.dataset("hopper").steps
    for message, own in [
        (rf"shape \(3,\), and the dataset {steps:,} steps", {"short": [1, 2, 3]}),
        ("nan at row 0", {"empty": np.full(steps, np.nan)}),
        ("not real numbers", {"words": ["a"] * steps}),
        ("called Random already", {"Random": np.zeros(steps)}),
        ("name cannot be", {"<b>": np.zeros(steps)}),
    ]:
        with pytest.raises(InvalidInput, match=message):
            client.perturb("hopper", own=own)


def test_only_the_controls_change_with_the_seed(client, home, hopper):
    scorer = read_scorer(artifacts_of(home), hopper.digest)
    states = np.random.default_rng(0).normal(size=(50, 11)).astype(np.float32)
    scores = {"importance": np.arange(50.0), "reward": np.append(-100, np.arange(49.0))}

    def orders(ranking):
        return [removal_order(ranking, scores, scorer, states, seed).tolist() for seed in (0, 0, 1)]

    assert orders("importance") == [list(range(49, -1, -1))] * 3
    assert orders("reward") == [[0, *range(49, 0, -1)]] * 3
    for control in ("random", "untrained"):
        first, again, other = orders(control)
        assert first == again != other
        assert sorted(first) == list(range(50))
    control = Scorer.calibrated(untrained(scorer.ensemble, np.random.default_rng(1)), states)
    assert not np.allclose(control(states)["weight"], scorer(states)["weight"], atol=0.01)


def test_cloning_the_demos_expert_recovers_its_return(client, hopper):
    result = client.perturb(
        "hopper", seeds=1, rankings=["random"], fractions=[0.4], bc_steps=1500, episodes=3
    )
    expert = client.dataset("hopper").mean_return
    assert expert > 3000
    assert min(result.baseline, result.arms[0].mean) > 0.85 * expert
    assert result.baseline_stderr is None


def test_removing_the_states_that_a_policy_needs_hurts_it(client, tmp_path):
    # The labels single out a pole that leans right, and without those states no policy learns to push right.
    def expert(states):
        lean = states[..., 2] + 0.5 * states[..., 3]
        return np.stack([-lean, lean], axis=-1)

    episodes = list(record(Simulator("CartPole-v1", {}, 200, 4), Player(expert), range(20)))
    states, actions = (
        np.concatenate([getattr(each, name) for each in episodes]) for name in ("states", "actions")
    )
    # They must be the rarer kind, or the same labels would single out a pole that leans left just as well.
    kept = np.flatnonzero((actions == 0) | (np.random.default_rng(0).random(len(actions)) < 0.3))
    path = write_hdf5(
        tmp_path / "pole.hdf5", observations=states[kept], actions=actions[kept], rewards=3.0 * actions[kept]
    )
    client.import_dataset(path, name="pole", env="CartPole-v1", episode_steps=200)
    client.generate_preferences("pole", name="pole", length=10)
    client.train("pole", name="pole", lambda1=0.01, lambda2=0, decay=0.03, steps=800)
    own = {"pushes-right": actions[kept], "noise": np.random.default_rng(0).random(len(kept))}
    options = {"seeds": 3, "rankings": ["importance", "random"], "fractions": [0.4], "bc_steps": 300}
    result = client.perturb("pole", own=own, **options)
    important, random, *_ = result.arms
    assert result.baseline == random.mean == 200
    assert important.mean < 100
    assert {each.ranking: each.outcome for each in result.comparisons if each.control == "random"} == {
        "importance": "more",
        "pushes-right": "more",
        "noise": "identical",
    }


def test_the_report_is_one_page_with_the_raw_returns_beside_it(client, study, tmp_path):
    page = client.write_report(study, tmp_path / "new" / "folder", title="<script>x</script>")
    html = page.read_text()
    assert sorted(path.name for path in page.parent.iterdir()) == ["index.html", "returns.json"]
    assert "<script" not in html
    assert "&lt;script&gt;x" in html
    links = re.findall(r'(?:src|href)="([^"]*)"', html)
    assert len(links) == 2
    assert all(b"<svg" in base64.b64decode(link.removeprefix("data:image/svg+xml;base64,")) for link in links)
    assert all(sentence in unescape(html) for sentence in study.verdict)
    assert "only on an expert's data" in study.verdict[-1]
    top = client.top_states("hopper", "hopper", count=1)[0]
    assert f"<td>{top.episode}</td><td>{top.step}</td>" in html
    raw = json.loads(page.with_name("returns.json").read_text())
    for arm, written in zip(study.arms, raw["arms"], strict=True):
        assert np.shape(written["episode_returns"]) == (2, 2)
        np.testing.assert_allclose(np.mean(written["episode_returns"], axis=1), arm.returns)


def test_a_study_that_cannot_run_is_refused_before_it_is_queued(client, hopper, planted, tmp_path):
    client.import_dataset(write_hdf5(tmp_path / "a.hdf5", observations=np.ones((5, 11))), name="watched")
    latest = next(client.runs.list())
    for kind, message, options in [
        (NotPossible, "Give --env", {"model": "planted"}),
        (NotPossible, "no actions", {"model": "hopper", "dataset": "watched"}),
        (NotPossible, "width 17", {"model": "hopper", "env": "Walker2d-v5"}),
        (InvalidInput, "width 11", {"model": "hopper", "dataset": "planted"}),
    ]:
        with pytest.raises(kind, match=message):
            client.runs.submit(Perturb(**options))
    assert next(client.runs.list()).id == latest.id
