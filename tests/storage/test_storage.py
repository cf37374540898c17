import json

import numpy as np
import pytest

from keystate.errors import InvalidInput, NotFound, NotPossible
from keystate.specs.jobs import canonical_json, digest_of
from keystate.specs.results import DatasetInfo, PreferencesInfo, UploadInfo
from keystate.storage.artifacts import key_for
from keystate.storage.names import Names
from keystate.storage.uploads import unpacked, write_upload


def preferences(artifacts, pairs):
    info = PreferencesInfo(
        dataset="", pairs=pairs, ties=0, labels=1, segments=2, longest_segment=1, synthetic=True
    )
    with artifacts.draft() as draft:
        draft.add_array("values", np.arange(3))
        return draft.commit(info)


def test_an_artifact_is_addressed_by_its_content(artifacts):
    first, again, other = (preferences(artifacts, pairs) for pairs in (1, 1, 2))
    assert first == again != other
    assert digest_of(artifacts.store.read(key_for("manifests", first))) == first
    (blob,) = artifacts.store.listing("blobs")
    assert digest_of(artifacts.store.read(f"blobs/{blob}")) == f"sha256:{blob}"
    assert artifacts.arrays(first, PreferencesInfo)["values"].tolist() == [0, 1, 2]


def test_wrong_digests_are_explained(artifacts):
    with pytest.raises(InvalidInput, match="kind preferences, where dataset is needed"):
        artifacts.info(preferences(artifacts, 1), DatasetInfo)
    with pytest.raises(NotFound):
        artifacts.info("sha256:" + "0" * 64, DatasetInfo)
    with pytest.raises(InvalidInput, match="not a digest"):
        artifacts.info("sha256:../../secret", DatasetInfo)


def test_a_later_format_is_refused_rather_than_misread(artifacts):
    manifest = json.loads(artifacts.store.read(key_for("manifests", preferences(artifacts, 1))))
    data = canonical_json(manifest | {"format": 2, "new": 1})
    artifacts.store.write(key_for("manifests", digest_of(data)), data)
    with pytest.raises(NotPossible, match="Upgrade keystate"):
        artifacts.info(digest_of(data), PreferencesInfo)


def test_names_move_and_differ_by_case(artifacts):
    names, chosen = Names(artifacts, PreferencesInfo), ["Door", "a/../../b", "door", "x" * 120, "ドア"]
    for pairs, name in enumerate(["door", *chosen]):
        names.set(name, preferences(artifacts, pairs))
    assert names.all() == chosen
    assert [names.get(name).pairs for name in chosen] == [1, 2, 3, 4, 5]
    with pytest.raises(NotFound, match="Did you mean 'door'"):
        names.get("dooor")
    with pytest.raises(NotFound, match="keystate prefs list"):
        names.get("y" * 10_000)


@pytest.mark.parametrize("name", ["", "sha256:" + "0" * 64, "two words", "-flag", "line\n", "ア" * 50])
def test_unusable_names(artifacts, name):
    with pytest.raises(InvalidInput, match="name cannot be"):
        Names(artifacts, PreferencesInfo).set(name, preferences(artifacts, 1))


def test_an_upload_comes_back_under_its_own_paths(artifacts):
    digest = write_upload(artifacts, [("a", b"1"), ("a", b"2"), ("0/b", b"")])
    with unpacked(artifacts, digest) as folder:
        assert ((folder / "a").read_bytes(), (folder / "0/b").read_bytes()) == (b"12", b"")
    assert artifacts.info(digest, UploadInfo).files == 2


@pytest.mark.parametrize("paths", [["../a"], ["/a"], [""], ["a\0"], ["a", "b", "a"], ["a", "a/b/c"], []])
def test_an_upload_cannot_name_places_outside_itself(artifacts, paths):
    with pytest.raises(InvalidInput):
        write_upload(artifacts, [(path, b"x") for path in paths])
    assert not artifacts.store.listing("blobs")
