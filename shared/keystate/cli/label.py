"""`keystate label`."""

import asyncio
import shlex
from typing import Annotated

from cyclopts import Parameter, validators

from keystate.cli.session import FLAGS, JsonFlag, Named, emit
from keystate.specs.surveys import PageOptions, SurveyInfo


def label(
    dataset: Named,
    /,
    *,
    name: Annotated[
        str, Parameter(help="What to call the preferences. With the same name, labelling goes on.")
    ],
    port: Annotated[
        int | None,
        Parameter(
            help="By default, one that stays the same for these preferences. 0 picks any free one.",
            validator=validators.Number(gte=0, lte=65535),
        ),
    ] = None,
    host: Annotated[
        str, Parameter(help="Where to listen. Beyond loopback, the page demands a token.")
    ] = "127.0.0.1",
    options: Annotated[PageOptions | None, FLAGS] = None,
    as_json: JsonFlag = False,
) -> None:
    from keystate_services.page.server import serve

    def announce(survey: SurveyInfo, url: str) -> None:
        text = (
            f"Label at {url}\n  Each answer is saved as it is given. Ctrl-C stops the page.\n"
            f"  At any time: keystate train {shlex.quote(name)} --name MODEL"
        )
        emit(
            {"url": url, "name": name, "dataset": survey.dataset, "length": survey.length},
            text,
            as_json=as_json,
        )

    asyncio.run(serve(dataset, name, options or PageOptions(), host, port, announce))
