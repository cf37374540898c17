import json

import grpc
import pytest

from tests.support import HEADER, planted_columns, write_hdf5


@pytest.fixture
def add(client, tmp_path):
    """Imports the planted columns with some changes."""

    def add(name, episodes=40, length=100, **changes):
        path = write_hdf5(tmp_path / "data.hdf5", **planted_columns(episodes, length) | changes)
        return client.import_dataset(path, name=name)

    return add


@pytest.fixture
def label(client, tmp_path):
    def label(name, dataset, *rows):
        (tmp_path / "labels.csv").write_text("\n".join([HEADER, *rows]))
        return client.import_preferences(tmp_path / "labels.csv", name=name, dataset=dataset)

    return label


@pytest.fixture(scope="module")
def card(home, planted):
    return json.loads((home / "server/address.json").read_text())


@pytest.fixture(scope="module")
def channel(card):
    with grpc.insecure_channel(card["address"]) as channel:
        yield channel


@pytest.fixture
def token(card):
    return {"metadata": [("authorization", f"Bearer {card['token']}")], "timeout": 120}
