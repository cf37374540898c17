"""Faults that users of other tools have met, each taken the whole way through the services."""

import json
import tracemalloc

import minari
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from keystate import Client
from keystate.errors import InvalidInput, NotPossible
from keystate.specs.jobs import FitModel
from keystate.specs.options import Penalties
from keystate.wording import learned_nothing
from keystate_services.runtime.workspace import Workspace
from keystate_services.training.search import fit_model
from tests.formats import samples
from tests.support import (
    HEADER,
    artifacts_of,
    planted_columns,
    processes_of,
    run_keystate,
    stored_dataset,
    wait_until,
)

QUICK = {"method": "bt", "steps": 5, "decay": 0.1, "members": 1}


def write_minari(folder, episodes, **metadata):
    storage = MinariStorage.new(folder, spaces.Box(-9, 9, (3,)), spaces.Box(-9, 9, (1,)))
    storage.update_episodes(
        EpisodeBuffer(
            observations=each["observations"],
            actions=np.float32(each["actions"][:, None]),
            rewards=each["rewards"],
            terminations=each["terminals"],
            truncations=each["timeouts"],
        )
        for each in episodes
    )
    storage.update_metadata({"minari_version": minari.__version__, **metadata})
    return folder


def test_an_episode_without_its_extra_observation_shifts_no_row(client, home, tmp_path):
    episodes = samples.episodes([5, 5, 5])
    episodes[1]["observations"] = episodes[1]["observations"][:-1]
    with pytest.raises(InvalidInput, match="Episode 1 has 5 observations and 5 actions"):
        client.import_dataset(write_minari(tmp_path / "minari", episodes), name="short")
    with pytest.raises(InvalidInput, match="Episode 1 has 5 observations and 5 actions"):
        client.import_dataset(samples.imitation_folder(tmp_path, episodes), name="short")
    with pytest.raises(InvalidInput, match="17 observations, 15 actions"):
        client.import_dataset(samples.imitation_npz(tmp_path, episodes), name="short")


@pytest.mark.parametrize("shape", [(4, 84, 84), (84, 84, 4)])
def test_a_frame_stack_is_kept_exactly(client, tmp_path, shape):
    frames = np.random.default_rng(0).integers(256, size=(6, *shape), dtype=np.uint8)
    episode = {"observations": frames, "actions": np.arange(5), "rewards": np.arange(5.0)}
    assert client.import_dataset([episode], name="stack").state_shape == shape
    client.export_dataset("stack", tmp_path / "out")
    np.testing.assert_array_equal(
        minari.MinariDataset(tmp_path / "out/data")[0].observations, frames, strict=True
    )


def test_an_unknown_wrapper_imports_and_trains_and_evaluation_names_it(client, tmp_path):
    wrapper = {"name": "Homemade", "entry_point": "nowhere:Homemade", "kwargs": None}
    spec = json.dumps({"id": "Pendulum-v1", "additional_wrappers": [wrapper]})
    client.import_dataset(
        write_minari(tmp_path / "a", samples.episodes([30] * 4), env_spec=spec), name="wrapped"
    )
    client.generate_preferences("wrapped", name="wrapped", queries=50)
    client.train("wrapped", name="wrapped", **QUICK)
    for test in (client.evaluate, client.perturb):
        with pytest.raises(NotPossible, match="wrappers Homemade, which are missing"):
            test("wrapped")


@pytest.mark.parametrize("key", ["actions", "rewards", "terminals", "next_observations"])
def test_ten_observations_and_eight_of_anything_are_refused_with_both_counts(client, key):
    with pytest.raises(InvalidInput, match=f"10 observations and 8 {key}"):
        client.import_dataset({"observations": np.zeros(10), key: np.zeros(8)}, name="uneven")


@pytest.mark.parametrize("flag", ["terminals", "timeouts", "dones", "episode_terminals"])
def test_flags_in_a_row_and_rows_after_the_last_flag(client, home, flag):
    info = client.import_dataset({"observations": np.zeros(8), flag: [1, 1, 0, 1, 0, 0, 0, 0]}, name="flags")
    dataset = stored_dataset(home, info.digest)
    assert dataset.episodes.lengths.tolist() == [1, 1, 2, 4]
    assert dataset.terminated.tolist() == [flag != "timeouts"] * 3 + [False]


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("write", samples.VECTOR_WRITERS, ids=lambda write: write.__name__)
def test_a_value_that_would_spoil_the_model_is_refused_with_its_position(client, tmp_path, write, value):
    episodes = samples.episodes()
    episodes[2]["observations"][3, 1] = value
    with pytest.raises(InvalidInput, match=r"states of episode 2 hold \S+ at step 3, column 1"):
        client.import_dataset(write(tmp_path, episodes), name="spoiled")


def test_without_reference_returns_the_returns_are_called_raw(client, tmp_path):
    client.record_dataset("Pendulum-v1", name="raw", episodes=2)
    client.generate_preferences("raw", name="raw", queries=50)
    client.train("raw", name="raw", **QUICK)
    result = client.evaluate("raw", algo="iql", seeds=1, steps=2, episodes=1)
    assert [arm.normalised for arm in result.arms] == [None] * 3
    assert "raw returns: there are no reference returns for Pendulum-v1" in result.verdict[-1]


def test_equal_returns_are_said_to_carry_no_signal(client):
    client.record_dataset("CartPole-v1", name="cartpole", episodes=20)
    with pytest.raises(NotPossible, match=r"same return .* no signal"):
        client.generate_preferences("cartpole", name="cartpole")


@pytest.mark.parametrize("winners", ["ab", "ba"], ids=["longer", "shorter"])
def test_labels_that_length_alone_predicts_are_said_to_be(client, home, planted, tmp_path, winners):
    numbers = np.random.default_rng(0).integers([0, 0, 0, 0, 3, 3], [40, 70, 40, 70, 30, 30], (600, 6))
    rows = [
        f"{','.join(map(str, row))},{winners[int(row[4] < row[5])]}" for row in numbers if row[4] != row[5]
    ]
    (tmp_path / "a.csv").write_text("\n".join([HEADER.replace("length", "length_a,length_b"), *rows]))
    result = run_keystate(
        home, "prefs", "import", tmp_path / "a.csv", "--dataset", "planted", "--name", "long"
    )
    assert "Length alone predicts 100% of the labels" in result.stdout
    model = client.train("long", name="long", **QUICK | {"steps": 100})
    assert model.held_out_accuracy > 0.85
    assert model.learned_nothing
    assert "not clearly above the 1.000 of length alone" in learned_nothing(model)


def test_memory_does_not_grow_with_the_pairs_over_long_episodes_of_images(client, home):
    rng = np.random.default_rng(0)
    frames = np.broadcast_to(rng.integers(256, size=(84, 84), dtype=np.uint8), (25_000, 84, 84))
    client.import_dataset([{"obs": frames, "rewards": rng.normal(size=len(frames))}], name="film")
    spec, peaks = FitModel(members=1, steps=1, penalties=Penalties()), []
    for queries in (2000, 20_000):
        preferences = client.generate_preferences("film", name="film", queries=queries)
        tracemalloc.start()
        fit_model(spec, Workspace(artifacts_of(home), {"preferences": preferences.digest}, lambda done: None))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.05 * peaks[0]


@pytest.mark.filterwarnings("ignore:The model has learned nothing")
def test_one_state_scores_the_same_after_training_over_grpc_and_after_a_restart(own_home):
    columns = planted_columns()
    state = columns["observations"][7:8]
    with Client(home=own_home) as client:
        client.import_dataset(columns, name="a")
        client.generate_preferences("a", name="a", queries=100)
        client.train("a", name="a", **QUICK)
        found = [client.score_dataset("a", "a").reward[7:8], client.score("a", state).reward]
        found.append(client.load_model("a").score(state).reward)
    wait_until(lambda: not processes_of(own_home))
    with Client(home=own_home) as client:
        np.testing.assert_array_equal(client.score("a", state).reward, found[1])
    np.testing.assert_allclose(found, [found[1]] * 3, atol=1e-6)
