"""Print docs/reference.md, from the commands and settings as they are declared."""

from keystate.cli.app import app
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


def reference() -> str:
    rows = [
        f"| `KEYSTATE_{name.upper()}` "
        f"| {f'`{field.default}`' if field.default and not field.default_factory else ''} "
        f"| {field.description} |"
        for name, field in Settings.model_fields.items()
    ]
    commands = app.generate_docs()
    return "\n".join([OPENING, *rows, "", commands[commands.index("## keystate ") :].strip()])


if __name__ == "__main__":
    print(reference())
