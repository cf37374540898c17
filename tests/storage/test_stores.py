"""The contract of `Store`, for a folder and for MinIO; then what is particular to S3."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keystate.errors import NotFound, NotPossible, Unavailable
from keystate.storage.artifacts import Artifacts
from keystate.storage.cache import Cache
from keystate.storage.s3 import PART_BYTES
from keystate.storage.uploads import unpacked, write_upload
from tests.programs import free_port


def test_a_store_reads_back_what_was_last_written(store):
    assert (store.read("a/x"), store.exists("a/x"), store.listing("a")) == (None, False, {})
    for key, value in [("a/y", b"1"), ("a/x", b""), ("a/y", b"22"), ("a/deeper/z", b"3"), ("ab/x", b"4")]:
        store.write(key, value)
    assert (store.read("a/x"), store.read("a/y"), store.exists("a/x")) == (b"", b"22", True)
    assert [(key, stat.size) for key, stat in store.listing("a").items()] == [
        ("deeper/z", 1),
        ("x", 0),
        ("y", 2),
    ]
    store.delete("a/x")
    store.delete("a/x")
    assert not store.exists("a/x")


def test_a_listing_says_when_each_key_was_written(store):
    for key in ("a/first", "a/second", "a/first"):
        time.sleep(0.02)
        store.write(key, b"")
    stats = store.listing("a")
    assert stats["first"].written > stats["second"].written == pytest.approx(time.time(), abs=600)


def test_a_listing_goes_on_past_the_thousand_keys_of_a_page(store):
    keys = [f"{number:04}" for number in range(1003)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: store.write(f"a/{key}", b""), keys))
    assert list(store.listing("a")) == keys


def test_a_store_adopts_files_from_its_scratch_folders(store):
    data = os.urandom(PART_BYTES + 1)
    with store.scratch() as folder:
        (folder / "file").write_bytes(data)
        store.adopt("blobs/one", folder / "file")
    with store.local_file("blobs/one") as file:
        assert file.read_bytes() == store.read("blobs/one") == data
    assert not folder.exists()
    with pytest.raises(NotFound, match="blobs/two is no longer in the store"), store.local_file("blobs/two"):
        pass


def test_a_reader_sees_all_of_a_value_or_none(store):
    values = [bytes([number]) * 200_000 for number in range(20)]
    store.write("a/x", values[0])
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [store.write("a/x", value) for value in values])
        while not writing.done():
            assert store.read("a/x") in values
    assert store.read("a/x") == values[-1]


def test_an_upload_larger_than_the_cache_is_whole_while_it_is_read(backends):
    artifacts = Artifacts(backends.store(cache_gib=1500 / 2**30))
    files = {f"part-{number}": os.urandom(1000) for number in range(5)}
    with unpacked(artifacts, write_upload(artifacts, files.items())) as folder:
        assert {file.name: file.read_bytes() for file in folder.iterdir()} == files


def test_a_store_that_is_away_or_refuses_is_not_taken_for_an_empty_one(backends):
    with pytest.raises(Unavailable, match="does not answer"):
        backends.store(s3_url=f"http://127.0.0.1:{free_port()}/keystate")
    with pytest.raises(NotPossible, match=r"SignatureDoesNotMatch.*Check the KEYSTATE_S3_ settings"):
        backends.store(s3_secret_key="another-secret")


@given(limit=st.integers(0, 20), uses=st.lists(st.integers(1, 8), max_size=12))
def test_the_cache_keeps_the_latest_files_that_fit(tmp_path_factory, limit, uses):
    """Each file is as large as its number."""
    folder, kept = tmp_path_factory.mktemp("cache"), []
    cache = Cache(folder / "files", folder / "scratch", limit)
    for number in uses:

        def fetch(path, number=number):
            assert number not in kept
            path.write_bytes(bytes(number))

        with cache.file(str(number), fetch) as file:
            assert file.read_bytes() == bytes(number)
        kept[:] = [*(each for each in kept if each != number), number]
        while sum(kept) > limit:
            del kept[0]
        assert {int(file.name) for file in (folder / "files").iterdir()} == set(kept)


def test_the_cache_spares_a_file_in_use_and_counts_what_an_earlier_process_left(tmp_path):
    def use(cache, key):
        return cache.file(key, lambda path: path.write_bytes(bytes(10)))

    first = Cache(tmp_path / "files", tmp_path / "scratch", 10)
    with use(first, "a") as held:
        with use(first, "b"):
            pass
        assert held.exists()
    with use(Cache(tmp_path / "files", tmp_path / "scratch", 10), "c"):
        pass
    assert [file.name for file in (tmp_path / "files").iterdir()] == ["c"]
