import pytest

from tests.formats.reading import import_dataset, import_labels


@pytest.fixture
def imported(artifacts):
    return lambda source, **options: import_dataset(artifacts, source, **options)


@pytest.fixture
def labelled(artifacts):
    return lambda source, dataset=None, **options: import_labels(artifacts, source, dataset, **options)
