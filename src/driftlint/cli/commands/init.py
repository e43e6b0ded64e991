from driftlint.cli.output import write
from driftlint.core.wording import printable


def command() -> None:
    """Find specs, models and logs below this folder, and write driftlint.toml.

    \b
    Example:
      driftlint init && driftlint check
    """
    from driftlint.api.init import init

    lines = "\n".join(map(printable, init().splitlines()))
    write(f"Wrote driftlint.toml:\n\n{lines}\n\nNext, run `driftlint check`.\n")
