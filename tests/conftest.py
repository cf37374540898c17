import json
import os
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

from keystate import Client
from keystate.storage.artifacts import Artifacts
from keystate.storage.folder import FolderStore
from tests.cluster.parts import Backends
from tests.support import planted_columns, processes_of, run_keystate, wait_until, write_hdf5

settings.register_profile("keystate", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("keystate")

# No test may reach the developer's own server or data.
for variable in [name for name in os.environ if name.startswith("KEYSTATE_") and "_TEST_" not in name]:
    del os.environ[variable]
os.environ.update(KEYSTATE_WORKERS="2", KEYSTATE_IDLE_SECONDS="1", HF_HUB_OFFLINE="1")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("KEYSTATE_TEST_DATA"):
        pytest.skip("KEYSTATE_TEST_DATA does not name a folder of real datasets (see CONTRIBUTING.md)")
    return Path(os.environ["KEYSTATE_TEST_DATA"])


@pytest.fixture
def artifacts(tmp_path):
    return Artifacts(FolderStore(tmp_path / "store", tmp_path / "scratch"))


@pytest.fixture(scope="session")
def backends(tmp_path_factory):
    """A real MinIO and a real Redis."""
    with closing(Backends(tmp_path_factory.mktemp("backends"))) as backends:
        yield backends.wait_ready()


@pytest.fixture(params=["folder", "s3"])
def store(request, artifacts):
    """An empty store of each kind."""
    if request.param == "folder":
        return artifacts.store
    backends = request.getfixturevalue("backends")
    return backends.store(s3_url=f"{backends.settings['s3_url']}/{uuid.uuid4().hex}")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """What `keystate demo` prints on one machine, and the folder that it ran in."""
    folder = tmp_path_factory.mktemp("demo").resolve()
    with pytest.MonkeyPatch.context() as patch:
        # A cluster's CPU workers are compared with it.
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        result = run_keystate(folder / "home", "demo", "--json", cwd=folder)
    assert result.returncode == 0, result.stderr
    _check_home(folder / "home")
    return json.loads(result.stdout), folder


def _check_home(folder):
    wait_until(lambda: not processes_of(folder))
    log = folder / "server" / "server.log"
    assert not log.exists() or "Traceback" not in log.read_text()


@pytest.fixture
def own_home(tmp_path):
    """A home for a test that starts, stops or kills its server. No process may outlast the test."""
    yield (folder := tmp_path.resolve() / "home")
    _check_home(folder)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    yield (folder := tmp_path_factory.mktemp("home").resolve())
    _check_home(folder)


@pytest.fixture(scope="session")
def client(home):
    with Client(home=home) as client:
        yield client


@pytest.fixture(scope="session")
def planted(client, tmp_path_factory):
    """The columns of the dataset `planted`, which has preferences and a model of the same name."""
    columns = planted_columns()
    client.import_dataset(
        write_hdf5(tmp_path_factory.mktemp("data") / "planted.hdf5", **columns), name="planted"
    )
    client.generate_preferences("planted", name="planted", queries=3000, length=10, episodes=30)
    client.train("planted", name="planted", steps=300)
    return columns


@pytest.fixture(scope="session")
def two_models(client, planted):
    """Two that take the planted states, loaded into this process."""
    other = client.train("planted", name="other", method="bt", members=2, decay=0.1, steps=100)
    return [client.load_model(each) for each in ("planted", other.digest)]


@pytest.fixture(scope="session")
def hopper(client):
    """A small recorded dataset, with preferences and a model, all called `hopper`."""
    client.record_demo(name="hopper", episodes=10)
    client.generate_preferences("hopper", name="hopper", queries=500)
    return client.train("hopper", name="hopper", steps=100, lambda1=0.001, lambda2=0.001, decay=0.6)
