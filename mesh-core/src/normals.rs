//! Normals for corners that have none, weighted by angle (Thürmer and Wüthrich, 1998).

use glam::Vec3;

use crate::{Attribute, IndexedMesh};

/// Round a vertex with more faces than this, only an even sample of them counts: time stays linear.
const MAX_FAN: usize = 64;

/// The mesh's normals with the missing ones made up, or `None` if none is missing.
pub(crate) fn complete(mesh: &IndexedMesh, crease_angle: f64) -> Option<Attribute<[f32; 3]>> {
    let given = mesh.normals.as_ref();
    if given.is_some_and(|normals| !normals.values.contains(&[0.0; 3])) {
        return None;
    }
    let count = mesh.triangles.len();
    let faces: Vec<Vec3> = (0..count)
        .map(|at| mesh.cross(at).normalize_or_zero().as_vec3())
        .collect();
    let angles: Vec<f32> = (0..count).flat_map(|at| corner_angles(mesh, at)).collect();
    let (starts, corners) = corners_by_vertex(mesh);
    // The slack keeps faces that meet at exactly the crease angle on one side of it.
    let least_cosine = libm::cos(crease_angle.to_radians()) as f32 - 1e-6;

    let mut values = vec![[0.0; 3]; count * 3];
    for span in starts.windows(2) {
        let fan = &corners[span[0] as usize..span[1] as usize];
        for &corner in fan {
            let (triangle, corner) = (corner as usize / 3, corner as usize);
            let kept = given.map_or([0.0; 3], |normals| {
                normals.at(&mesh.triangles, triangle)[corner % 3]
            });
            if kept != [0.0; 3] {
                values[corner] = kept;
                continue;
            }
            let own = faces[triangle];
            let mut sum = Vec3::ZERO;
            for &other in fan.iter().step_by(fan.len().div_ceil(MAX_FAN)) {
                let face = faces[other as usize / 3];
                if own == Vec3::ZERO || face.dot(own) >= least_cosine {
                    sum += face * angles[other as usize];
                }
            }
            values[corner] = sum
                .try_normalize()
                .or(own.try_normalize())
                .unwrap_or(Vec3::Y)
                .to_array();
        }
    }
    let corners = (0..count as u32)
        .map(|at| [at * 3, at * 3 + 1, at * 3 + 2])
        .collect();
    Some(Attribute {
        values,
        corners: Some(corners),
    })
}

pub(crate) fn corner_angles(mesh: &IndexedMesh, triangle: usize) -> [f32; 3] {
    let [a, b, c] = mesh.corner_points(triangle);
    let [ab, bc, ca] = [b - a, c - b, a - c].map(|side| side.normalize_or_zero());
    [ab.dot(ca), bc.dot(ab), ca.dot(bc)].map(|dot| libm::acosf((-dot as f32).clamp(-1.0, 1.0)))
}

/// Corner numbers sorted by vertex, and where each vertex's run starts.
fn corners_by_vertex(mesh: &IndexedMesh) -> (Vec<u32>, Vec<u32>) {
    let vertices = mesh.triangles.as_flattened();
    let mut starts = vec![0u32; mesh.positions.len() + 2];
    for &vertex in vertices {
        starts[vertex as usize + 2] += 1;
    }
    for at in 1..starts.len() {
        starts[at] += starts[at - 1];
    }
    let mut corners = vec![0; vertices.len()];
    for (corner, &vertex) in vertices.iter().enumerate() {
        let next = &mut starts[vertex as usize + 1];
        corners[*next as usize] = corner as u32;
        *next += 1;
    }
    starts.pop();
    (starts, corners)
}
