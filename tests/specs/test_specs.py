from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field

from keystate.errors import InvalidInput
from keystate.specs import jobs, requests, results, runs, surveys
from keystate.specs.base import Spec
from keystate.v1 import (
    evaluation_pb2,
    orchestrator_pb2,
    preferences_pb2,
    scoring_pb2,
    surveys_pb2,
    training_pb2,
)
from keystate.wire import from_message, to_message
from keystate_services.worker import FUNCTIONS

MESSAGES = {
    name: descriptor
    for module in (evaluation_pb2, orchestrator_pb2, preferences_pb2, scoring_pb2, surveys_pb2, training_pb2)
    for name, descriptor in module.DESCRIPTOR.message_types_by_name.items()
}
SPECS = {
    name: spec
    for module in (requests, results, runs, surveys)
    for name, spec in vars(module).items()
    if isinstance(spec, type) and issubclass(spec, Spec) and name in MESSAGES
}
SCALARS = {str: Field.TYPE_STRING, int: Field.TYPE_UINT32, float: Field.TYPE_DOUBLE, bool: Field.TYPE_BOOL}


def bare(annotation):
    """A field's element type, and whether it is repeated."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is tuple:
        return bare(arguments[0])[0], True
    if origin in (Annotated, Union, UnionType):
        return bare(next(argument for argument in arguments if argument is not NoneType))
    return str if origin is Literal else annotation, False


def test_every_task_and_its_result_has_a_message():
    tasks = requests.Task.__subclasses__()
    assert len(tasks) == len(requests.RunRequest.model_fields)
    assert {kind.__name__ for task in tasks for kind in (task, task.makes)} | {"Run"} <= set(SPECS)


@pytest.mark.parametrize("name", SPECS)
def test_the_protos_match_the_specs(name):
    fields = MESSAGES[name].fields_by_name
    assert set(fields) == set(SPECS[name].model_fields)
    for field_name, declared in SPECS[name].model_fields.items():
        (kind, repeated), field = bare(declared.annotation), fields[field_name]
        assert field.is_repeated == repeated, field_name
        if kind in SCALARS:
            assert field.type == (Field.TYPE_UINT64 if field_name.endswith("_bytes") else SCALARS[kind]), (
                field_name
            )
        else:
            assert field.message_type.name == {"datetime": "Timestamp"}.get(kind.__name__, kind.__name__)
        # Otherwise a zero would be taken for "unset", and replaced by the default.
        if kind in (int, float, bool) and not repeated:
            assert field.has_presence, field_name


def test_zero_crosses_the_wire_and_unset_takes_the_default():
    task = requests.Train(preferences="p", name="m", lambda1=0.0, seed=2**32 - 1)
    assert from_message(to_message(task, training_pb2.Train), requests.Train) == task
    assert from_message(evaluation_pb2.Perturb(model="m"), requests.Perturb) == requests.Perturb(model="m")


def test_every_job_has_a_function():
    assert set(FUNCTIONS) == set(jobs.JobSpec.__subclasses__())


def test_a_key_depends_on_what_is_computed_and_on_nothing_else():
    def key(inputs=(("a", "1"), ("b", "2")), **options):
        return jobs.ClonePolicies(**{"seed": 0, **options}).job(dict(inputs)).key

    assert key() == key(inputs=(("b", "2"), ("a", "1"))) == key(fractions=(0.4, 0.3, 0.2, 0.1, 0.1))
    assert len({key(), key(seed=1), key(bc_steps=7), key(inputs=(("a", "2"), ("b", "1")))}) == 4
    job = jobs.ScoreSteps().job({})
    assert job.key != jobs.Job(**job.model_dump() | {"version": job.version + 1}).key


def test_the_search_covers_what_was_not_given():
    def candidates(**options):
        task = requests.Train(preferences="p", name="m", **options)
        return [(each.lambda1, each.lambda2, each.decay) for each in task.candidates()]

    published = {(first, second, 0) for first in (0.1, 0.01, 0.001) for second in (0.1, 0.01, 0.001)}
    assert set(candidates(method="paper", recipe="published")) == published
    assert candidates(lambda1=0, decay=1) == [(0, 0, 1), (0, 0.003, 1)]
    assert candidates(method="bt") == [(0, 0, 0.6), (0, 0, 0.15), (0, 0, 0.03)]
    assert candidates(method="bt", recipe="published") == [(0, 0, 0)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": -1}, "seed cannot be -1"),
        ({"lambda1": float("nan")}, "lambda1 cannot be nan"),
        ({"method": "svm"}, "'importance', 'paper', 'bt' or 'trex'"),
        ({"method": "bt", "lambda1": 0.1}, "has no penalties"),
        ({"method": "paper", "members": 2}, "leave out members"),
        ({"epochs": 3}, "no option called epochs"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InvalidInput, match=message):
        requests.Train.checked(preferences="p", name="m", **options)
