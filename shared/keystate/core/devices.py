"""Where to compute, and in what precision."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Compute:
    """`precision` is that of matrix products in training. Parameters, losses and scores stay float32."""

    device: torch.device
    precision: torch.dtype = torch.float32

    def describe(self) -> dict[str, str]:
        return {
            "device": self.device.type,
            "precision": str(self.precision).removeprefix("torch."),
            "threads": str(torch.get_num_threads()),
            "torch": str(torch.__version__),
        }


def best_compute(*, allow_bfloat16: bool = True) -> Compute:
    """A GPU if there is one, and bfloat16 only where it is native: emulated, it is slower than float32."""
    if torch.cuda.is_available():
        device, native = torch.device("cuda"), torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities()
        device, native = torch.device("cpu"), bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    return Compute(device, torch.bfloat16 if native and allow_bfloat16 else torch.float32)
