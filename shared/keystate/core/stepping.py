"""Run a training step on batch after batch.

A step of these small networks is hundreds of tiny kernels. On a GPU, launching them from Python takes far
longer than they do, so the step is recorded once as a CUDA graph and then replayed.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from keystate.core.inputs import Rows, Table

Number = float | Tensor
"""What changes from step to step. A recorded step reads it from a tensor."""

# A step's first runs choose kernels and allocate, which a graph cannot hold.
RUNS_BEFORE_RECORDING = 3
# One for each shape of batch. Rarer shapes than these run unrecorded.
MOST_GRAPHS = 16


def folded(tensor: Tensor, number: Number) -> tuple[Tensor, float]:
    """Two factors with the same product, for operations whose own factor cannot be a tensor."""
    return (tensor * number, 1.0) if isinstance(number, Tensor) else (tensor, number)


def run_steps(
    step: Callable[..., None], batches: Iterable[Sequence[np.ndarray | float]], device: torch.device
) -> None:
    """`step` gets each batch's arrays as tensors, and its floats as `Number`s. It must not read them back."""
    if device.type == "cuda":
        _replay(step, batches, device)
        return
    for batch in batches:
        step(*(torch.from_numpy(each) if isinstance(each, np.ndarray) else each for each in batch))


def _replay(
    step: Callable[..., None], batches: Iterable[Sequence[np.ndarray | float]], device: torch.device
) -> None:
    seen: Counter[object] = Counter()
    graphs: dict[object, tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}
    # Only a stream other than the default can be recorded. Graphs never overlap, so they share memory.
    stream, memory = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
    torch.cuda.synchronize(device)
    with torch.cuda.stream(stream):
        for batch in batches:
            given = [
                torch.as_tensor(each if isinstance(each, np.ndarray) else np.float32(each)) for each in batch
            ]
            shapes = tuple(each.shape for each in given)
            seen[shapes] += 1
            if shapes not in graphs:
                inputs = [each.to(device) for each in given]
                if seen[shapes] <= RUNS_BEFORE_RECORDING or len(graphs) == MOST_GRAPHS:
                    step(*inputs)
                    continue
                graphs[shapes] = torch.cuda.CUDAGraph(), inputs
                with torch.cuda.graph(graphs[shapes][0], memory, stream):
                    step(*inputs)
            graph, inputs = graphs[shapes]
            for target, source in zip(inputs, given, strict=True):
                target.copy_(source, non_blocking=True)
            graph.replay()
    stream.synchronize()


class Feed:
    """Brings rows to a step. An array waits on the device, and a table's rows travel with each batch."""

    def __init__(self, inputs: Rows, encode: Callable[[Tensor], Tensor], device: torch.device) -> None:
        self._inputs, self._encode = inputs, encode
        self._whole = None if isinstance(inputs, Table) else encode(torch.as_tensor(inputs, device=device))

    def draw(self, rows: np.ndarray) -> np.ndarray:
        """What to put in the batch."""
        return self._inputs[rows] if self._whole is None else rows

    def take(self, drawn: Tensor) -> Tensor:
        """The encoded rows."""
        return self._encode(drawn) if self._whole is None else self._whole.index_select(0, drawn)
