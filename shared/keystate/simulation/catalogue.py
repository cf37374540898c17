"""From the names that datasets use to the environments that Gymnasium runs today."""

import re
from collections.abc import Iterable

import gymnasium as gym

from keystate.atari import game_of
from keystate.core.screens import is_image
from keystate.simulation import arcade

LOCOMOTION_STEPS = 1000

# D4RL's tasks: the environment that succeeds each, and the width of its states in D4RL's files.
D4RL_TASKS = {
    "hopper": ("Hopper-v5", 11),
    "walker2d": ("Walker2d-v5", 17),
    "halfcheetah": ("HalfCheetah-v5", 17),
    "ant": ("Ant-v5", 111),
    "door": ("AdroitHandDoor-v1", 39),
    "hammer": ("AdroitHandHammer-v1", 46),
    "pen": ("AdroitHandPen-v1", 45),
    "relocate": ("AdroitHandRelocate-v1", 39),
}
# D4RL's random and expert policies.
D4RL_RETURNS = {
    "Hopper-v5": (-20.27, 3234.3),
    "Walker2d-v5": (1.63, 4592.3),
    "HalfCheetah-v5": (-280.18, 12135.0),
    "Ant-v5": (-325.6, 3879.7),
}
_D4RL_LEVELS = "random|medium|expert|replay|full|mixed|human|cloned"
_RETIRED = re.compile(rf"(\w+)(?:-(?:{_D4RL_LEVELS}))*(?:-v[0-3])?", re.IGNORECASE)


def current_id(name: str) -> str:
    """Hopper-v5 for hopper-medium-v2 or Hopper-v2, and ALE/Pong-v5 for pong. Any other id stays as it is."""
    match = _RETIRED.fullmatch(name)
    if match and "-v" not in name.removeprefix(match[1])[:2] and (game := game_of(match[1])):
        return f"ALE/{game.name}-v5"
    env_id, _ = D4RL_TASKS.get(match[1].lower() if match else "", (name, 0))
    # D4RL writes door-v0. Door-v0 is another package's environment.
    return env_id if match and (match[1].islower() or env_id.lower().startswith(match[1].lower())) else name


def known_task(name: str) -> str | None:
    """One word for all the names of one of D4RL's tasks or of an Atari game. None for any other."""
    env_id = current_id(name)
    if game := game_of(env_id):
        return game.name
    stem = env_id.rpartition("-v")[0]
    known = stem.startswith("ALE/") or any(each.startswith(f"{stem}-v") for each, _ in D4RL_TASKS.values())
    return stem.removeprefix("ALE/") if known else None


def id_from_file_name(name: str, state_shape: tuple[int, ...]) -> str | None:
    """The task that a file such as hopper_medium-v2.hdf5 is named after, if its states fit that task."""
    words = re.split(r"[-_. ]", name.lower())
    if is_image(state_shape) and (game := game_of(words[0]) or game_of("".join(words[:2]))):
        return f"ALE/{game.name}-v5"
    env_id, width = D4RL_TASKS.get(words[0], (None, 0))
    return env_id if state_shape == (width,) else None


def game_among(names: Iterable[str]) -> str | None:
    """The first of these folders' names that is an Atari game's, as its id."""
    arcade.is_registered("ALE/Pong-v5")
    games = {spec.name.lower(): spec.id for spec in gym.registry.values() if spec.namespace == "ALE"}
    return next(filter(None, (games.get(re.sub("[-_ ]", "", name.lower())) for name in names)), None)


def step_limit(env_id: str) -> int | None:
    if env_id.startswith("ALE/"):
        return arcade.STEP_LIMIT
    return gym.registry[env_id].max_episode_steps if env_id in gym.registry else None


def reference_returns(env_id: str) -> tuple[float, float] | None:
    """The returns that a normalised score puts at 0 and at 100."""
    game = game_of(env_id)
    return (game.random_return, game.human_return) if game else D4RL_RETURNS.get(env_id)
