//! Decides what the open shells of a mesh enclose, and closes them with lids for one operation.
//!
//! Inside is where the generalised winding number is over a half (Jacobson, Kavan and
//! Sorkine-Hornung, 2013). That level spans each opening much as a soap film does, so a lid of least
//! area stands for it, and the exact predicates can then work on closed parts alone.

use glam::DVec3;
use openacre_mesh_core::Bounds;
use rustc_hash::FxHashMap;

use super::id_map::IdMap;
use super::lids;
use super::operands::{area_vector, touch};
use super::parts::follow;
use super::predicates::passage;
use super::seams::{Seams, Side, place, unordered};
use super::walls::{Finish, Walls};
use crate::patch::corner_point;
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId};

/// A part is flat if its mean thickness is under this share of its size, as `f32` rounding can make it.
const FLATNESS: f64 = 1e-6;
/// A part whose lids have at most this share of its own area is clearly a solid.
const SMALL_LIDS: f64 = 0.5;
/// A winding number that no bulging sheet reaches behind it.
const CLEARLY_INSIDE: f64 = 0.62;
/// Places inside a doubtful part at which the winding number is taken.
const PROBES: usize = 5;

pub(super) struct Enclosure {
    /// The shell of each triangle of an open one.
    shells: IdMap<u32>,
    /// The triangles of shells that seams join and that enclose something, with their lids.
    pub(super) parts: Vec<Vec<TriangleId>>,
    /// The triangles that were added to close them. Each has vertices of its own.
    pub(super) lids: Vec<TriangleId>,
    /// For each open edge of a part, the first that lies between the same two places.
    pub(super) same_edges: FxHashMap<EdgeId, EdgeId>,
}

#[derive(Default)]
struct Candidate {
    triangles: Vec<TriangleId>,
    rims: Vec<Side>,
    lids: Vec<([u32; 3], Side)>,
}

impl Enclosure {
    /// Takes every shell for closed.
    pub(super) fn none() -> Self {
        Self {
            shells: IdMap::new(usize::MAX, 0),
            parts: Vec::new(),
            lids: Vec::new(),
            same_edges: FxHashMap::default(),
        }
    }

    /// Takes every open shell for a sheet.
    pub(super) fn of_sheets(mesh: &Mesh) -> Self {
        Self {
            shells: open_shells(mesh).0,
            ..Self::none()
        }
    }

    /// Adds lids to the open parts that touch `region` and enclose something.
    pub(super) fn close(mesh: &mut Mesh, region: Bounds, walls: &Walls) -> Result<Self, Error> {
        if mesh.is_closed() {
            return Ok(Self::none());
        }
        let (shells, members, borders) = open_shells(mesh);
        let mut seams = Seams::find(mesh, &borders, members.len());
        let mut candidates: Vec<Candidate> = members.iter().map(|_| Default::default()).collect();
        let parts: Vec<_> = (0..members.len() as u32)
            .map(|it| seams.part_of(it))
            .collect();
        let part_of = |shell: u32| parts[shell as usize] as usize;
        for (shell, triangles) in (0..).zip(members) {
            candidates[part_of(shell)].triangles.extend(triangles);
        }
        for &rim in &seams.rims {
            candidates[part_of(rim.shell)].rims.push(rim);
        }
        for &bridge in &seams.bridges {
            candidates[part_of(bridge.1.shell)].lids.push(bridge);
        }
        // All are judged before any lid can change a winding number.
        candidates.retain_mut(|it| it.encloses(mesh, &seams, region));
        let mut enclosure = Self {
            shells,
            ..Self::none()
        };
        for mut part in candidates {
            for (points, rim) in part.lids {
                let lid = add_lid(
                    mesh,
                    points.map(|at| seams.points[at as usize].1),
                    rim,
                    walls,
                )?;
                part.triangles.push(lid);
                enclosure.lids.push(lid);
            }
            enclosure.match_edges(mesh, &part.triangles);
            enclosure.parts.push(part.triangles);
        }
        Ok(enclosure)
    }

    /// Whether a triangle that is not a lid belongs to an open shell.
    pub(super) fn is_open(&self, triangle: TriangleId) -> bool {
        self.shells.get(triangle.index()).is_some()
    }

    fn match_edges(&mut self, mesh: &Mesh, triangles: &[TriangleId]) {
        let mut first = FxHashMap::default();
        let corners = triangles.iter().flat_map(|triangle| triangle.corners());
        for corner in corners.filter(|&corner| mesh.opposite(corner).is_none()) {
            let ends = [corner, corner.next()].map(|end| place(corner_point(mesh, end)));
            let edge = mesh.corner_edge(corner);
            let same = *first.entry(unordered(ends)).or_insert(edge);
            self.same_edges.insert(edge, same);
        }
    }
}

type OpenShells = (IdMap<u32>, Vec<Vec<TriangleId>>, Vec<(CornerId, u32)>);

/// The shell of each triangle of an open one, each shell's triangles, and the open half-edges.
fn open_shells(mesh: &Mesh) -> OpenShells {
    let mut shells = IdMap::new(mesh.slots::<TriangleId>(), mesh.border_edge_count() * 4);
    let (mut members, mut borders) = (Vec::new(), Vec::new());
    for edge in mesh.border_edges() {
        let (corner, own) = (mesh.edge_corners(edge).0, members.len() as u32);
        let known = shells.get(corner.triangle().index());
        borders.push((corner, known.unwrap_or(own)));
        if known.is_none() {
            members.push(follow(mesh, corner.triangle(), own, &mut shells));
        }
    }
    (shells, members, borders)
}

fn add_lid(
    mesh: &mut Mesh,
    corners: [CornerId; 3],
    rim: Side,
    walls: &Walls,
) -> Result<TriangleId, Error> {
    let vertices = corners.map(|corner| {
        let source = mesh.corner_vertex(corner);
        let vertex = mesh.add_vertex(mesh.position(source));
        mesh.copy_values(vertex, source);
        vertex
    });
    let lid = mesh.add_triangle(vertices)?;
    mesh.copy_values(lid, rim.corner.triangle());
    mesh.set_group(lid, None);
    let finish = Finish::beside(mesh, &[(rim.corner.triangle(), 1.0)]);
    walls.finish_bare(mesh, lid, &finish);
    Ok(lid)
}

/// Whether a closed surface of this volume, times six, and area, times two, has no thickness.
pub(super) fn is_flat(volume: f64, area: f64, bounds: Bounds) -> bool {
    volume.abs() <= 1.5 * FLATNESS * area * DVec3::from(bounds.size()).length()
}

impl Candidate {
    /// Whether it touches the region and is no sheet. It then has its lids.
    fn encloses(&mut self, mesh: &Mesh, seams: &Seams, region: Bounds) -> bool {
        let own = || self.triangles.iter().map(|&it| mesh.triangle_positions(it));
        let Some(bounds) = Bounds::of_points(own().flatten()).filter(|&it| touch(it, region))
        else {
            return false;
        };
        let mut faces: Vec<_> = own().map(|corners| corners.map(DVec3::from)).collect();
        self.lids.extend(lids::close(seams, &self.rims));
        let lids = self.lids.iter();
        faces.extend(lids.map(|lid| lid.0.map(|at| seams.position(at))));
        let (own, lids) = faces.split_at(self.triangles.len());
        let [area, lid_area] = [own, lids].map(|faces| {
            let areas = faces.iter().map(|&face| area_vector(face).length());
            areas.sum::<f64>()
        });
        let center = DVec3::from(bounds.center());
        let cone = |&face: &[DVec3; 3]| (face[0] - center).dot(area_vector(face));
        let volume: f64 = faces.iter().map(cone).sum();
        !is_flat(volume, area + lid_area, bounds)
            && (lid_area <= SMALL_LIDS * area
                || self.looks_solid(mesh, seams, &faces, bounds, volume))
    }

    /// Tells a roof, a tile or a ring of a tower from a sail or a leaf, by the winding number of the
    /// whole mesh between the part and its lids.
    fn looks_solid(
        &self,
        mesh: &Mesh,
        seams: &Seams,
        faces: &[[DVec3; 3]],
        bounds: Bounds,
        volume: f64,
    ) -> bool {
        let (own, lids) = faces.split_at(self.triangles.len());
        let size = DVec3::from(bounds.size()).length();
        let winding = |point: DVec3| mesh.winding_number(point.into());
        // A shallow tile winds little more than a half, but its sides stand steeply on its lid.
        let facing = own.iter().map(|&face| area_vector(face)).sum::<DVec3>();
        let steepness = |rim: &Side| {
            let normal = DVec3::from(mesh.triangle_normal(rim.corner.triangle()));
            let [a, b] = rim.ends.map(|end| seams.position(end));
            let is_steep = normal.dot(facing) < 0.35 * facing.length();
            a.distance(b) * if is_steep { 1.0 } else { -1.0 }
        };
        let has_sides = self.rims.iter().map(steepness).sum::<f64>() > 0.0;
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
fn spread_by_area(faces: &[[DVec3; 3]], count: usize) -> impl Iterator<Item = [DVec3; 3]> {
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
