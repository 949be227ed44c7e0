//! Normals from the shape, weighted by angle (Thürmer and Wüthrich, 1998).

use glam::{DVec3, Vec2, Vec3};
use openacre_mesh_core::IndexedMesh;

use crate::patch::{Crease, area_normal, distinct, sectors, triangles_of, vertices_of};
use crate::{CornerId, Error, Mesh, TriangleId, VertexId};

/// Computes normals from the shape.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Normals {
    /// Edges whose faces differ by more than this many degrees are hard; 0 to 180. Default 40.
    pub crease_angle: f64,
    /// Whether sound normals are kept. A normal is broken if it is missing, is not of unit length,
    /// or points behind its triangle. Default false.
    pub only_broken: bool,
}

impl Default for Normals {
    fn default() -> Self {
        Self {
            crease_angle: IndexedMesh::DEFAULT_CREASE_ANGLE,
            only_broken: false,
        }
    }
}

/// What [`recompute_normals`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct NormalsReport {
    /// How many corners got a new normal.
    pub corners: usize,
}

/// Sets the normals at the vertices of the selected triangles, or of all, and keeps tangents square
/// to them. Parts that share no edge do not shade into each other: weld them first.
///
/// # Errors
/// If a setting is out of range, or the selection is not in the mesh.
pub fn recompute_normals(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Normals,
) -> Result<NormalsReport, Error> {
    let crease = Crease::new("crease_angle", settings.crease_angle)?;
    let vertices = vertices_of(mesh, &triangles_of(mesh, selection)?);
    let layer = mesh.ensure_normals();
    let corners = shade(mesh, &vertices, crease, |mesh, corner| {
        let normal = Vec3::from(mesh.get(layer, corner)).as_dvec3();
        let sound = (normal.length() - 1.0).abs() < 0.01
            && normal.dot(area_normal(mesh, corner.triangle())) >= 0.0;
        !(settings.only_broken && sound)
    });
    Ok(NormalsReport { corners })
}

/// Gives normals to triangles that an operator has made, if the mesh has normals.
pub(crate) fn shade_new(mesh: &mut Mesh, triangles: &[TriangleId]) {
    if mesh.normals().is_some()
        && let Ok(crease) = Crease::new("crease_angle", IndexedMesh::DEFAULT_CREASE_ANGLE)
    {
        let new = distinct(triangles.iter().copied());
        new.iter()
            .for_each(|&triangle| aim_tangents(mesh, triangle));
        let is_new = |_: &Mesh, corner: CornerId| new.binary_search(&corner.triangle()).is_ok();
        shade(mesh, &vertices_of(mesh, &new), crease, is_new);
    }
}

/// Points a triangle's tangents the way that `u` grows.
fn aim_tangents(mesh: &mut Mesh, triangle: TriangleId) {
    let (Some(tangents), Some(uvs)) = (mesh.tangents(), mesh.uvs(0)) else {
        return;
    };
    let [a, b, c] = mesh.triangle_positions(triangle).map(DVec3::from);
    let [p, q, r] = triangle
        .corners()
        .map(|at| Vec2::from(mesh.get(uvs, at)).as_dvec2());
    let area = (q - p).perp_dot(r - p);
    if let Some(tangent) = (((b - a) * (r - p).y - (c - a) * (q - p).y) / area).try_normalize() {
        let value = tangent.extend(-area.signum()).as_vec4().into();
        triangle
            .corners()
            .into_iter()
            .for_each(|corner| mesh.set(tangents, corner, value));
    }
}

fn shade(
    mesh: &mut Mesh,
    vertices: &[VertexId],
    crease: Crease,
    wanted: impl Fn(&Mesh, CornerId) -> bool,
) -> usize {
    let mut count = 0;
    for &vertex in vertices {
        if !mesh.corners_at(vertex).any(|corner| wanted(mesh, corner)) {
            continue;
        }
        for sector in sectors(mesh, vertex, |edge| crease.is_sharp(mesh, edge)) {
            let mean = mean_normal(mesh, &sector).unwrap_or(DVec3::Y);
            for corner in sector {
                if wanted(mesh, corner) {
                    // Round a crumpled vertex, the mean can point behind some of its triangles.
                    let own = DVec3::from(mesh.triangle_normal(corner.triangle()));
                    set_normal(
                        mesh,
                        corner,
                        if own.dot(mean) < 1e-4 && own != DVec3::ZERO {
                            own
                        } else {
                            mean
                        },
                    );
                    count += 1;
                }
            }
        }
    }
    count
}

/// Follows a change of shape at these vertices. Corners that shared a normal still do, so hard
/// edges stay where they were.
pub(crate) fn refresh(mesh: &mut Mesh, vertices: impl IntoIterator<Item = VertexId>) {
    let Some(layer) = mesh.normals() else {
        return;
    };
    let (mut keyed, mut corners) = (Vec::new(), Vec::new());
    for vertex in vertices {
        keyed.clear();
        keyed.extend(
            mesh.corners_at(vertex)
                .map(|at| (mesh.get(layer, at).map(f32::to_bits), at)),
        );
        keyed.sort_unstable();
        for run in keyed
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|run| run[0].0 != [0; 3])
        {
            corners.clear();
            corners.extend(run.iter().map(|of| of.1));
            if let Some(normal) = mean_normal(mesh, &corners) {
                corners
                    .iter()
                    .for_each(|&corner| set_normal(mesh, corner, normal));
            }
        }
    }
}

pub(crate) fn mean_normal(mesh: &Mesh, corners: &[CornerId]) -> Option<DVec3> {
    let part =
        |&at: &CornerId| DVec3::from(mesh.triangle_normal(at.triangle())) * mesh.corner_angle(at);
    corners.iter().map(part).sum::<DVec3>().try_normalize()
}

pub(crate) fn set_normal(mesh: &mut Mesh, corner: CornerId, normal: DVec3) {
    // Adding zero turns -0 into 0, which would otherwise look like a seam.
    let normal = normal.as_vec3() + 0.0;
    if let Some(layer) = mesh.normals() {
        mesh.set(layer, corner, normal.into());
    }
    if let Some(layer) = mesh.tangents()
        && let [x, y, z, sign] = mesh.get(layer, corner)
        && sign != 0.0
    {
        let square = Vec3::new(x, y, z)
            .reject_from_normalized(normal)
            .try_normalize();
        let tangent = square.unwrap_or_else(|| normal.any_orthonormal_vector()) + 0.0;
        mesh.set(layer, corner, [tangent.x, tangent.y, tangent.z, sign]);
    }
}
