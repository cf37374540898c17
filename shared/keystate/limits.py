"""The largest inputs that keystate takes. docs/formats.md lists them for users."""

from keystate.errors import TooLarge

UPLOAD_BYTES = 256 * 2**30
UPLOAD_FILES = 1_000_000
DATASET_STEPS = 100_000_000
DATASET_BYTES = 1024 * 2**30
EPISODE_BYTES = 8 * 2**30
# Deflate reaches about 1,000. What stays below the floor does no harm, however well it packs.
EXPANSION, EXPANSION_FLOOR = 2000, 256 * 2**20
FILE_ARRAYS, FILE_DEPTH = 5_000_000, 24
RECORD_BYTES = 256 * 2**20
METADATA_BYTES = 256 * 2**20
INFO_COLUMNS = 64
STATE_VALUES = 2**25
SPACE_DEPTH = 16
FEATURES = 1_000_000
NAMED_FEATURES = 1000
SHEET_BYTES = 256 * 2**20
SHEET_COLUMNS = 1000
PICKLE_BYTES = 16 * 2**20
MODEL_BYTES = 2**30
LABELS = 5_000_000
SEGMENT_STEPS = 10_000
SURVEY_ANSWERS, PERSON_LETTERS, NOTE_LETTERS = 100_000, 100, 1000
QUERIES_AT_ONCE, ACTIVE_QUERIES = 1000, 50_000
# Sums of squares of such values stay finite in float32.
MAGNITUDE = 1e12
MESSAGE_BYTES = 16 * 2**20
# 21 bytes go back for each, and the reply must fit in a message too.
STATES_IN_A_CALL = 750_000


def check_upload(files: int, size: int) -> None:
    if files > UPLOAD_FILES or size > UPLOAD_BYTES:
        raise TooLarge(
            f"An upload holds at most {UPLOAD_FILES:,} files and {UPLOAD_BYTES >> 30} GiB. "
            "Import the data in parts."
        )


def check_dataset(steps: int, size: int) -> None:
    if steps > DATASET_STEPS or size > DATASET_BYTES:
        raise TooLarge(
            f"A dataset holds at most {DATASET_STEPS:,} steps and {DATASET_BYTES >> 30:,} GiB. "
            "Import it in parts."
        )


def check_expansion(size: int, packed: int) -> None:
    if size > max(EXPANSION_FLOOR, EXPANSION * packed):
        raise TooLarge(
            f"{packed:,} bytes of files would unpack to {size:,}, more than {EXPANSION:,} times as many. "
            "They may be damaged or never filled in. If not, save them without compression."
        )


def check_labels(count: int) -> None:
    if count > LABELS:
        raise TooLarge(f"A file holds at most {LABELS:,} labels. Use a sample of them.")


def check_episode(what: str, size: int) -> None:
    if size > EPISODE_BYTES:
        raise TooLarge(
            f"{what} takes {size >> 30:,} GiB, and the limit is {EPISODE_BYTES >> 30}. "
            "Split it into shorter episodes."
        )
