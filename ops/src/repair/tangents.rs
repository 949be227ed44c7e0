//! Tangents for normal maps, in the MikkTSpace convention that glTF and the bakers use.

use bevy_mikktspace::{Geometry, Ops, TangentSpace};
use glam::{DVec3, Vec3};

use super::normals::{Normals, recompute_normals};
use crate::patch::corner_point;
use crate::{CornerId, Error, Mesh};

/// Computes MikkTSpace tangents.
#[derive(Clone, Debug, PartialEq, Default)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tangents {
    /// The UV set that the normal map uses. Default 0.
    pub uv_set: usize,
}

/// What [`recompute_tangents`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct TangentsReport {
    /// How many corners have UVs with no area, and so got an arbitrary tangent.
    pub arbitrary_corners: usize,
}

/// Sets every tangent. Broken and missing normals are mended first.
///
/// # Errors
/// If the mesh lacks that UV set.
pub fn recompute_tangents(mesh: &mut Mesh, settings: &Tangents) -> Result<TangentsReport, Error> {
    let uvs = mesh.uvs(settings.uv_set).ok_or_else(|| {
        Error::unsuitable(
            "compute tangents",
            format_args!("the mesh has no UV set {}", settings.uv_set),
        )
    })?;
    recompute_normals(
        mesh,
        None,
        &Normals {
            only_broken: true,
            ..Normals::default()
        },
    )?;
    let (normals, layer) = (mesh.ensure_normals(), mesh.ensure_tangents());
    let corners: Vec<_> = mesh.corners().collect();
    let mut surface = Surface {
        mesh,
        origin: corners
            .first()
            .map_or(DVec3::ZERO, |&at| corner_point(mesh, at)),
        corners: &corners,
        normals: mesh.values(normals),
        uvs: mesh.values(uvs),
        tangents: vec![None; corners.len()],
    };
    bevy_mikktspace::generate_tangents(&mut surface)
        .map_err(|error| Error::unsuitable("compute tangents", error))?;
    let mut report = TangentsReport::default();
    for (found, &corner) in surface.tangents.into_iter().zip(&corners) {
        let normal = Vec3::from(mesh.get(normals, corner)).normalize();
        let [x, y, z, sign] = found.unwrap_or([0.0, 0.0, 0.0, 1.0]);
        let square = Vec3::new(x, y, z).reject_from_normalized(normal);
        let tangent = if square.length() > 0.5 {
            square.normalize()
        } else {
            report.arbitrary_corners += 1;
            normal.any_orthonormal_vector()
        } + 0.0;
        mesh.set(layer, corner, [tangent.x, tangent.y, tangent.z, sign]);
    }
    Ok(report)
}

struct Surface<'a> {
    mesh: &'a Mesh,
    origin: DVec3,
    corners: &'a [CornerId],
    normals: &'a [[f32; 3]],
    uvs: &'a [[f32; 2]],
    tangents: Vec<Option<[f32; 4]>>,
}

/// The same bits on every platform.
struct Portable;

impl Ops for Portable {
    fn sqrt(x: f32) -> f32 {
        x.sqrt()
    }

    fn acos(x: f32) -> f32 {
        libm::acosf(x)
    }
}

impl Geometry<Portable> for Surface<'_> {
    fn num_faces(&self) -> usize {
        self.corners.len() / 3
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, place: usize) -> [f32; 3] {
        (corner_point(self.mesh, self.corners[face * 3 + place]) - self.origin)
            .as_vec3()
            .into()
    }

    fn normal(&self, face: usize, place: usize) -> [f32; 3] {
        self.normals[self.corners[face * 3 + place].index()]
    }

    fn tex_coord(&self, face: usize, place: usize) -> [f32; 2] {
        // MikkTSpace has v pointing up the image, and we have it pointing down.
        let [u, v] = self.uvs[self.corners[face * 3 + place].index()];
        [u, 1.0 - v]
    }

    fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, place: usize) {
        self.tangents[face * 3 + place] = space.map(|space| space.tangent_encoded());
    }
}
