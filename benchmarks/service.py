"""Throughput and latency of the example service, with and without dynamic batching.

Each client keeps one connection, and sends its next request as soon as it has an answer.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.service import service

from example_service.client import SAMPLES

WARM_UP_SECONDS = 1
MODES = {"on": (), "off": ("--no-batching",)}
BODY = json.dumps({"pixels": SAMPLES["seven"]})
# Written by hand, as an HTTP library would take more of the machine than the server does.
REQUEST = (
    "POST /v1/classify HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n"
    f"content-length: {len(BODY)}\r\n\r\n{BODY}"
).encode()


async def client(port: int, deadline: float) -> list[float]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    latencies = []
    while (start := time.perf_counter()) < deadline:
        writer.write(REQUEST)
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        latencies.append((time.perf_counter() - start) * 1000)
        if b'"label": "seven"' not in answer:
            sys.exit(f"A wrong answer: {answer.decode()}")
    writer.close()
    return latencies


async def load(port: int, clients: int, seconds: float) -> list[float]:
    deadline = time.perf_counter() + seconds
    each = await asyncio.gather(*(client(port, deadline) for _ in range(clients)))
    return [latency for latencies in each for latency in latencies]


def measure(mode: str, device: str, clients: int, seconds: float) -> tuple[float, ...]:
    with service(*MODES[mode], device=device) as running:
        asyncio.run(load(running.port, clients, WARM_UP_SECONDS))
        runs_before = running.http.get("/healthz").json()["model_runs"]
        start = time.perf_counter()
        latencies = asyncio.run(load(running.port, clients, seconds))
        elapsed = time.perf_counter() - start
        runs = running.http.get("/healthz").json()["model_runs"] - runs_before
    percentiles = statistics.quantiles(latencies, n=100)
    return len(latencies) / elapsed, percentiles[49], percentiles[98], len(latencies) / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} at the start\n")
    # The modes take turns, so that a busy spell falls on both.
    rounds = [
        {mode: measure(mode, options.device, options.clients, options.seconds) for mode in MODES}
        for _ in range(options.rounds)
    ]
    print("| Dynamic batching | Requests a second | p50 | p99 | Requests a model run |")
    print("|---|---|---|---|---|")
    for mode in MODES:
        columns = zip(*(results[mode] for results in rounds), strict=True)
        rate, p50, p99, size = map(statistics.median, columns)
        print(f"| {mode} | {rate:,.0f} | {p50:.1f} ms | {p99:.1f} ms | {size:.1f} |")


if __name__ == "__main__":
    main()
