"""Embree: rays from `origins` along `directions` into the mesh `input`, whose tree is built beforehand.

Gives the `distances`, which are negative for a miss.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from embreex import mesh_construction, rtcore_scene  # type: ignore[import-not-found]  # Its wheel has no types.
from exchange import Job, serve

FAR = 1e30


@cache
def scene_in(folder: Path) -> Any:
    scene = rtcore_scene.EmbreeScene()
    positions, triangles = Job(folder).mesh("input")
    mesh_construction.TriangleMesh(scene, positions.astype(np.float32), triangles.astype(np.int32))
    # The first ray builds the tree.
    scene.run(np.zeros((1, 3), np.float32), np.ones((1, 3), np.float32))
    return scene


def cast(job: Job) -> None:
    scene = scene_in(job.folder)
    origins, directions = (job.numbers(name).reshape(-1, 3).astype(np.float32) for name in ("origins", "directions"))
    limits = np.full(len(origins), FAR, np.float32)
    with job.timed():
        distances = scene.run(origins, directions, dists=limits, query="DISTANCE")
    job.put("distances", np.where(distances < FAR / 2, distances, -1))


if __name__ == "__main__":
    serve(cast)
