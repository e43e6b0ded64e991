"""Times driftlint beside its peers, checks its counts, and prints each figure with its target.

Logs are written to a temporary folder. The largest, that of `memory`, takes 1.4 GB.
"""

import argparse
import os
import platform
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.workloads import WORKLOADS, Bench, Figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--records", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--large-spec", type=Path, metavar="PATH", help="default: a generated one")
    parser.add_argument("--no-peers", action="store_true", help="leave out jsonschema and Redocly")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in WORKLOADS]:
        parser.error(f"no workload {unknown[0]}; there are {', '.join(WORKLOADS)}")
    print(
        f"Python {platform.python_version()}, {os.cpu_count()} cores, best of {options.rounds}, "
        f"load average {os.getloadavg()[0]:.1f} at the start"
    )
    large_spec = options.large_spec and options.large_spec.resolve()
    with TemporaryDirectory() as folder:
        has_peers = not options.no_peers
        bench = Bench(Path(folder), options.records, options.rounds, large_spec, has_peers)
        figures = [each for name in options.names or WORKLOADS for each in WORKLOADS[name](bench)]
    _print_timings(bench)
    _print_figures(figures)


def _print_timings(bench: Bench) -> None:
    print("\n| Work | Program | CPU | Wall | Peak memory |\n|---|---|--:|--:|--:|")
    for work, timings in bench.timings:
        for row, (program, timing) in enumerate(timings.items()):
            figures = f"{timing.cpu_s:.2f} s | {timing.wall_s:.2f} s | {timing.peak_mb:.0f} MB"
            print(f"| {'' if row else work} | {program} | {figures} |")


def _print_figures(figures: list[Figure]) -> None:
    print("\n| Work | Target | Measured | Met |\n|---|---|--:|---|")
    for figure in figures:
        target = f"At most {figure.at_most} {figure.unit}"
        is_met = "yes" if figure.measured <= figure.at_most else "**no**"
        print(f"| {figure.work} | {target} | {figure.measured:.2f} | {is_met} |")


if __name__ == "__main__":
    main()
