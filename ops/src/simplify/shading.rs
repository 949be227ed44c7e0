//! Normals for triangles that have changed. Hard edges bind no collapse, so they are sorted out here.

use glam::{Vec3A, Vec4};

use super::surface::{Corner, Surface};
use crate::{CornerId, Mesh};

/// The cosine of the most that a flat-shaded triangle may turn and still keep its normal, so that it
/// shades like the rest of its face.
const KEPT_NORMAL_COSINE: f32 = 0.95;
/// By how much the cosine between a smooth corner's normal and its triangle may fall. Past that, a wall
/// would shade like the bevel that it has swallowed.
const MOST_LEAN: f32 = 0.25;
/// How many of a hub's corners are searched for a normal.
const MOST_SEARCHED: usize = 64;

/// Where a corner's values come from.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) corner: CornerId,
    /// In place of that corner's.
    pub(super) normal: Option<Vec3A>,
}

impl Surface<'_> {
    /// For the corners of a triangle of the input that now faces this way.
    pub(super) fn sources(
        &self,
        corners: [CornerId; 3],
        normals: Option<&[[f32; 3]]>,
        facing: Vec3A,
    ) -> [Source; 3] {
        let plain = corners.map(|own| {
            let wedge = self.wedges.of(Corner::of(own));
            let is_same = wedge == self.wedges.at_first(Corner::of(own));
            Source {
                corner: if is_same {
                    own
                } else {
                    self.wedges.source(wedge)
                },
                normal: None,
            }
        });
        let Some(normals) = normals.filter(|_| facing != Vec3A::ZERO) else {
            return plain;
        };
        let own @ [a, b, c] = corners.map(|it| Vec3A::from(normals[it.index()]));
        let input = self.triangles[corners[0].triangle().index()].input_normal();
        if a.dot(b).min(a.dot(c)) > 0.9999 && a.dot(input) > 0.98 {
            let has_turned = a.dot(facing) < KEPT_NORMAL_COSINE;
            let normal = Some(if has_turned { facing } else { a });
            return plain.map(|it| Source { normal, ..it });
        }
        [0, 1, 2].map(|place| {
            let mut corner = plain[place].corner;
            if corner != corners[place] {
                corner = self.nearest_normal(corner, normals, facing + own[place]);
            }
            let normal = Vec3A::from(normals[corner.index()]);
            let leans = normal.dot(facing) < own[place].dot(input) - MOST_LEAN;
            let normal = leans.then(|| (normal + 2.0 * facing).normalize_or(facing));
            Source { corner, normal }
        })
    }

    /// Of the corners in this one's wedge of the input, that whose normal is nearest to `wanted`.
    fn nearest_normal(&self, first: CornerId, normals: &[[f32; 3]], wanted: Vec3A) -> CornerId {
        let wedge = |it: CornerId| self.wedges.at_first(Corner::of(it));
        let fit = |it: CornerId| wanted.dot(normals[it.index()].into());
        let (mut best, mut best_fit) = (first, fit(first));
        for other in (self.mesh.corners_at(self.mesh.corner_vertex(first))).take(MOST_SEARCHED) {
            if (fit(other) > best_fit) & (wedge(other) == wedge(first)) {
                (best, best_fit) = (other, fit(other));
            }
        }
        best
    }
}

/// Each is a corner of `mesh`, its normal, and the corner of `old` that it was. It takes that one's
/// tangent, laid into the new plane.
pub(super) fn set_normals(mesh: &mut Mesh, old: &Mesh, changes: &[(CornerId, Vec3A, CornerId)]) {
    if let Some(layer) = mesh.normals() {
        let normals = mesh.values_mut(layer);
        changes
            .iter()
            .for_each(|it| normals[it.0.index()] = it.1.into());
    }
    if let Some(layer) = mesh.tangents() {
        let tangents = mesh.values_mut(layer);
        for &(corner, normal, own) in changes {
            let tangent = Vec4::from(old.get(layer, own));
            let along = Vec3A::from_vec4(tangent).reject_from_normalized(normal);
            tangents[corner.index()] = along.normalize_or_zero().extend(tangent.w).into();
        }
    }
}
