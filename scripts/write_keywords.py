"""Print shared/keystate/specs/keywords.py: each spec's options as keyword arguments, for type checkers."""

from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from keystate.specs import offline, options, requests, runs

OPENING = '''\
"""The client's keyword arguments. `make generate` writes this file from the specs."""

from collections.abc import Sequence
from typing import Literal, TypedDict
'''
SPECS = {
    "Import": (options.ImportOptions, ()),
    "Record": (requests.RecordDemo, ("name",)),
    "Play": (options.RecordOptions, ()),
    "Generate": (options.GenerateOptions, ()),
    "ImportLabels": (options.LabelOptions, ()),
    "Select": (requests.SelectQueries, ("preferences",)),
    "Export": (options.ExportOptions, ()),
    "Train": (options.FitOptions, ()),
    "Perturb": (requests.Perturb, ("model", "own_rankings")),
    "Explain": (requests.Explain, ("model",)),
    "Evaluate": (requests.Evaluate, ("models",)),
    "Reproduce": (offline.ReproduceOptions, ()),
    "Collect": (runs.CollectOptions, ()),
}


def spelled(annotation: object) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return spelled(arguments[0])
    if origin in (Union, UnionType):
        return " | ".join(map(spelled, arguments))
    if origin is tuple:
        return f"Sequence[{spelled(arguments[0])}]"
    if origin is Literal:
        return "Literal[" + ", ".join(f'"{each}"' for each in arguments) + "]"
    assert isinstance(annotation, type)
    return "None" if annotation is NoneType else annotation.__name__


def keywords() -> str:
    lines = [OPENING]
    for title, (spec, own) in SPECS.items():
        lines.append(f"\nclass {title}(TypedDict, total=False):")
        fields = {name: field for name, field in spec.model_fields.items() if name not in own}
        lines += [*(f"    {name}: {spelled(field.annotation)}" for name, field in fields.items()), ""]
    return "\n".join(lines).rstrip()


if __name__ == "__main__":
    print(keywords())
