//! Navmeshes: streamed with cells, or stored whole.

use openacre_client::Navigation;
use openacre_navmesh::{self as rust, NavError};

use crate::client::Client;
use crate::events::EventKind;
use crate::pointers::{Buffer, New, Put, array};
use crate::status::{Failure, Status, bad_data, call, free, given, invalid};
use crate::values::Vec3;

/// Tiles, joined. Any number of threads may query it while none changes it.
pub struct NavMesh(pub(crate) Navigation);

impl From<rust::NavMesh> for NavMesh {
    fn from(mesh: rust::NavMesh) -> Self {
        let mut navigation = Navigation::default();
        *navigation.mesh_mut() = mesh;
        Self(navigation)
    }
}

impl From<NavError> for Failure {
    fn from(error: NavError) -> Self {
        match error {
            NavError::Argument { .. } | NavError::Obstacle { .. } => invalid(error),
            NavError::Stale => Status::NotFound.because(error),
            _ => bad_data(error),
        }
    }
}

/// An empty navmesh that will follow a client's cells. Agent 0 is the world file's `[navmesh]`, and 1 its
/// first `[[navmesh.agent]]`.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_navmesh_new(agent: usize, out: New<NavMesh>) -> Status {
    out.make(|| match rust::NavMesh::CELL_SECTIONS.len() {
        count if agent < count => Ok(NavMesh(Navigation::new(agent))),
        count => Err(invalid(format!(
            "`agent` is {agent}, but must be below {count}"
        ))),
    })
}

/// Call it after every event. It attaches an activated cell's tiles in place, and detaches them again.
/// So the navmesh follows the client's data layers too.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_navmesh_follow(
    navmesh: Option<&mut NavMesh>,
    client: Option<&Client>,
) -> Status {
    call(|| {
        let NavMesh(navigation) = given(navmesh, "navmesh")?;
        match &given(client, "client")?.current.cell {
            Some((cell, EventKind::Activate)) => navigation.attach(&cell.0)?,
            Some((cell, EventKind::Deactivate)) => navigation.detach(&cell.0),
            _ => {}
        }
        Ok(())
    })
}

/// Copies and checks the bytes of a navmesh file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_navmesh_from_bytes(
    bytes: *const u8,
    length: usize,
    out: New<NavMesh>,
) -> Status {
    out.make(|| {
        // SAFETY: the header's rule for arrays.
        let bytes = unsafe { array(bytes, length, "bytes") }?;
        Ok(rust::NavMesh::from_bytes(openacre_client::Blob::from(bytes.to_vec()))?.into())
    })
}

/// Writes the navmesh file. With null `bytes` it only gives the `length`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_navmesh_copy_bytes(
    navmesh: Option<&NavMesh>,
    bytes: *mut u8,
    capacity: usize,
    length: Put<usize>,
) -> Status {
    // SAFETY: the header's rule for arrays.
    let bytes = unsafe { Buffer::new(bytes, capacity) };
    call(|| {
        let file = given(navmesh, "navmesh")?
            .0
            .mesh()
            .to_bytes()
            .map_err(bad_data)?;
        length.set(file.len());
        bytes.fill(file, "bytes").map(drop)
    })
}

/// Writes 3 corners for each triangle of the surface, to draw it. With null `corners` it only gives the
/// `count`. That and `capacity` count triangles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_navmesh_copy_triangles(
    navmesh: Option<&NavMesh>,
    corners: *mut Vec3,
    capacity: usize,
    count: Put<usize>,
) -> Status {
    // SAFETY: the header's rule for arrays.
    let corners = unsafe { Buffer::new(corners.cast::<[[f64; 3]; 3]>(), capacity) };
    call(|| {
        let mut triangles = Vec::new();
        for tile in given(navmesh, "navmesh")?
            .0
            .mesh()
            .tiles()
            .map(rust::Tile::view)
        {
            let (vertices, to_world) = (tile.vertices(), tile.local_to_world());
            let surface = tile.polygons().flat_map(|polygon| polygon.triangles());
            triangles
                .extend(surface.map(|corners| corners.map(|at| to_world(vertices[at as usize]))));
        }
        count.set(triangles.len());
        corners.fill(triangles, "corners").map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_navmesh_free(navmesh: Option<Box<NavMesh>>) {
    free(navmesh);
}
