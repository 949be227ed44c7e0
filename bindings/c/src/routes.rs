//! The coarse graph: routes through tiles that are not loaded.

use openacre_navmesh::{self as rust, TileSummary};

use crate::navmesh::NavMesh;
use crate::pointers::{Buffer, New, Out, Put, array};
use crate::query::Query;
use crate::status::{Status, bad_data, call, free, given};
use crate::values::{Vec3, first_of};

/// A summary of all of a world's tiles. Any number of threads may use it while none changes it.
pub struct CoarseGraph(pub(crate) rust::CoarseGraph);

/// Names a tile. `face` is 0, except on a planet.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TileId {
    pub face: u8,
    pub x: i32,
    pub z: i32,
}

impl From<rust::TileId> for TileId {
    fn from(rust::TileId { face, x, z }: rust::TileId) -> Self {
        Self { face, x, z }
    }
}

/// Sums up every attached tile.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_coarse_graph_new(
    navmesh: Option<&NavMesh>,
    out: New<CoarseGraph>,
) -> Status {
    out.make(|| {
        let mesh = given(navmesh, "navmesh")?.0.mesh();
        let mut graph = rust::CoarseGraph::new(mesh.tiles().map(TileSummary::of))?;
        graph.refresh(mesh)?;
        Ok(CoarseGraph(graph))
    })
}

/// Reads and checks what `openacre nav export --as coarse` writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_coarse_graph_from_bytes(
    bytes: *const u8,
    length: usize,
    out: New<CoarseGraph>,
) -> Status {
    out.make(|| {
        // SAFETY: the header's rule for arrays.
        let bytes = unsafe { array(bytes, length, "bytes") }?;
        let aligned = openacre_client::Blob::from(bytes.to_vec());
        Ok(CoarseGraph(rust::CoarseGraph::from_bytes(&aligned)?))
    })
}

/// Writes the stored form. With null `bytes` it only gives the `length`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_coarse_graph_copy_bytes(
    graph: Option<&CoarseGraph>,
    bytes: *mut u8,
    capacity: usize,
    length: Put<usize>,
) -> Status {
    // SAFETY: the header's rule for arrays.
    let bytes = unsafe { Buffer::new(bytes, capacity) };
    call(|| {
        let file = given(graph, "graph")?.0.to_bytes().map_err(bad_data)?;
        length.set(file.len());
        bytes.fill(file, "bytes").map(drop)
    })
}

/// Takes in the attached tiles that digs, obstacles or layers have changed, and gives their `count`. Call it
/// each frame: with no change it costs nothing.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_coarse_graph_refresh(
    graph: Option<&mut CoarseGraph>,
    navmesh: Option<&NavMesh>,
    count: Put<usize>,
) -> Status {
    call(|| {
        let mesh = given(navmesh, "navmesh")?.0.mesh();
        count.set(given(graph, "graph")?.0.refresh(mesh)?);
        Ok(())
    })
}

/// Forgets a tile that the world no longer has.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_coarse_graph_remove(
    graph: Option<&mut CoarseGraph>,
    tile: TileId,
) -> Status {
    call(|| {
        let TileId { face, x, z } = tile;
        let id = rust::TileId { face, x, z };
        let removed = given(graph, "graph")?.0.remove(id).map(drop);
        removed.ok_or_else(|| Status::NotFound.because(format!("the graph has no tile {id}")))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_coarse_graph_free(graph: Option<Box<CoarseGraph>>) {
    free(graph);
}

/// Its arrays last until the query's next route.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Route {
    pub struct_size: usize,
    /// If there is no way, the rest is empty.
    pub found: bool,
    /// The start, where it leaves each tile or area, the ends of links, and the end.
    pub points: *const Vec3,
    pub point_count: usize,
    /// The tiles that it needs and the navmesh lacks, the first needed first.
    pub missing: *const TileId,
    pub missing_count: usize,
    /// In metres along the points.
    pub length: f64,
    /// An estimate of what the path will cost.
    pub cost: f64,
}

/// A cheap route under the query's costs and flags. `navmesh` may be null, or hold any part of the world.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_route(
    query: Option<&mut Query>,
    graph: Option<&CoarseGraph>,
    navmesh: Option<&NavMesh>,
    start: Vec3,
    end: Vec3,
    out: Out<Route>,
) -> Status {
    out.fill(|| {
        let (query, graph, empty) = (
            given(query, "query")?,
            &given(graph, "graph")?.0,
            rust::NavMesh::new(),
        );
        let (mesh, filter) = (
            navmesh.map_or(&empty, |it| it.0.mesh()),
            &query.options.filter,
        );
        let route = graph.route_with(
            start.into(),
            end.into(),
            query.snap_distance,
            filter,
            mesh,
            &mut query.scratch,
        )?;
        let points = route.map_or(&[][..], |it| it.points());
        query.route_points.clear();
        query.route_points.extend(points);
        query.missing.clear();
        (query.missing).extend(
            route
                .iter()
                .flat_map(|it| it.missing(mesh))
                .map(TileId::from),
        );
        Ok(Route {
            struct_size: 0,
            found: route.is_some(),
            points: first_of(&query.route_points),
            point_count: points.len(),
            missing: query.missing.as_ptr(),
            missing_count: query.missing.len(),
            length: route.map_or(0.0, |it| it.length()),
            cost: route.map_or(0.0, |it| it.cost()),
        })
    })
}
