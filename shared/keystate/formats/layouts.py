"""Which files belong together, going by their names. The client and the workers both ask."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

# As Dopamine names them, or d4rl-atari. Shells and archives often lose or change the `$store$_`.
_REPLAY = re.compile(
    r"(?:.*[$_])?(observation|action|reward|terminal|add_count|invalid_range)(?:_ckpt\.(\d{1,9}))?\.gz",
    re.ASCII,
)
_SHARD = re.compile(r".+-\d{5}-of-\d{5}(?:\.gz)?|.+\.tfrecords?(?:\.gz)?", re.ASCII)


def replay_checkpoints(files: Iterable[Path]) -> dict[int, dict[str, Path]]:
    """DQN Replay's files, by checkpoint in order, and then by what they hold."""
    found: dict[int, dict[str, Path]] = defaultdict(dict)
    for file in files:
        if match := _REPLAY.fullmatch(file.name):
            found[int(match[2] or -1)][match[1]] = file
    return dict(sorted(found.items()))


def is_shard(file: Path) -> bool:
    return bool(_SHARD.fullmatch(file.name))
