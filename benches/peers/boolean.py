"""Times C++ Manifold for the benchmark program, from arrays to arrays.

Each line of input is a folder with `a` and `b` as `.positions` (f64) and `.triangles` (u64). The answer is the
seconds that `a` minus `b` took, and the result's volume.
"""

import os
import sys
import time
from pathlib import Path

# Manifold takes a thread for each core that the process may use.
if sys.platform == "linux":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import numpy as np
from manifold3d import Manifold, Mesh64  # type: ignore[import-not-found]  # Its wheel is not marked as typed.


def read(stem: Path) -> Mesh64:
    positions = np.fromfile(stem.with_suffix(".positions"), np.float64).reshape(-1, 3)
    return Mesh64(positions, np.fromfile(stem.with_suffix(".triangles"), np.uint64).reshape(-1, 3))


def main() -> None:
    print("ready", flush=True)
    for line in sys.stdin:
        a, b = (read(Path(line.rstrip("\n")) / name) for name in "ab")
        start = time.perf_counter()
        result = Manifold(a) - Manifold(b)
        result.to_mesh64()
        print(time.perf_counter() - start, result.volume(), flush=True)


if __name__ == "__main__":
    main()
