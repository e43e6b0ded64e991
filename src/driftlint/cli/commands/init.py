from driftlint.cli.output import write
from driftlint.core.wording import printable

_NO_MODEL = (
    "No model was found, so none is guarded yet. A pickle cannot be read safely:\n"
    "export it to ONNX, or see docs/models.md for the other formats.\n"
)


def command() -> None:
    """Find specs, models and logs, and write driftlint.toml.

    \b
    Example:
      driftlint init && driftlint check
    """
    from driftlint.api.init import init

    lines = "\n".join(map(printable, init().splitlines()))
    gap = "" if "\nmodels = " in lines else _NO_MODEL
    write(f"Wrote driftlint.toml:\n\n{lines}\n\n{gap}Next, run `driftlint check`.\n")
