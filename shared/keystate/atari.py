"""What is known of the paper's nine Atari games, and how masks are written."""

import re
from typing import NamedTuple

from keystate.core.screens import SIDE, Box

NO_MASK = "none"
_RANGE = r"(\d{0,3}):(\d{0,3})"
_BOX = re.compile(rf"\[?{_RANGE}(?:,{_RANGE})?\]?", re.ASCII)
_ID = re.compile(r"(?:ALE/)?([a-z_-]+?)(?:NoFrameskip|Deterministic)?(?:-v[045])?", re.IGNORECASE)


class Game(NamedTuple):
    """`mask` hides the score. The two returns are those of Wang et al. (2016), for whole games."""

    name: str
    mask: tuple[str, ...]
    lambda1: float
    lambda2: float
    random_return: float
    human_return: float


GAMES = (
    Game("Alien", ("70:77,10:37",), 0.1, 0.001, 227.8, 7127.7),
    # The published mask is at 13:16,29:54, which in ale-py's frames is empty sky below the score.
    Game("Assault", ("0:6,28:56", "76:80,0:40"), 0.01, 0.1, 222.4, 742.0),
    Game("BattleZone", ("71:84,34:84",), 0.001, 0.01, 2360.0, 37187.5),
    Game("BeamRider", ("0:12,0:84",), 0.01, 0.01, 363.9, 16926.5),
    Game("Boxing", ("0:5,20:62",), 0.01, 0.01, 0.1, 12.1),
    Game("Enduro", ("64:84,0:84",), 0.01, 0.01, 0.0, 860.5),
    # Published as 30:55, which shows the edge of a sixth digit.
    Game("Hero", ("70:77,28:56",), 0.001, 0.1, 1027.0, 30826.4),
    Game("Pong", ("0:12,0:84",), 0.01, 0.001, -20.7, 14.6),
    Game("Seaquest", ("0:12,0:84",), 0.01, 0.001, 68.4, 42054.7),
)
# With the paper's default λ.
OTHER_GAME = Game("", (), 0.01, 0.01, 0.0, 0.0)


def game_of(env_id: str | None) -> Game | None:
    """For ALE/BeamRider-v5, BeamRiderNoFrameskip-v4, beam_rider and the like."""
    match = _ID.fullmatch(env_id or "")
    name = re.sub("[_-]", "", match[1].lower()) if match else None
    return next((game for game in GAMES if game.name.lower() == name), None)


def box_of(text: str) -> Box:
    """`rows,columns`, each as a slice of the screen. Without the columns, it spans them all."""
    if match := _BOX.fullmatch(text.replace(" ", "")):
        top, bottom, left, right = (
            int(end or default) for end, default in zip(match.groups(), (0, SIDE, 0, SIDE), strict=True)
        )
        if top < bottom <= SIDE and left < right <= SIDE:
            return top, bottom, left, right
    raise ValueError(f"give rows and columns of the {SIDE}×{SIDE} screen, such as 0:12 or 70:77,10:37")


def tidy_mask(mask: tuple[str, ...]) -> tuple[str, ...]:
    if [each.lower() for each in mask] == [NO_MASK]:
        return (NO_MASK,)
    return tuple("{}:{},{}:{}".format(*box) for box in sorted(set(map(box_of, mask))))


def boxes_of(mask: tuple[str, ...]) -> tuple[Box, ...]:
    return tuple(box_of(each) for each in mask if each != NO_MASK)
