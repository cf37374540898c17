"""From the names that datasets use to the environments that Gymnasium runs today."""

import re

import gymnasium as gym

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
_D4RL_LEVELS = "random|medium|expert|replay|full|mixed|human|cloned"
_RETIRED = re.compile(rf"(\w+)(?:-(?:{_D4RL_LEVELS}))*(?:-v[0-3])?", re.IGNORECASE)


def current_id(name: str) -> str:
    """Hopper-v5 for hopper-medium-v2 or Hopper-v2. Any other id stays as it is."""
    match = _RETIRED.fullmatch(name)
    env_id, _ = D4RL_TASKS.get(match[1].lower() if match else "", (name, 0))
    # D4RL writes door-v0. Door-v0 is another package's environment.
    return env_id if match and (match[1].islower() or env_id.lower().startswith(match[1].lower())) else name


def id_from_file_name(name: str, state_shape: tuple[int, ...]) -> str | None:
    """The task that a file such as hopper_medium-v2.hdf5 is named after, if its states fit that task."""
    env_id, width = D4RL_TASKS.get(re.split(r"[-_. ]", name.lower())[0], (None, 0))
    return env_id if state_shape == (width,) else None


def step_limit(env_id: str) -> int | None:
    return gym.registry[env_id].max_episode_steps if env_id in gym.registry else None
