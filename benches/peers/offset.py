"""MeshLib: the mesh `input` offset by a `distance` with a `voxel_size`, from arrays to the arrays of `result`."""

import numpy as np
from exchange import Job, serve
from meshlib import mrmeshnumpy, mrmeshpy  # type: ignore[import-not-found]  # Its wheel is not marked as typed.


def offset(job: Job) -> None:
    positions, triangles = job.mesh("input")
    points, faces = positions.astype(np.float32), triangles.astype(np.int32)
    # Of its offsets and its ways to find the inside, these two reach an error soonest.
    settings = mrmeshpy.SharpOffsetParameters()
    settings.signDetectionMode = mrmeshpy.SignDetectionMode.ProjectionNormal
    settings.voxelSize = float(job.numbers("voxel_size")[0])
    distance = float(job.numbers("distance")[0])
    with job.timed():
        mesh = mrmeshpy.sharpOffsetMesh(mrmeshnumpy.meshFromFacesVerts(faces, points), distance, settings)
        result = mrmeshnumpy.getNumpyVerts(mesh), mrmeshnumpy.getNumpyFaces(mesh.topology)
    job.put_mesh("result", *result)


if __name__ == "__main__":
    serve(offset)
