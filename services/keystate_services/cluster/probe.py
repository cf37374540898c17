"""A health check for container engines, which have no gRPC probe: `python -m ... HOST:PORT`."""

import sys

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub


def is_serving(address: str, service: str = "") -> bool:
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            reply = HealthStub(channel).Check(HealthCheckRequest(service=service), timeout=5)  # type: ignore[attr-defined]
        except grpc.RpcError:
            return False
    return bool(reply.status == HealthCheckResponse.SERVING)


if __name__ == "__main__":
    sys.exit(0 if is_serving(sys.argv[1]) else f"Nothing is serving at {sys.argv[1]}.")
