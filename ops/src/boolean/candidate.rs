//! Decides whether one open part is a solid or a sheet.

use glam::DVec3;
use openacre_mesh_core::Bounds;

use super::lids::{Closure, Lid};
use super::operands::area_vector;
use super::predicates::passage;
use super::seams::{Seams, Side};
use crate::{Mesh, TriangleId};

/// A part is flat if its mean thickness is under this share of its size, as `f32` rounding can make it.
const FLATNESS: f64 = 1e-6;
/// A part whose lids have at most this share of its own area is clearly a solid.
const SMALL_LIDS: f64 = 0.5;
/// A winding number that no bulging sheet reaches behind it.
const CLEARLY_INSIDE: f64 = 0.62;
/// Places inside a doubtful part at which the winding number is taken.
const PROBES: usize = 5;

/// Open shells that seams join.
#[derive(Clone, Default)]
pub(super) struct OpenPart {
    pub(super) triangles: Vec<TriangleId>,
    pub(super) rims: Vec<Side>,
    /// The lids that fill its cracks.
    pub(super) bridges: Vec<Lid>,
}

/// An open part with the lids that would close it.
pub(super) struct Candidate {
    pub(super) part: OpenPart,
    pub(super) closures: Vec<Closure>,
    /// The corners of its triangles, and then of its lids.
    faces: Vec<[DVec3; 3]>,
    pub(super) bounds: Bounds,
    /// Twice that of its own triangles.
    area: f64,
    /// Twice that of its lids.
    pub(super) lid_area: f64,
    /// Six times what they enclose together.
    pub(super) volume: f64,
    pub(super) is_known_solid: bool,
}

/// Whether a closed surface of this volume, times six, and area, times two, has no thickness.
pub(super) fn is_flat(volume: f64, area: f64, bounds: Bounds) -> bool {
    volume.abs() <= 1.5 * FLATNESS * area * DVec3::from(bounds.size()).length()
}

/// Twice their area.
pub(super) fn area_of(faces: &[[DVec3; 3]]) -> f64 {
    faces.iter().map(|&it| area_vector(it).length()).sum()
}

impl Candidate {
    pub(super) fn new(mesh: &Mesh, seams: &Seams, part: OpenPart, closures: Vec<Closure>) -> Self {
        let own = part.triangles.iter().map(|&it| mesh.triangle_positions(it));
        let bounds = Bounds::of_points(own.clone().flatten()).unwrap_or(Bounds::at([0.0; 3]));
        let mut faces: Vec<_> = own.map(|corners| corners.map(DVec3::from)).collect();
        let lids = (part.bridges.iter()).chain(closures.iter().flat_map(|it| &it.lids));
        faces.extend(lids.map(|lid| lid.0.map(|at| seams.position(at))));
        let center = DVec3::from(bounds.center());
        let cone = |&face: &[DVec3; 3]| (face[0] - center).dot(area_vector(face));
        Self {
            area: area_of(&faces[..part.triangles.len()]),
            lid_area: area_of(&faces[part.triangles.len()..]),
            volume: faces.iter().map(cone).sum(),
            is_known_solid: false,
            part,
            closures,
            faces,
            bounds,
        }
    }

    pub(super) fn own_faces(&self) -> &[[DVec3; 3]] {
        &self.faces[..self.part.triangles.len()]
    }

    /// Whether it is so open that it may be a sheet.
    pub(super) fn is_doubtful(&self) -> bool {
        self.lid_area > SMALL_LIDS * self.area
    }

    /// Whether it is no sheet.
    pub(super) fn encloses(&self, mesh: &Mesh, seams: &Seams) -> bool {
        !is_flat(self.volume, self.area + self.lid_area, self.bounds)
            && (self.is_known_solid || !self.is_doubtful() || self.looks_solid(mesh, seams))
    }

    /// Whether the winding number is high behind most of its own faces. Its lids would not do for sheets
    /// that cross, where they span the flaps that stand out.
    pub(super) fn is_solid_behind(&self, mesh: &Mesh) -> bool {
        let size = DVec3::from(self.bounds.size()).length();
        let is_inside = |face: &[DVec3; 3]| {
            let start = face.iter().sum::<DVec3>() / 3.0;
            let inward = -area_vector(*face).normalize_or_zero();
            let middle =
                depth_to(&self.faces, start, inward * size).map(|it| start + inward * (it / 2.0));
            middle.is_some_and(|it| mesh.winding_number(it.into()) > CLEARLY_INSIDE)
        };
        spread_by_area(self.own_faces(), PROBES)
            .filter(is_inside)
            .count()
            > PROBES / 2
    }

    /// Tells a roof, a tile or a ring of a tower from a sail or a leaf, by the winding number of the
    /// whole mesh between the part and its lids.
    fn looks_solid(&self, mesh: &Mesh, seams: &Seams) -> bool {
        let (faces, volume) = (&self.faces, self.volume);
        let (own, lids) = faces.split_at(self.part.triangles.len());
        let size = DVec3::from(self.bounds.size()).length();
        let winding = |point: DVec3| mesh.winding_number(point.into());
        // A shallow tile winds little more than a half, but its sides stand steeply on its lid.
        let facing = own.iter().map(|&face| area_vector(face)).sum::<DVec3>();
        let steepness = |rim: &Side| {
            let normal = DVec3::from(mesh.triangle_normal(rim.corner.triangle()));
            let [a, b] = rim.ends.map(|end| seams.position(end));
            let is_steep = normal.dot(facing) < 0.35 * facing.length();
            a.distance(b) * if is_steep { 1.0 } else { -1.0 }
        };
        let has_sides = self.part.rims.iter().map(steepness).sum::<f64>() > 0.0;
        let least = if has_sides { 0.5 } else { CLEARLY_INSIDE };
        let vote = |lid: [DVec3; 3]| {
            let (start, normal) = (lid.iter().sum::<DVec3>() / 3.0, area_vector(lid));
            let inward = normal.normalize_or_zero() * -volume.signum();
            let Some(depth) = depth_to(faces, start, inward * size) else {
                return -1;
            };
            let inner = winding(start + inward * (depth / 2.0));
            let is_inside = if volume < 0.0 {
                inner < 0.5
            } else {
                // A lid that lies on another solid is hidden, so the part is that solid's relief.
                inner > least || winding(start - inward * (size / 100.0)) > 0.75
            };
            if is_inside { 1 } else { -1 }
        };
        spread_by_area(lids, PROBES).map(vote).sum::<i32>() > 0
    }
}

/// How far along `reach` the nearest of the faces lies.
fn depth_to(faces: &[[DVec3; 3]], start: DVec3, reach: DVec3) -> Option<f64> {
    let depth = |&face: &[DVec3; 3]| {
        let normal = area_vector(face);
        let share = (face[0] - start).dot(normal) / reach.dot(normal);
        let is_hit = share > FLATNESS && passage(face, [start, start + reach], 1) != 0;
        is_hit.then(|| share * reach.length())
    };
    faces.iter().filter_map(depth).min_by(f64::total_cmp)
}

/// `count` of the faces, at even steps through their area.
pub(super) fn spread_by_area(
    faces: &[[DVec3; 3]],
    count: usize,
) -> impl Iterator<Item = [DVec3; 3]> {
    let mut total = 0.0;
    let running = |&face: &[DVec3; 3]| {
        total += area_vector(face).length();
        total
    };
    let sums: Vec<_> = faces.iter().map(running).collect();
    (0..count).filter_map(move |step| {
        let wanted = total * (step as f64 + 0.5) / count as f64;
        faces
            .get(sums.partition_point(|&sum| sum < wanted))
            .copied()
    })
}
