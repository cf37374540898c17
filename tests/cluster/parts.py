"""A whole cluster on loopback: MinIO, Redis, the chart's proxy, and a process for each service and worker."""

import shutil
import subprocess
from itertools import count
from typing import get_args

import psutil
from prometheus_client.parser import text_string_to_metric_families

from keystate import Client
from keystate.cluster_settings import ClusterSettings
from keystate.settings import usable_cores
from keystate.specs.jobs import ServiceName
from keystate_services.cluster.cached_store import open_store
from keystate_services.cluster.probe import is_serving
from tests.cluster.names import NameServer
from tests.programs import Process, answers, certificate, fetch, free_port, program
from tests.support import KEYSTATE, ROOT, wait_until

SERVICES = get_args(ServiceName)
SECRETS = {
    "token": "token-7f3a9c",
    "s3_access_key": "access-51d2e8",
    "s3_secret_key": "secret/0b6c+94",
    "redis_password": "redis:@/#%-c4e1",
}


class Backends:
    """MinIO and Redis, and keystate's processes on them."""

    def __init__(self, folder, **settings):
        self.folder, self.processes, self._numbers = folder, [], count()
        minio, _ = program("minio"), program("redis-server")
        s3_port, self._redis_port = free_port(), free_port()
        self.settings = SECRETS | {
            "s3_url": f"http://127.0.0.1:{s3_port}/keystate",
            "redis_url": f"redis://127.0.0.1:{self._redis_port}/0",
            # As a job has on one machine in these tests, so that the results are the same to the byte.
            "threads": max(1, usable_cores() // 2),
            **settings,
        }
        self.minio = self.start(
            "minio",
            [minio, "server", folder / "minio", "--address", f"127.0.0.1:{s3_port}"],
            {
                "HOME": folder,
                "MINIO_ROOT_USER": SECRETS["s3_access_key"],
                "MINIO_ROOT_PASSWORD": SECRETS["s3_secret_key"],
                "MINIO_UPDATE": "off",
                "MINIO_BROWSER": "off",
            },
            lambda: answers(f"http://127.0.0.1:{s3_port}/minio/health/cluster"),
        )
        self.redis = self.start(
            "redis",
            ["sh", ROOT / "deploy/chart/redis.sh", "--bind", "127.0.0.1", "--port", self._redis_port],
            {"REDISCLI_AUTH": SECRETS["redis_password"]},
            lambda: "NOAUTH" in self.ask_redis_without_password(),
        )

    def wait_ready(self):
        for process in self.processes:
            process.wait_ready()
        return self

    def start(self, name, command, variables=None, ready=lambda: True):
        self.processes.append(
            Process(self.folder / f"{name}-{next(self._numbers)}.log", command, variables, ready)
        )
        return self.processes[-1]

    def ask_redis_without_password(self):
        command = [program("redis-cli"), "-p", str(self._redis_port), "ping"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def restart_redis_empty(self):
        self.redis.kill()
        shutil.rmtree(self.folder / "appendonlydir")
        (self.folder / "dump.rdb").unlink(missing_ok=True)
        self.redis.start().wait_ready()

    def variables(self, **changes):
        settings = {"home": self.folder / "home", **self.settings, **changes}
        named = {f"KEYSTATE_{name.upper()}": value for name, value in settings.items()}
        return named | {"PYTHONPATH": ROOT / "tests/cluster/modules", "GATE": self.folder / "gate"}

    def read_settings(self, **changes):
        return ClusterSettings(**self.settings | changes)

    def store(self, **changes):
        folder = self.folder / f"cache-{next(self._numbers)}"
        store = open_store(self.read_settings(**changes), folder, folder / "scratch", patience=0)
        store.prepare()
        return store

    def start_worker(self, queue="cpu", launcher=(), **changes):
        command = [*launcher, KEYSTATE, "cluster", "worker", queue]
        worker = self.start(
            "worker", command, self.variables(**changes), lambda: worker.lines("Computing on")
        )
        return worker

    def lines(self, message, **fields):
        ours = [each for each in self.processes if not each.log.name.startswith(("minio", "redis", "proxy"))]
        return [line for process in ours for line in process.lines(message, **fields)]

    def job_processes(self):
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            if "job_main" in (command := " ".join(process.info["cmdline"] or []))
            and f"{self.folder}/" in command
        ]

    def close(self):
        """No process may stay, and no log may hold a secret."""
        for process in reversed(self.processes):
            process.kill()
        wait_until(lambda: not self.job_processes())
        for process in self.processes:
            assert not [secret for secret in SECRETS.values() if secret in process.log.read_text()], (
                process.log
            )


class Cluster(Backends):
    def __init__(self, folder, workers=2, tls=False, **settings):
        caddy = program("caddy")
        self._port, self._metrics_port, port, inner = (free_port() for _ in range(4))
        self.ca_file, key = certificate(folder) if tls else (None, None)
        self.address = f"https://localhost:{port}" if tls else f"127.0.0.1:{port}"
        super().__init__(folder, address=f"127.0.0.1:{inner}", environment_modules="gated", **settings)
        self.names, self._hosts = NameServer(), (f"127.0.0.{number}" for number in count(2))
        self.proxy = self.start(
            "proxy",
            [caddy, "run", "--config", ROOT / "deploy/chart/Caddyfile"],
            {
                "XDG_CONFIG_HOME": folder,
                "XDG_DATA_HOME": folder,
                "PROXY_BIND": "default_bind 127.0.0.1",
                "PROXY_RESOLVER": f"resolvers 127.0.0.1:{self.names.server_address[1]}",
                "PROXY_PORT": port,
                "PROXY_INNER_PORT": inner,
                "PROXY_SERVICE_PORT": self._port,
                "PROXY_TLS": f"tls {self.ca_file} {key}" if tls else "",
            },
            lambda: answers(f"http://127.0.0.1:{inner}/ready"),
        )
        self.services = {name: self.start_service(name) for name in SERVICES}
        self.workers = [self.start_worker() for _ in range(workers)]

    def start_service(self, name):
        host = next(self._hosts)
        address = f"{host}:{self._port}"
        command = [KEYSTATE, "cluster", "service", name, "--address", address]
        service = self.start(
            name,
            [*command, "--metrics", f"{host}:{self._metrics_port}"],
            self.variables(),
            lambda: is_serving(address),
        )
        service.host, service.address = host, address
        service.metrics_url = f"http://{host}:{self._metrics_port}/metrics"
        self.names.hosts[name].append(host)
        return service

    def client(self, **options):
        return Client(self.address, **{"token": SECRETS["token"], "ca_file": self.ca_file, **options})

    def close(self):
        self.names.close()
        super().close()


def metric(service, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(fetch(service.metrics_url, SECRETS["token"]))
    samples = [sample for family in families for sample in family.samples]
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())
