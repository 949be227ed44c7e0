"""Bakes a world in shards on a Dask cluster, and merges them.

Every worker needs the `openacre` program, and must see the world's files and the shards' folder
under the same paths. With no scheduler given, it starts a cluster on this machine.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import logging
import os
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, LocalCluster, as_completed

# How long a retry waits for the bake that a killed worker left running.
LOCK_PATIENCE_SECONDS = 3600


class BakeError(Exception):
    """`openacre` failed. The message is what it printed."""


def run_openacre(command: Sequence[str]) -> dict[str, Any]:
    """Runs one command, and returns its JSON report."""
    deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
    while True:
        try:
            done = subprocess.run([*command, "--json"], capture_output=True, encoding="utf-8", check=False)
        except OSError as error:
            raise BakeError(f"cannot run {command[0]}: {error.strerror}") from error
        if done.returncode == 0:
            report: dict[str, Any] = json.loads(done.stdout)
            return report
        if "another bake is writing here" not in done.stderr or time.monotonic() > deadline:
            raise BakeError(done.stderr.strip().removeprefix("error: ") or f"{command[0]} ended with {done.returncode}")
        time.sleep(0.2)


def bake(
    client: Client,
    world: Path,
    output: Path,
    *,
    shards: int,
    folder: Path,
    program: str = "openacre",
    threads: int | None = None,
    retries: int = 2,
) -> dict[str, Any]:
    """Bakes `shards` parts into `folder`, merges them into `output`, and returns the merge's report.

    Dask runs a killed worker's shard again by itself. `retries` is for a bake that fails or is killed.
    """
    parts = [folder.resolve() / f"{number}-of-{shards}" for number in range(1, shards + 1)]
    common = [program, "bake", str(world.resolve()), *(["--threads", str(threads)] if threads else [])]
    run = uuid.uuid4().hex
    futures = [
        client.submit(
            run_openacre,
            [*common, "--shard", f"{number}/{shards}", "-o", str(part)],
            key=f"shard-{number}-{run}",
            retries=retries,
        )
        for number, part in enumerate(parts, 1)
    ]
    try:
        for count, future in enumerate(as_completed(futures), 1):
            future.result()
            print(f"baked {count} of {shards} shards", file=sys.stderr, flush=True)
        warnings = [warning for future in futures for warning in future.result()["warnings"]]
    finally:
        client.cancel(futures)
    merged = run_openacre([program, "merge", *map(str, parts), "-o", str(output.resolve())])
    return {**merged, "warnings": list(dict.fromkeys([*warnings, *merged.get("warnings", [])]))}


def count(text: str) -> int:
    """A whole number above 0."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> int:
    """Runs the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world", type=Path, metavar="WORLD.toml")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--shards", type=count, metavar="N", help="default: two for each worker")
    parser.add_argument("--shard-folder", type=Path, metavar="DIR", help="default: the output's name with .shards")
    parser.add_argument("--scheduler", metavar="ADDR", help="a running Dask scheduler, such as tcp://10.0.0.5:8786")
    parser.add_argument("--workers", type=count, default=2, metavar="N", help="of the local cluster; default 2")
    parser.add_argument("--threads", type=count, metavar="N", help="for each shard; default: its share of the cores")
    parser.add_argument("--openacre", default="openacre", metavar="PATH", help="the program, here and on every worker")
    args = parser.parse_args()
    output, program, threads = args.output.resolve(), args.openacre, args.threads
    try:
        with contextlib.ExitStack() as stack:
            cluster = args.scheduler
            if cluster is None:
                local = LocalCluster(
                    n_workers=args.workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    silence_logs=logging.ERROR,
                )
                cluster = stack.enter_context(local)
                program = os.path.abspath(shutil.which(program) or program)
                threads = threads or max(1, (os.cpu_count() or 1) // args.workers)
            client = stack.enter_context(Client(cluster))
            shards = args.shards or 2 * max(1, len(client.nthreads()))
            folder = args.shard_folder or output.with_name(f"{output.name}.shards")
            report = bake(client, args.world, output, shards=shards, folder=folder, program=program, threads=threads)
    except (BakeError, KilledWorker, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(json.dumps(report))
    return 0


if __name__ == "__main__":
    sys.exit(main())
