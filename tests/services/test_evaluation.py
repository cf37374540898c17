"""Offline RL on the learned reward, recording, and the paper's protocol."""

import json
import re
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from keystate.core.offline.rewards import anchor
from keystate.errors import InvalidInput, NotPossible
from keystate.policy import Policy
from keystate.simulation.rollouts import Step, episode_seeds
from keystate.specs.jobs import CheckPolicies
from keystate.specs.requests import Evaluate, ScoreDataset
from keystate.specs.results import RewardArm
from keystate_services.evaluation.fallback import OwnRewards, first_no_worse
from keystate_services.evaluation.outcome import reward_verdict
from keystate_services.runtime.workspace import Workspace
from tests.support import (
    ROOT,
    artifacts_of,
    processes_of,
    run_keystate,
    stored_dataset,
    wait_until,
    write_hdf5,
)

BRIEFLY = {"steps": 4, "seeds": 1, "episodes": 1}


@pytest.fixture(scope="module")
def pendulum(client):
    client.record_dataset("Pendulum-v1", name="pendulum", episodes=10)
    client.generate_preferences("pendulum", name="pendulum", queries=300, length=10)
    return client.train("pendulum", name="pendulum", method="bt", members=1, decay=0, steps=100)


def test_qrdqn_crosses_a_frozen_lake_that_random_play_hardly_ever_does(client):
    lake = client.record_dataset("FrozenLake-v1", name="lake", episodes=6000)
    assert (lake.state_shape, lake.mean_return) == ((16,), pytest.approx(0.014, abs=0.006))
    client.generate_preferences(
        "lake", name="lake", episodes=6000, length=1, queries=50_000, teacher="oracle"
    )
    client.train("lake", name="lake", method="bt", members=1, decay=0, steps=500)
    _, true, constant = client.evaluate("lake", seeds=1, steps=3000, episodes=100).arms
    # The best policy succeeds 74 times in 100 on this ice.
    assert true.mean > 0.5
    assert constant.mean < 0.25


def test_the_command_compares_models_and_exports_what_it_tested(client, home, hopper, tmp_path):
    other = client.train("hopper", name="hopper-bt", method="bt", members=1, decay=0, steps=20)
    options = ["--steps", 20, "--seeds", 2, "--episodes", 2, "--checkpoints", 2, "--json"]
    folders = ["--out", tmp_path, "--policies", tmp_path / "policies"]
    done = run_keystate(home, "evaluate", "hopper", "hopper-bt", *options, *folders)
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    arms = printed["arms"]
    assert [arm["reward"] for arm in arms] == ["learned", "learned", "true", "constant"]
    assert [arm["model"] for arm in arms] == [hopper.digest, other.digest, None, None]
    assert (printed["algo"], printed["checkpoint_steps"], len(printed["policies"])) == ("brac", [10, 20], 8)
    for arm in arms:
        assert (arm["mean"], arm["curve"][-1]) == pytest.approx([np.mean(arm["returns"])] * 2)
        assert len(arm["strengths"]) == 2
        assert arm["stderr"] == pytest.approx(np.ptp(arm["returns"]) / 2)
        assert arm["normalised"] == pytest.approx(100 * (arm["mean"] + 20.27) / (3234.3 + 20.27))
    assert "Model 2 (bt)" in (tmp_path / "index.html").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/evaluation.md").read_text(), re.DOTALL)
    assert float(subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path)) > 0
    recorded = json.loads((tmp_path / "returns.json").read_text())["arms"][2]["episode_returns"]
    policy, start = Policy(tmp_path / "policies/true-seed-1.safetensors"), np.random.default_rng([1, 1000])
    with gym.make("Hopper-v5") as env:
        (state, _), total, ended = env.reset(seed=episode_seeds(2, start)[0]), 0, False
        while not ended:
            state, reward, ended, *_ = env.step(policy.act(state))
            total += reward
    assert total == pytest.approx(recorded[-1][1][0], rel=1e-4)


@pytest.mark.parametrize("algo", ["brac", "iql"])
def test_checkpoints_and_stacks_change_no_result(client, pendulum, algo):
    def returns(**options):
        result = client.evaluate("pendulum", algo=algo, steps=6, seeds=2, episodes=1, checks=0, **options)
        assert result.arms[0].normalised is None
        return np.array([arm.returns for arm in result.arms])

    plain = returns()
    np.testing.assert_array_equal(returns(checkpoints=3), plain)
    np.testing.assert_allclose(returns(stack=2), plain, rtol=0.01)


def test_a_killed_worker_goes_on_from_the_last_checkpoint(client, home, pendulum):
    options = {"steps": 400, "seeds": 1, "episodes": 1, "checks": 0}
    run = client.runs.submit(Evaluate(models=["pendulum"], checkpoints=4, **options))
    wait_until(lambda: client.runs.get(run.id).progress > 0.55)
    max(processes_of(home, "worker"), key=lambda worker: worker.cpu_percent(0.05)).kill()
    progress = [each.progress for each in client.runs.watch(run.id)]
    assert min(progress) > 0.35
    resumed, whole = client.result(client.runs.wait(run.id)), client.evaluate("pendulum", **options)
    assert [arm.returns for arm in resumed.arms] == [arm.returns for arm in whole.arms]


def test_a_dataset_without_rewards_has_no_true_arm_and_actions_keep_their_range(
    client, home, pendulum, tmp_path
):
    data = stored_dataset(home, pendulum.dataset)
    columns = {"observations": data.read("states"), "actions": np.full((2000, 1), 1.5)}
    client.import_dataset(write_hdf5(tmp_path / "a.hdf5", **columns), name="unpaid", env="Pendulum-v1")
    result = client.evaluate("pendulum", dataset="unpaid", algo="iql", **BRIEFLY | {"steps": 200})
    assert [arm.reward for arm in result.arms] == ["learned", "constant"]
    _, path = client.write_policies(result, tmp_path)
    assert Policy(path).act([1, 0, 0]) == pytest.approx([1.5], abs=0.1)
    again = client.record_dataset("Pendulum-v1", name="again", policy=path, episodes=2, noise=0.05)
    actions = stored_dataset(home, again.digest).read("actions")
    assert (actions.mean(), actions.std()) == pytest.approx((1.5, 0.1), abs=0.05)
    with pytest.raises(InvalidInput, match="takes states of width 3, and the environment gives frames"):
        client.record_dataset("ALE/Pong-v5", name="bad", policy=path)
    with pytest.raises(InvalidInput, match="takes a state of width 3"):
        Policy(path).act([1, 0])


def test_a_policy_falls_back_only_as_far_as_it_must():
    by_strength = np.array([[9, 1, 1, 5], [20, 7, 2, 0], [6, 9, 3, 9], [5, 5, 5, 5]])
    assert first_no_worse(by_strength).tolist() == [0, 1, 3, 0]


def test_each_arm_is_checked_on_its_own_reward(client, home, hopper):
    scored = client.result(client.runs.complete(ScoreDataset(model="hopper", dataset="hopper")))
    work = Workspace(artifacts_of(home), {"scores/0": scored.digest}, lambda done: None)
    dataset = stored_dataset(home, hopper.dataset)
    spec = CheckPolicies(env=None, episode_steps=None, ending="bad", checks=2, seed=0)
    # Four candidates of three arms, in two episodes each. The last episode is over.
    states, true = dataset.states(np.arange(24)), np.arange(24.0)
    step = Step(true < 23, states, np.zeros((24, 3)), true, np.zeros(24, bool), states)
    rewards = OwnRewards(spec, dataset, 3, work)(step).reshape(4, 3, 2)
    learned = client.score_dataset("hopper", "hopper").reward
    learned = learned[:24] - anchor(learned, dataset.episodes, ending_is_good=False)
    np.testing.assert_allclose(rewards[:, 0], learned.reshape(4, 3, 2)[:, 0], atol=1e-5)
    np.testing.assert_array_equal(rewards[:, 1], true.reshape(4, 3, 2)[:, 1])
    assert rewards[:, 2].ravel().tolist() == [1] * 7 + [0]


def test_the_verdict_says_when_a_run_can_tell_nothing(hopper):
    def verdict(*returns):
        rewards = zip(("learned", "true", "constant"), (hopper.digest, None, None), returns, strict=True)
        arms = [RewardArm(reward=name, model=model, mean=0, returns=each) for name, model, each in rewards]
        return " ".join(reward_verdict(arms, [hopper]))

    clear = verdict([190, 200, 210], [199, 210, 221], [100, 110, 120])
    assert "true reward gives 100 more than the constant one (95% confidence interval 97.5 to 102)" in clear
    assert "and 10.0 less than the true one" in clear
    assert "cannot tell" not in clear
    assert "cannot tell" in verdict([1, 2, 3], [300, 100, 125], [100, 110, 120])


def test_the_protocol_is_one_run_whose_parts_later_commands_reuse(client, home, pendulum, tmp_path):
    client.record_dataset("Pendulum-v1", name="swing-expert", episodes=6, seed=1)
    options = {"seeds": 1, "episodes": 1, "queries": 100, "fit_steps": 3, "steps": 2, "bc_steps": 2}
    flags = [each for name, value in options.items() for each in (f"--{name.replace('_', '-')}", value)]
    run_id = run_keystate(home, "reproduce", "pendulum", "swing-expert", *flags, "--detach").stdout.strip()
    printed = run_keystate(home, "runs", "wait", run_id, "--out", tmp_path).stdout
    assert "Figure 6, swing-expert" in printed
    first, second = json.loads((tmp_path / "results.json").read_text())["datasets"]
    assert [arm["method"] for arm in first["evaluation"]["arms"]] == ["importance", "bt", "trex", None, None]
    assert (first["title"], first["study"], len(second["study"]["arms"])) == ("pendulum", None, 16)
    assert (tmp_path / "index.html").read_text().count("<img") == 1
    alone = client.reproduce("pendulum", **options)
    assert alone.datasets[0].evaluation.digest == first["evaluation"]["digest"]
    assert next(client.runs.list()).jobs_computed == 1


def test_what_cannot_run_is_refused_with_its_cause(client, pendulum, planted, hopper, tmp_path):
    (tmp_path / "policy").write_bytes(b"not a policy")
    client.record_dataset("Pendulum-v1", name="other-swings", episodes=2, seed=2)
    client.generate_preferences("other-swings", name="other-swings", queries=50)
    client.train("other-swings", name="other-swings", method="bt", members=1, decay=0, steps=1)

    def record(env, **options):
        return lambda: client.record_dataset(env, name="bad", **options)

    cases = [
        (InvalidInput, "models cannot be", lambda: client.evaluate()),
        (InvalidInput, "different datasets", lambda: client.evaluate("pendulum", "other-swings")),
        (InvalidInput, "width 11, but", lambda: client.evaluate("hopper", dataset="pendulum")),
        (NotPossible, "Use --algo brac or iql", lambda: client.evaluate("pendulum", algo="qrdqn")),
        (NotPossible, "which environment", lambda: client.evaluate("planted")),
        (NotPossible, "planted: The protocol needs", lambda: client.reproduce("pendulum", "planted")),
        (InvalidInput, "not among the datasets", lambda: client.reproduce("pendulum", experts=["hopper"])),
        (InvalidInput, "Split the datasets", lambda: client.reproduce("a", "b", seeds=100, checkpoints=100)),
        (NotPossible, "no environment 'ALE/Pang-v5'", record("ALE/Pang-v5")),
        (InvalidInput, "give a Gymnasium id", record("os:system")),
        (NotPossible, "--episode-steps", record("Blackjack-v1")),
        (InvalidInput, "is no policy", record("Pendulum-v1", policy=tmp_path / "policy")),
    ]
    for kind, message, action in cases:
        with pytest.raises(kind, match=message):
            action()
