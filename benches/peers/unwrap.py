"""xatlas: the mesh `input` laid out for a texture of 1,024 texels, with 2 between charts.

Gives the `uvs` of each corner, from 0 to 1 across its atlas, and the atlas's `size`, which need not be square.
"""

import numpy as np
import xatlas  # type: ignore[import-not-found]  # Its wheel is not marked as typed.
from exchange import Job, serve


def unwrap(job: Job) -> None:
    positions, triangles = job.mesh("input")
    points = positions.astype(np.float32)
    packing = xatlas.PackOptions()
    # It pads each chart, and adds a texel for bilinear filtering unless told not to.
    packing.resolution, packing.padding, packing.bilinear = 1024, 1, False
    with job.timed():
        atlas = xatlas.Atlas()
        atlas.add_mesh(points, triangles)
        atlas.generate(pack_options=packing)
        _, corners, uvs = atlas[0]
    job.put("uvs", uvs[corners])
    job.put("size", [atlas.width, atlas.height])


if __name__ == "__main__":
    serve(unwrap)
