"""Preference Transformer's and Uni-RLHF's three files, as the arrays that a server takes in their place."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keystate.errors import InvalidInput
from keystate.formats.labels.pickles import read_numbers

_UNI_RLHF = re.compile(r"(?:indices_[12]|human_label)(_domain_(\w+?)_env_(.+)_num_\d+_len_(\d{1,9}).*)")
_TRANSFORMER = re.compile(r"indices(?:_2)?(_num\d+(?:_q(\d{1,9}))?(?:\.pkl)?)")
_ROBOMIMIC_TASK = re.compile(r"[a-z_]+_[mp]h", re.IGNORECASE)


class Published(NamedTuple):
    """`length` is 0 and `numbering` is empty where the names do not say."""

    first: Path
    second: Path
    label: Path
    length: int
    numbering: str
    task: str


def _set_of(file: Path) -> Published | None:
    if match := _UNI_RLHF.fullmatch(file.name):
        first, second, label = (
            file.with_name(part + match[1]) for part in ("indices_1", "indices_2", "human_label")
        )
        numbering = {"atari": "rows", "smarts": "unknown"}.get(match[2], "d4rl")
        return Published(first, second, label, int(match[4]), numbering, match[3])
    if match := _TRANSFORMER.fullmatch(file.name):
        # By name, since sorted the second file comes first.
        first, second = (file.with_name(part + match[1]) for part in ("indices", "indices_2"))
        label = file.with_name("label_human" + ".pkl" * (file.suffix == ".pkl"))
        task = file.absolute().parent.name
        numbering = "robomimic" if _ROBOMIMIC_TASK.fullmatch(task) else ""
        return Published(first, second, label, int(match[2] or 0), numbering, task)
    return None


def find_published(path: Path) -> Published | None:
    """From their folder, or from any one of the files."""
    if not path.is_dir() and path.name not in ("label_human", "label_human.pkl"):
        return _set_of(path)
    folder = path if path.is_dir() else path.parent
    found = set(filter(None, map(_set_of, folder.iterdir())))
    if len(found) != 1:
        raise InvalidInput(
            f"{folder} holds {len(found)} sets of Preference Transformer or Uni-RLHF labels. Give a label "
            "sheet, an IPL file, or one of a set's index files."
        )
    return found.pop()


def published_arrays(files: Published) -> dict[str, np.ndarray]:
    for path in files[:3]:
        if not path.is_file():
            raise InvalidInput(f"{path.name} is missing. Keep the labels and both index files in one folder.")
    first, second, label = map(read_numbers, files[:3])
    # Preference Transformer sampled more pairs than it had labelled. Label i belongs to index i.
    spare = files.label.name.startswith("label_human")
    if len(first) != len(second) or len(label) > len(first) or (len(label) < len(first) and not spare):
        raise InvalidInput(
            f"There are {len(label):,} labels, and {len(first):,} and {len(second):,} indices. "
            "Check that the three files are of one set."
        )
    about = {name: np.array([getattr(files, name)]) for name in ("length", "numbering", "task")}
    return {"first_rows": first[: len(label)], "second_rows": second[: len(label)], "label": label, **about}
