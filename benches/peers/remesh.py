"""MeshLib: the mesh `input` remeshed to an `edge_length`, from arrays to the arrays of `result`."""

import numpy as np
from exchange import Job, serve
from meshlib import mrmeshnumpy, mrmeshpy  # type: ignore[import-not-found]  # Its wheel is not marked as typed.


def remesh(job: Job) -> None:
    positions, triangles = job.mesh("input")
    points, faces = positions.astype(np.float32), triangles.astype(np.int32)
    settings = mrmeshpy.RemeshSettings()
    settings.targetEdgeLen = float(job.numbers("edge_length")[0])
    settings.packMesh = True
    with job.timed():
        mesh = mrmeshnumpy.meshFromFacesVerts(faces, points)
        mrmeshpy.remesh(mesh, settings)
        result = mrmeshnumpy.getNumpyVerts(mesh), mrmeshnumpy.getNumpyFaces(mesh.topology)
    job.put_mesh("result", *result)


if __name__ == "__main__":
    serve(remesh)
