"""The shape of a reward model, which training and inference share."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

Form = Literal["plain", "product", "gated"]

# Two of each sign, so that one can take over if the other shuts for good.
GATE_SIGNS = (1.0, 1.0, -1.0, -1.0)
# Added to each gate's logit, so that training starts from states that hardly matter.
GATE_SHIFT = -2.0


@dataclass(frozen=True)
class Architecture:
    """With z the encoder's output, the reward of each `form` is:

    - `plain`: a linear function of z. It has no weight (BT and T-REX).
    - `product`: w·θᵀz, with w from a weighting network, as published (equations 1 and 2).
    - `gated`: Σₖ gₖ·aₖ, with gates 0 < gₖ < 1 that depend on z and amounts aₖ that do not. That is w·v,
      for the weight w = Σₖ gₖ·|aₖ| and a value v between −1 and 1.

    An input is a state, then any action. Given `choices`, its last column is one of those discrete actions.
    """

    form: Form
    input_width: int
    encoder: tuple[int, ...]
    weighting: tuple[int, ...]
    activation: str
    choices: tuple[float, ...] = ()

    def dump(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def load(cls, data: bytes) -> Self:
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in json.loads(data).items()
        }
        return cls(**fields)
