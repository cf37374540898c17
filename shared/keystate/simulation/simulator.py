"""Make the environment that a dataset came from, without letting the dataset choose code to run."""

import importlib
import json
import math
import re
import warnings
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from keystate.core.screens import is_image, is_screen, look_alike
from keystate.errors import NotPossible
from keystate.simulation import arcade
from keystate.simulation.catalogue import current_id
from keystate.simulation.flattening import feature_names
from keystate.specs.results import DatasetInfo, Environment

Env = gym.Env[Any, Any]

ANT_BODY_WIDTH, ANT_D4RL_WIDTH = 27, 111
_NO_CONTACT_FORCES = {"include_cfrc_ext_in_observation": False, "contact_cost_weight": 0.0}


def register_environments(modules: str) -> None:
    """Import the modules that the server's operator named."""
    for module in filter(None, map(str.strip, modules.split(","))):
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise NotPossible(f"KEYSTATE_ENVIRONMENT_MODULES names {module}: {error}. Install it.") from None


def _is_plain(value: object) -> bool:
    """Whether an option is a number or a word, and so can name no path, module or address."""
    if isinstance(value, list):
        return all(map(_is_plain, value))
    if isinstance(value, str):
        return bool(re.fullmatch(r"[\w-]*", value))
    return not isinstance(value, dict)


def check_registered(env_id: str) -> None:
    # Only what is registered already: gym.make would import a module named in the id.
    if not arcade.is_registered(env_id):
        raise NotPossible(
            f"Gymnasium has no environment {env_id!r:.130} here. Check the id, or install its "
            "package and name the module that registers it in KEYSTATE_ENVIRONMENT_MODULES."
        )


def _options(environment: Environment, *, screens: bool) -> dict[str, Any]:
    remedy = f"Give --env to test in a registered environment as it is, such as --env {environment.id}."
    if set(environment.wrappers) - (arcade.KNOWN_WRAPPERS if screens else set()):
        wrappers = ", ".join(environment.wrappers)
        raise NotPossible(
            f"The dataset was recorded through the wrappers {wrappers}, which are missing. {remedy}"
        )
    options: dict[str, Any] = json.loads(environment.options_json)
    options.pop("render_mode", None)
    own = gym.registry[environment.id].kwargs
    for name, value in options.items():
        if not _is_plain(value) and value != own.get(name):
            raise NotPossible(f"The dataset's environment option {name} may name a file or code. {remedy}")
    return options


def shows_frames(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and space.dtype == np.uint8 and is_image(space.shape)


def _check_actions(env: Env) -> None:
    if not isinstance(env.action_space, spaces.Box | spaces.Discrete):
        raise NotPossible(f"Policies take Box and Discrete actions, not {env.action_space}.")


@dataclass(frozen=True)
class Simulator:
    """Makes environments whose observations are a dataset's states: frames, or vectors that are padded with
    zeros to `state_width`. With `screens`, it is an Atari game as DQN sees it."""

    id: str
    options: dict[str, Any]
    step_limit: int
    state_width: int
    screens: bool = False

    @classmethod
    def for_dataset(cls, dataset: DatasetInfo, some_states: np.ndarray, env_id: str | None = None) -> Self:
        environment = Environment(id=current_id(env_id)) if env_id else dataset.environment
        if environment is None:
            raise NotPossible("The dataset does not say which environment it came from. Give --env.")
        check_registered(environment.id)
        game, width = arcade.is_game(environment.id), math.prod(dataset.state_shape)
        screens = game and is_screen(dataset.state_shape)
        options = _options(environment, screens=screens)
        # D4RL's Ant was recorded with a MuJoCo that reported every contact force as zero.
        blind_ant = environment.id == "Ant-v5" and not some_states[:, ANT_BODY_WIDTH:].any()
        if blind_ant and width in (ANT_BODY_WIDTH, ANT_D4RL_WIDTH) and not options:
            options = _NO_CONTACT_FORCES
        stated = environment.step_limit or gym.registry[environment.id].max_episode_steps or 0
        if game:
            # Whole games, however short the recorded ones are.
            kind = {1: "ram", 2: "grayscale"}.get(len(dataset.state_shape), "rgb")
            options = arcade.game_options(options | {"obs_type": kind}, screens=screens)
            stated = arcade.STEP_LIMIT
        # Metadata can understate the limit that the data was recorded with.
        simulator = cls(environment.id, options, max(stated, dataset.longest), width, screens)
        with simulator.make() as env:
            simulator._check_fit(env, dataset, padded=blind_ant and width == ANT_D4RL_WIDTH)
        return simulator

    @classmethod
    def for_recording(cls, env_id: str, step_limit: int | None, *, raw: bool) -> Self:
        check_registered(env_id := current_id(env_id))
        game = arcade.is_game(env_id)
        options = arcade.game_options({}, screens=not raw) if game else {}
        step_limit = step_limit or (arcade.STEP_LIMIT if game else gym.registry[env_id].max_episode_steps)
        if step_limit is None:
            raise NotPossible(
                f"{env_id} has no step limit, so an episode may never end. Give --episode-steps."
            )
        simulator = cls(env_id, options, step_limit, 0, game and not raw)
        with simulator.make() as env:
            _check_actions(env)
        return replace(simulator, state_width=spaces.flatdim(env.observation_space))

    def within(self, step_limit: int | None) -> Self:
        return replace(self, step_limit=step_limit or self.step_limit)

    def make(self) -> Env:
        limit = self.step_limit * (arcade.FRAME_SKIP if self.screens else 1)
        make = partial(gym.make, self.id, max_episode_steps=limit, disable_env_checker=True)
        try:
            with warnings.catch_warnings(action="ignore"):
                env = make(**self.options)
        except Exception as error:
            raise NotPossible(f"Gymnasium cannot make {self.id}: {error}") from error
        return arcade.Screens(env) if self.screens else env

    def action_space(self) -> spaces.Space[Any]:
        with closing(self.make()) as env:
            return env.action_space

    def _check_fit(self, env: Env, dataset: DatasetInfo, *, padded: bool) -> None:
        remedy = "Give the environment that the data came from as --env."
        width, names = spaces.flatdim(env.observation_space), feature_names(env.observation_space)
        if is_image(dataset.state_shape):
            shape = env.observation_space.shape
            if not shows_frames(env.observation_space) or not look_alike(shape or (), dataset.state_shape):
                raise NotPossible(
                    f"{self.id} has states of shape {shape}, and the dataset {dataset.state_shape}. {remedy}"
                )
        elif width != (ANT_BODY_WIDTH if padded else self.state_width):
            raise NotPossible(
                f"{self.id} has states of width {width}, and the dataset {self.state_width}. {remedy}"
            )
        if names and dataset.features and names != dataset.features:
            raise NotPossible(f"{self.id} names or orders its observations unlike the dataset. {remedy}")
        _check_actions(env)
        wanted, stored = np.prod(env.action_space.shape or 1), np.prod(dataset.action_shape or 1)
        if dataset.has_actions and wanted != stored:
            raise NotPossible(f"{self.id} has actions of width {wanted}, and the dataset {stored}. {remedy}")
