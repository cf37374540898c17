"""The Open Inference Protocol. protos/keystate/v1/inference.proto describes each call."""

from importlib.metadata import version

import numpy as np

from keystate.errors import InvalidInput, NotFound
from keystate.specs.results import SCORE_NAMES, ModelInfo
from keystate.v1 import inference_pb2 as pb
from keystate.v1.inference_pb2_grpc import GRPCInferenceServiceServicer
from keystate.wire import from_bytes
from keystate_services.scoring.serving import Served, ServedModels

_DTYPES = {"FP32": "float32", "FP64": "float64", "UINT8": "uint8"}


def _input_shapes(model: ModelInfo) -> dict[str, tuple[int, ...]]:
    return {"states": model.state_shape} | ({"actions": model.action_shape} if model.actions else {})


def _output_names(model: ModelInfo) -> list[str]:
    return [name for name in SCORE_NAMES if name != "spread" or model.members > 1]


def _datatype(output: str) -> str:
    return "BOOL" if output == "far" else "FP32"


def _array(tensor: pb.ModelInferRequest.InferInputTensor, raw: bytes | None) -> np.ndarray:
    if (dtype := _DTYPES.get(tensor.datatype)) is None:
        raise InvalidInput(
            f"The input {tensor.name!r:.40} has the datatype {tensor.datatype!r:.20}. "
            "Send FP32, or UINT8 for frames."
        )
    if raw is None:
        # As floats, so that a pixel beyond 255 is refused and does not wrap round.
        field, dtype = ("uint", "float64") if dtype == "uint8" else (tensor.datatype.lower(), dtype)
        raw = np.array(getattr(tensor.contents, f"{field}_contents"), dtype).tobytes()
    return from_bytes(raw, dtype, tuple(tensor.shape))


def _inputs(request: pb.ModelInferRequest, model: ModelInfo) -> tuple[np.ndarray, np.ndarray | None]:
    """The states, and any actions."""
    tensors, raw = request.inputs, request.raw_input_contents
    if raw and len(raw) != len(tensors):
        raise InvalidInput(f"There are {len(tensors)} inputs and {len(raw)} raw contents. Give one for each.")
    if len(tensors) == 1:
        return _array(tensors[0], raw[0] if raw else None), None
    if len(tensors) != 2 or {each.name for each in tensors} != {"states", "actions"}:
        given = [each.name for each in tensors[:8]]
        raise InvalidInput(f"The model's inputs are {list(_input_shapes(model))}, not {given!s:.200}.")
    arrays = {each.name: _array(each, raw[place] if raw else None) for place, each in enumerate(tensors)}
    return arrays["states"], arrays["actions"]


def _wanted(request: pb.ModelInferRequest, model: ModelInfo) -> list[str]:
    known = _output_names(model)
    for each in request.outputs:
        if each.name not in known:
            raise InvalidInput(
                f"The model has no output {each.name!r:.40}. Its outputs are {', '.join(known)}."
            )
    return list(dict.fromkeys(each.name for each in request.outputs)) or known


class OpenInference(GRPCInferenceServiceServicer):
    def __init__(self, models: ServedModels) -> None:
        self._models = models

    async def _find(self, name: str, wanted_version: str) -> Served:
        model = await self._models.find(name)
        if wanted_version and wanted_version != model.info.digest:
            raise NotFound(
                f"{name} has the version {model.info.digest}, not {wanted_version!r:.80}. "
                "Leave the version empty, or give a digest as the model's name."
            )
        return model

    async def ServerLive(self, request: pb.ServerLiveRequest, context: object) -> pb.ServerLiveResponse:
        return pb.ServerLiveResponse(live=True)

    async def ServerReady(self, request: pb.ServerReadyRequest, context: object) -> pb.ServerReadyResponse:
        return pb.ServerReadyResponse(ready=True)

    async def ServerMetadata(
        self, request: pb.ServerMetadataRequest, context: object
    ) -> pb.ServerMetadataResponse:
        return pb.ServerMetadataResponse(name="keystate", version=version("keystate"))

    async def ModelReady(self, request: pb.ModelReadyRequest, context: object) -> pb.ModelReadyResponse:
        try:
            await self._find(request.name, request.version)
        except NotFound:
            return pb.ModelReadyResponse(ready=False)
        return pb.ModelReadyResponse(ready=True)

    async def ModelMetadata(
        self, request: pb.ModelMetadataRequest, context: object
    ) -> pb.ModelMetadataResponse:
        model, _ = await self._find(request.name, request.version)
        reply = pb.ModelMetadataResponse(name=request.name, versions=[model.digest], platform="keystate")
        for name, shape in _input_shapes(model).items():
            frames = name == "states" and len(shape) > 1
            reply.inputs.add(name=name, datatype="UINT8" if frames else "FP32", shape=(-1, *shape))
        for name in _output_names(model):
            reply.outputs.add(name=name, datatype=_datatype(name), shape=(-1,))
        return reply

    async def ModelInfer(self, request: pb.ModelInferRequest, context: object) -> pb.ModelInferResponse:
        served = await self._find(request.model_name, request.model_version)
        model = served.info
        wanted, scores = _wanted(request, model), await self._models.score(served, *_inputs(request, model))
        reply = pb.ModelInferResponse(
            model_name=request.model_name, model_version=model.digest, id=request.id
        )
        add_output, raw, as_bytes = reply.outputs.add, reply.raw_output_contents, request.raw_input_contents
        for name in wanted:
            values = scores[name]
            output = add_output(name=name, datatype=_datatype(name), shape=values.shape)
            if as_bytes:
                raw.append(values.tobytes())
            else:
                getattr(output.contents, f"{output.datatype.lower()}_contents").extend(values.tolist())
        return reply
