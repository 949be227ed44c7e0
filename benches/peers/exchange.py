"""A peer's side of `src/python_peer.rs`. Importing it holds the process to one core.

Each line of input is a folder of arrays. The answer is the seconds that the work took.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Most peers take a thread for each core that the process may use.
if sys.platform == "linux":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seconds = 0.0

    def numbers(self, name: str) -> NDArray[np.float64]:
        return np.fromfile(self.folder / name, np.float64)

    def mesh(self, name: str) -> tuple[NDArray[np.float64], NDArray[np.uint32]]:
        triangles = np.fromfile(self.folder / f"{name}.triangles", np.uint32)
        return self.numbers(f"{name}.positions").reshape(-1, 3), triangles.reshape(-1, 3)

    def put(self, name: str, numbers: ArrayLike) -> None:
        np.asarray(numbers, np.float64).tofile(self.folder / name)

    def put_mesh(self, name: str, positions: ArrayLike, triangles: ArrayLike) -> None:
        self.put(f"{name}.positions", positions)
        np.asarray(triangles, np.uint32).tofile(self.folder / f"{name}.triangles")

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start


def serve(work: Callable[[Job], None]) -> None:
    print("ready", flush=True)
    for line in sys.stdin:
        job = Job(Path(line.rstrip("\n")))
        work(job)
        print(job.seconds, flush=True)
