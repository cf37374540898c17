import numpy as np
import pytest

from keystate import atari
from keystate.core.screens import SIDE, as_screens, visible
from keystate.errors import NotPossible
from keystate.simulation.catalogue import current_id, id_from_file_name
from keystate.simulation.simulator import Simulator
from keystate.specs.results import DatasetInfo, Environment

# Where each game keeps its score, from ALE's own settings for it. Enduro's is the cars left to pass.
SCORE_BYTES = {
    "Alien": (3, 5, 7, 9, 11),
    "Assault": (0, 1, 2),
    "BattleZone": (29, 30),
    "BeamRider": (9, 10, 11),
    "Boxing": (18, 19),
    "Enduro": (43,),
    "Hero": (55, 56, 57),
    "Pong": (13, 14),
    "Seaquest": (56, 57, 58),
}


def simulator(shape, env_id="ALE/Pong-v5", **environment):
    sizes = dict.fromkeys(("episodes", "steps", "terminated", "shortest", "longest"), 1)
    environment = Environment(id=env_id, **environment)
    info = DatasetInfo(**sizes, state_shape=shape, has_actions=True, environment=environment)
    return Simulator.for_dataset(info, np.empty((0, 0)))


@pytest.mark.parametrize("game", atari.GAMES, ids=lambda game: game.name)
def test_the_mask_hides_all_that_changes_with_the_score(game):
    with Simulator.for_recording(game.name, None, raw=True).make() as env:
        env.reset(seed=0)
        for _ in range(150):
            env.step(1)
        ale, frames = env.unwrapped.ale, []
        start = ale.cloneState(include_rng=True)
        for value in (0x08, 0x10) if game.name in ("Alien", "Pong") else (0x11, 0x38):
            ale.restoreState(start)
            for address in SCORE_BYTES[game.name]:
                ale.setRAM(address, value)
            frames.append(env.step(0)[0])
    changed = np.not_equal(*as_screens(np.stack(frames)))
    assert changed.sum() > 5
    assert np.argwhere((changed & visible(atari.boxes_of(game.mask))).reshape(SIDE, SIDE)).tolist() == []


@pytest.mark.parametrize(
    ("shape", "options", "seen"),
    [
        ((210, 160, 3), {"step_limit": 800}, (210, 160, 3)),
        ((210, 160), {}, (210, 160)),
        ((128,), {"options_json": '{"obs_type": "ram"}'}, (128,)),
        ((84, 84), {}, (84, 84)),
        ((4, 84, 84), {"env_id": "PongNoFrameskip-v4", "wrappers": ("AtariPreprocessing",)}, (84, 84)),
    ],
)
def test_games_are_played_whole_with_sticky_actions_and_four_frames_a_step(shape, options, seen):
    found = simulator(shape, **options)
    with found.make() as env:
        env.reset(seed=0)
        observation, *_, info = env.step(0)
        assert env.unwrapped.ale.getFloat("repeat_action_probability") == 0.25
    assert (observation.shape, info["episode_frame_number"], found.step_limit) == (seen, 4, 27_000)


def test_frames_that_the_game_does_not_give_are_refused():
    with pytest.raises(NotPossible, match=r"shape \(210, 160, 3\), and the dataset \(64, 64, 3\)"):
        simulator((64, 64, 3))
    with pytest.raises(NotPossible, match="wrappers ClipReward"):
        simulator((84, 84), wrappers=("ClipReward",))


def test_a_game_is_known_by_any_of_its_names():
    names = ("ALE/BeamRider-v5", "BeamRiderNoFrameskip-v4", "BeamRider-v0", "beam_rider")
    assert {atari.game_of(name).name for name in names} == {"BeamRider"}
    assert [atari.game_of(name) for name in ("ALE/Breakout-v5", "Hopper-v5", None)] == [None] * 3
    assert [current_id(name) for name in ("pong", "pong-expert-v0", "Pong-v0", "ALE/Pong-v5")] == [
        "ALE/Pong-v5",
        "ALE/Pong-v5",
        "Pong-v0",
        "ALE/Pong-v5",
    ]
    assert id_from_file_name("Beam_Rider-1.hdf5", (84, 84)) == "ALE/BeamRider-v5"
    assert id_from_file_name("pong.hdf5", (11,)) is None


def test_masks_as_users_write_them():
    assert atari.tidy_mask(("[71:, 34:]", "0:12", ":12,:")) == ("0:12,0:84", "71:84,34:84")
    assert atari.boxes_of(atari.tidy_mask(("None",))) == ()
    for bad in ("12", "0:210", "5:5", "0:12;0:4", "-1:4", ""):
        with pytest.raises(ValueError, match="rows and columns"):
            atari.tidy_mask((bad,))
