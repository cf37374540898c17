"""Take some policies out of a stored stack, without torch."""

import safetensors.numpy


def some_policies(stack: bytes, places: slice) -> bytes:
    tensors = safetensors.numpy.load(stack)
    own = {name: each[places] for name, each in tensors.items() if name.startswith(("network.", "vision."))}
    return safetensors.numpy.save(tensors | own)
