"""Print docs/reference.md, from the commands and settings as they are declared."""

from pydantic.fields import FieldInfo

from keystate.cli.app import app
from keystate.cluster_settings import ClusterSettings
from keystate.settings import Settings

OPENING = """\
# Reference

`make generate` writes this page from the source. The Python client takes the same options as keyword
arguments, with `_` for `-`.

With `--json`, standard output is one JSON object: the result's message in `protos/keystate/v1`, or
`{"error": {"code", "message"}}`. Progress goes to standard error. The exit status is 1 for a failure, 2 for
a wrong use of the command line, and 130 after an interruption.

## Settings

| Variable | Default | Meaning |
| --- | --- | --- |"""


CLUSTER = """
The processes of a cluster read these too. The chart and the compose file set the addresses and the secrets.

| Variable | Default | Meaning |
| --- | --- | --- |"""


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "Required"
    return f"`{field.default}`" if field.default and not field.default_factory else ""


def rows(settings: type[Settings]) -> list[str]:
    return [
        f"| `KEYSTATE_{name.upper()}` | {default_of(field)} | {field.description} |"
        for name, field in settings.model_fields.items()
        if name in settings.__annotations__
    ]


def reference() -> str:
    commands = app.generate_docs()
    return "\n".join(
        [
            OPENING,
            *rows(Settings),
            CLUSTER,
            *rows(ClusterSettings),
            "",
            commands[commands.index("## keystate ") :].strip(),
        ]
    )


if __name__ == "__main__":
    print(reference())
