"""C++ Manifold: the mesh `a` less the mesh `b`, from arrays to arrays. Gives the result's `volume`."""

import numpy as np
from exchange import Job, serve
from manifold3d import Manifold, Mesh64  # type: ignore[import-not-found]  # Its wheel is not marked as typed.


def subtract(job: Job) -> None:
    a, b = (Mesh64(positions, triangles.astype(np.uint64)) for positions, triangles in map(job.mesh, "ab"))
    with job.timed():
        result = Manifold(a) - Manifold(b)
        result.to_mesh64()
    job.put("volume", [result.volume()])


if __name__ == "__main__":
    serve(subtract)
