//! Giving a surface thickness.

use glam::{DMat3, DVec3, Vec2};

use crate::repair::normals::shade_new;
use crate::{CornerId, Error, Mesh, TriangleId, VertexId, numbers, parts, patch, threads};

/// A vertex at a sharp fold moves at most this many times the thickness.
const MOST_MITRE: f64 = 3.0;
/// Fewer are moved sooner on one thread.
const PARALLEL_VERTICES: usize = 2_048;

/// Gives a sheet thickness, or hollows a solid.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Shell {
    /// In metres. Default 0.02.
    pub thickness: f64,
    /// The share of the thickness that goes in front of the surface, from 0 to 1. Default 0, which
    /// leaves the front where it is.
    pub front: f64,
}

impl Default for Shell {
    fn default() -> Self {
        Self {
            thickness: 0.02,
            front: 0.0,
        }
    }
}

/// What [`shell`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ShellReport {
    /// How many faces turned over, because the surface there is finer than the thickness.
    pub folded_triangles: usize,
    /// The triangles of the shell.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub triangles: Vec<TriangleId>,
}

/// Replaces the selected triangles, or all, by a closed shell: a front, a back with the same
/// attributes, and walls along the open borders. Corners are mitred, so that walls are evenly thick.
///
/// # Errors
/// If a setting is out of range, the selection is not in the mesh, or there would be too many
/// triangles.
pub fn shell(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Shell,
) -> Result<ShellReport, Error> {
    let Shell {
        thickness,
        front: share,
    } = *settings;
    numbers::positive("thickness", [thickness])?;
    Error::check_setting((0.0..=1.0).contains(&share), "front", share, "from 0 to 1")?;
    let chosen = patch::triangles_of(mesh, selection)?;
    let is_whole = chosen.len() == mesh.triangle_count();
    let mut front = if is_whole {
        let mut all = mesh.clone();
        all.compact();
        all
    } else {
        parts::extract(mesh, &chosen)?
    };
    Error::check_growth(
        mesh.triangle_count(),
        (chosen.len() + 2 * front.border_edge_count()) as f64,
    )?;
    for vertex in front.vertices().collect::<Vec<_>>() {
        front.split_bow_tie(vertex)?;
    }
    let vertices = Vec::from_iter(front.vertices());
    let is_large = vertices.len() >= PARALLEL_VERTICES;
    let steps = threads::map_if(is_large, &vertices, |&it| mitre(&front, it) * thickness);
    let facing: Vec<_> = front
        .triangles()
        .map(|it| patch::area_normal(&front, it))
        .collect();
    let mut back = front.clone();
    let mut folded_triangles = 0;
    for (side, share) in [(&mut front, share), (&mut back, share - 1.0)] {
        for (position, &step) in side.positions_mut().iter_mut().zip(&steps) {
            *position = (DVec3::from(*position) + step * share).into();
        }
        let is_folded =
            |it: &TriangleId| patch::area_normal(side, *it).dot(facing[it.index()]) < 0.0;
        folded_triangles += side.triangles().filter(is_folded).count();
    }
    turn_over(&mut back);

    let rim: Vec<_> = front
        .corners()
        .filter(|&side| front.opposite(side).is_none())
        .collect();
    let (mut solid, mut behind) = (front, vec![None; steps.len()]);
    parts::copy_into(&mut solid, &back, back.triangles(), &mut behind, &[])?;
    let mut walls = Vec::new();
    for side in rim {
        walls.extend(add_wall(&mut solid, side, &behind, thickness)?);
    }
    shade_new(&mut solid, &walls);
    let triangles = if is_whole {
        mesh.replace(solid);
        mesh.triangles().collect()
    } else {
        mesh.transaction(|mesh| {
            mesh.remove_triangles(&chosen)?;
            parts::copy_all(mesh, &solid, &[])
        })?
    };
    Ok(ShellReport {
        folded_triangles,
        triangles,
    })
}

/// The step that goes 1 along the normal of each face at a vertex, as nearly as it can.
fn mitre(mesh: &Mesh, vertex: VertexId) -> DVec3 {
    let (mut spread, mut pull, mut total) = (DMat3::ZERO, DVec3::ZERO, 0.0);
    for corner in mesh.corners_at(vertex) {
        let (normal, angle) = (
            DVec3::from(mesh.triangle_normal(corner.triangle())),
            mesh.corner_angle(corner),
        );
        spread += DMat3::from_cols(normal * normal.x, normal * normal.y, normal * normal.z) * angle;
        pull += normal * angle;
        total += angle;
    }
    let Some(mean) = pull.try_normalize() else {
        return DVec3::ZERO;
    };
    // Damping keeps faces that are nearly parallel from sliding the vertex sideways. Each round
    // takes more of its bias out of the directions that the faces do fix.
    let damped = (spread + DMat3::IDENTITY * (0.02 * total)).inverse();
    let step = (0..6).fold(mean, |step, _| step + damped * (pull - spread * step));
    step.clamp_length_max(MOST_MITRE)
}

fn turn_over(mesh: &mut Mesh) {
    mesh.reverse_winding();
    if let Some(layer) = mesh.normals() {
        (mesh.values_mut(layer).as_flattened_mut().iter_mut()).for_each(|x| *x = 0.0 - *x);
    }
    if let Some(layer) = mesh.tangents() {
        mesh.values_mut(layer)
            .iter_mut()
            .for_each(|it| it[3] = 0.0 - it[3]);
    }
}

/// Joins an open half-edge of the front to the back. Textures are mirrored over the edge, so that
/// a wall shows its own face's part of an atlas.
fn add_wall(
    mesh: &mut Mesh,
    side: CornerId,
    behind: &[Option<VertexId>],
    thickness: f64,
) -> Result<[TriangleId; 2], Error> {
    let ends = [side, side.next()];
    let [a, b] = ends.map(|it| mesh.corner_vertex(it));
    let [c, d] = [a, b].map(|it| behind[it.index()].unwrap_or(it));
    let faces = [mesh.add_triangle([b, a, c])?, mesh.add_triangle([b, c, d])?];
    let (along, across) = (
        patch::along(mesh, side),
        -patch::along(mesh, side.previous()),
    );
    let foot = along.dot(across) / along.length_squared();
    let depth = (thickness / (across - along * foot).length()).min(1.0);
    let group = mesh.groups().is_some().then(|| mesh.new_groups(1));
    let sets: Vec<_> = mesh.uv_sets().collect();
    for face in faces {
        mesh.copy_values(face, side.triangle());
        mesh.set_group(face, group);
        for corner in face.corners() {
            let vertex = mesh.corner_vertex(corner);
            mesh.copy_values(corner, ends[usize::from(vertex == b || vertex == d)]);
            for &set in sets.iter().filter(|_| vertex == c || vertex == d) {
                let uv = |at| Vec2::from(mesh.get(set, at));
                let inward = uv(side.previous()) - uv(side).lerp(uv(side.next()), foot as f32);
                let moved = uv(corner) + inward * depth as f32;
                if moved.is_finite() {
                    mesh.set(set, corner, moved.into());
                }
            }
        }
    }
    Ok(faces)
}
