"""Choose the reader for an upload, by what its files hold."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from keystate import limits
from keystate.core.progress import Progress
from keystate.episodes import Episode, Source
from keystate.errors import InvalidInput
from keystate.formats.arrays import holds_arrays, open_arrays
from keystate.formats.datasets import grouped, imitation
from keystate.formats.datasets.d4rl import read_flat
from keystate.formats.datasets.dqn_replay import read_dqn_replay
from keystate.formats.datasets.ipl import OwnSegments
from keystate.formats.datasets.rl_unplugged import is_tfrecord, read_rl_unplugged
from keystate.formats.layouts import replay_checkpoints
from keystate.simulation import catalogue
from keystate.specs.options import ImportOptions
from keystate.specs.results import Environment


def _from_arrays(path: Path, options: ImportOptions, stack: ExitStack, progress: Progress) -> Source:
    tree = stack.enter_context(open_arrays(path))
    if groups := grouped.numbered_groups(tree.get("data"), "demo"):
        return grouped.read_groups(groups, "robomimic", options, progress)
    if groups := grouped.numbered_groups(tree, "episode"):
        if any("terminations" in group for group in groups.values()) and path.name == "main_data.hdf5":
            raise InvalidInput("This is part of a Minari dataset. Put its metadata.json beside it.")
        return grouped.read_groups(groups, "episodes", options, progress)
    if "num_episodes" in tree and "columns" in tree:
        return grouped.read_groups(grouped.d3rlpy_groups(tree, path), "d3rlpy", options, progress)
    if "indices" in tree and "acts" in tree:
        return imitation.read_imitation_npz(path, tree, progress)
    if "obs_1" in tree:
        return OwnSegments(path, tree).source(progress)
    return read_flat(path, tree, options, progress)


def _atari(source: Source, file: Path, folder: Path) -> Source:
    """Only the folders above these files say which game they show."""
    env_id = catalogue.game_among(reversed(file.relative_to(folder).parts[:-1]))
    return replace(source, environment=Environment(id=env_id) if env_id else None)


def _source(
    folder: Path, files: list[Path], options: ImportOptions, stack: ExitStack, progress: Progress
) -> Source:
    if (folder / "metadata.json").is_file():
        # Only now, since importing Minari takes as long as reading a D4RL file.
        from keystate.formats.datasets.minari_folder import read_minari

        return read_minari(folder, options, stack, progress)
    if (folder / "state.json").is_file():
        return imitation.read_imitation_folder(folder, progress)
    if len(files) == 1 and holds_arrays(files[0]):
        return _from_arrays(files[0], options, stack, progress)
    if replay_checkpoints(files):
        return _atari(read_dqn_replay(files, stack, progress), files[0], folder)
    if is_tfrecord(files[0]):
        return _atari(read_rl_unplugged(files, progress), files[0], folder)
    raise InvalidInput(
        f"{files[0].name} is empty, damaged or in a format that keystate does not read. Give a Minari, D4RL, "
        "DQN Replay, RL Unplugged, robomimic, d3rlpy, imitation or npz dataset. Unpack an archive first, "
        "and load a pickle yourself and pass its arrays to `Client.import_dataset`."
    )


def _within_bounds(episodes: Iterable[Episode], packed: int) -> Iterator[Episode]:
    """For the formats that do not state their size."""
    size = 0
    for episode in episodes:
        limits.check_expansion(size := size + episode.states.nbytes, packed)
        yield episode


@contextmanager
def open_dataset(folder: Path, options: ImportOptions, progress: Progress) -> Iterator[Source]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    with ExitStack() as stack:
        source = _source(folder, files, options, stack, progress)
        if options.observations and source.format in ("imitation", "IPL", "DQN Replay", "RL Unplugged"):
            raise InvalidInput(f"{source.format} observations have no parts. Leave out --observations.")
        if options.env and (not source.environment or source.format in ("DQN Replay", "RL Unplugged")):
            source = replace(source, environment=Environment(id=catalogue.current_id(options.env)))
        packed = sum(file.stat().st_size for file in files)
        yield replace(source, episodes=_within_bounds(source.episodes, packed))
