//! What the release's manual leaves out round each of its Rust blocks: imports, and the values that it
//! takes as given. `.ci/compatibility` writes the blocks beside this file, and type-checks it.

#![allow(unused)]

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn main() {}

fn booleans(mut wall: openacre_mesh_core::Mesh, bullet: openacre_mesh_core::Mesh) -> Outcome {
    include!("booleans-1.rs");
    Ok(())
}

mod deformers {
    use openacre_mesh_core::Matrix;
    use openacre_ops::deform::{Deformed, Stack, Vertices, WorldPoint};

    fn frame(
        stack: Stack,
        (seconds, camera): (f64, WorldPoint),
        (vertices, placement): (Vertices, Matrix),
        mut out: Deformed,
    ) -> super::Outcome {
        include!("deformers-1.rs");
        Ok(())
    }
}

mod foliage {
    use std::collections::HashMap;

    use openacre_client::Cell;
    use openacre_foliage::grass::Meadow;
    use openacre_foliage::{Camera, Draws};

    fn plants<'a>(
        (eye, view_projection): ([f64; 3], [[f32; 4]; 4]),
        cell: &'a Cell,
        mut draws_by_type: HashMap<&'a str, Draws>,
    ) -> super::Outcome {
        include!("foliage-1.rs");
        Ok(())
    }

    fn grass(
        cells: &[Cell],
        mut meadow: Meadow,
        camera: Camera,
        mut draws: Draws,
    ) -> super::Outcome {
        include!("foliage-2.rs");
        Ok(())
    }
}

mod mesh {
    use openacre_mesh_core::mesh::{Blend, RenderBuffers};
    use openacre_mesh_core::{Mesh, VertexId, formats};

    fn edit() -> super::Outcome {
        include!("mesh-1.rs");
        Ok(())
    }

    fn layers(mut mesh: Mesh, vertex: VertexId) -> super::Outcome {
        include!("mesh-2.rs");
        Ok(())
    }

    fn draw(mut mesh: Mesh, origin: [f64; 3], upload: fn(usize, &[[f32; 3]])) {
        include!("mesh-3.rs");
    }
}

mod navigation {
    use openacre_navmesh::{CoarseGraph, NavMesh, PathOptions, Scratch, TileId};

    fn path() -> super::Outcome {
        include!("navigation-1.rs");
        Ok(())
    }

    fn route(
        (graph, mesh): (CoarseGraph, NavMesh),
        [start, end]: [[f64; 3]; 2],
        mut scratch: Scratch,
        request_tile: fn(TileId),
    ) -> super::Outcome {
        include!("navigation-2.rs");
        Ok(())
    }
}

mod navmesh {
    use openacre_mesh_core::{Bounds, formats};
    use openacre_navmesh::NavMesh;
    use openacre_navmesh::build::{Builder, Geometry, Obstacles, Scratch, Settings, Shape, Stage};
    use openacre_navmesh::draw::Drawing;

    fn whole() -> super::Outcome {
        include!("navmesh-1.rs");
        Ok(())
    }

    fn tiles(
        (settings, mut mesh): (Settings, NavMesh),
        (changed_box, [lowest, highest]): (Bounds, [f64; 2]),
        geometry_in: fn(Bounds) -> Geometry<'static>,
    ) -> super::Outcome {
        include!("navmesh-2.rs");
        Ok(())
    }

    fn obstacles(builder: Builder, geometry: Geometry<'_>, mut mesh: NavMesh) -> super::Outcome {
        include!("navmesh-3.rs");
        Ok(())
    }

    fn stages(settings: Settings, builder: Builder, geometry: Geometry<'_>) -> super::Outcome {
        include!("navmesh-4.rs");
        Ok(())
    }
}

mod streaming {
    use openacre_client::{Cell, Client, Event, Navigation, Observer, Receipt, Settings, Target};
    use openacre_mesh_core::stored::Drawing;
    use openacre_navmesh::Filter;

    fn observers(
        mut client: Client,
        [position, velocity, destination]: [[f64; 3]; 3],
    ) -> super::Outcome {
        include!("observers-1.rs");
        include!("observers-2.rs");
        Ok(())
    }

    fn events(
        position: [f64; 3],
        (upload, show, hide): (fn(Cell, Receipt), fn(Drawing<'_>), fn(&str)),
    ) -> super::Outcome {
        include!("streaming-1.rs");
        Ok(())
    }

    fn navigation(mut client: Client, position: [f64; 3]) -> super::Outcome {
        include!("streaming-2.rs");
        Ok(())
    }
}
