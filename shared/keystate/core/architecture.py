"""The shape of a reward model, which training and inference share."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, Self

from keystate.core.screens import Box

Form = Literal["plain", "product", "gated"]

# Two of each sign, so that one can take over if the other shuts for good.
GATE_SIGNS = (1.0, 1.0, -1.0, -1.0)
# Added to each gate's logit, so that training starts from states that hardly matter.
GATE_SHIFT = -2.0


class Convolution(NamedTuple):
    """`before` and `after` are the zeros that pad each line and each column."""

    channels: int
    size: int
    stride: int
    before: int = 0
    after: int = 0

    def output_side(self, side: int) -> int:
        return (self.before + side + self.after - self.size) // self.stride + 1


@dataclass(frozen=True)
class Architecture:
    """With z the encoder's output, the reward of each `form` is:

    - `plain`: a linear function of z. It has no weight (BT and T-REX).
    - `product`: w·θᵀz, with w from a weighting network, as published (equations 1 and 2).
    - `gated`: Σₖ gₖ·aₖ, with gates 0 < gₖ < 1 that depend on z and amounts aₖ that do not. That is w·v,
      for the weight w = Σₖ gₖ·|aₖ| and a value v between −1 and 1.

    An input is a state, then any action. Given `choices`, its last column is one of those discrete actions.
    Given `convolutions`, the state is a screen, which passes through them without what `mask` hides.
    """

    form: Form
    input_width: int
    encoder: tuple[int, ...]
    weighting: tuple[int, ...]
    activation: str
    choices: tuple[float, ...] = ()
    convolutions: tuple[Convolution, ...] = ()
    pooled: bool = False
    mask: tuple[Box, ...] = ()

    def dump(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def load(cls, data: bytes) -> Self:
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in json.loads(data).items()
        }
        fields["convolutions"] = tuple(Convolution(*each) for each in fields.get("convolutions", ()))
        fields["mask"] = tuple(map(tuple, fields.get("mask", ())))
        return cls(**fields)
