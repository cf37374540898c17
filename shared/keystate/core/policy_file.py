"""Take stored stacks of policies apart and put them together, without torch."""

from collections.abc import Sequence

import numpy as np
import safetensors.numpy


def some_policies(stacks: Sequence[bytes], places: Sequence[int] | np.ndarray) -> bytes:
    """One stack, of the policies at these places in each of the stacks in turn."""
    loaded = [safetensors.numpy.load(stack) for stack in stacks]
    own = [name for name in loaded[0] if name.startswith(("network.", "vision."))]
    chosen = {name: np.concatenate([tensors[name][places] for tensors in loaded]) for name in own}
    return safetensors.numpy.save(loaded[0] | chosen)
