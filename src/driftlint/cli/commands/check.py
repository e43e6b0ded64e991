import sys
from typing import Annotated

from typer import Argument, Option

from driftlint.cli import options as shared
from driftlint.cli.output import deliver


def command(
    spec: Annotated[
        str | None, Argument(help="The OpenAPI spec.  [default: those configured]")
    ] = None,
    models: shared.Models = None,
    traffic: shared.Traffic = None,
    strict: Annotated[
        bool, Option("--strict", help="Also run openapi-spec-validator's full walk.")
    ] = False,
    output_format: shared.OutputFormat = "text",
    output: shared.Output = None,
    fail_on: shared.FailOn = None,
    select: shared.Select = None,
    ignore: shared.Ignore = None,
    since: shared.Since = None,
    until: shared.Until = None,
    operation: shared.OperationName = None,
    no_values: shared.NoValues = False,
    remote_refs: shared.RemoteRefs = False,
    config: shared.ConfigFile = None,
    verbose: shared.Verbose = False,
) -> None:
    """Find drift between a spec, its models and its logged traffic.

    \b
    Example:
      driftlint check openapi.yaml --model model.onnx --traffic access.jsonl
    """
    from driftlint.api.check import check
    from driftlint.api.options import Options

    options = Options(
        config_file=config,
        select=select or (),
        ignore=ignore or (),
        since=since,
        until=until,
        operation=operation,
        no_values=no_values,
        remote_refs=remote_refs,
        shows_progress=sys.stderr.isatty(),
    )
    report = check(spec, models or (), traffic or (), strict=strict, options=options)
    deliver(report, output_format, output, fail_on or options.config.fail_on, verbose)
