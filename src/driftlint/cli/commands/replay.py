"""The arguments of `driftlint replay`, which sends logged requests again."""

from typing import Annotated

from typer import Argument, Option

from driftlint.cli import connection as live
from driftlint.cli import options as shared
from driftlint.cli.output import report_and_exit, reporting_to


def command(
    logs: Annotated[
        list[str], Argument(metavar="LOG...", help="Files, folders or globs; - is standard input.")
    ],
    url: live.Url,
    against: Annotated[
        str | None,
        Option(
            "--against", metavar="URL", help="A deployment to compare with, in place of the log."
        ),
    ] = None,
    spec: Annotated[
        str | None,
        Option("--spec", metavar="SPEC", help="Also validate the answers with a contract."),
    ] = None,
    tolerance: Annotated[
        float,
        Option("--tolerance", metavar="X", help="How far a number may move; relative above 1."),
    ] = 0.003,
    headers: live.Headers = None,
    include: live.Include = None,
    exclude: live.Exclude = None,
    allow: live.Allow = None,
    max_requests: live.MaxRequests = 1500,
    timeout: live.Timeout = 30,
    dry_run: live.DryRun = False,
    output_format: shared.OutputFormat = "text",
    output: shared.Output = None,
    fail_on: shared.FailOn = None,
    select: shared.Select = None,
    ignore: shared.IgnoreOption = None,
    baseline: shared.BaselineOption = None,
    write_baseline: shared.WriteBaseline = False,
    since: shared.Since = None,
    until: shared.Until = None,
    operation: shared.OperationName = None,
    no_values: shared.NoValues = False,
    config: shared.ConfigFile = None,
    verbose: shared.Verbose = False,
) -> None:
    """Send logged requests again, and say which answers changed.

    \b
    Example:
      driftlint replay access.jsonl --url http://canary:8000 --against http://stable:8000
    """
    from driftlint.api.replay import replay
    from driftlint.live.connection import Connection
    from driftlint.options import Options

    options = Options(
        config_file=config,
        select=select or (),
        ignore=ignore or (),
        since=since,
        until=until,
        operation=operation,
        no_values=no_values,
        baseline=baseline,
        write_baseline=write_baseline,
    )
    connection = Connection(
        headers or (),
        include or (),
        exclude or (),
        max_requests,
        timeout,
        dry_run,
        allow=allow or (),
    )
    with reporting_to(output, options, spec, logs=logs):
        report = replay(
            logs, url, against, spec, tolerance=tolerance, connection=connection, options=options
        )
    report_and_exit(report, output_format, output, fail_on or options.config.fail_on, verbose)
