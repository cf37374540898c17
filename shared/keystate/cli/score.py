"""`keystate score`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from keystate.cli.session import JsonFlag, Named, connected, emit
from keystate.client.files import check_writable, read_array
from keystate.errors import InvalidInput, NotFound
from keystate.wording import counted, learned_nothing


def score(
    model: Named,
    source: Annotated[
        str, Parameter(name="INPUT", help="A dataset's name, or a .npy file with one state in each row.")
    ],
    /,
    *,
    out: Annotated[Path, Parameter(help="The .npz or .csv file for the scores.")],
    actions: Annotated[
        Path | None, Parameter(help="A .npy file with an action for each state, if the model takes them.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    check_writable(out, folder=False)
    states = read_array(source, "states") if source.lower().endswith(".npy") else None
    if actions and states is None:
        raise InvalidInput("A dataset brings its own actions. Leave out --actions.")
    taken = read_array(actions, "actions") if actions else None
    if states is not None and out.resolve() in (Path(source).resolve(), actions and actions.resolve()):
        raise InvalidInput(f"The scores would replace their input in {out}. Give another --out.")
    with connected() as client:
        if states is None and Path(source).is_file():
            try:
                client.dataset(source)
            except NotFound:
                raise InvalidInput(
                    f"{source} is not a .npy file. Import it with `keystate dataset import`."
                ) from None
        scores = client.score_dataset(model, source) if states is None else client.score(model, states, taken)
        trained = client.model(scores.model)
    scores.save(out)
    far = int(scores.far.sum())
    lines = [f"Wrote the scores of {counted(len(scores), 'state')} to {out}"]
    if far:
        lines.append(f"Far from the training data, and flagged in `far`: {far:,} ({far / len(scores):.1%})")
    if trained.learned_nothing:
        lines.append(learned_nothing(trained))
    fields = {"model": scores.model, "steps": len(scores), "far": far, "out": str(out)}
    emit(fields | {"learned_nothing": trained.learned_nothing}, "\n".join(lines), as_json=as_json)
