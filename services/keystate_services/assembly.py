"""Put a service into a gRPC server: the same servicers on one machine and in a cluster."""

from keystate.client.connection import Connection
from keystate.settings import Settings
from keystate.specs.jobs import ServiceName
from keystate.storage.artifacts import Artifacts
from keystate.storage.store import Store
from keystate.v1.evaluation_pb2_grpc import add_EvaluationServicer_to_server
from keystate.v1.inference_pb2_grpc import add_GRPCInferenceServiceServicer_to_server
from keystate.v1.orchestrator_pb2_grpc import add_OrchestratorServicer_to_server
from keystate.v1.preferences_pb2_grpc import add_PreferencesServicer_to_server
from keystate.v1.scoring_pb2_grpc import add_ScoringServicer_to_server
from keystate.v1.training_pb2_grpc import add_TrainingServicer_to_server
from keystate_services.evaluation.servicer import Evaluation
from keystate_services.orchestrator.ledger import Ledger
from keystate_services.orchestrator.owners import Owners
from keystate_services.orchestrator.scheduler import Scheduler
from keystate_services.orchestrator.servicer import Orchestrator
from keystate_services.orchestrator.upkeep import Upkeep
from keystate_services.preferences.servicer import Preferences
from keystate_services.runtime.queue import JobQueue
from keystate_services.runtime.rpc import Server
from keystate_services.scoring.open_inference import OpenInference
from keystate_services.scoring.servicer import Scoring
from keystate_services.scoring.serving import ServedModels
from keystate_services.training.servicer import Training

OWNERS: tuple[ServiceName, ...] = ("preferences", "training", "scoring", "evaluation")


def add_owner(name: ServiceName, server: Server, store: Store, settings: Settings) -> None:
    artifacts = Artifacts(store)
    match name:
        case "preferences":
            add_PreferencesServicer_to_server(Preferences(artifacts), server.grpc)
        case "training":
            add_TrainingServicer_to_server(Training(artifacts), server.grpc)
        case "scoring":
            models = ServedModels(artifacts)
            add_ScoringServicer_to_server(Scoring(artifacts, models), server.grpc)
            add_GRPCInferenceServiceServicer_to_server(OpenInference(models), server.grpc)
        case "evaluation":
            add_EvaluationServicer_to_server(Evaluation(artifacts, settings.environment_modules), server.grpc)


def add_orchestrator(
    server: Server, store: Store, queue: JobQueue, to_owners: Connection, settings: Settings
) -> Scheduler:
    ledger, owners = Ledger(store), Owners(to_owners)
    scheduler = Scheduler(ledger, queue, owners.name_result, settings.abandon_seconds)
    add_OrchestratorServicer_to_server(
        Orchestrator(scheduler, ledger, owners, Upkeep(store, ledger)), server.grpc
    )
    return scheduler
