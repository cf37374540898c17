"""`keystate score`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from keystate.cli.session import JsonFlag, Named, connected, emit
from keystate.client.files import check_writable, read_states
from keystate.errors import InvalidInput, NotFound
from keystate.wording import counted


def score(
    model: Named,
    source: Annotated[
        str, Parameter(name="INPUT", help="A dataset's name, or a .npy file with one state in each row.")
    ],
    /,
    *,
    out: Annotated[Path, Parameter(help="The .npz file for importance, weight, reward and percentile.")],
    as_json: JsonFlag = False,
) -> None:
    check_writable(out, folder=False)
    states = read_states(source) if source.lower().endswith(".npy") else None
    if states is not None and out.resolve() == Path(source).resolve():
        raise InvalidInput(f"The scores would replace the states in {source}. Give another --out.")
    with connected() as client:
        if states is None and Path(source).is_file():
            try:
                client.dataset(source)
            except NotFound:
                raise InvalidInput(
                    f"{source} is not a .npy file. Import it with `keystate dataset import`."
                ) from None
        scores = client.score_dataset(model, source) if states is None else client.score(model, states)
    scores.save(out)
    fields = {"model": scores.model, "steps": len(scores), "out": str(out)}
    emit(fields, f"Wrote the scores of {counted(len(scores), 'state')} to {out}", as_json=as_json)
