"""Find a Minari dataset by its id, in the user's own Minari folder."""

import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

from keystate.errors import NotFound, NotPossible

_ID = re.compile(r"(?:[-\w]+/)*[-\w]+-v\d+")


def is_minari_id(source: str) -> bool:
    return bool(_ID.fullmatch(source))


def minari_folder(dataset_id: str) -> Path:
    """Downloads the dataset if it is not there yet. Unlike `minari.load_dataset`, it makes no environment."""
    try:
        from minari import download_dataset
        from minari.storage import get_dataset_path
    except ImportError:
        raise NotPossible(
            f'There is no file {dataset_id}. To read it as a Minari id, pip install "minari[hf]".'
        ) from None
    folder: Path = get_dataset_path(dataset_id)
    if not folder.is_dir():
        try:
            with redirect_stdout(sys.stderr):
                download_dataset(dataset_id)
        except Exception as error:
            raise NotFound(
                f"There is no file or local Minari dataset {dataset_id}, and Minari could not download it "
                f"({error!s:.200}). Check the path or id."
            ) from None
    return folder
