"""What a job is given, besides its spec."""

from dataclasses import dataclass

from keystate.core.progress import Progress
from keystate.storage.artifacts import Artifacts


@dataclass(frozen=True)
class Workspace:
    """`inputs` are digests. A job writes one artifact and returns its digest."""

    artifacts: Artifacts
    inputs: dict[str, str]
    progress: Progress
    environment_modules: str = ""

    def numbered(self, prefix: str) -> list[str]:
        """The inputs called `prefix`/0, `prefix`/1 and so on."""
        count = sum(name.startswith(f"{prefix}/") for name in self.inputs)
        return [self.inputs[f"{prefix}/{number}"] for number in range(count)]
